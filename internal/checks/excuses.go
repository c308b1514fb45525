package checks

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// This file holds the ways in which a correct controller's run differs from a fault-free one.

// overtaken reports whether the scenario changed something that controllers watch before they were
// sure to have acted on its last change. One that was held up may then rightly skip a state.
// Making a deleted object again does not count: its new UID shows what happened.
func (c *inventory) overtaken() bool {
	watched, freed := map[string]bool{}, map[string]bool{}
	for seq := 1; seq <= c.end; seq++ {
		if event := c.events(seq); event.Call != nil && event.Hosted() && !event.Call.Writes() {
			watched[event.Call.Ref.Resource] = true
		}
	}
	var unsettled *replay.Event
	steps := c.steps
	for seq := 1; seq <= c.end; seq++ {
		event := c.events(seq)
		switch event.Type {
		case replay.Loaded:
			unsettled = event
		case replay.Settled:
			unsettled = nil
		case replay.Stepped:
			// A step can also find its work done, as when it deletes a pod that a late eviction has just got to.
			if event.Call != nil && len(event.Changes) == 0 && unsettled != nil && event.At-unsettled.At > startUp(unsettled) && watched[event.Call.Ref.Resource] {
				return true
			}
		}
		for ; len(steps) > 0 && steps[0].event == event; steps = steps[1:] {
			change := steps[0].change
			remade := change.Before == nil && freed[objectKey(change.Ref)]
			if unsettled == nil {
				unsettled = event
			} else if event.At-unsettled.At > startUp(unsettled) && watched[change.Ref.Resource] && !remade {
				return true
			}
			freed[objectKey(change.Ref)] = change.Deleted || terminating(change.Object)
		}
	}
	return false
}

// heldUpUntil reports whether faults, or the retries that they caused, lasted until an object's time was up.
func (c *inventory) heldUpUntil(expiry time.Duration) bool {
	for seq := 1; seq <= c.end && expiry > 0; seq++ {
		event := c.events(seq)
		if event.Type == replay.Faulted && event.At+event.Fault.For >= expiry || wokenBy(event, replay.ByBackoff) && event.At >= expiry {
			return true
		}
	}
	return false
}

func wokenBy(event *replay.Event, wake replay.Wake) bool {
	return event.Reconcile != nil && slices.ContainsFunc(event.Reconcile.Causes, func(cause replay.Cause) bool { return cause.By == wake })
}

// startUp is how long after an event the next step can come with no reconcile between them.
func startUp(event *replay.Event) time.Duration {
	if event.Type == replay.Loaded {
		return time.Second
	}
	return 0
}

// onOldOrders reports whether an object came and went because a controller followed what the
// scenario had asked for a moment before, or made it for an owner that had just gone.
// A retired ReplicaSet is as good as the write to its Deployment that brought it about.
func (c *inventory) onOldOrders(one *lifetime, depth int) bool {
	if reference := ownerOf(one); reference != nil && depth < maxOwnerDepth {
		owner := c.byUID[string(reference.UID)]
		if owner != nil && owner.removed != nil && (owner.removed.Seq < one.born.Seq || c.onOldOrders(owner, depth+1)) {
			return true
		}
		if owner != nil && retired(one) && c.behindSteps(owner.lastWriteBefore(one.born), owner) {
			return true
		}
	}
	return c.behindSteps(one.born, one) || c.behindSteps(one.deletedBy, one)
}

// countSpares counts the deleted objects of a group whose contents nobody can miss: a controller made each,
// a twin with the same labels stayed in its place, and no other object ever named it. A lost reply leaves one.
func (c *inventory) countSpares(g *group) (spares int) {
	if !slices.Contains(holdsData, g.ref.Resource) {
		return 0
	}
	for _, one := range g.deleted {
		outlasts := func(twin *lifetime) bool {
			return twin != one && twin.born.Seq < one.removed.Seq && (twin.removed == nil || twin.removed.Seq > one.removed.Seq) &&
				maps.Equal(twin.first.Meta().GetLabels(), one.last.Meta().GetLabels())
		}
		if one.removed != nil && one.born.Hosted() && slices.ContainsFunc(slices.Concat(g.stored, g.deleted), outlasts) && !c.everNamed(one) {
			spares++
		}
	}
	return spares
}

func (c *inventory) everNamed(one *lifetime) bool {
	for seq := 1; seq <= c.end; seq++ { // A name may be written down before its object is made.
		for _, change := range c.events(seq).Changes {
			bound := change.Ref.Resource == "persistentvolumes" && c.events(seq).StandIn // That befalls a spare claim too.
			if sameObject(change.Ref, one.ref) || kinds.Incidental(change.Ref.Resource) || bound {
				continue
			}
			if text, err := change.Object.MarshalJSON(); err != nil || bytes.Contains(text, []byte(one.ref.Name)) {
				return true
			}
		}
	}
	return false
}

// lastWriteBefore returns the latest change that a controller under test had made to the object by then, or nil.
func (l *lifetime) lastWriteBefore(event *replay.Event) *replay.Event {
	for _, w := range slices.Backward(l.writes) {
		if w.event.Seq < event.Seq {
			return w.event
		}
	}
	return nil
}

// behindSteps reports whether a call rested on a version of some other object that a step had replaced.
func (c *inventory) behindSteps(call *replay.Event, target *lifetime) bool {
	if call == nil || !call.Hosted() {
		return false
	}
	return slices.ContainsFunc(c.steps, func(step write) bool {
		if step.event.Seq > call.Seq || step.change.Before == nil || sameObject(step.change.Ref, target.ref) {
			return false
		}
		seen := c.reads.Known(call, step.change.Ref)
		if len(seen) == 0 || call.Reconciler != "" && seen[0].Event.Pass != call.Pass || seen[0].UID != uidOf(step.change.Object) {
			return false
		}
		read, _ := strconv.Atoi(seen[0].ResourceVersion)
		replaced, _ := strconv.Atoi(step.change.Before.Meta().GetResourceVersion())
		return read <= replaced
	})
}

// ignoredFields returns the paths of a group that only record that something once went wrong: a counter
// that a failing reconcile raised, an error's text, and a condition that was raised and then lowered.
func (c *inventory) ignoredFields(g *group, usual leaves) []string {
	var ignoredFields []string
	raised := map[string]bool{}
	for _, w := range g.writes {
		failures, own := c.failuresAround(w)
		before, after := leavesOf(w.change.Ref, w.change.Before), leavesOf(w.change.Ref, w.change.Object)
		for _, path := range differing(before, after) {
			text := strings.Join(after[path], " ")
			switch {
			case !bookkeeping(path):
			case raised[path] && before[path] != nil && c.wentWellUntil(w):
				ignoredFields = append(ignoredFields, c.mask.text(entryOf(path)))
			case failures == nil:
			case own && oneMore(before[path], after[path]):
				ignoredFields = append(ignoredFields, c.mask.text(path))
			case slices.ContainsFunc(failures, func(message string) bool { return message != "" && strings.Contains(text, message) }):
				ignoredFields = append(ignoredFields, c.mask.text(path))
			case before[path] == nil && strings.HasSuffix(path, "].status") && usual[c.mask.text(path)] == nil:
				raised[path] = true
			}
		}
	}
	return ignoredFields
}

// neverRaised returns the conditions that are false in one run and absent from the other, where both runs call the
// object ready. Many controllers add a condition such as Progressing only if they happen to see the state that raises it.
func neverRaised(differing []string, a, b leaves) (entries []string) {
	only := func(want string, values []string) bool {
		return !slices.ContainsFunc(values, func(value string) bool { return value != want })
	}
	isReady := func(path string) bool {
		return a[path] != nil && slices.Equal(a[path], b[path]) && only("True", a[path])
	}
	if !isReady("status.conditions[Ready].status") && !isReady("status.conditions[Available].status") {
		return nil
	}
	for _, path := range differing {
		isCondition := strings.HasPrefix(path, "status.conditions[") && path == entryOf(path)+".status"
		if isCondition && only("False", a[path]) && only("False", b[path]) {
			entries = append(entries, entryOf(path))
		}
	}
	return entries
}

// failuresAround returns the errors of the pass that made a write, or nil if it had none,
// and whether the write was to the object being reconciled.
func (c *inventory) failuresAround(w write) (messages []string, own bool) {
	own = true
	if w.event.Pass != 0 {
		key := c.events(w.event.Pass).Reconcile.Key
		own = w.event.Reconciler == "" || key == w.change.Ref.Name || key == w.change.Ref.Namespace+"/"+w.change.Ref.Name
	}
	setbacks, label := c.courseOf(w)
	for _, event := range setbacks {
		messages = append(messages, event.Call.Message)
	}
	if label == "error" || label == "crashed" {
		messages = append(messages, "")
	}
	return messages, own
}

// wentWellUntil reports whether a write was made with no failure in mind: its pass met none, or only from then on.
func (c *inventory) wentWellUntil(w write) bool {
	setbacks, label := c.courseOf(w)
	if len(setbacks) > 0 {
		return setbacks[0].Seq >= w.event.Seq
	}
	return label != "error"
}

// courseOf returns the calls that failed in the pass that made a write, and the label of its result if it ended.
func (c *inventory) courseOf(w write) (setbacks []*replay.Event, label string) {
	for seq := w.event.Pass + 1; seq <= c.end; seq++ {
		switch event := c.events(seq); {
		case event.Pass != w.event.Pass || event.Actor != w.event.Actor:
		case event.Type == replay.Called && setback(event.Call):
			setbacks = append(setbacks, event)
		case event.Type == replay.Ended:
			return setbacks, event.Result.Label
		}
	}
	return setbacks, ""
}

// setback reports whether a call failed, other than by telling whether an object exists.
func setback(call *replay.Call) bool {
	return call.Fault != "" || call.Failed() && call.Code != http.StatusNotFound && call.Reason != "AlreadyExists"
}

func oneMore(before, after []string) bool {
	old, err := strconv.Atoi(strings.Join(before, " "))
	return (before == nil || err == nil) && slices.Equal(after, []string{strconv.Itoa(old + 1)})
}
