package crd

import (
	"maps"
	"math"
	"slices"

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
	metadata, hasMetadata, unknown, err := objectmeta.GetObjectMetaWithOptions(obj.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, err
	}
	unknown = append(unknown, pruning.PruneWithOptions(obj.Object, schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(obj.Object, schema)
	malformed, embedded := objectmeta.CoerceWithOptions(nil, obj.Object, schema, false, objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if malformed != nil {
		return nil, malformed
	}
	if hasMetadata {
		err = objectmeta.SetObjectMeta(obj.Object, metadata)
	}
	return append(unknown, embedded...), err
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

// wholeNumbers turns 2.0 into 2, as writing JSON and reading it back does.
func wholeNumbers(value any) (whole int64, ok bool) {
	switch value := value.(type) {
	case float64:
		return int64(value), value == math.Trunc(value) && math.Abs(value) < 1<<53
	case map[string]any:
		for key, item := range value {
			if whole, ok := wholeNumbers(item); ok {
				value[key] = whole
			}
		}
	case []any:
		for i, item := range value {
			if whole, ok := wholeNumbers(item); ok {
				value[i] = whole
			}
		}
	}
	return 0, false
}

// Equal compares decoded JSON values, several times faster than reflection does.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	}
	return a == b
}

// Size estimates the length of a decoded JSON value's encoding.
func Size(value any) int {
	size := 2
	switch value := value.(type) {
	case string:
		size += len(value)
	case map[string]any:
		for key, item := range value {
			size += len(key) + 4 + Size(item)
		}
	case []any:
		for _, item := range value {
			size += 1 + Size(item)
		}
	}
	return size
}
