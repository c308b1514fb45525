package crd

import (
	"maps"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// newTypeConverter tells server-side apply how each version's lists and maps merge.
func (d *Definition) newTypeConverter() (managedfields.TypeConverter, error) {
	models := map[string]*spec.Schema{}
	for name, version := range d.versions {
		model := version.shape().structural.ToKubeOpenAPI()
		models[name] = asKind(model, version.Kind.GVK)
	}
	return managedfields.NewTypeConverter(models, false)
}

// TypeConverter does the same for the kinds CustomResourceDefinition and APIService, which client-go does not know.
// The only list of theirs that merges is the conditions.
var TypeConverter = sync.OnceValues(func() (managedfields.TypeConverter, error) {
	anyObject := func() *spec.Schema {
		object := new(spec.Schema).Typed("object", "")
		object.AddExtension("x-kubernetes-preserve-unknown-fields", true)
		return object
	}
	conditions := mergedBy("type", anyObject().SetProperty("type", *spec.StringProperty()))
	models := map[string]*spec.Schema{}
	for _, gvk := range []schema.GroupVersionKind{
		apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"),
		{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"},
	} {
		status := anyObject().SetProperty("conditions", conditions)
		wanted := anyObject().SetProperty("service", *anyObject().SetProperty("name", *spec.StringProperty()))
		models[gvk.Kind] = asKind(new(spec.Schema).Typed("object", "").SetProperty("spec", *wanted).SetProperty("status", *status), gvk)
	}
	return managedfields.NewTypeConverter(models, false)
})

func asKind(model *spec.Schema, gvk schema.GroupVersionKind) *spec.Schema {
	describeResources(model, true)
	model.AddExtension("x-kubernetes-group-version-kind", []any{map[string]any{"group": gvk.Group, "version": gvk.Version, "kind": gvk.Kind}})
	return model
}

func mergedBy(key string, item *spec.Schema) spec.Schema {
	list := spec.ArrayProperty(item)
	list.AddExtension("x-kubernetes-list-type", "map")
	list.AddExtension("x-kubernetes-list-map-keys", []any{key})
	return *list
}

// describeResources adds the fields that every object has to the root of a schema and to each embedded resource.
func describeResources(schema *spec.Schema, isResource bool) {
	for name, property := range schema.Properties {
		describeResources(&property, false)
		schema.Properties[name] = property
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		describeResources(schema.Items.Schema, false)
	}
	if more := schema.AdditionalProperties; more != nil && more.Schema != nil {
		describeResources(more.Schema, false)
	}
	if embedded, _ := schema.Extensions.GetBool("x-kubernetes-embedded-resource"); embedded || isResource {
		schema.SetProperty("apiVersion", *spec.StringProperty())
		schema.SetProperty("kind", *spec.StringProperty())
		schema.SetProperty("metadata", metadataSchema())
	}
}

func metadataSchema() spec.Schema {
	fieldsOfType := func(typeName string, names ...string) map[string]spec.Schema {
		fields := map[string]spec.Schema{}
		for _, name := range names {
			fields[name] = *new(spec.Schema).Typed(typeName, "")
		}
		return fields
	}
	object := func(groups ...map[string]spec.Schema) *spec.Schema {
		fields := map[string]spec.Schema{}
		for _, group := range groups {
			maps.Copy(fields, group)
		}
		return new(spec.Schema).Typed("object", "").WithProperties(fields)
	}
	owner := object(fieldsOfType("string", "apiVersion", "kind", "name", "uid"), fieldsOfType("boolean", "controller", "blockOwnerDeletion"))
	owner.AddExtension("x-kubernetes-map-type", "atomic")
	finalizers := spec.ArrayProperty(spec.StringProperty())
	finalizers.AddExtension("x-kubernetes-list-type", "set")
	return *object(
		fieldsOfType("string", "name", "generateName", "namespace", "selfLink", "uid", "resourceVersion", "creationTimestamp", "deletionTimestamp"),
		fieldsOfType("integer", "generation", "deletionGracePeriodSeconds"),
		map[string]spec.Schema{
			"labels": *spec.MapProperty(spec.StringProperty()), "annotations": *spec.MapProperty(spec.StringProperty()),
			"ownerReferences": mergedBy("uid", owner), "finalizers": *finalizers, "managedFields": *spec.ArrayProperty(object()),
		},
	)
}
