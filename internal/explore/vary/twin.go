package vary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/scenarios"
)

// twinsWithAChange bounds the twins that differ in one field.
const twinsWithAChange = 6

// twins applies the resource again under another name, and deletes one of the two.
func (w *world) twins(s subject) {
	ref := s.Ref
	ref.Name = strings.TrimRight(ref.Name[:min(len(ref.Name), 40)], ".") + "-twin"
	if slices.ContainsFunc(w.facts.Supplied, func(other Supplied) bool { return other.Ref == ref }) {
		return
	}
	born, same := w.born(s), path{"status"}.set(named(s.manifest, ref), nil)
	offer := func(rank int, twin scenarios.Fields, what string) {
		both := slices.Concat(born, apply(twin), settle)
		w.playing(both, w.deleting(ref), settle).endingAs(born).offer(rank, "%s got %s, which was then deleted", s, what)
		w.playing(both, w.deleting(s.Ref), settle).offer(rank+1, "%s got %s, and was then deleted", s, what)
		w.playing(both).offer(rank+1, "%s got %s", s, what)
	}
	offer(0, same, "a twin")
	together := slices.Concat(born[:len(born)-1], apply(same), settle)
	w.playing(together, w.deleting(s.Ref), w.deleting(ref), settle).offer(2, "%s and a twin were made and deleted together", s)
	changed := map[string]bool{}
	for _, c := range w.choices(s) {
		if field := c.at.String(); c.value != nil && c.at.get(same) != nil && !changed[field] && len(changed) < twinsWithAChange {
			changed[field] = true
			offer(len(changed), c.at.set(same, c.value), fmt.Sprintf("a twin with %s %s", field, shown(c.value)))
		}
	}
}
