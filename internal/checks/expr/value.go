package expr

import (
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/reconsim/reconsim/replay"
)

// objectValue shows an object to CEL as its JSON, without converting the fields that are not read.
func objectValue(object *replay.Object) ref.Val {
	if object == nil {
		return types.NullValue
	}
	if plain, ok := object.Meta().(runtime.Unstructured); ok {
		return jsonValue(value.NewValueInterface(plain.UnstructuredContent()))
	}
	reflected, err := value.NewValueReflect(object.Meta())
	if err != nil {
		return types.WrapErr(err)
	}
	return jsonValue(reflected)
}

func jsonValue(v value.Value) ref.Val {
	switch {
	case v.IsNull():
		return types.NullValue
	case v.IsMap():
		return lazyMap{v}
	case v.IsList():
		list := v.AsList()
		values := make([]ref.Val, list.Length())
		for i := range values {
			values[i] = jsonValue(list.At(i))
		}
		return types.NewRefValList(types.DefaultTypeAdapter, values)
	}
	return types.DefaultTypeAdapter.NativeToValue(v.Unstructured())
}

// lazyMap is a JSON object whose fields become CEL values when they are looked up.
type lazyMap struct{ fields value.Value }

func (m lazyMap) Find(key ref.Val) (ref.Val, bool) {
	name, ok := key.(types.String)
	if !ok {
		return nil, false
	}
	field, found := m.fields.AsMap().Get(string(name))
	if !found {
		return nil, false
	}
	return jsonValue(field), true
}

func (m lazyMap) Get(key ref.Val) ref.Val {
	if field, found := m.Find(key); found {
		return field
	}
	return types.NewErr("no such key: %v", key)
}

func (m lazyMap) Contains(key ref.Val) ref.Val {
	_, found := m.Find(key)
	return types.Bool(found)
}

func (m lazyMap) whole() traits.Mapper {
	fields := map[ref.Val]ref.Val{}
	m.fields.AsMap().Iterate(func(name string, _ value.Value) bool {
		fields[types.String(name)] = m.Get(types.String(name))
		return true
	})
	return types.NewRefValMap(types.DefaultTypeAdapter, fields)
}

func (m lazyMap) Equal(other ref.Val) ref.Val {
	if _, isMap := other.(traits.Mapper); !isMap {
		return types.False
	}
	return m.whole().Equal(other)
}

func (m lazyMap) ConvertToNative(to reflect.Type) (any, error) { return m.whole().ConvertToNative(to) }
func (m lazyMap) ConvertToType(to ref.Type) ref.Val            { return m.whole().ConvertToType(to) }
func (m lazyMap) Iterator() traits.Iterator                    { return m.whole().Iterator() }
func (m lazyMap) Size() ref.Val                                { return types.Int(m.fields.AsMap().Length()) }
func (m lazyMap) Type() ref.Type                               { return types.MapType }
func (m lazyMap) Value() any                                   { return m.fields.Unstructured() }

// record is a CEL map that is built by hand.
type record = map[string]any

func recordValue(fields record) ref.Val {
	return types.NewStringInterfaceMap(types.DefaultTypeAdapter, fields)
}
