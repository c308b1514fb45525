package vary

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/injector"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// webhooks has someone else's webhook add to what the controller makes.
func (w *world) webhooks(s subject) {
	if !w.first() {
		return
	}
	done := map[string]bool{}
	for _, child := range w.facts.Children {
		if !child.Made || done[child.Ref.Resource] {
			continue
		}
		done[child.Ref.Resource] = true
		resource, operations := schema.ParseGroupResource(child.Ref.Resource), []any{"CREATE", "UPDATE"}
		if resource.Resource == "pods" || resource.Resource == "jobs" { // Their specs are fixed.
			operations = operations[:1]
		}
		for rank, addition := range injector.For(child.Fields) {
			configuration := scenarios.Fields{
				"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
				"metadata": scenarios.Fields{"name": othersName + "-" + addition.Name + "-" + resource.Resource},
				"webhooks": []any{scenarios.Fields{
					"name": addition.Name + ".example.com", "admissionReviewVersions": []any{"v1"}, "sideEffects": "None",
					"clientConfig": scenarios.Fields{"url": addition.URL()},
					"rules": []any{scenarios.Fields{
						"apiGroups": []any{resource.Group}, "apiVersions": []any{"*"}, "resources": []any{resource.Resource}, "operations": operations,
					}},
				}},
			}
			w.adding(configuration).playing(w.ownSteps(w.alive(s))).
				offer(rank, "someone else's webhook added %s to %s", addition.Text, resource.Resource)
		}
	}
}

// rivals has someone else change an entry of their own just before a write that has no precondition.
func (w *world) rivals(subject) {
	if !w.first() {
		return
	}
	for _, write := range w.facts.Unguarded {
		end := write.Step
		for end < len(w.Steps) && (end == 0 || !w.Steps[end-1].Settle) {
			end++
		}
		for _, at := range sharedParts(write) {
			w.playing(w.Steps[:end], settle).rival(write, at)
		}
	}
}

func (w *world) rival(write Write, at path) {
	before := func(w *world, rank int, did string, operations ...scenarios.Fields) {
		steps := w.patching(write.Ref, operations...)
		if at[0] == "status" {
			steps[0].Patch.Subresource = "status"
		}
		w = w.copy()
		w.Schedule = []scenarios.Departure{{Interleave: &scenarios.Interleave{Before: write.Call, Steps: steps}}}
		w.offer(rank, "someone else %s an entry of their own in %s of %s, just before the controller wrote it", did, at, write.Ref)
	}
	var place path
	var entry, whole any
	sample := at.get(write.After)
	if items, _ := sample.([]any); len(items) == 0 {
		sample = at.get(write.Before)
	}
	switch sample := sample.(type) {
	case []any:
		entry = othersEntry(sample[0])
		place, whole = at.to(0), []any{entry}
	default:
		entry = "edit"
		place, whole = at.to(othersName), scenarios.Fields{othersName: entry}
	}
	if entry == nil {
		return
	}
	add := scenarios.Fields{"op": "add", "path": place.pointer(), "value": entry}
	if at.get(write.Before) == nil {
		add["path"], add["value"] = at.pointer(), whole
	}
	before(w, 0, "added", add)

	supplied := false
	theirs := w.editing(func(ref replay.Ref, fields scenarios.Fields) scenarios.Fields {
		if ref != write.Ref || at[0] == "status" {
			return nil
		}
		supplied = true
		if items, ok := whole.([]any); ok {
			old, _ := at.get(fields).([]any)
			return at.set(fields, slices.Concat(items, old))
		}
		return place.set(fields, entry)
	})
	if !supplied {
		return
	}
	before(theirs, 1, "removed", removing(place, entry)...)
	if fields, _ := entry.(map[string]any); at.name() == "taints" || fields["value"] != nil {
		before(theirs, 2, "changed", scenarios.Fields{"op": "add", "path": place.to("value").pointer(), "value": "changed"})
	} else if place.name() == othersName {
		before(theirs, 2, "changed", scenarios.Fields{"op": "replace", "path": place.pointer(), "value": "anew"})
	}
}

// sharedParts returns the lists and maps that a write replaces and others may also write. What a controller
// made is its own, as is the status of a custom resource, but anyone may add a finalizer.
func sharedParts(write Write) []path {
	var parts []path
	var walk func(at path)
	walk = func(at path) {
		before, after := at.get(write.Before), at.get(write.After)
		old, _ := before.(map[string]any)
		fields, _ := after.(map[string]any)
		oldItems, _ := before.([]any)
		items, _ := after.([]any)
		switch name := at.name(); {
		case reflect.DeepEqual(before, after) || name == "managedFields" || name == "ownerReferences":
		case len(oldItems)+len(items) > 0:
			parts = append(parts, at)
		case name == "labels" || name == "annotations" || name == "data":
			if write.Whole {
				parts = append(parts, at)
			}
		default:
			for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(fields))))) {
				walk(at.to(key))
			}
		}
	}
	walk(nil)
	custom := kinds.Builtin().Named(write.Ref.Resource) == nil
	return slices.DeleteFunc(parts, func(at path) bool { return at[0] != "metadata" && (write.Made || custom && at[0] == "status") })
}

// othersEntry returns a list entry like the sample that belongs to someone else, or nil.
func othersEntry(sample any) any {
	if _, text := sample.(string); text {
		return othersPrefix + othersName
	}
	fields, _ := sample.(map[string]any)
	for _, key := range []string{"name", "key", "type"} {
		if fields[key] != nil {
			return path{key}.set(fields, othersName)
		}
	}
	return nil
}
