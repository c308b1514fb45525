package checks

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// loss is a leaf that one write added and another removed without having read it.
type loss struct {
	leaf
	change         *replay.Change
	added, removed *replay.Event
	seen           []reads.Read
}

// noLostUpdate says that a write must not remove what another writer added, unread.
func noLostUpdate(rules rules) invariants.Observer {
	// Reconciles of two keys may be rivals, or one writer that works the whole value out
	// afresh. Only when what was removed has to be put back is it plain that it was lost.
	var suspected []loss
	return func(run *invariants.Run, event *replay.Event) {
		if event.Type == replay.Stepped {
			suspected = nil
		}
		if event.Type != replay.Called || !event.Hosted() || event.Call.Verb != "update" && event.Call.Verb != "patch" {
			return
		}
		change := changeTo(event, event.Call.Ref)
		if change == nil || change.Before == nil || kinds.Incidental(change.Ref.Resource) {
			return
		}
		run.Judged()
		for _, lost := range suspected {
			if sameObject(lost.change.Ref, change.Ref) && keyOf(run.Event, event) == keyOf(run.Event, lost.added) && leavesOf(change.Ref, change.Object).has(lost.leaf) {
				run.Fail(lost.finding(rules, event.Seq))
			}
		}
		for _, lost := range lossesIn(run, event, change) {
			switch {
			case rules.waivers.Covers(event.Actor, change.Ref, lost.path):
			case authorOf(lost.added) != authorOf(event):
				run.Fail(lost.finding(rules))
			case keyOf(run.Event, lost.added) != keyOf(run.Event, event):
				suspected = append(suspected, lost)
			}
		}
	}
}

// keyOf returns the key of the reconcile that an event belongs to.
func keyOf(events reads.Events, event *replay.Event) string {
	if event.Pass == 0 {
		return ""
	}
	return events(event.Pass).Reconcile.Key
}

func lossesIn(run *invariants.Run, event *replay.Event, change *replay.Change) []loss {
	replaced := change.Before.Meta().GetResourceVersion()
	if event.Call.IfVersion == replaced {
		return nil
	}
	seen := readsOf(run).Known(event, change.Ref)
	if slices.ContainsFunc(seen, func(s reads.Read) bool { return s.ResourceVersion == replaced }) {
		return nil
	}
	if event.Call.PatchType == "apply" && (len(seen) == 0 || seen[0].Event.Pass != event.Pass) {
		return nil // an apply that rests on no read states what the controller owns
	}
	removed := leavesOf(change.Ref, change.Before).missingFrom(leavesOf(change.Ref, change.Object))
	removed = slices.DeleteFunc(removed, func(one leaf) bool { return removedByName(event.Call, one) })
	for _, sight := range seen {
		if len(removed) == 0 {
			return nil
		}
		if read := readsOf(run).Object(change.Ref, sight.ResourceVersion); read != nil {
			removed = slices.DeleteFunc(removed, leavesOf(change.Ref, read).knows)
		}
	}
	var losses []loss
	for _, one := range removed {
		added, _ := lastChange(run.Event, event.Seq, change.Ref, func(c *replay.Change) bool { return !leavesOf(c.Ref, c.Before).has(one) })
		if added != nil {
			losses = append(losses, loss{one, change, added, event, seen})
		}
	}
	return losses
}

// knows is like has, but whoever has read a keyed entry may drop it with all that it has gained since.
func (l leaves) knows(one leaf) bool {
	if l.has(one) {
		return true
	}
	if one.inList() || !strings.Contains(one.path, "]") {
		return false
	}
	for path := range l {
		if strings.HasPrefix(path, entryOf(one.path)) {
			return true
		}
	}
	return false
}

// removedByName reports whether a patch asks for that very field or entry to go, which needs no read.
func removedByName(call *replay.Call, one leaf) bool {
	switch call.PatchType {
	case "json":
		var operations []struct{ Op, Path string }
		if json.Unmarshal([]byte(call.Patch), &operations) != nil {
			return false
		}
		pointerToPath := strings.NewReplacer("/", ".", "~1", "/", "~0", "~")
		return slices.ContainsFunc(operations, func(o struct{ Op, Path string }) bool {
			return o.Op == "remove" && pointerToPath.Replace(o.Path) == "."+one.path
		})
	case "merge", "strategic":
		var patch map[string]any
		return json.Unmarshal([]byte(call.Patch), &patch) == nil && setsNull(patch, one.path) || deletesEntry(call, one)
	}
	return false
}

func setsNull(patch map[string]any, path string) bool {
	for key, value := range patch {
		inner, _ := value.(map[string]any)
		if rest, ok := strings.CutPrefix(path, key+"."); ok && setsNull(inner, rest) || key == path && value == nil {
			return true
		}
	}
	return false
}

// deletesEntry recognises the directives with which a strategic patch names an entry to remove.
func deletesEntry(call *replay.Call, one leaf) bool {
	name := one.value
	if entry := entryOf(one.path); !one.inList() {
		name = strings.TrimSuffix(entry[strings.LastIndex(entry, "[")+1:], "]")
	}
	directed := strings.Contains(call.Patch, `"$deleteFromPrimitiveList/`) || strings.Contains(call.Patch, `"$patch"`)
	return directed && strings.Contains(call.Patch, `"`+name+`"`)
}

func (l loss) finding(rules rules, more ...int) replay.Finding {
	what := entryOf(l.path)
	if l.inList() {
		what = fmt.Sprintf("%s of %s", quoted([]string{l.value}), strings.ReplaceAll(l.path, "[]", ""))
	}
	rival := authorOf(l.added)
	if rival == authorOf(l.removed) {
		rival = "a reconcile of another key"
	}
	evidence := append(more, l.added.Seq, l.removed.Seq)
	if len(l.seen) > 0 {
		evidence = append(evidence, l.seen[0].Event.Seq)
	}
	return replay.Finding{
		Message:  fmt.Sprintf("%s removed %s from %s without having read it; %s had put it there.", authorOf(l.removed), what, l.change.Ref, rival),
		Evidence: evidence,
		Details:  []string{"a resourceVersion precondition, such as client.MergeFromWithOptimisticLock, turns this into a conflict"},
		Cause:    fmt.Sprintf("%s overwrites %s %s", authorOf(l.removed), l.change.Ref.Resource, areaOf(l.path)),
		Waiver:   rules.waiver(l.removed.Actor, stableRef(l.change.Ref, l.change.Object), entryOf(l.path)),
	}
}
