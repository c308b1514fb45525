package crd

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The libraries find errors in map order, and errors reach the log.

func byField(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) }

func inOrder(errs field.ErrorList) field.ErrorList {
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return cmp.Or(byField(a, b), strings.Compare(a.Error(), b.Error())) })
	return errs
}

// maxTrials bounds the work of [FirstFault] on a very large value.
const maxTrials = 2000

// FirstFault repeats a check that has failed, and that stops at whichever fault it meets first, so that it
// names the same one each time. Fields are taken out of a copy, the last first, as long as the check still
// fails. Those whose values are vital stay in; vital may be nil. The check may change its argument.
func FirstFault(fields map[string]any, vital func(value any) bool, check func(map[string]any) error) error {
	fields = runtime.DeepCopyJSON(fields)
	trials := 0
	var narrow func(value any)
	narrow = func(value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range slices.Backward(value) {
				narrow(item)
			}
		case map[string]any:
			for _, name := range slices.Backward(slices.Sorted(maps.Keys(value))) {
				inner := value[name]
				if trials == maxTrials || vital != nil && vital(inner) {
					continue
				}
				trials++
				if delete(value, name); check(runtime.DeepCopyJSON(fields)) == nil {
					value[name] = inner
					narrow(inner)
				}
			}
		}
	}
	narrow(fields)
	return check(fields)
}
