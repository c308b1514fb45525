package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

const maxDifferencesShown = 8

// rank puts first the differences that are most likely the root.
type rank int

const (
	wrongObjects rank = iota
	wrongHistory
	wrongField
	// consequence is an object that no controller under test touched.
	consequence
)

// difference is one way in which a run ended unlike the baseline.
type difference struct {
	group       *group
	rank        rank
	text, cause string
	// A difference in a field has its path, and the values on each side.
	path      string
	got, want []string
}

// sameOutcome says that a run must end as the fault-free ones do.
func sameOutcome(rules rules) invariants.Observer {
	var baseline *replay.Baseline
	return func(run *invariants.Run, event *replay.Event) {
		if event.Type == replay.Compared {
			baseline = event.Baseline
		}
		if !finallySettled(event) || baseline == nil || baseline.Runs == 0 {
			return
		}
		c := takeInventory(run.Event, event.Seq)
		if c.retryPending() {
			return
		}
		run.Judged()
		c.sort(func(name string) bool {
			_, found := slices.BinarySearch(baseline.Names, name)
			return found
		})
		differences := slices.DeleteFunc(c.compare(baseline), func(d difference) bool {
			return rules.heartbeats.Covers(d.group.ref, d.path) || c.waived(rules, d)
		})
		if len(differences) > 0 {
			run.Fail(c.finding(rules, differences))
		}
	}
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
		if d, differs := c.compareCounts(g, ending); differs {
			counts = append(counts, d)
		} else if len(g.writes)+len(ending.Written) > 0 {
			fields = append(fields, c.compareFields(g, ending)...)
		}
	}
	if len(fields) > 0 {
		var nodes map[string]string
		if c.placement() != baseline.Placement {
			nodes = c.nodeAliases()
		}
		fields = withoutExchanges(fields, nodes)
	}
	differences := append(counts, fields...)
	slices.SortStableFunc(differences, func(a, b difference) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.cause, b.cause))
	})
	return differences
}

// compareCounts gives an object that lasts and one that came and went different causes: they are seldom one bug.
func (c *inventory) compareCounts(g *group, ending *replay.Ending) (difference, bool) {
	d := difference{group: g}
	stored, deleted := len(g.stored), len(g.deleted)
	switch {
	case stored > ending.Stored.Max:
		d.rank, d.cause = wrongObjects, "extra"
	case stored < ending.Stored.Min:
		d.rank, d.cause = wrongObjects, "missing"
	case deleted > ending.Deleted.Max && deleted-c.countOnOldOrders(g) > ending.Deleted.Max:
		d.rank, d.cause = wrongHistory, "came and went"
	case deleted < ending.Deleted.Min && !c.overtaken():
		d.rank, d.cause = wrongHistory, "skipped"
	default:
		return d, false
	}
	d.cause = g.ref.Resource + " " + d.cause
	switch {
	case d.rank == wrongHistory:
		went := "came and went"
		if slices.ContainsFunc(g.deleted, func(one *lifetime) bool { return one.removed == nil }) {
			went = "was rolled out and replaced"
		}
		d.text = fmt.Sprintf("%s %s %s, and in fault-free runs %s", g.ref, went, words.Count(deleted, "time"), span(ending.Deleted))
	case stored == 0:
		d.text = fmt.Sprintf("%s is missing at the end, but not in fault-free runs", g.ref)
	case ending.Stored.Max == 0:
		d.text = fmt.Sprintf("%s is there at the end, but not in fault-free runs", g.stored[0].ref)
	default:
		d.text = fmt.Sprintf("the run ends with %d of %s, and fault-free runs with %s", stored, g.ref, span(ending.Stored))
	}
	if outside := strings.Contains(g.ref.Resource, ":"); !outside && len(g.writes)+len(ending.Written) == 0 {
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
	if ending.Stored.Min != ending.Stored.Max {
		return nil
	}
	fields := c.fields(g)
	paths := slices.DeleteFunc(differing(fields, ending.Fields), func(path string) bool { return underAny(path, ending.Varies) })
	if len(paths) == 0 {
		return nil
	}
	written, ignoredFields := union(ending.Written, c.written(g)), c.ignoredFields(g, ending.Fields)
	var differences []difference
	for _, path := range paths {
		if underAny(path, written) && !underAny(path, ignoredFields) {
			got, want := fields[path], ending.Fields[path]
			differences = append(differences, difference{
				group: g, rank: wrongField, path: path, got: got, want: want,
				text:  fmt.Sprintf("%s ends with %s %s, and in fault-free runs %s", g.ref, path, quoted(got), quoted(want)),
				cause: g.ref.Resource + " " + areaOf(path),
			})
		}
	}
	return differences
}

func underAny(path string, fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return objdiff.Under(path, field) })
}

// withoutExchanges drops the differences that cancel out. Who got which port, or which node went
// first, is a matter of order; so is a node's name, if pods were placed differently.
func withoutExchanges(differences []difference, nodes map[string]string) []difference {
	field := func(d difference) string { return d.group.ref.Resource + " " + replaceNames(d.path, nodes) }
	got, want := map[string][]string{}, map[string][]string{}
	for _, d := range differences {
		for _, value := range d.got {
			got[field(d)] = append(got[field(d)], replaceNames(value, nodes))
		}
		for _, value := range d.want {
			want[field(d)] = append(want[field(d)], replaceNames(value, nodes))
		}
	}
	return slices.DeleteFunc(differences, func(d difference) bool {
		a, b := slices.Sorted(slices.Values(got[field(d)])), slices.Sorted(slices.Values(want[field(d)]))
		if slices.Contains(a, "<node>") {
			a, b = slices.Compact(a), slices.Compact(b) // the same pods may be spread over more nodes or fewer
		}
		return slices.Equal(a, b)
	})
}

func (c *inventory) nodeAliases() map[string]string {
	nodes := map[string]string{}
	for _, one := range c.lifetimes {
		if one.ref.Resource == "nodes" {
			nodes[one.ref.Name] = "<node>"
		}
	}
	return nodes
}

// waived also accepts a waiver for a controller that should have written the object and did not.
func (c *inventory) waived(rules rules, d difference) bool {
	if len(d.group.writes) > 0 {
		return slices.ContainsFunc(d.group.writes, func(w write) bool {
			return rules.waivers.Covers(w.event.Actor, d.group.ref, d.path) || rules.waivers.Covers(w.event.Actor, w.change.Ref, d.path)
		})
	}
	for seq := 1; seq <= c.end; seq++ {
		if event := c.events(seq); event.Type == replay.Started && rules.waivers.Covers(event.Actor, d.group.ref, d.path) {
			return true
		}
	}
	return rules.waivers.Covers("", d.group.ref, d.path)
}

func (c *inventory) finding(rules rules, differences []difference) replay.Finding {
	first := differences[0]
	finding := replay.Finding{
		Message:  first.text + ".",
		Evidence: append(faultEvidence(c.events, c.end), first.evidence()...),
		Cause:    first.cause,
		Waiver:   rules.waiver("", first.group.ref, first.path),
	}
	for i, d := range differences[1:] {
		if i == maxDifferencesShown {
			finding.Details = append(finding.Details, fmt.Sprintf("and %d more differences", len(differences)-1-i))
			break
		}
		finding.Details = append(finding.Details, "also, "+d.text)
	}
	return finding
}

// evidence picks the last events that made or removed the objects, or that changed the field.
func (d difference) evidence() []int {
	const shown = 4
	var seqs []int
	for _, w := range d.group.writes {
		if d.path != "" && !slices.Equal(leavesOf(w.change.Ref, w.change.Before)[d.path], leavesOf(w.change.Ref, w.change.Object)[d.path]) {
			seqs = append(seqs, w.event.Seq)
		}
	}
	for _, one := range slices.Concat(d.group.stored, d.group.deleted) {
		if d.path == "" && one.born.Type != replay.Loaded {
			seqs = append(seqs, one.born.Seq)
		}
		if end := cmp.Or(one.deletedBy, one.removed); d.path == "" && end != nil {
			seqs = append(seqs, end.Seq)
		}
	}
	seqs = slices.Compact(slices.Sorted(slices.Values(seqs)))
	return seqs[max(0, len(seqs)-shown):]
}
