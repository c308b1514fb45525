package checks

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/replay"
)

// A controller that copies the order of a cached list into an object rewrites it whenever that order changes.
// These rules keep that from passing for a counter, or for no change at all.

// undoneBy reports whether a later change puts back what was there, as no counter does. In status that is harmless.
func (a lateWork) undoneBy(b lateWork) bool {
	return a.path == b.path && a.before != nil && slices.Equal(a.before, b.after) && !strings.HasPrefix(a.path, "status.")
}

// reordersTemplate reports whether a change only rearranges the lists of a pod template, which is still a rollout.
func reordersTemplate(change replay.Change) bool {
	before, _, _ := unstructured.NestedFieldNoCopy(change.Before.Fields(), "spec", "template")
	after, _, _ := unstructured.NestedFieldNoCopy(change.Object.Fields(), "spec", "template")
	return !reflect.DeepEqual(before, after) && reflect.DeepEqual(unordered(before), unordered(after))
}

// unordered returns a value with each list replaced by its entries' JSON, sorted.
func unordered(value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			fields[key] = unordered(field)
		}
		return fields
	case []any:
		entries := make([]string, len(value))
		for i, entry := range value {
			text, _ := json.Marshal(unordered(entry)) // It came from JSON.
			entries[i] = string(text)
		}
		slices.Sort(entries)
		return entries
	}
	return value
}
