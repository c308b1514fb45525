// Package shape says which fields and values an object of some kind can have: by its Go type for a
// built-in kind, and by its schema for a custom one. In doubt it allows.
package shape

import (
	"maps"
	"slices"

	"github.com/reconsim/reconsim/internal/text/words"
)

// Type is a set of the types that a value may have. The empty set stands for any.
type Type uint8

// The types of JSON, and the two that CEL adds.
const (
	Text Type = 1 << iota
	Number
	Bool
	List
	Object
	Duration
	Time
)

var typeNames = []string{"text", "a number", "true or false", "a list", "a mapping", "a duration", "a timestamp"}

func (t Type) String() string {
	var names []string
	for i, name := range typeNames {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return words.Or(names)
}

// Overlaps reports whether one value could be of both types.
func (t Type) Overlaps(other Type) bool { return t == 0 || other == 0 || t&other != 0 }

// Meaning says what a value stands for, where that narrows it further than its type does.
type Meaning string

// The meanings of objects' fields.
const (
	Name      Meaning = "name"
	Namespace Meaning = "namespace"
	Quantity  Meaning = "quantity"
	Base64    Meaning = "base64"
)

// Shape describes a value. The zero Shape allows anything.
type Shape struct {
	Type    Type
	Meaning Meaning
	// Enum, if set, lists all that a text can be, apart from empty.
	Enum []string
	// Custom is set where the shape comes from a CustomResourceDefinition, which may be out of date.
	Custom bool

	// The parts are made on demand, since a pod has thousands and a scenario names a few.
	fields func() map[string]func() Shape
	// others gives a list's items, or the fields that are not among fields. Without it there are no such fields.
	others func() Shape
}

// Record is an object with these fields and no others.
func Record(fields map[string]Shape) Shape {
	made := make(map[string]func() Shape, len(fields))
	for name, field := range fields {
		made[name] = func() Shape { return field }
	}
	return Shape{Type: Object, fields: func() map[string]func() Shape { return made }}
}

// ListOf is a list of such items.
func ListOf(item Shape) Shape { return Shape{Type: List, others: func() Shape { return item }} }

func anything() Shape { return Shape{} }

// Field returns a field's shape, and false if the value cannot have that field.
func (s Shape) Field(name string) (Shape, bool) {
	if s.fields != nil {
		if field := s.fields()[name]; field != nil {
			return field(), true
		}
	}
	if s.Type == Object && s.others != nil {
		return s.others(), true
	}
	return Shape{}, s.fields == nil && s.Type.Overlaps(Object)
}

// FieldNames lists the fields that are known by name.
func (s Shape) FieldNames() []string {
	if s.fields == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.fields()))
}

// Item returns the shape of a list's items.
func (s Shape) Item() Shape {
	if s.Type != List || s.others == nil {
		return Shape{}
	}
	return s.others()
}

// with returns an object's shape with some fields replaced. Those whose new shape is nil are taken away.
func (s Shape) with(changed map[string]func() Shape) Shape {
	own := s.fields
	s.fields = func() map[string]func() Shape {
		all := map[string]func() Shape{}
		if own != nil {
			maps.Copy(all, own())
		}
		maps.Copy(all, changed)
		maps.DeleteFunc(all, func(_ string, field func() Shape) bool { return field == nil })
		return all
	}
	return s
}

// quantityFields hold quantities, or maps of them. Elsewhere "1000m" and "1" are different texts.
var quantityFields = []string{
	"requests", "limits", "capacity", "allocatable", "hard", "used", "overhead", "allocatedResources",
	"sizeLimit", "averageValue", "max", "min", "default", "defaultRequest",
	"cpu", "memory", "storage", "size",
}

// plainFields hold only text, whatever their keys are.
var plainFields = []string{"labels", "annotations", "data", "stringData", "matchLabels", "nodeSelector"}

// NamedAsQuantity guesses from the last two names of a path, since a custom kind's schema does not say.
func NamedAsQuantity(parent, field string) bool {
	named := slices.Contains(quantityFields, parent) || slices.Contains(quantityFields, field)
	return named && !slices.Contains(plainFields, parent)
}
