package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/reconsim/reconsim/internal/text/words"
)

// mismatch says in which fields an object fails to contain a match, one a line.
type mismatch struct {
	secret bool
	lines  []string
}

// spot is a place in an object. parent and field are the last two keys of its path.
type spot struct{ path, parent, field string }

// compare takes want as [asStored] returns it, and written as the scenario has it.
func (m *mismatch) compare(at spot, got, want, written any) {
	if contains(got, want, at.parent, at.field) {
		return
	}
	switch want := want.(type) {
	case map[string]any:
		if fields, ok := got.(map[string]any); len(want) > 0 && (ok || got == nil) {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				inner := spot{strings.TrimPrefix(at.path+"."+key, "."), at.field, key}
				m.compare(inner, fields[key], want[key], written.(map[string]any)[key])
			}
			return
		}
	case []any:
		if items, ok := got.([]any); len(want) > 0 && (ok || got == nil) {
			m.compareItems(at, items, want, written.([]any))
			return
		}
	}
	m.add(at, m.show(at, written), got)
}

func (m *mismatch) compareItems(at spot, items, want, written []any) {
	chosen := pair(items, want, at.parent, at.field)
	for w := range want {
		if chosen[w] >= 0 {
			continue
		}
		if chosen[w] = nearest(items, want[w], chosen); chosen[w] >= 0 {
			item, inner := items[chosen[w]], at
			inner.path += "[" + cmp.Or(entryKey(item), strconv.Itoa(chosen[w])) + "]"
			m.compare(inner, item, want[w], written[w])
			continue
		}
		wanted, found := "an item ", []any{}
		for _, item := range items {
			if found = append(found, cutTo(item, want[w])); contains(item, want[w], at.parent, at.field) {
				wanted = "one more item "
			}
		}
		m.add(at, wanted+m.show(at, written[w]), found)
	}
}

func (m *mismatch) add(at spot, wanted string, found any) {
	m.lines = append(m.lines, fmt.Sprintf("%s: wanted %s, found %s", at.path, wanted, m.show(at, found)))
}

// show cuts no value short: a report could not then recognise a Secret's value in it.
func (m *mismatch) show(at spot, v any) string {
	if v == nil {
		return "nothing"
	}
	if m.secret {
		v = concealed(at.path, v)
	}
	return words.JSON(v)
}

// cutTo returns the fields of an item that a wanted one names.
func cutTo(item, want any) any { return pick(value.NewValueInterface(item), want) }

// nearest returns the item, among those not taken and not named otherwise, that is most like want, or -1.
func nearest(items []any, want any, taken []int) int {
	best, bestScore := -1, -1
	wanted, isMap := want.(map[string]any)
	for i, item := range items {
		fields, ok := item.(map[string]any)
		if !isMap || !ok || slices.Contains(taken, i) || entryKey(cutTo(item, want)) != entryKey(want) {
			continue
		}
		score := 0
		for key, field := range wanted {
			if contains(fields[key], field, "", key) {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	return best
}
