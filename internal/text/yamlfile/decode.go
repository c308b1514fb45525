package yamlfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/reconsim/reconsim/internal/text/words"
)

// Decoder fills Go values from nodes by their json tags. A key is required unless its tag says
// omitempty or omitzero, and an unknown key is an error.
type Decoder struct {
	File
	// Special sees each value first, and says whether it has dealt with it. key is the one that
	// the value belongs to, and into is a pointer.
	Special func(key string, n *Node, into any) (done bool, err error)
}

// Decode fills what into points to. Null, and an empty list or mapping, leave it zero.
func (d Decoder) Decode(key string, n *Node, into any) error {
	if IsNull(n) {
		return nil
	}
	if done, err := d.Special(key, n, into); done || err != nil {
		return err
	}
	target := reflect.ValueOf(into).Elem()
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.Decode(key, n, target.Interface())
	case reflect.Struct:
		return d.Struct(key, n, into)
	case reflect.Slice:
		return d.list(key, n, target)
	case reflect.Map:
		return d.mapping(key, n, target)
	}
	return d.single(key, n, target)
}

type structKey struct {
	name     string
	index    int
	required bool
}

var structKeys sync.Map // reflect.Type to []structKey

func keysOf(t reflect.Type) []structKey {
	if keys, ok := structKeys.Load(t); ok {
		return keys.([]structKey)
	}
	var keys []structKey
	for field := range t.Fields() {
		if name, options, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			keys = append(keys, structKey{name, field.Index[0], options == ""})
		}
	}
	structKeys.Store(t, keys)
	return keys
}

// Keys lists the keys of the struct that value points to.
func Keys(value any) []string {
	var names []string
	for _, key := range keysOf(reflect.TypeOf(value).Elem()) {
		names = append(names, key.name)
	}
	return names
}

// Struct fills a struct from a mapping, without showing the struct itself to Special.
func (d Decoder) Struct(what string, n *Node, into any) error {
	if !IsMapping(n) {
		return d.Errorf(n, "%s takes a mapping, not %s; its keys are %s", what, Describe(n), strings.Join(Keys(into), ", "))
	}
	target := reflect.ValueOf(into).Elem()
	keys := keysOf(target.Type())
	for key, value := range Pairs(n) {
		i := slices.IndexFunc(keys, func(k structKey) bool { return k.name == key.Value })
		if i < 0 {
			return d.Errorf(key, "unknown key %s in %s; %s", Describe(key), what, suggestKey(key, value, Keys(into)))
		}
		if err := d.Decode(key.Value, value, target.Field(keys[i].index).Addr().Interface()); err != nil {
			return err
		}
	}
	for _, key := range keys {
		if value := Lookup(n, key.name); key.required && (value == nil || IsNull(value)) {
			return d.Errorf(n, "%s needs the key %q", what, key.name)
		}
	}
	return nil
}

func suggestKey(key, value *Node, known []string) string {
	name, rest, glued := strings.Cut(key.Value, ":")
	switch {
	case glued && slices.Contains(known, name):
		return fmt.Sprintf("put a space after the colon: %q", name+": "+rest)
	case IsNull(value) && value.Value == "" && words.Nearest(key.Value, known) == "":
		return "inside { }, text that holds a comma needs quotes; otherwise " + words.Suggest(key.Value, known)
	}
	return words.Suggest(key.Value, known)
}

func (d Decoder) list(key string, n *Node, target reflect.Value) error {
	if !IsList(n) {
		return d.Errorf(n, `%s takes a list, not %s; start each item with "- ", or put them in [ ]`, key, Describe(n))
	}
	if len(n.Content) > 0 {
		target.Set(reflect.MakeSlice(target.Type(), len(n.Content), len(n.Content)))
	}
	for i, item := range n.Content {
		if IsNull(item) {
			return d.Errorf(item, "%s has an empty item; remove it", key)
		}
		if err := d.Decode(key, item, target.Index(i).Addr().Interface()); err != nil {
			return err
		}
	}
	return nil
}

func (d Decoder) mapping(what string, n *Node, target reflect.Value) error {
	if !IsMapping(n) {
		return d.Errorf(n, "%s takes a mapping, not %s", what, Describe(n))
	}
	for key, value := range Pairs(n) {
		if IsNull(value) {
			return d.Errorf(key, "%s in %s has no value", Describe(key), what)
		}
		item := reflect.New(target.Type().Elem())
		if err := d.Decode(key.Value, value, item.Interface()); err != nil {
			return err
		}
		if target.IsNil() {
			target.Set(reflect.MakeMap(target.Type()))
		}
		target.SetMapIndex(reflect.ValueOf(key.Value), item.Elem())
	}
	return nil
}

func (d Decoder) single(key string, n *Node, target reflect.Value) error {
	var value any
	if IsScalar(n) {
		var err error
		if value, err = d.value(n, []string{""}); err != nil {
			return err
		}
	}
	switch target.Kind() {
	case reflect.String:
		if !IsScalar(n) {
			return d.Errorf(n, `%s takes text, not %s; quote text that holds ": " or starts with a bracket`, key, Describe(n))
		}
		target.SetString(n.Value)
	case reflect.Bool:
		truth, ok := value.(bool)
		if !ok {
			return d.Errorf(n, "%s takes true or false, without quotes, not %s", key, Describe(n))
		}
		target.SetBool(truth)
	default:
		number, ok := value.(int64)
		if !ok || target.OverflowInt(number) {
			return d.Errorf(n, "%s takes a whole number, without quotes, not %s", key, Describe(n))
		}
		if hasLeadingZero(n.Value) {
			return d.Errorf(n, "%s: %s could be octal or decimal; leave out the leading zero", key, n.Value)
		}
		target.SetInt(number)
	}
	return nil
}
