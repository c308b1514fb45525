package checks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// loss is a leaf that a rival wrote, and that a write then undid without having read that.
type loss struct {
	leaf
	way          string
	change       *replay.Change
	rival, write *replay.Event
	seen         []reads.Read
}

// noLostUpdate says that a write must not undo what another writer did, unread.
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
		putBack := slices.DeleteFunc(slices.Clone(suspected), func(lost loss) bool {
			return !sameObject(lost.change.Ref, change.Ref) || keyOf(run.Event, event) != keyOf(run.Event, lost.rival) ||
				!leavesOf(change.Ref, change.Object).has(lost.leaf)
		})
		if len(putBack) > 0 {
			run.Fail(lossFinding(rules, putBack, event.Seq))
		}
		var losses []loss
		for _, lost := range lossesIn(run, event, change) {
			switch {
			case rules.waivers.For(lost.way).Covers(event.Actor, change.Ref, lost.path):
			case authorOf(lost.rival) != authorOf(event):
				losses = append(losses, lost)
			case keyOf(run.Event, lost.rival) != keyOf(run.Event, event):
				suspected = append(suspected, lost)
			}
		}
		if len(losses) > 0 {
			run.Fail(lossFinding(rules, losses))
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
		if read := readsOf(run).Object(change.Ref, sight.ResourceVersion); read != nil && len(removed) > 0 {
			removed = slices.DeleteFunc(removed, leavesOf(change.Ref, read).knows)
		}
	}
	var losses []loss
	for _, one := range removed {
		added, _ := lastChange(run.Event, event.Seq, change.Ref, func(c *replay.Change) bool { return !leavesOf(c.Ref, c.Before).has(one) })
		if added != nil {
			losses = append(losses, loss{one, wasRemoved, change, added, event, seen})
		}
	}
	if len(seen) > 0 {
		if read := readsOf(run).Object(change.Ref, seen[0].ResourceVersion); read != nil {
			for _, lost := range undoneBy(run, event, change, read) {
				lost.seen = seen
				losses = append(losses, lost)
			}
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
		if json.Unmarshal([]byte(patchOf(call)), &operations) != nil {
			return false
		}
		pointerToPath := strings.NewReplacer("/", ".", "~1", "/", "~0", "~")
		return slices.ContainsFunc(operations, func(o struct{ Op, Path string }) bool {
			return o.Op == "remove" && pointerToPath.Replace(o.Path) == "."+one.path
		})
	case "merge", "strategic":
		var patch map[string]any
		return json.Unmarshal([]byte(patchOf(call)), &patch) == nil && setsNull(patch, one.path) || deletesEntry(call, one)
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
	directed := strings.Contains(patchOf(call), `"$deleteFromPrimitiveList/`) || strings.Contains(patchOf(call), `"$patch"`)
	return directed && strings.Contains(patchOf(call), `"`+name+`"`)
}

func patchOf(call *replay.Call) string { return cmp.Or(call.Patch, call.Removals) }

// lossFinding leads with the worst of what one write lost.
func lossFinding(rules rules, losses []loss, more ...int) replay.Finding {
	slices.SortStableFunc(losses, func(a, b loss) int { return falseFirst(isStatus(a.path), isStatus(b.path)) })
	l := losses[0]
	evidence := append(more, l.rival.Seq, l.write.Seq)
	if len(l.seen) > 0 {
		evidence = append(evidence, l.seen[0].Event.Seq)
	}
	var waivers []scenarios.Waiver
	var details []string
	for _, lost := range losses {
		waivers = append(waivers, waiverOf(l.write.Actor, stableRef(l.change.Ref, l.change.Object), entryOf(lost.path), lost.way))
		if line := "also, " + lost.String(); lost.String() != l.String() && !slices.Contains(details, line) {
			details = append(details, line)
		}
	}
	shown := min(len(details), maxStatusShown)
	return replay.Finding{
		Message:  l.String() + ".",
		Evidence: evidence,
		Details:  append([]string{unguarded(l.write.Call)}, details[:shown]...),
		More:     details[shown:],
		Cause:    fmt.Sprintf("%s overwrites %s %s", authorOf(l.write), l.change.Ref.Resource, areaOf(l.path)),
		Waiver:   waiversText(rules.check, waivers...),
	}
}

func (l loss) String() string {
	what := entryOf(l.path)
	if l.inList() {
		what = fmt.Sprintf("%s of %s", quoted([]string{l.value}), strings.ReplaceAll(l.path, "[]", ""))
	}
	writer, rival := authorOf(l.write), authorOf(l.rival)
	if rival == writer {
		rival = "a reconcile of another key"
	}
	switch l.way {
	case wasBroughtBack:
		return fmt.Sprintf("%s brought %s back to %s from a stale read; %s had removed it", writer, what, l.change.Ref, rival)
	case wasOverwritten:
		return fmt.Sprintf("%s set %s of %s back to %q from a stale read; %s had changed it", writer, l.path, l.change.Ref, l.value, rival)
	}
	return fmt.Sprintf("%s removed %s from %s without having read it; %s had put it there", writer, what, l.change.Ref, rival)
}
