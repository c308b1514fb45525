package checks

import (
	"maps"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// The ways in which a write can undo another, as waivers name them.
const (
	wasRemoved     = "removed"
	wasBroughtBack = "brought back"
	wasOverwritten = "overwritten"
)

// undoneBy returns what a write puts back as it had read it, although another writer has removed or changed it since.
// A value that the writer means to have is no loss: one that it wrote in the first place, or one that a patch names.
func undoneBy(run *invariants.Run, event *replay.Event, change *replay.Change, read *replay.Object) []loss {
	if event.Call.PatchType == "apply" || uidOf(read) != uidOf(change.Object) {
		return nil
	}
	known, stored, written := leavesOf(change.Ref, read), leavesOf(change.Ref, change.Before), leavesOf(change.Ref, change.Object)
	var undone []loss
	for _, one := range written.missingFrom(stored) {
		if slices.Contains(known[one.path], one.value) {
			undone = append(undone, loss{leaf: one, way: wasBroughtBack})
		}
	}
	for _, path := range slices.Sorted(maps.Keys(written)) {
		one := leaf{path, written[path][0]}
		if !one.inList() && stored[path] != nil && !slices.Equal(stored[path], written[path]) && slices.Equal(known[path], written[path]) {
			undone = append(undone, loss{leaf: one, way: wasOverwritten})
		}
	}
	var losses []loss
	for _, lost := range undone {
		holds := func(object *replay.Object) bool {
			return slices.Contains(leavesOf(change.Ref, object)[lost.path], lost.value)
		}
		if !carriedAlong(event.Call, lost.path, known, written) {
			continue
		}
		rival, _ := lastChange(run.Event, event.Seq, change.Ref, func(c *replay.Change) bool { return holds(c.Before) })
		if rival == nil || authorOf(rival) == authorOf(event) {
			continue
		}
		first, _ := lastChange(run.Event, rival.Seq, change.Ref, func(c *replay.Change) bool { return !holds(c.Before) })
		if first != nil && authorOf(first) != authorOf(event) {
			lost.change, lost.rival, lost.write = change, rival, event
			losses = append(losses, lost)
		}
	}
	return losses
}

// carriedAlong reports whether a call sent a field only because it replaces all of the object, or all of a list
// in which it changes something else.
func carriedAlong(call *replay.Call, path string, known, written leaves) bool {
	if call.Verb == "update" || strings.Contains(call.Patch, `"creationTimestamp":"`) {
		return true
	}
	list, _, inList := strings.Cut(path, "[")
	return inList && slices.ContainsFunc(differing(known, written), func(other string) bool { return strings.HasPrefix(other, list+"[") })
}

// unguarded says that a call had no precondition, as far as the log shows.
func unguarded(call *replay.Call) string {
	const remedy = "; one, as from client.MergeFromWithOptimisticLock, turns this into a conflict"
	if call.Verb == "update" {
		return "this update had no precondition: it would have been a conflict with the resourceVersion that was read"
	}
	if call.PatchType == "json" && strings.Contains(call.Patch, `"test"`) {
		return "this patch had no precondition on the resourceVersion" + remedy
	}
	return "this patch had no precondition" + remedy
}
