package crd

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
)

func TestTheOutlineSkipsOnlyWorkThatChangesNothing(t *testing.T) {
	var schema apiextensionsv1.CustomResourceValidation
	if err := yaml.UnmarshalStrict([]byte(`openAPIV3Schema: {type: object, properties: {
  a: {type: object, properties: {a: {type: string, default: d}, b: {type: string, nullable: true}, c: {type: object, additionalProperties: true}}},
  b: {type: array, items: {type: object, default: {}, properties: {a: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}}}},
  c: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: object}, b: {type: object, additionalProperties: {type: string, default: d}}}}}}`), &schema); err != nil {
		t.Fatal(err)
	}
	s := newShape(&schema)
	object := func(of *rapid.Generator[any]) *rapid.Generator[map[string]any] {
		return rapid.MapOfN(rapid.SampledFrom([]string{"a", "a", "b", "b", "c", "c", "kind"}), of, 0, 2)
	}
	value := rapid.SampledFrom([]any{"text", "text", true, nil})
	for range 3 {
		value = rapid.OneOf(object(value).AsAny(), object(value).AsAny(), rapid.SliceOfN(value, 0, 2).AsAny(), value)
	}
	var pruned, complete int
	for seed := range 3000 {
		given := object(value).Example(seed)
		if s.outline.pruned(given, true) {
			pruned++
			after := runtime.DeepCopyJSON(given)
			if unknown, err := s.prune(after); err != nil || len(unknown) > 0 || !Equal(after, given) {
				t.Fatalf("pruning %v gives %v, %v, %v", given, after, unknown, err)
			}
		}
		if s.outline.complete(given) {
			complete++
			after := runtime.DeepCopyJSON(given)
			if defaulting.Default(after, s.structural); !Equal(after, given) {
				t.Fatalf("defaulting %v gives %v", given, after)
			}
		}
	}
	if pruned < 100 || complete < 100 {
		t.Errorf("only %d values were taken as pruned, and %d as complete", pruned, complete)
	}
}
