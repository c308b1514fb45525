package crd

import (
	"maps"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// shape is a version's schema in the forms that the libraries take.
type shape struct {
	props      *apiextensions.JSONSchemaProps
	structural *structural.Structural
	outline    *outline
}

// newShape cannot fail, since the validation of a definition takes the same steps.
func newShape(schema *apiextensionsv1.CustomResourceValidation) *shape {
	s := &shape{props: &apiextensions.JSONSchemaProps{}}
	utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema.OpenAPIV3Schema, s.props, nil))
	shared, err := structural.NewStructural(s.props)
	utilruntime.Must(err)
	s.structural = shared.DeepCopy()
	utilruntime.Must(defaulting.PruneDefaults(s.structural))
	s.outline = newOutline(s.structural)
	return s
}

func content(obj kinds.Object) map[string]any { return obj.(*unstructured.Unstructured).Object }

// Prune drops from an object what its schema and ObjectMeta lack, and returns those fields' paths.
func (v *Version) Prune(obj *unstructured.Unstructured) (unknown []string, err error) {
	wholeNumbers(obj.Object)
	if !plainMetadata(obj.Object["metadata"]) {
		if unknown, err = pruneMetadata(obj.Object); err != nil {
			return nil, err
		}
	}
	if v.shape().outline.pruned(obj.Object, true) {
		return unknown, nil
	}
	undeclared, err := v.shape().prune(obj.Object)
	return append(unknown, undeclared...), err
}

func (s *shape) prune(fields map[string]any) (unknown []string, err error) {
	schema := s.structural
	unknown = pruning.PruneWithOptions(fields, schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(fields, schema)
	malformed, embedded := objectmeta.CoerceWithOptions(nil, fields, schema, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if malformed != nil {
		return nil, FirstFault(fields, nil, func(fields map[string]any) error {
			if malformed := objectmeta.Coerce(nil, fields, schema, false, false); malformed != nil {
				return malformed
			}
			return nil
		})
	}
	return append(unknown, embedded...), nil
}

func (v *Version) setDefaults(obj kinds.Object) {
	if s := v.shape(); !s.outline.complete(content(obj)) {
		defaulting.Default(content(obj), s.structural)
	}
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
