package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

var freshReference = &reference{runs: freshRuns, sumUp: sumUpEndings, chance: true}

// freshRuns returns the scenario with each object created as it ends up.
func freshRuns(sc *scenarios.Scenario) []*scenarios.Scenario {
	sc.SameEndAs = nil
	if fresh, changed := match.Folded(sc); changed {
		return []*scenarios.Scenario{fresh}
	}
	return nil
}

// sameAsFresh says that a resource which was changed must leave its children as one created so does.
// It reports only what is left from before the change: a value that has moved on may count changes.
func sameAsFresh(rules rules) invariants.Observer {
	return comparing(rules, func(run *invariants.Run, c *inventory, fresh *replay.Baseline) {
		got := c.endings()
		for _, resource := range c.lifetimes {
			if resource.supplied() && resource.removed == nil && !terminating(resource.last) && isResource(got[resource.group.id]) {
				c.compareWithFresh(run, rules, resource, got, fresh.Endings)
			}
		}
	})
}

func (c *inventory) compareWithFresh(run *invariants.Run, rules rules, resource *lifetime, got, want map[string]*replay.Ending) {
	changes := slices.DeleteFunc(slices.Clone(c.steps), func(w write) bool {
		return w.change.Before == nil || uidOf(w.change.Object) != uidOf(resource.last) || w.event.Call.Subresource != ""
	})
	if len(changes) == 0 || slices.ContainsFunc(changes, func(w write) bool { return hasFinished(w.change.Before) }) {
		return
	}
	first, last := changes[0], changes[len(changes)-1]
	ours, theirs := complaintIn(got[resource.group.id]), complaintIn(want[resource.group.id])
	// A resource that is paused, or that cannot work, makes few children or none, and rightly leaves its old ones alone.
	idle := !isResource(want[resource.group.id]) || want[resource.group.id].Fields[parentField] == nil
	if idle || theirs != "" && (theirs != ours || theirs != complaintOf(first.change.Before)) {
		return
	}
	run.Judged()
	before := sortedInventory(c.events, last.event.Seq-1).endings()
	all := slices.DeleteFunc(c.mismatchedEnds(got, want), func(m mismatchedEnd) bool { return !c.leftTo(resource, c.groups[m.id]) })
	// Where a change makes an object that a fresh resource lacks, such objects are numbered revisions.
	numbered := map[string]bool{}
	for _, m := range all {
		numbered[m.ref.Resource] = numbered[m.ref.Resource] || m.extra && got[m.id].Stored.Max > cmp.Or(before[m.id], &replay.Ending{}).Stored.Max
	}
	stale := slices.DeleteFunc(all, func(m mismatchedEnd) bool {
		return numbered[m.ref.Resource] && m.ref.Resource != "pods" || !leftFromBefore(m, before[m.id]) ||
			leftToAnAutoscaler(m, changes) || m.extra && onlyUnsetsSwitches(last)
	})
	lead := fmt.Sprintf("after %s was changed, ", shortRef(resource.ref))
	switch saysSo := ours != theirs && ours != failing || warnedAbout(c.events, last.event.Seq, resource.ref); {
	case !saysSo:
		c.failEnd(run, rules, stale, lead, "a run that creates it so", last.event.Seq)
	case len(stale) == 0 && theirs == "" && ours != "" && ours == complaintOf(last.change.Before) && c.workloadsUp() &&
		!c.waivedForAny(rules.waivers, resource.ref, "status"):
		// A failure may be final by design, so this is no violation.
		run.Fail(replay.Finding{
			Outcome:  replay.Warned,
			Message:  fmt.Sprintf("%sits status still says %s. One created so has the same children, and does not.", lead, ours),
			Evidence: []int{last.event.Seq},
			Cause:    resource.ref.Resource + " status",
			Waiver:   rules.waiver("", resource.ref, "status"),
		})
	}
}

// leftTo reports whether a group follows from the resource alone: it is not another's, and no step has edited it.
func (c *inventory) leftTo(resource *lifetime, g *group) bool {
	return g == nil || !slices.ContainsFunc(slices.Concat(g.stored, g.deleted), func(one *lifetime) bool {
		return cmp.Or(c.madeFor(one), resource) != resource || slices.ContainsFunc(c.steps, func(step write) bool {
			return sameObject(step.change.Ref, one.ref)
		})
	})
}

func leftFromBefore(m mismatchedEnd, before *replay.Ending) bool {
	if m.path == "" {
		return true
	}
	if before == nil {
		return false
	}
	was := before.Fields[m.path]
	return slices.Equal(was, m.got) || slices.ContainsFunc(m.got, func(value string) bool {
		return slices.Contains(was, value) && !slices.Contains(m.want, value)
	})
}

// leftToAnAutoscaler reports whether a count of replicas stayed because the resource no longer names one.
func leftToAnAutoscaler(m mismatchedEnd, changes []write) bool {
	return m.path == "spec.replicas" && slices.ContainsFunc(changes, func(w write) bool {
		return slices.ContainsFunc(objdiff.Fields(w.change.Before.Fields(), w.change.Object.Fields()), func(field objdiff.Field) bool {
			path := strings.ToLower(field.Path)
			return field.New == nil && strings.HasSuffix(path, "replicas") || strings.Contains(path, "autoscal") || strings.Contains(path, "hpa")
		})
	})
}

// onlyUnsetsSwitches reports whether a change did no more than take out fields that were true. An unset switch
// may mean "leave it as it is"; only false says that what it made must go.
func onlyUnsetsSwitches(w write) bool {
	fields := slices.DeleteFunc(objdiff.Fields(w.change.Before.Fields(), w.change.Object.Fields()), func(field objdiff.Field) bool {
		return objdiff.Under(field.Path, "metadata")
	})
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(field objdiff.Field) bool { return field.Old != true || field.New != nil })
}

// workloadsUp reports whether no pod or workload gives a status cause to complain.
func (c *inventory) workloadsUp() bool {
	return !slices.ContainsFunc(c.lifetimes, func(one *lifetime) bool {
		return one.removed == nil && (slices.Contains(workloads, one.ref.Resource) && !rolledOut(one.ref.Resource, one.last) ||
			one.ref.Resource == "pods" && phaseOf(one.last) != "Succeeded" && complaintOf(one.last) != "")
	})
}
