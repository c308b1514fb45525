package vary

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/scenarios"
)

// labels takes a label from an object that a selector may pick, or never gives it.
func (w *world) labels(s subject) {
	alive, gone := w.alive(s), w.deleting(s.Ref)
	text, _ := json.Marshal(path{"metadata"}.set(s.manifest, nil)) // A manifest is plain data.
	selectors := string(text) + strings.Join(w.facts.Selectors, " ")
	for _, other := range w.supplied() {
		labels, _ := path{"metadata", "labels"}.get(w.latest(other, alive)).(map[string]any)
		if other.Resource && other.Ref != s.Ref && other.Ref.Resource == s.Ref.Resource || other.step >= w.lifespan(s) {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			// A selector in the controller's code does not show, so the other labels only come later.
			rank := 3
			if strings.Contains(selectors, key) {
				rank = 0
			}
			taken := w.merging(other.Ref, scenarios.Fields{"metadata": scenarios.Fields{"labels": scenarios.Fields{key: nil}}})
			w.playing(alive, taken, settle, gone, settle).offer(rank, "the label %s was taken from %s, and then %s was deleted", key, other, s)
			w.playing(alive, taken, settle).offer(rank+1, "the label %s was taken from %s", key, other)
			if (path{"metadata", "labels", key}).get(other.manifest) == nil {
				continue
			}
			never := w.setting(other.Ref, path{"metadata", "labels", key}, nil)
			never.playing(never.ownSteps(never.alive(s)), gone, settle).offer(rank+1, "%s never had the label %s", other, key)
		}
	}
	for _, child := range w.childrenOf(s, w.lifespan(s)) {
		labels, _ := path{"metadata", "labels"}.get(child.Fields).(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			// A child with no owner is known by its labels alone, so nothing could find it again.
			owned := path{"metadata", "ownerReferences"}.get(child.Fields) != nil
			if child.Made && owned && strings.Contains(strings.Join(w.facts.Selectors, " "), key) {
				taken := w.merging(child.Ref, scenarios.Fields{"metadata": scenarios.Fields{"labels": scenarios.Fields{key: nil}}})
				w.playing(alive, taken, settle, gone, settle).offer(2, "the label %s was taken from %s, and then %s was deleted", key, child.Ref, s)
			}
		}
	}
}
