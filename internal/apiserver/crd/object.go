package crd

import (
	"iter"
	"maps"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/reconsim/reconsim/internal/kinds"
)

// shape is a version's schema in the forms that the libraries take.
type shape struct {
	props      *apiextensions.JSONSchemaProps
	structural *structural.Structural
}

// newShape cannot fail, since the validation of a definition takes the same steps.
func newShape(schema *apiextensionsv1.CustomResourceValidation) *shape {
	s := &shape{props: &apiextensions.JSONSchemaProps{}}
	utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema.OpenAPIV3Schema, s.props, nil))
	shared, err := structural.NewStructural(s.props)
	utilruntime.Must(err)
	s.structural = shared.DeepCopy()
	utilruntime.Must(defaulting.PruneDefaults(s.structural))
	return s
}

func content(obj kinds.Object) map[string]any { return obj.(*unstructured.Unstructured).Object }

// Prune drops from an object what its schema and ObjectMeta lack, and returns those fields' paths.
func (v *Version) Prune(obj *unstructured.Unstructured) (unknown []string, err error) {
	schema := v.shape().structural
	wholeNumbers(obj.Object)
	if !plainMetadata(obj.Object["metadata"]) {
		if unknown, err = pruneMetadata(obj.Object); err != nil {
			return nil, err
		}
	}
	unknown = append(unknown, pruning.PruneWithOptions(obj.Object, schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(obj.Object, schema)
	malformed, embedded := objectmeta.CoerceWithOptions(nil, obj.Object, schema, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if malformed != nil {
		return nil, FirstFault(obj.Object, nil, func(fields map[string]any) error {
			if malformed := objectmeta.Coerce(nil, fields, schema, false, false); malformed != nil {
				return malformed
			}
			return nil
		})
	}
	return append(unknown, embedded...), nil
}

func pruneMetadata(fields map[string]any) (unknown []string, err error) {
	metadata, found, unknown, err := objectmeta.GetObjectMetaWithOptions(fields, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil || !found {
		return nil, err
	}
	return unknown, objectmeta.SetObjectMeta(fields, metadata)
}

// plainMetadata recognises the usual metadata, which a trip through JSON and ObjectMeta would leave as it is.
func plainMetadata(metadata any) bool {
	fields, plain := metadata.(map[string]any)
	for name, value := range fields {
		text, _ := value.(string)
		switch name {
		case "name", "generateName", "namespace", "uid", "resourceVersion":
			plain = plain && text != ""
		case "generation":
			number, _ := value.(int64)
			plain = plain && number != 0
		case "creationTimestamp":
			parsed, err := time.Parse(time.RFC3339, text)
			plain = plain && err == nil && !parsed.IsZero() && len(text) == len("2006-01-02T15:04:05Z")
		case "labels", "annotations":
			pairs, _ := value.(map[string]any)
			plain = plain && allStrings(maps.Values(pairs))
		case "finalizers":
			names, _ := value.([]any)
			plain = plain && allStrings(slices.Values(names))
		default:
			return false
		}
	}
	return plain
}

// allStrings is false for no values at all, since encoding drops an empty field.
func allStrings(values iter.Seq[any]) (ok bool) {
	for value := range values {
		if _, ok = value.(string); !ok {
			break
		}
	}
	return ok
}

func (v *Version) setDefaults(obj kinds.Object) {
	defaulting.Default(content(obj), v.shape().structural)
}

func (v *Version) prepareCreate(obj kinds.Object) {
	if v.hasStatus {
		// Reading the object back fills in a default for the status that was dropped.
		delete(content(obj), "status")
		v.setDefaults(obj)
	}
	obj.SetGeneration(1)
}

func (v *Version) prepareUpdate(obj, old kinds.Object) {
	fields, before := content(obj), content(old)
	if v.hasStatus {
		copyStatus(fields, before)
	}
	for _, side := range [...]map[string]any{fields, before} {
		for name := range side {
			_, inNew := fields[name]
			_, inOld := before[name]
			if name != "metadata" && (inNew != inOld || !Equal(fields[name], before[name])) {
				obj.SetGeneration(old.GetGeneration() + 1)
				return
			}
		}
	}
}

func prepareStatusUpdate(obj, old kinds.Object) {
	sent, owners := content(obj), obj.GetManagedFields()
	kept := maps.Clone(content(old))
	kept["metadata"] = runtime.DeepCopyJSONValue(kept["metadata"])
	copyStatus(kept, sent)
	obj.(*unstructured.Unstructured).Object = kept
	obj.SetManagedFields(owners)
}

func copyStatus(to, from map[string]any) {
	if status, ok := from["status"]; ok {
		to["status"] = status
	} else {
		delete(to, "status")
	}
}
