package kinds

import (
	"bytes"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// rules are Rules for objects of type T. The zero value is the most usual behaviour.
type rules[T any] struct {
	name     validation.ValidateNameFunc
	defaults func(obj *T)

	// halves, if set, keeps writes of the spec and of the status apart.
	halves *halves[T]
	// changed, if set, gives the kind a generation, and says when it goes up.
	changed func(obj, old *T) bool
	// These follow the handling of halves, and come before that of the generation.
	create               func(obj *T)
	update, statusUpdate func(obj, old *T)
	stamp                func(obj, old *T, now time.Time)

	// check runs on creates, where old is nil, and on updates.
	check       func(root spot, obj, old *T)
	checkStatus func(root spot, obj, old *T)
	parts       map[string]part[T]
	fields      map[string]func(obj *T) string

	createOnUpdate, needsVersion, returnsDeleted, noDeleteCollection, orphansByDefault, createOnly bool
}

type part[T any] struct {
	prepare func(obj, old *T)
	check   func(root spot, obj, old *T)
}

type halves[T any] struct {
	clearStatus          func(obj *T)
	keepStatus, keepSpec func(obj, old *T)
}

func split[T, Spec, Status any](of func(*T) (*Spec, *Status)) *halves[T] {
	spec := func(obj *T) *Spec { s, _ := of(obj); return s }
	status := func(obj *T) *Status { _, s := of(obj); return s }
	return &halves[T]{
		clearStatus: func(obj *T) { var none Status; *status(obj) = none },
		keepStatus:  func(obj, old *T) { *status(obj) = *status(old) },
		keepSpec:    func(obj, old *T) { *spec(obj) = *spec(old) },
	}
}

func untyped[T any, P pointer[T]](r rules[T]) Rules {
	typed := func(obj Object) *T { p, _ := obj.(P); return p }
	checker := func(check func(spot, *T, *T)) func(obj, old Object) field.ErrorList {
		if check == nil {
			return nil
		}
		return func(obj, old Object) field.ErrorList {
			return inspect(func(root spot) { check(root, typed(obj), typed(old)) })
		}
	}
	updater := func(keep, own func(obj, old *T), counts bool) func(obj, old Object) {
		return func(obj, old Object) {
			dropGatedFields(obj)
			for _, step := range [...]func(obj, old *T){keep, own} {
				if step != nil {
					step(typed(obj), typed(old))
				}
			}
			if counts && r.changed != nil && r.changed(typed(obj), typed(old)) {
				obj.SetGeneration(old.GetGeneration() + 1)
			}
		}
	}
	var h halves[T]
	if r.halves != nil {
		h = *r.halves
	}
	out := Rules{
		PrepareCreate: func(obj Object) {
			dropGatedFields(obj)
			if h.clearStatus != nil {
				h.clearStatus(typed(obj))
			}
			if r.create != nil {
				r.create(typed(obj))
			}
			if r.changed != nil {
				obj.SetGeneration(1)
			}
		},
		PrepareUpdate:        updater(h.keepStatus, r.update, true),
		PrepareStatusUpdate:  updater(h.keepSpec, r.statusUpdate, false),
		ValidateName:         r.name,
		ValidateUpdate:       checker(r.check),
		ValidateStatusUpdate: checker(r.checkStatus),
		Warnings:             warningsOf,
		Parts:                map[string]Part{},
		Fields:               map[string]func(Object) string{},

		CreateOnUpdate: r.createOnUpdate, UnconditionalUpdate: !r.needsVersion, ReturnsDeleted: r.returnsDeleted,
		NoDeleteCollection: r.noDeleteCollection, OrphansByDefault: r.orphansByDefault, CreateOnly: r.createOnly,
	}
	if r.name == nil {
		out.ValidateName = SubdomainName
	}
	if r.defaults != nil {
		out.Default = func(obj Object) { r.defaults(typed(obj)) }
	}
	if check := out.ValidateUpdate; check != nil {
		out.Validate = func(obj Object) field.ErrorList { return check(obj, nil) }
	}
	if r.stamp != nil {
		out.Stamp = func(obj, old Object, now time.Time) { r.stamp(typed(obj), typed(old), now.Truncate(time.Second)) }
	}
	for name, p := range r.parts {
		out.Parts[name] = Part{Prepare: updater(nil, p.prepare, true), Validate: checker(p.check)}
	}
	for name, get := range r.fields {
		out.Fields[name] = func(obj Object) string { return get(typed(obj)) }
	}
	return out
}

// keepMetadata is for the newer kinds, whose status subresource ignores changes to metadata.
func keepMetadata[T any, P pointer[T]](to, from *T) {
	obj, old := P(to), P(from)
	obj.SetLabels(old.GetLabels())
	obj.SetAnnotations(old.GetAnnotations())
	obj.SetFinalizers(old.GetFinalizers())
	obj.SetOwnerReferences(old.GetOwnerReferences())
}

// differ compares two messages by meaning. Most are equal, which their encodings show far sooner than reflection does.
func differ[M interface{ Marshal() ([]byte, error) }](a, b M) bool {
	x, errX := a.Marshal()
	y, errY := b.Marshal()
	return (errX != nil || errY != nil || !bytes.Equal(x, y)) && !equal(a, b)
}

func equal[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

// fill sets a field that has its zero value.
func fill[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		set(field, value)
	}
}

// set writes only a change. Defaults also run on objects that share memory with stored ones, which others may be reading.
func set[T comparable](field *T, value T) {
	if *field != value {
		*field = value
	}
}

func drop[T any](field **T) { set(field, nil) }

// fillPointer sets a field that is nil.
func fillPointer[T any](field **T, value T) {
	if *field == nil {
		*field = new(value)
	}
}
