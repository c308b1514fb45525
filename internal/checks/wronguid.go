package checks

import (
	"fmt"
	"slices"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// noWrongUID says that a delete or eviction must land on the object that the controller saw.
func noWrongUID(rules rules) invariants.Observer {
	// Only a name that has been freed can be mistaken, which spares most deletes the search for reads.
	freed := map[string]bool{}
	return func(run *invariants.Run, event *replay.Event) {
		if change := removalBy(event); change != nil {
			run.Judged()
			if freed[objectKey(change.Ref)] && !rules.waivers.For(removalVerb(event)).Covers(event.Actor, change.Ref, "") {
				judgeRemoval(rules, run, event, change)
			}
		}
		for _, change := range event.Changes {
			if change.Deleted {
				freed[objectKey(change.Ref)] = true
			}
		}
	}
}

// removalBy returns the change that a controller's delete or eviction made to its target, or nil.
func removalBy(event *replay.Event) *replay.Change {
	if event.Type != replay.Called || !event.Hosted() || event.Call.Verb != "delete" && event.Call.Subresource != "eviction" {
		return nil
	}
	return changeTo(event, event.Call.Ref)
}

func judgeRemoval(rules rules, run *invariants.Run, event *replay.Event, change *replay.Change) {
	hit := uidOf(change.Object)
	if event.Call.IfUID != "" || event.Call.IfVersion != "" {
		return
	}
	seen := readsOf(run).Known(event, change.Ref)
	if len(seen) == 0 || seen[0].UID == "" || slices.ContainsFunc(seen, func(s reads.Read) bool { return s.UID == hit }) {
		return
	}
	meant := seen[0]
	evidence := []int{meant.Event.Seq, event.Seq}
	for _, match := range []func(*replay.Change) bool{
		func(c *replay.Change) bool { return c.Deleted && uidOf(c.Object) == meant.UID },
		func(c *replay.Change) bool { return c.Before == nil },
	} {
		if step, _ := lastChange(run.Event, event.Seq, change.Ref, match); step != nil {
			evidence = append(evidence, step.Seq)
		}
	}
	verb := removalVerb(event)
	run.Fail(replay.Finding{
		Message:  fmt.Sprintf("%s %s a newer %s than the one that it decided on.", authorOf(event), verb, change.Ref),
		Evidence: evidence,
		Details: []string{
			fmt.Sprintf("it saw UID %s and hit UID %s", meant.UID, hit),
			"this call had no precondition; one on the UID makes the server refuse it",
		},
		Cause:  fmt.Sprintf("%s %s %s", authorOf(event), verb, change.Ref.Resource),
		Waiver: waiversText(rules.check, waiverOf(event.Actor, stableRef(change.Ref, change.Object), "", verb)),
	})
}

func removalVerb(event *replay.Event) string {
	if event.Call.Subresource == "eviction" {
		return "evicted"
	}
	return "deleted"
}
