package vary

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsim/reconsim/scenarios"
)

// orders drops settles, swaps steps, and lets what the resource needs arrive late.
func (w *world) orders(s subject) {
	w.lateArrivals(s)
	if !w.first() {
		return
	}
	previous := -1
	for i, step := range w.Steps {
		if !writes(step) {
			continue
		}
		next := slices.IndexFunc(w.Steps[i:], func(step scenarios.Step) bool { return step.Settle })
		end := len(w.Steps)
		if next >= 0 {
			end = i + next
		}
		// The history ends where the change would show, since a later step may hide it.
		whole := slices.Concat(w.Steps[:end], settle)
		if between := w.Steps[previous+1 : i]; len(between) == 1 && between[0].Settle {
			w.dropSettle(whole, previous)
		}
		if previous >= 0 && w.independent(w.Steps[previous], step) {
			swapped := slices.Clone(whole)
			swapped[previous], swapped[i] = swapped[i], swapped[previous]
			w.playing(swapped).endingAs(whole).offer(0, "%s came before %s", brief(step), brief(w.Steps[previous]))
		}
		previous = i
	}
}

// dropSettle takes out the settle after a step, or puts a short wait in its place.
func (w *world) dropSettle(whole []scenarios.Step, step int) {
	before, after := whole[:step+1], whole[step+2:]
	// A controller is not at fault if its namesake has yet to go.
	if step >= 0 && whole[step].Delete != nil && w.applies(after[0], w.targets.Step(whole[step])) {
		return
	}
	w.playing(before, after).endingAs(whole).offer(0, "%s did not wait for the cluster to settle", brief(after[0]))
	for rank, moment := range spread(w.facts.Moments[step]) {
		w.playing(before, wait(moment), after).endingAs(whole).
			offer(1+rank, "%s came after %s, before the cluster had settled", brief(after[0]), moment)
	}
}

// independent reports whether two steps do the same sort of thing to different objects.
func (w *world) independent(a, b scenarios.Step) bool {
	if len(a.Apply) > 0 && len(b.Apply) > 0 {
		return !slices.ContainsFunc(a.Apply, func(m scenarios.Manifest) bool { return w.applies(b, w.targets.Manifest(m)) })
	}
	first, second := w.targets.Step(a), w.targets.Step(b)
	return (a.Patch != nil) == (b.Patch != nil) && first.Name != "" && second.Name != "" && first != second
}

// mentions reports whether the subject holds another object's name, or the key of one of its labels.
func (s subject) mentions(other subject) bool {
	text, _ := json.Marshal(path{"metadata", "labels"}.set(path{"metadata", "name"}.set(s.manifest, nil), nil)) // It is plain data.
	labels, _ := path{"metadata", "labels"}.get(other.manifest).(map[string]any)
	return slices.ContainsFunc(append(slices.Collect(maps.Keys(labels)), other.Ref.Name), func(word string) bool {
		return strings.Contains(string(text), strconv.Quote(word))
	})
}

// lateArrivals applies an object that the resource names or selects only once the resource has been waiting for it.
func (w *world) lateArrivals(s subject) {
	for _, other := range w.supplied() {
		if other.Ref == s.Ref || other.step > s.step && other.step >= len(w.born(s)) || !s.mentions(other) || other.Ref.Kind == "Namespace" {
			continue
		}
		without := func(manifests []scenarios.Manifest) []scenarios.Manifest {
			return slices.DeleteFunc(slices.Clone(manifests), func(m scenarios.Manifest) bool { return w.targets.Manifest(m) == other.Ref })
		}
		var early []scenarios.Step
		for _, step := range w.born(s) {
			applies := len(step.Apply) > 0
			if step.Apply = without(step.Apply); (!applies || len(step.Apply) > 0) && w.targets.Step(step) != other.Ref {
				early = append(early, step)
			}
		}
		late, arrival := w.copy(), apply(other.manifest)
		late.Objects = without(w.Objects)
		// In the reference it comes just before the resource does, or else before anything can settle.
		at := max(0, slices.IndexFunc(early, func(step scenarios.Step) bool { return w.applies(step, s.Ref) }))
		late.playing(early, arrival, settle).endingAs(early[:at], arrival, early[at:]).offer(0, "%s arrived after %s, which needs it", other, s)
		late.playing(early, w.deleting(s.Ref), settle).offer(1, "%s never arrived, and %s was deleted", other, s)
	}
}
