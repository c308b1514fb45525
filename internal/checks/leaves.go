package checks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/replay"
)

// leaves is an object taken apart: the sorted values at each path. The order of lists is dropped.
// An entry is named by its key, as in "status.conditions[Ready].reason", and entries with no
// key share a path, as in "metadata.finalizers[]".
type leaves map[string][]string

// entryKeys are the fields that commonly identify a list entry, the most telling first.
var entryKeys = []string{"name", "nodeName", "key", "type", "id"}

// serverFields belong to the server, or say nothing that the object's reference does not.
var serverFields = map[string]bool{
	"apiVersion": true, "kind": true, "metadata.name": true, "metadata.namespace": true, "metadata.generateName": true,
	"metadata.uid": true, "metadata.resourceVersion": true, "metadata.generation": true, "metadata.managedFields": true,
	"metadata.deletionGracePeriodSeconds": true,
}

var withoutBrackets = strings.NewReplacer("[", "(", "]", ")")

// leavesOf takes an object apart. Timestamps are left out, except that a deletion has begun.
func leavesOf(ref replay.Ref, object *replay.Object) leaves {
	found := leaves{}
	if object == nil {
		return found
	}
	found.add("", object.Fields())
	if terminating(object) {
		found["metadata.deletionTimestamp"] = []string{"set"}
	}
	for path, values := range found {
		if ref.Resource == "secrets" {
			values[0] = conceal(path, values[0])
		}
		slices.Sort(values)
	}
	return found
}

func (l leaves) add(path string, value any) {
	if serverFields[path] || strings.HasSuffix(path, TouchAnnotation) {
		return
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		if path != "" {
			path += "."
		}
		for key, field := range value {
			l.add(path+key, field)
		}
	case []any:
		for _, entry := range value {
			l.add(path+"["+entryKey(entry)+"]", entry)
		}
	case string:
		if !objdiff.IsTime(value) {
			l[path] = append(l[path], value)
		}
	default:
		l[path] = append(l[path], fmt.Sprint(value))
	}
}

func entryKey(entry any) string {
	fields, _ := entry.(map[string]any)
	for _, name := range entryKeys {
		if key, ok := fields[name].(string); ok {
			return withoutBrackets.Replace(key)
		}
	}
	return ""
}

// differing returns, in order, the paths at which two objects have different values.
func differing(a, b leaves) []string {
	var paths []string
	for path, values := range a {
		if !slices.Equal(values, b[path]) {
			paths = append(paths, path)
		}
	}
	for path := range b {
		if a[path] == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// leaf is one field, or one value in a list with no keys.
type leaf struct{ path, value string }

func (l leaf) inList() bool { return strings.Contains(l.path, "[]") }

// has reports whether the field is there with any value, or the list holds that very value.
func (l leaves) has(one leaf) bool {
	if one.inList() {
		return slices.Contains(l[one.path], one.value)
	}
	return l[one.path] != nil
}

// missingFrom returns, in order, the leaves that another version lacks.
func (l leaves) missingFrom(other leaves) []leaf {
	var missing []leaf
	for _, path := range slices.Sorted(maps.Keys(l)) {
		for _, value := range l[path] {
			if one := (leaf{path, value}); !other.has(one) {
				missing = append(missing, one)
			}
		}
	}
	return missing
}

// entryOf cuts a path after its last list entry: "status.conditions[Ready]".
func entryOf(path string) string {
	if end := strings.LastIndex(path, "]"); end >= 0 {
		return path[:end+1]
	}
	return path
}

// areaOf is the part of a path that a failure's cause may hold: no map keys, which can be generated.
func areaOf(path string) string {
	path, _, _ = strings.Cut(path, "[")
	parts := strings.SplitN(path, ".", 3)
	if parts[0] == "data" || len(parts) == 1 {
		return parts[0]
	}
	return parts[0] + "." + parts[1]
}

// quoted shows the values at a path in a message.
func quoted(values []string) string {
	if len(values) == 0 {
		return "absent"
	}
	shown := make([]string, len(values))
	for i, value := range values {
		shown[i] = fmt.Sprintf("%.120q", value)
	}
	return strings.Join(shown, ", ")
}

// anyEntry widens the path of a list entry that has just been added to the whole list.
func anyEntry(path string, added bool) string {
	if list, _, ok := strings.Cut(path, "["); ok && added {
		return list
	}
	return path
}
