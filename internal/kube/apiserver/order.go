package apiserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// A refusal reaches the log, so it must not depend on the order in which a library ranged over a map.

// inKeyOrder sorts the errors of each set of labels or annotations, which the libraries find in map order.
func inKeyOrder(errs field.ErrorList) field.ErrorList {
	errs = slices.Clone(errs)
	for start, end := 0, 0; start < len(errs); start = end {
		path := errs[start].Field
		for end < len(errs) && errs[end].Field == path {
			end++
		}
		if slices.ContainsFunc([]string{"labels", "annotations", "selector"}, func(name string) bool { return strings.HasSuffix(strings.ToLower(path), name) }) {
			slices.SortStableFunc(errs[start:end], func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
		}
	}
	return errs
}

// fromUnstructured fills in a typed object. Unknown fields give a strict decoding error.
func fromUnstructured(content map[string]any, obj kinds.Object) error {
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(content, obj, true)
	if err == nil || runtime.IsStrictDecodingError(err) {
		return err
	}
	return crd.FirstFault(content, nil, func(part map[string]any) error {
		return runtime.DefaultUnstructuredConverter.FromUnstructured(part, newLike(obj))
	})
}

// orderedTypes checks an object against its schema again, in key order, once it has failed.
type orderedTypes struct{ managedfields.TypeConverter }

func (o orderedTypes) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	result, err := o.TypeConverter.ObjectToTyped(obj, options...)
	sent, ok := obj.(*unstructured.Unstructured)
	if err == nil || !ok {
		return result, err
	}
	blank, err := o.TypeConverter.ObjectToTyped(sent.NewEmptyInstance())
	if err != nil {
		return nil, err
	}
	return typed.AsTyped(inOrder(sent.Object), blank.Schema(), blank.TypeRef(), options...)
}

func inOrder(content any) value.Value { return orderedValue{value.NewValueInterface(content)} }

// orderedValue is a decoded JSON value whose maps are validated in key order.
type orderedValue struct{ value.Value }

// Format keeps the wrapper out of messages.
func (v orderedValue) Format(to fmt.State, verb rune) {
	fmt.Fprintf(to, fmt.FormatString(to, verb), v.Value)
}

func (v orderedValue) AsListUsing(value.Allocator) value.List { return orderedList{v.AsList()} }

func (v orderedValue) AsMapUsing(value.Allocator) value.Map {
	fields, _ := v.Unstructured().(map[string]any)
	return orderedMap{v.AsMap(), fields}
}

type orderedList struct{ value.List }

func (l orderedList) AtUsing(_ value.Allocator, i int) value.Value { return orderedValue{l.At(i)} }

type orderedMap struct {
	value.Map
	fields map[string]any
}

func (m orderedMap) IterateUsing(_ value.Allocator, visit func(string, value.Value) bool) bool {
	for _, name := range slices.Sorted(maps.Keys(m.fields)) {
		if !visit(name, inOrder(m.fields[name])) {
			return false
		}
	}
	return true
}
