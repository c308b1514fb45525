package apiserver

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// parts is a tree of the JSON fields that a patch can change. A nil tree is the whole value.
// Patching those parts alone gives the same object as patching all of it, for a fraction of the encoding.
type parts map[string]parts

func partsNamedBy(patch map[string]any, obj kinds.Object) parts {
	if _, custom := obj.(*unstructured.Unstructured); !custom {
		return partsOfStruct(patch, reflect.TypeOf(obj).Elem())
	}
	if patch == nil {
		return nil
	}
	named := parts{}
	for name := range patch {
		named[name] = nil
	}
	return named
}

func partsOfStruct(patch map[string]any, t reflect.Type) parts {
	known := fieldsOf(t)
	if known == nil || patch == nil {
		return nil
	}
	named := parts{}
	for name, value := range patch {
		if strings.HasPrefix(name, "$") {
			// $setElementOrder/x and $deleteFromPrimitiveList/x concern x. Other directives concern every field.
			_, list, ok := strings.Cut(name, "/")
			if _, isField := known[list]; !ok || !isField {
				return nil
			}
			named[list] = nil
		} else if index, ok := known[name]; ok {
			inner, _ := value.(map[string]any)
			named[name] = partsOfStruct(inner, t.FieldByIndex(index).Type)
		}
	}
	return named
}

var structFields sync.Map // reflect.Type to map[string][]int

// fieldsOf maps JSON names to field indexes. It returns nil for a type that is not decoded field by field.
func fieldsOf(t reflect.Type) map[string][]int {
	if t.Kind() != reflect.Struct {
		return nil
	}
	if known, ok := structFields.Load(t); ok {
		return known.(map[string][]int)
	}
	var known map[string][]int
	if !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		known = map[string][]int{}
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				known[name] = field.Index
				continue
			}
			for name, index := range fieldsOf(field.Type) {
				known[name] = append([]int{field.Index[0]}, index...)
			}
		}
	}
	structFields.Store(t, known)
	return known
}

// extract returns an object with only these parts of obj, which it shares.
func (p parts) extract(obj kinds.Object) kinds.Object {
	if p == nil {
		return obj
	}
	partial := newLike(obj)
	p.copy(partial, obj)
	return partial
}

// graft returns a copy of old in which these parts come from patched.
func (p parts) graft(patched, old kinds.Object) kinds.Object {
	if p == nil {
		return patched
	}
	whole := deepCopy(old)
	p.copy(whole, patched)
	return whole
}

func (p parts) copy(to, from kinds.Object) {
	source, custom := from.(*unstructured.Unstructured)
	if !custom {
		p.copyValue(reflect.ValueOf(to).Elem(), reflect.ValueOf(from).Elem())
		return
	}
	target := to.(*unstructured.Unstructured)
	target.Object = target.UnstructuredContent()
	for name := range p {
		if value, ok := source.Object[name]; ok {
			target.Object[name] = value
		} else {
			delete(target.Object, name)
		}
	}
}

func (p parts) copyValue(to, from reflect.Value) {
	if p == nil {
		to.Set(from)
		return
	}
	known := fieldsOf(to.Type())
	for name, inner := range p {
		inner.copyValue(to.FieldByIndex(known[name]), from.FieldByIndex(known[name]))
	}
}
