package checks

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

var withoutOthersObjects = &reference{runs: runsWithFreeNames, sumUp: sumUpNames, chance: true}

// runsWithFreeNames returns the scenario without the objects that have a controlling owner. What a
// controller then creates under one of their names shows that it wants the name for a child.
func runsWithFreeNames(sc *scenarios.Scenario) []*scenarios.Scenario {
	found := false
	controlled := func(m scenarios.Manifest) bool {
		is := metav1.GetControllerOfNoCopy(&unstructured.Unstructured{Object: m.Fields}) != nil
		found = found || is
		return is
	}
	sc.Objects, sc.SameEndAs = slices.DeleteFunc(sc.Objects, controlled), nil
	var steps []scenarios.Step
	for _, step := range sc.Steps {
		applies := len(step.Apply) > 0
		if step.Apply = slices.DeleteFunc(step.Apply, controlled); !applies || len(step.Apply) > 0 {
			steps = append(steps, step)
		}
	}
	if sc.Steps = steps; !found {
		return nil
	}
	return []*scenarios.Scenario{sc}
}

// sumUpNames keeps the names that every run makes. Nobody else could have one that is drawn by chance.
func sumUpNames(runs []*inventory) *replay.Baseline {
	var names []string
	for _, one := range runs[0].lifetimes {
		if one.made() {
			names = append(names, objectKey(one.ref))
		}
	}
	for _, run := range runs[1:] {
		others := run.names()
		names = slices.DeleteFunc(names, func(name string) bool { return !others[name] })
	}
	return &replay.Baseline{Names: union(names, nil)}
}

// noTakeover says that a controller must leave alone what another owner controls, even if it has a child's name.
func noTakeover(rules rules) invariants.Observer {
	var suspects []write
	var wanted []string
	// known holds the objects that controllers have been shown. An owner among them may be one of their resources.
	known := map[types.UID]bool{}
	return func(run *invariants.Run, event *replay.Event) {
		if event.Type == replay.Began {
			if object := run.State().Get(event.Reconcile.Object); object != nil {
				known[object.Meta().GetUID()] = true
			}
		}
		for i := range event.Changes {
			change := &event.Changes[i]
			if !event.Hosted() || change.Before == nil || metav1.GetControllerOfNoCopy(change.Before.Meta()) == nil {
				continue
			}
			run.Judged()
			if w := (write{event, change}); !rules.waivers.Covers(event.Actor, change.Ref, "") {
				suspects = append(suspects, w)
			}
		}
		if event.Type == replay.Compared && event.Note == rules.check {
			wanted = event.Baseline.Names
		}
		if !finallySettled(event) {
			return
		}
		for _, w := range suspects {
			owner := metav1.GetControllerOfNoCopy(w.change.Before.Meta())
			if slices.Contains(wanted, objectKey(w.change.Ref)) && !known[owner.UID] && foreign(run, w, owner) {
				failTakeover(run, rules, w, owner)
			}
		}
	}
}

// foreign reports whether the scenario supplied the object, under an owner that the controller has never been shown.
func foreign(run *invariants.Run, w write, owner *metav1.OwnerReference) bool {
	born, _ := lastChange(run.Event, w.event.Seq, w.change.Ref, func(c *replay.Change) bool { return c.Before == nil })
	return born != nil && born.Actor == replay.ScenarioActor && !slices.ContainsFunc(run.Events(), func(event *replay.Event) bool {
		return event.Actor == w.event.Actor && event.Pass != 0 &&
			slices.ContainsFunc(event.Seen, func(seen replay.Version) bool { return seen.UID == string(owner.UID) })
	})
}

func failTakeover(run *invariants.Run, rules rules, w write, owner *metav1.OwnerReference) {
	verb, details := "deleted", []string(nil)
	if !w.change.Deleted && removalBy(w.event) == nil {
		before, after := leavesOf(w.change.Ref, w.change.Before), leavesOf(w.change.Ref, w.change.Object)
		for _, path := range differing(before, after) {
			// A label or an owner more takes nothing from the object.
			if !isStatus(path) && (before[path] != nil || !objdiff.Under(path, "metadata")) {
				details = append(details, fmt.Sprintf("%s was %s and became %s", path, quoted(before[path]), quoted(after[path])))
			}
		}
		if verb = "overwrote"; len(details) == 0 {
			return
		}
	}
	run.Fail(replay.Finding{
		Message: fmt.Sprintf("%s %s %s, which has the name of one of its children but belongs to %s/%s.",
			authorOf(w.event), verb, shortRef(w.change.Ref), strings.ToLower(owner.Kind), owner.Name),
		Evidence: []int{w.event.Pass, w.event.Seq},
		Details:  append(details, "metav1.IsControlledBy tells a child from its namesake"),
		Cause:    authorOf(w.event) + " " + w.change.Ref.Resource,
		Waiver:   rules.waiver(w.event.Actor, w.change.Ref, ""),
	})
}
