package checks

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

var otherHistory = &reference{runs: otherHistoryRuns, sumUp: sumUpWithMarks, chance: true}

func otherHistoryRuns(sc *scenarios.Scenario) []*scenarios.Scenario {
	if len(sc.SameEndAs) == 0 {
		return nil
	}
	sc.Steps, sc.SameEndAs = sc.SameEndAs, nil
	return []*scenarios.Scenario{sc}
}

// sameEnd says that a history must leave what the one under sameEndAs does.
func sameEnd(rules rules) invariants.Observer {
	const other = "the history under sameEndAs"
	return comparing(rules, func(run *invariants.Run, c *inventory, reference *replay.Baseline) {
		if c.judgeDeletedChild(run, rules) {
			return
		}
		got, want, stored := c.endingsOfTheLiving(), maps.Clone(reference.Endings), c.endings()
		// What is there, but may have been for a deleted resource, is not missing.
		maps.DeleteFunc(want, func(id string, _ *replay.Ending) bool { return got[id] == nil && stored[id] != nil })
		var stuck []*lifetime
		for _, one := range c.lifetimes {
			ours, theirs := complaintIn(got[one.group.id]), complaintIn(want[one.group.id])
			switch {
			case one.removed != nil || !isResource(got[one.group.id]) || !isResource(want[one.group.id]) || terminating(one.last):
			case ours == theirs && (theirs == "" || !c.changedByStep(one)):
			case theirs != "" || hasFinished(one.last):
				return // The reference is the one in trouble, or a resource that runs once has failed and says so.
			default:
				stuck = append(stuck, one)
			}
		}
		run.Judged()
		all := slices.DeleteFunc(c.mismatchedEnds(got, want), func(m mismatchedEnd) bool {
			// An edit by hand lasts as long as its object does, and that may be adopted in one history and replaced in the other.
			return m.path != "" && slices.ContainsFunc(c.steps, func(step write) bool {
				return step.event.Call.Verb != "delete" && sameObject(step.change.Ref, m.ref)
			})
		})
		all = append(all, c.missingMarks(reference.Names)...)
		var cited []int
		for _, step := range c.steps[max(0, len(c.steps)-2):] {
			cited = append(cited, step.event.Seq)
		}
		c.failEnd(run, rules, all, "", other, cited...)
		for _, one := range stuck {
			if c.workloadsUp() && !c.waivedForAny(rules.waivers, one.ref, "status") {
				run.Fail(replay.Finding{
					Message:  fmt.Sprintf("%s never recovers, as it does in %s: %s.", shortRef(one.ref), other, c.complaint(one)),
					Evidence: append(lastResultOf(run, one.ref), cited...),
					Cause:    one.ref.Resource + " status",
					Waiver:   rules.waiver("", one.ref, "status"),
				})
			}
		}
	})
}

// changedByStep reports whether the scenario edits an object. If that leaves it unable to work, its
// children are those of whichever earlier input the controller saw.
func (c *inventory) changedByStep(one *lifetime) bool {
	return slices.ContainsFunc(c.steps, func(w write) bool { return w.change.Before != nil && uidOf(w.change.Object) == uidOf(one.last) })
}

// judgeDeletedChild reports whether a step has deleted a child, other than a pod, of a resource that stays. The controller
// may make it again or leave it, so the ends can differ. But it may not fail for ever because it takes the child to exist.
func (c *inventory) judgeDeletedChild(run *invariants.Run, rules rules) (deleted bool) {
	for _, step := range c.steps {
		child := c.byUID[uidOf(step.change.Object)]
		if step.event.Call.Verb != "delete" || child == nil || !child.made() || child.ref.Resource == "pods" {
			continue
		}
		resource := c.madeFor(child)
		if resource == nil || resource.removed != nil || terminating(resource.last) {
			continue
		}
		deleted = true
		run.Judged()
		result := c.lastResult(resource.ref)
		if result == nil || result.Terminal || c.named(child.ref, c.end).removed == nil || c.waivedForAny(rules.waivers.For(isMissing), child.ref, "") ||
			!slices.ContainsFunc(result.Errors, func(e replay.Error) bool {
				return strings.Contains(e.Message, strconv.Quote(child.ref.Name)+" not found")
			}) {
			continue
		}
		finding := replay.Finding{
			Message:  fmt.Sprintf("%s was deleted and is never made again, and every reconcile of %s now fails for want of it.", shortRef(child.ref), shortRef(resource.ref)),
			Evidence: append([]int{child.born.Seq, step.event.Seq}, lastResultOf(run, resource.ref)...),
			Cause:    child.ref.Resource + " taken to exist",
			Waiver:   waiversText(rules.check, waiverOf("", child.ref, "", isMissing)),
		}
		if child.ref.Resource == "secrets" || slices.Contains(keptKinds, child.ref.Resource) {
			finding.Outcome = replay.Warned // A new one would not hold what the old one did.
		}
		run.Fail(finding)
	}
	return deleted
}

// sumUpWithMarks also names the marks that every run leaves on objects which controllers did not make.
func sumUpWithMarks(runs []*inventory) *replay.Baseline {
	baseline := sumUpWith(runs, (*inventory).endingsOfTheLiving)
	baseline.Names = slices.Sorted(maps.Keys(runs[0].lastingMarks()))
	for _, run := range runs[1:] {
		marks := run.lastingMarks()
		baseline.Names = slices.DeleteFunc(baseline.Names, func(name string) bool { return !marks[name] })
	}
	return baseline
}

// lastingMarks holds "resource path" for each. Which object bears it is left out: a leader may rightly move.
func (c *inventory) lastingMarks() map[string]bool {
	found := map[string]bool{}
	for _, m := range c.marks(c.end) {
		if path := m.leaf.path; m.stays && path != "" && !bookkeeping(path) && !terminating(m.on.last) && m.on.ref.Resource != "secrets" {
			found[m.on.ref.Resource+" "+c.mask.text(entryOf(path))] = true
		}
	}
	return found
}

// missingMarks returns those of the reference that no object bears. A controller that was overtaken
// may rightly have skipped the state in which it would have made them.
func (c *inventory) missingMarks(wanted []string) []mismatchedEnd {
	var missing []mismatchedEnd
	marks := c.lastingMarks()
	for _, name := range wanted {
		if resource, path, _ := strings.Cut(name, " "); !marks[name] && !c.overtaken() {
			missing = append(missing, mismatchedEnd{ref: replay.Ref{Resource: resource}, missing: true, path: path})
		}
	}
	return missing
}

func lastResultOf(run *invariants.Run, ref replay.Ref) []int {
	for _, event := range slices.Backward(run.Events()) {
		if event.Type == replay.Ended && sameObject(event.Reconcile.Object, ref) {
			return []int{event.Pass, event.Seq}
		}
	}
	return nil
}

// endingsOfTheLiving leaves out what was made for a resource that the scenario has deleted. That is for no-residue to judge.
func (c *inventory) endingsOfTheLiving() map[string]*replay.Ending {
	orphaned := func(one *lifetime) bool {
		if resource := c.madeFor(one); resource != nil {
			return c.named(resource.ref, c.end).removed != nil
		}
		deletion := c.firstDeletion()
		return deletion != nil && one.born.Seq < deletion.Seq
	}
	all := c.endings()
	maps.DeleteFunc(all, func(id string, ending *replay.Ending) bool {
		return !isResource(ending) && !slices.ContainsFunc(c.groups[id].stored, func(one *lifetime) bool { return !orphaned(one) })
	})
	return all
}
