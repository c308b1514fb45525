package engine

import (
	"encoding/json"
	"slices"
	"strings"
)

// removalsIn returns the part of a patch that removes fields by name, or nothing. It holds no values,
// except for the finalizers and owners that a strategic patch removes.
func removalsIn(patch []byte) string {
	type operation struct {
		Op   string `json:"op"`
		Path string `json:"path"`
	}
	var (
		operations []operation
		fields     map[string]any
		text       []byte
	)
	if json.Unmarshal(patch, &operations) == nil {
		if operations = slices.DeleteFunc(operations, func(o operation) bool { return o.Op != "remove" }); len(operations) > 0 {
			text, _ = json.Marshal(operations)
		}
	} else if json.Unmarshal(patch, &fields) == nil && keepRemovals(fields) {
		text, _ = json.Marshal(fields) // It came from JSON.
	}
	return string(text)
}

// keepRemovals drops all else from a merge patch, and reports whether anything is left.
func keepRemovals(fields map[string]any) bool {
	for key, value := range fields {
		inner, _ := value.(map[string]any)
		_, isList := value.([]any)
		directive := isList && (strings.HasPrefix(key, "$deleteFromPrimitiveList/") || key == "ownerReferences")
		if key == "creationTimestamp" || value != nil && !directive && !keepRemovals(inner) {
			delete(fields, key)
		}
	}
	return len(fields) > 0
}
