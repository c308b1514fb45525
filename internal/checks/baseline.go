package checks

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// FaultFree returns the runs that make a scenario's baseline. They differ in chance, in the time
// of day, in resourceVersions and in the order of reconciles, but no cache in them is ever stale
// and no call is overtaken: a bug that showed in the baseline would pass for normal.
func FaultFree(sc *scenarios.Scenario) []*scenarios.Scenario {
	const brief = scenarios.Duration(20 * time.Millisecond)
	var second, first, slow []scenarios.Departure
	for _, controller := range sc.Controllers {
		hold := func(nth int, every bool) scenarios.Departure {
			return scenarios.Departure{Hold: &scenarios.Hold{Reconcile: &scenarios.ReconcileTurn{Controller: controller.Name, Nth: nth}, For: brief, Every: every}}
		}
		first, second, slow = append(first, hold(1, false)), append(second, hold(2, false)), append(slow, hold(1, true))
	}
	var runs []*scenarios.Scenario
	for i, schedule := range [][]scenarios.Departure{nil, nil, first, second, slow} {
		run := sc.Clone()
		run.Seed, run.Schedule, run.Generated = 0, schedule, true
		run.Invariants, run.SameEndAs, run.KnownFailure, run.Golden = nil, nil, "", ""
		run.Steps = withoutFaults(run.Steps)
		run.Checks = defaultEntries(sc)
		if i > 0 {
			run.Schedule = append(slices.Clone(schedule), scenarios.Departure{Shuffle: int64(i)})
		}
		if i == 1 {
			shift(run)
		}
		runs = append(runs, run)
	}
	return runs
}

// shift makes a run start later and from another resourceVersion, and end with probes,
// which show the fields that count reconciles.
func shift(run *scenarios.Scenario) {
	if !run.Start.IsZero() {
		run.Start = run.Start.Add(67 * time.Second)
	}
	run.Objects = append([]scenarios.Manifest{{Fields: scenarios.Fields{
		"apiVersion": "coordination.k8s.io/v1",
		"kind":       "Lease",
		"metadata":   map[string]any{"name": "reconsim-baseline", "namespace": "kube-system"},
	}}}, run.Objects...)
	run.Checks = append(run.Checks, scenarios.Check{Name: NoLostWakeup})
}

// withoutFaults drops the steps that disturb a controller. Those that change the cluster are history, and stay.
func withoutFaults(steps []scenarios.Step) []scenarios.Step {
	var kept []scenarios.Step
	for _, step := range steps {
		if step.Interleave != nil {
			inner := *step.Interleave
			if inner.Steps = withoutFaults(inner.Steps); len(inner.Steps) == 0 {
				continue
			}
			step.Interleave = &inner
		}
		if _, role := match.StepKind(step); role != match.Fault {
			kept = append(kept, step)
		}
	}
	return kept
}

// NeedsBaseline reports whether a check compares the scenario's runs with fault-free ones.
func NeedsBaseline(sc *scenarios.Scenario) bool { return On(sc, SameOutcome) || On(sc, NoExtraChurn) }

// NewBaseline sums up fault-free runs at their ends. It leaves out any that did not reach the final settling.
func NewBaseline(runs []*replay.Log) *replay.Baseline {
	var inventories []*inventory
	names := map[string]int{}
	for _, log := range runs {
		end := slices.IndexFunc(log.Events, finallySettled)
		if end < 0 {
			continue
		}
		c := takeInventory(log.Event, end+1)
		inventories = append(inventories, c)
		for name := range c.names() {
			names[name]++
		}
	}
	stable := func(name string) bool { return names[name] == len(inventories) }
	baseline := &replay.Baseline{Runs: len(inventories), Endings: map[string]*replay.Ending{}}
	baseline.Names = slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool { return !stable(name) })
	for _, c := range inventories {
		c.sort(stable)
		for id, group := range c.groups {
			baseline.Endings[id] = &replay.Ending{Ref: group.ref}
		}
	}
	for i, c := range inventories {
		ticking := c.tickingInProbes()
		for id, ending := range baseline.Endings {
			c.addTo(ending, id, i == 0)
			ending.Varies = union(ending.Varies, ticking[id])
		}
		if emptied := c.collections.emptied(); i == 0 {
			baseline.Emptied = emptied
		} else {
			baseline.Emptied = slices.DeleteFunc(baseline.Emptied, func(key string) bool { return !slices.Contains(emptied, key) })
		}
		if placement := c.placement(); i == 0 {
			baseline.Placement = placement
		} else if placement != baseline.Placement {
			baseline.Placement = ""
		}
	}
	for _, ending := range baseline.Endings {
		for _, path := range ending.Varies {
			delete(ending.Fields, path)
		}
	}
	return baseline
}

func (c *inventory) names() map[string]bool {
	names := map[string]bool{}
	for _, one := range c.lifetimes {
		names[objectKey(one.ref)] = true
	}
	return names
}

func (c *inventory) addTo(ending *replay.Ending, id string, first bool) {
	g := c.groups[id]
	if g == nil {
		g = &group{}
	}
	fields := c.fields(g)
	if first {
		ending.Fields = fields
	}
	ending.Stored = widen(ending.Stored, len(g.stored), first)
	lost := max(ending.Deleted.Max-ending.Spares, len(g.deleted)-c.countSpares(g))
	ending.Deleted = widen(ending.Deleted, len(g.deleted), first)
	ending.Spares = ending.Deleted.Max - lost
	for _, one := range g.deleted {
		if by := one.deletedBy; by != nil && by.Pass != 0 && wokenBy(c.events(by.Pass), replay.ByTimer) {
			ending.ExpiresAt = min(cmp.Or(ending.ExpiresAt, by.At), by.At)
		}
	}
	ending.Varies = union(ending.Varies, differing(ending.Fields, fields))
	ending.Written = union(ending.Written, c.written(g))
}

// tickingInProbes returns, for each group, the paths that controllers kept changing after the final settling.
func (c *inventory) tickingInProbes() map[string][]string {
	ticking := map[string][]string{}
	var earlier []lateWork
	for seq := c.end + 1; c.events(seq) != nil; seq++ {
		event := c.events(seq)
		for _, change := range event.Changes {
			one := c.byUID[uidOf(change.Object)]
			if one == nil || !event.Hosted() {
				continue
			}
			work := workIn(event, change)
			for _, again := range work {
				if slices.ContainsFunc(earlier, func(w lateWork) bool { return w.ticksWith(again) }) {
					ticking[one.group.id] = append(ticking[one.group.id], anyEntry(c.mask.text(again.path), again.before == nil))
				}
			}
			earlier = append(earlier[max(0, len(earlier)-maxRemembered):], work...)
		}
	}
	return ticking
}

// maxRemembered bounds the work on a run whose probes never come to rest.
const maxRemembered = 1000

func widen(r replay.Range, n int, first bool) replay.Range {
	if first {
		return replay.Range{Min: n, Max: n}
	}
	return replay.Range{Min: min(r.Min, n), Max: max(r.Max, n)}
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
