package replay

import (
	"errors"
	"fmt"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// formatName opens every log, and tells it from any other JSON.
const formatName = "reconsim-log"

type headerLine struct {
	Format string `json:"format"`
	Header
}

// eventLine is an event as it is stored. Its Changes hide the event's.
type eventLine struct {
	Event
	Changes []storedChange `json:"changes,omitempty"`
}

// storedChange holds the whole object, or else a JSON merge patch against its previous version.
type storedChange struct {
	Ref     Ref            `json:"ref"`
	Deleted bool           `json:"deleted,omitempty"`
	Object  map[string]any `json:"object,omitempty"`
	Patch   map[string]any `json:"patch,omitzero"`
}

// decode reads JSON with integers as int64, as Kubernetes does.
func decode(data []byte, into any) error { return utiljson.Unmarshal(data, into) }

// pack turns an event into its line, and moves the state past it.
func pack(state *State, event *Event) eventLine {
	line := eventLine{Event: *event}
	for _, change := range event.Changes {
		stored := storedChange{Ref: change.Ref, Deleted: change.Deleted, Object: change.Object.convert()}
		if previous := state.Get(change.Ref); previous != nil {
			if patch, exact := mergePatch(previous.convert(), stored.Object); exact {
				stored.Object, stored.Patch = nil, patch
			}
		}
		line.Changes = append(line.Changes, stored)
		state.apply(change)
	}
	return line
}

// unpack is the reverse of pack.
func unpack(state *State, line *eventLine) (*Event, error) {
	event := line.Event
	for _, stored := range line.Changes {
		change := Change{Ref: stored.Ref, Deleted: stored.Deleted, Before: state.Get(stored.Ref)}
		fields := stored.Object
		switch {
		case stored.Ref.Resource == "" || stored.Ref.Name == "":
			return nil, errors.New("a change names no object")
		case (stored.Object == nil) == (stored.Patch == nil):
			return nil, fmt.Errorf("the change to %q must hold either an object or a patch", stored.Ref)
		case change.Before == nil && stored.Patch != nil:
			return nil, fmt.Errorf("it patches %q, which is not stored", stored.Ref)
		case stored.Patch != nil:
			fields = patched(change.Before.Fields(), stored.Patch)
		}
		value := &unstructured.Unstructured{Object: fields}
		if value.GetKind() == "" {
			return nil, fmt.Errorf("the object %q has no kind", stored.Ref)
		}
		change.Object = NewObject(value)
		if change.Deleted && change.Before == nil {
			change.Before = change.Object
		}
		event.Changes = append(event.Changes, change)
		state.apply(change)
	}
	return &event, nil
}

// mergePatch returns the patch from before to after. There is no exact one if after gains a
// null, since null in a merge patch means removal.
func mergePatch(before, after map[string]any) (patch map[string]any, exact bool) {
	patch = map[string]any{}
	for key := range before {
		if _, kept := after[key]; !kept {
			patch[key] = nil
		}
	}
	for key, value := range after {
		old, had := before[key]
		if had && reflect.DeepEqual(old, value) {
			continue
		}
		if isNull(value) {
			return nil, false
		}
		if fields, ok := value.(map[string]any); ok {
			oldFields, _ := old.(map[string]any)
			if value, exact = mergePatch(oldFields, fields); !exact {
				return nil, false
			}
		}
		patch[key] = value
	}
	return patch, true
}

func isNull(value any) bool {
	v := reflect.ValueOf(value)
	return !v.IsValid() || (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.IsNil()
}

// patched applies a merge patch. The result shares what did not change with before, which is
// what keeps a long history small; the patch libraries copy everything.
func patched(before, patch map[string]any) map[string]any {
	after := make(map[string]any, len(before))
	maps.Copy(after, before)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(after, key)
		case map[string]any:
			old, _ := before[key].(map[string]any)
			after[key] = patched(old, value)
		default:
			after[key] = value
		}
	}
	return after
}
