package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// rank puts the worst differences first.
type rank int

const (
	wrongObjects rank = iota
	// lostData is an extra delete of something that holds what cannot be made again.
	lostData
	wrongField
	skipped
	// consequence is an object that no controller under test touched.
	consequence
	wrongStatus
	// extraChurn is objects that came and went, which does no harm by itself.
	extraChurn
)

// The ways in which a group can differ, as waivers name them.
const (
	isExtra     = "extra"
	isMissing   = "missing"
	cameAndWent = "came and went"
	wasSkipped  = "skipped"
)

// difference is one way in which a run ended unlike the baseline.
type difference struct {
	group *group
	rank  rank
	text  string
	// way is set for a difference in numbers. One in a field has its path, and the values on each side.
	way, path string
	got, want []string
}

func (d difference) cause() string { return d.group.ref.Resource + " " + cmp.Or(d.way, areaOf(d.path)) }

// isBack reports whether a controller has made a deleted object of the scenario's again. The other extra objects follow from that.
func (d difference) isBack() bool {
	return d.way == isExtra && slices.ContainsFunc(d.group.deleted, (*lifetime).supplied)
}

func (c *inventory) compare(baseline *replay.Baseline) []difference {
	for id, ending := range baseline.Endings {
		if c.groups[id] == nil {
			c.groups[id] = &group{id: id, ref: ending.Ref}
		}
	}
	var counts, fields []difference
	for _, id := range slices.Sorted(maps.Keys(c.groups)) {
		g, ending := c.groups[id], cmp.Or(baseline.Endings[id], &replay.Ending{})
		d, differs := c.compareCounts(g, ending)
		if differs {
			counts = append(counts, d)
		}
		if d.way != isExtra && d.way != isMissing && len(g.writes)+len(ending.Written) > 0 {
			fields = append(fields, c.compareFields(g, ending)...)
		}
	}
	if len(fields) > 0 {
		var nodes map[string]string
		if c.placement() != baseline.Placement {
			nodes = c.nodeAliases()
		}
		fields = c.withoutExchanges(fields, nodes)
	}
	differences := slices.Concat(counts, fields, c.leakedRecords(baseline))
	slices.SortStableFunc(differences, func(a, b difference) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), falseFirst(b.isBack(), a.isBack()), cmp.Compare(a.cause(), b.cause()))
	})
	return differences
}

// holdsData lists the resources whose contents a new object of the same name does not bring back.
var holdsData = []string{"persistentvolumeclaims", "persistentvolumes", "secrets"}

// compareCounts gives an object that lasts and one that came and went different causes: they are seldom one bug.
func (c *inventory) compareCounts(g *group, ending *replay.Ending) (difference, bool) {
	d := difference{group: g}
	stored, deleted, outside := len(g.stored), len(g.deleted), strings.Contains(g.ref.Resource, ":")
	untouched := len(g.writes)+len(ending.Written) == 0
	switch {
	case stored > ending.Stored.Max:
		d.rank, d.way = wrongObjects, isExtra
	case stored < ending.Stored.Min:
		d.rank, d.way = wrongObjects, isMissing
	case g.ref.Resource == "persistentvolumes" && untouched:
		return d, false // It comes and goes with its claim, if that lasts long enough, and the claim is counted.
	case deleted > ending.Deleted.Max && deleted-c.countOnOldOrders(g) > ending.Deleted.Max:
		d.rank, d.way = extraChurn, cameAndWent
		if outside || slices.Contains(holdsData, g.ref.Resource) && deleted-c.countSpares(g) > ending.Deleted.Max-ending.Spares {
			d.rank = lostData
		}
	case ending.Spares > 0 && deleted-c.countSpares(g)-c.countOnOldOrders(g) > ending.Deleted.Max-ending.Spares:
		d.rank, d.way = lostData, cameAndWent
		d.text = fmt.Sprintf("one of %s was deleted that had been in use, where fault-free runs delete a spare", g.ref)
		return d, true
	case deleted < ending.Deleted.Min && !c.overtaken() && !c.heldUpUntil(ending.ExpiresAt):
		d.rank, d.way = skipped, wasSkipped
	default:
		return d, false
	}
	switch {
	case d.rank != wrongObjects:
		went := cameAndWent
		if slices.ContainsFunc(g.deleted, func(one *lifetime) bool { return one.removed == nil }) {
			went = "was rolled out and replaced"
		}
		what := g.ref
		if deleted == 1 && ending.Deleted.Max == 0 && g.ref.Name == "*" {
			what = g.deleted[0].ref
		}
		d.text = fmt.Sprintf("%s %s %s, and in fault-free runs %s", what, went, words.Count(deleted, "time"), span(ending.Deleted))
	case stored == 0:
		d.text = fmt.Sprintf("%s is missing %s, but not in fault-free runs", g.ref, c.when())
	case ending.Stored.Max == 0:
		d.text = fmt.Sprintf("%s is there %s, but not in fault-free runs", g.stored[0].ref, c.when())
	default:
		d.text = fmt.Sprintf("the run %s with %d of %s, and fault-free runs with %s", c.ends(), stored, g.ref, span(ending.Stored))
	}
	if !outside && d.rank != extraChurn && untouched {
		d.rank = consequence
	}
	return d, true
}

func (c *inventory) countOnOldOrders(g *group) int {
	return len(slices.DeleteFunc(slices.Clone(g.deleted), func(one *lifetime) bool { return !c.onOldOrders(one, 0) }))
}

func span(r replay.Range) string {
	if r.Min == r.Max {
		return fmt.Sprint(r.Min)
	}
	return fmt.Sprintf("%d to %d", r.Min, r.Max)
}

func (c *inventory) compareFields(g *group, ending *replay.Ending) []difference {
	// Nobody keeps an object up once its deletion has begun, and deletions-finish judges what holds it.
	going := len(g.stored) > 0 && !slices.ContainsFunc(g.stored, func(one *lifetime) bool { return one.last == nil || !terminating(one.last) })
	if ending.Stored.Min != ending.Stored.Max || going && slices.ContainsFunc(c.steps, func(w write) bool { return sameObject(w.change.Ref, g.ref) }) {
		return nil
	}
	fields := c.fields(g)
	paths := slices.DeleteFunc(differing(fields, ending.Fields), func(path string) bool { return underAny(path, ending.Varies) })
	if len(paths) == 0 {
		return nil
	}
	written, ignoredFields := union(ending.Written, c.written(g)), c.ignoredFields(g, ending.Fields)
	ignoredFields = append(ignoredFields, neverRaised(paths, fields, ending.Fields)...)
	var differences []difference
	for _, path := range paths {
		if underAny(path, written) && !underAny(path, ignoredFields) {
			got, want := fields[path], ending.Fields[path]
			d := difference{group: g, rank: wrongField, path: path, got: got, want: want}
			d.text = fmt.Sprintf("%s %s with %s %s, and in fault-free runs %s", g.ref, c.ends(), path, quoted(got), quoted(want))
			if isStatus(path) {
				d.rank = wrongStatus
			}
			differences = append(differences, d)
		}
	}
	return differences
}

func underAny(path string, fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return objdiff.Under(path, field) })
}
