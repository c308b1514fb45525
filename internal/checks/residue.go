package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

var orderlyDeletion = &reference{runs: orderlyRuns, sumUp: sumUpDeletions}

// orderlyRuns returns the scenario's objects made and deleted with nothing in between: as they were first
// written, and as they were last, since a change may ask for something to be kept.
func orderlyRuns(sc *scenarios.Scenario) []*scenarios.Scenario {
	sc.SameEndAs = nil
	first := match.Orderly(sc)
	if first == nil {
		return nil
	}
	if folded, changed := match.Folded(sc); changed {
		if last := match.Orderly(folded); last != nil {
			return []*scenarios.Scenario{first, last}
		}
	}
	return []*scenarios.Scenario{first}
}

// mark is something that a controller has put in the world: an object, or a value on someone else's.
type mark struct {
	on   *lifetime
	leaf leaf
	// put is the call that made it, and stays says whether it is there at the end.
	put   *replay.Event
	stays bool
}

func (m mark) key() string {
	if m.leaf.path == "" {
		return m.on.group.id
	}
	return m.on.group.id + " " + m.leaf.path + " " + m.leaf.value
}

// marks lists those that were there at a Seq or came later.
func (c *inventory) marks(from int) []mark {
	var all []mark
	for _, one := range c.lifetimes {
		switch {
		case one.removed != nil && one.removed.Seq < from:
		case one.made():
			all = append(all, mark{on: one, put: one.born, stays: one.removed == nil})
		case one.removed == nil && len(one.writes) > 0:
			all = append(all, marksOn(one, from)...)
		}
	}
	return all
}

func marksOn(one *lifetime, from int) []mark {
	var all []mark
	end := leavesOf(one.ref, one.last)
	for _, w := range one.writes {
		before, after := leavesOf(one.ref, w.change.Before), leavesOf(one.ref, w.change.Object)
		if w.event.Seq < from {
			all = slices.DeleteFunc(all, func(m mark) bool { return !after.has(m.leaf) })
		}
		for _, added := range after.missingFrom(before) {
			stays := end.has(added)
			if !added.inList() {
				added.value = "" // The field counts, whatever it holds by now.
			}
			all = append(all, mark{one, added, w.event, stays})
		}
	}
	return all
}

// firstDeletion returns the first step that deleted something of the scenario's own, or nil.
func (c *inventory) firstDeletion() *replay.Event {
	for _, step := range c.steps {
		if step.event.Call.Verb == "delete" && c.byUID[uidOf(step.change.Object)].supplied() {
			return step.event
		}
	}
	return nil
}

// sumUpDeletions counts, for each mark and each kind of object, how often it stayed and how often it went.
func sumUpDeletions(runs []*inventory) *replay.Baseline {
	all := map[string]*replay.Ending{}
	for _, run := range runs {
		deletion := run.firstDeletion()
		if deletion == nil {
			continue
		}
		for _, m := range run.marks(deletion.Seq) {
			keys := []string{m.key()}
			if m.leaf.path == "" {
				keys = append(keys, m.on.ref.Resource)
			}
			for _, key := range keys {
				all[key] = cmp.Or(all[key], &replay.Ending{Ref: m.on.group.ref})
				if m.stays {
					all[key].Stored.Max++
				} else {
					all[key].Deleted.Max++
				}
			}
		}
	}
	return &replay.Baseline{Endings: all}
}

// noResidue says that a resource must take with it all that an orderly deletion does.
func noResidue(rules rules) invariants.Observer {
	return comparing(rules, func(run *invariants.Run, c *inventory, orderly *replay.Baseline) {
		deletion := c.firstDeletion()
		// Whatever is still on its way out is for deletions-finish to judge, and may hold up the rest.
		if deletion == nil || slices.ContainsFunc(c.lifetimes, func(one *lifetime) bool {
			return one.removed == nil && one.last != nil && terminating(one.last)
		}) {
			return
		}
		run.Judged()
		cleaned := func(key string) bool {
			ending := orderly.Endings[key]
			return ending != nil && ending.Deleted.Max > 0 && ending.Stored.Max == 0
		}
		for _, m := range c.marks(deletion.Seq) {
			if !m.stays || !cleaned(m.key()) && (m.leaf.path != "" || !cleaned(m.on.ref.Resource)) ||
				c.stillWanted(m) || rules.waivers.Covers(m.put.Actor, m.on.ref, m.leaf.path) {
				continue
			}
			run.Fail(m.finding(rules, deletion))
		}
	})
}

// stillWanted reports whether a mark was made for a resource that is still there.
func (c *inventory) stillWanted(m mark) bool {
	var resource *lifetime
	if m.leaf.path == "" {
		resource = c.madeFor(m.on)
	} else if m.put.Pass != 0 {
		resource = c.named(c.events(m.put.Pass).Reconcile.Object, m.put.Seq)
	}
	return resource != nil && resource != m.on && resource.supplied() && c.named(resource.ref, c.end).removed == nil
}

func (m mark) finding(rules rules, deletion *replay.Event) replay.Finding {
	what, path := shortRef(m.on.ref), entryOf(m.leaf.path)
	switch {
	case m.leaf.inList():
		what = fmt.Sprintf("%s in %s of %s", quoted([]string{m.leaf.value}), strings.ReplaceAll(m.leaf.path, "[]", ""), what)
	case path != "":
		what = path + " of " + what
	}
	return replay.Finding{
		Message:  fmt.Sprintf("%s has gone, but %s remains. An orderly deletion removes it.", shortRef(deletion.Call.Ref), what),
		Evidence: []int{m.put.Seq, deletion.Seq},
		Cause:    strings.TrimSpace(m.put.Actor + " " + m.on.ref.Resource + " " + areaOf(path)),
		Waiver:   rules.waiver(m.put.Actor, m.on.group.ref, path),
	}
}
