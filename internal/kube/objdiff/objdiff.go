// Package objdiff finds the fields in which two objects differ.
package objdiff

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Field is one difference. Old or New is nil where the field is absent.
type Field struct {
	// Path is such as "status.conditions[0].reason".
	Path     string
	Old, New any
}

// Fields returns the differences in path order. It leaves out what the server keeps for
// itself: the resourceVersion, the generation and managedFields.
func Fields(before, after map[string]any) []Field {
	return slices.DeleteFunc(walk(nil, "", before, after), func(f Field) bool {
		return Under(f.Path, "metadata.resourceVersion") || Under(f.Path, "metadata.generation") || Under(f.Path, "metadata.managedFields")
	})
}

func walk(found []Field, path string, before, after any) []Field {
	if reflect.DeepEqual(before, after) {
		return found
	}
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	if (wasMap || before == nil) && (isMap || after == nil) {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldMap)), maps.Keys(newMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			found = walk(found, strings.TrimPrefix(path+"."+key, "."), oldMap[key], newMap[key])
		}
		return found
	}
	oldList, _ := before.([]any)
	newList, _ := after.([]any)
	if len(oldList) == 0 || len(oldList) != len(newList) {
		return append(found, Field{path, before, after})
	}
	for i := range oldList {
		found = walk(found, path+"["+strconv.Itoa(i)+"]", oldList[i], newList[i])
	}
	return found
}

// Timestamp reports whether the difference is one time replacing another.
func (f Field) Timestamp() bool { return IsTime(f.Old) && IsTime(f.New) }

// Routine reports whether a periodic write makes such a difference with nothing having changed:
// another time, or other words in a status's message, which may quote an error with a request's ID in it.
func (f Field) Routine() bool {
	return f.Timestamp() || Under(f.Path, "status") && strings.HasSuffix(strings.ToLower(f.Path), "message") && f.Old != nil && f.New != nil
}

// IsTime reports whether a value is a time in RFC 3339 form.
func IsTime(value any) bool {
	text, ok := value.(string)
	if !ok || len(text) < len("2006-01-02T15:04:05Z") || text[4] != '-' {
		return false
	}
	_, err := time.Parse(time.RFC3339, text)
	return err == nil
}

// Under reports whether path is the field or lies inside it. Where the field gives a list no index, any matches.
func Under(path, field string) bool {
	for {
		list, indexed, found := strings.Cut(path, "[")
		rest, inside := strings.CutPrefix(field, list)
		if !found || !inside || rest == "" {
			rest, ok := strings.CutPrefix(list, field)
			return ok && (rest == "" || rest[0] == '.')
		}
		index, after, _ := strings.Cut(indexed, "]")
		path, field = after, strings.TrimPrefix(rest, "["+index+"]")
	}
}

// WithoutIndexes turns "status.conditions[0].reason" into "status.conditions.reason".
func WithoutIndexes(path string) string {
	for {
		before, rest, found := strings.Cut(path, "[")
		if !found {
			return path
		}
		_, after, _ := strings.Cut(rest, "]")
		path = before + after
	}
}
