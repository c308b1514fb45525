package checks

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/shape"
	"github.com/reconsim/reconsim/replay"
)

// contains reports whether got has all that want has. parent and field name the place.
func contains(got, want any, parent, field string) bool {
	switch want := want.(type) {
	case nil:
		return got == nil
	case map[string]any:
		fields, ok := got.(map[string]any)
		if !ok && got != nil {
			return false
		}
		for key, value := range want {
			if !contains(fields[key], value, field, key) {
				return false
			}
		}
		return ok || len(want) > 0
	case []any:
		items, ok := got.([]any)
		if len(want) == 0 {
			return len(items) == 0 && (ok || got == nil)
		}
		return !slices.Contains(pair(items, want, parent, field), -1)
	}
	if got == want {
		return true
	}
	_, gotText := got.(string)
	_, wantText := want.(string)
	if (gotText || wantText) && !shape.NamedAsQuantity(parent, field) {
		return false
	}
	a, errA := resource.ParseQuantity(fmt.Sprint(got))
	b, errB := resource.ParseQuantity(fmt.Sprint(want))
	return errA == nil && errB == nil && a.Cmp(b) == 0
}

// partOf returns the fields of an object that a match names. Converting all of a typed one costs far more.
func partOf(object *replay.Object, match map[string]any) any {
	if _, plain := object.Meta().(runtime.Unstructured); !plain {
		if whole, err := value.NewValueReflect(object.Meta()); err == nil {
			return pick(whole, match)
		}
	}
	return object.Fields()
}

func pick(got value.Value, want any) any {
	wanted, isMap := want.(map[string]any)
	if !isMap || !got.IsMap() {
		return got.Unstructured()
	}
	fields, part := got.AsMap(), make(map[string]any, len(wanted))
	for key, inner := range wanted {
		if field, found := fields.Get(key); found {
			part[key] = pick(field, inner)
		}
	}
	return part
}

// asStored returns a match with null for each false, 0 or "" that a built-in kind leaves out
// when it is stored. Where absent means something else, as for a pointer field, the value stays.
func asStored(match map[string]any, kind *kinds.Kind) map[string]any {
	if kind.Custom || !holdsZero(match) {
		return match
	}
	object := kind.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(match, object, true); err != nil {
		return match // It cannot match any object, and the failure will show why.
	}
	stored, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return match
	}
	return withoutOmitted(match, stored).(map[string]any)
}

// holdsZero reports whether a value is false, 0 or "", or has one inside.
func holdsZero(want any) bool {
	switch want := want.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(want)), holdsZero)
	case []any:
		return slices.ContainsFunc(want, holdsZero)
	}
	return want == false || want == "" || want == int64(0)
}

func withoutOmitted(want, stored any) any {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := stored.(map[string]any)
		kept := make(map[string]any, len(want))
		for key, value := range want {
			kept[key] = withoutOmitted(value, fields[key])
		}
		return kept
	case []any:
		items, _ := stored.([]any)
		kept := slices.Clone(want)
		for i := range min(len(want), len(items)) {
			kept[i] = withoutOmitted(want[i], items[i])
		}
		return kept
	}
	if stored == nil && holdsZero(want) {
		return nil
	}
	return want
}

// pair gives each wanted item an item of its own that contains it, or -1. Taking the first
// that fits could use up the only one that a later item fits, so earlier choices are revised.
func pair(got, want []any, parent, field string) []int {
	chosen := slices.Repeat([]int{-1}, len(want))
	var assign func(w int, tried []bool) bool
	assign = func(w int, tried []bool) bool {
		for g := range got {
			if tried[g] || !contains(got[g], want[w], parent, field) {
				continue
			}
			tried[g] = true
			if rival := slices.Index(chosen, g); rival < 0 || assign(rival, tried) {
				chosen[w] = g
				return true
			}
		}
		return false
	}
	for w := range want {
		assign(w, make([]bool, len(got)))
	}
	return chosen
}
