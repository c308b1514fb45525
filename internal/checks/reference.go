package checks

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// reference is how a check learns what a run should end with: from other runs, which follow from the scenario alone.
type reference struct {
	// runs returns none if the scenario gives the check nothing to judge.
	runs  func(*scenarios.Scenario) []*scenarios.Scenario
	sumUp func([]*inventory) *replay.Baseline
	// chance is set if each run is made again with other luck, to show which fields vary anyway.
	chance bool
}

// Reference is the runs that one check compares a scenario's run with.
type Reference struct {
	Check string
	Runs  []*scenarios.Scenario
	sumUp func([]*inventory) *replay.Baseline
}

// Comparing lists the checks that need reference runs of their own.
func Comparing() []string { return namesOf(func(c check) bool { return c.reference != nil }) }

// References returns the reference runs of the checks that are on. With hasty it leaves out those
// that only tell chance from a difference: a pass then stands, but a failure must be judged again.
func References(sc *scenarios.Scenario, hasty bool) []Reference {
	var all []Reference
	for _, c := range registry {
		if c.reference == nil || !c.on(sc) {
			continue
		}
		runs := c.reference.runs(plainHistory(sc))
		for _, run := range slices.Clone(runs) {
			if c.reference.chance && !hasty {
				again := run.Clone()
				again.Start, again.Schedule = run.Start.Add(67*time.Second), []scenarios.Departure{{Shuffle: 1}}
				runs = append(runs, again)
			}
		}
		if len(runs) > 0 {
			all = append(all, Reference{c.name, runs, c.reference.sumUp})
		}
	}
	return all
}

// plainHistory returns the scenario with no fault, no assertion and only the checks that end a run which goes wrong.
func plainHistory(sc *scenarios.Scenario) *scenarios.Scenario {
	run := sc.Clone()
	run.Seed, run.Schedule, run.Generated = 0, nil, true
	run.Invariants, run.KnownFailure, run.Golden = nil, "", ""
	run.Steps, run.SameEndAs = match.Settled(run.Steps), match.Settled(run.SameEndAs)
	for _, name := range Exploring() {
		run.Checks = append(run.Checks, scenarios.Check{Name: name, Off: true})
	}
	return run
}

// SumUp returns the event that puts the reference in a run's log. If any of its runs went wrong, it holds no runs.
func (r Reference) SumUp(logs []*replay.Log) replay.Event {
	event := replay.Event{Type: replay.Compared, Note: r.Check, Baseline: &replay.Baseline{}}
	var inventories []*inventory
	for _, log := range logs {
		end := slices.IndexFunc(log.Events, finallySettled)
		if end < 0 || slices.ContainsFunc(log.Events[:end], refusedStep) {
			return event
		}
		inventories = append(inventories, sortedInventory(log.Event, end+1))
	}
	event.Baseline = r.sumUp(inventories)
	event.Baseline.Runs = len(logs)
	return event
}

func refusedStep(event *replay.Event) bool {
	return event.Type == replay.Stepped && event.Call != nil && event.Call.Failed()
}

// sortedInventory groups objects by their names, or by their prefixes where the server chose the rest.
func sortedInventory(events reads.Events, end int) *inventory {
	c := takeInventory(events, end)
	c.sort(func(string) bool { return true })
	return c
}

// comparing returns the observer of a check that judges a run's end by its reference.
func comparing(rules rules, judge func(*invariants.Run, *inventory, *replay.Baseline)) invariants.Observer {
	var baseline *replay.Baseline
	return func(run *invariants.Run, event *replay.Event) {
		switch {
		case event.Type == replay.Compared && event.Note == rules.check:
			baseline = event.Baseline
		case finallySettled(event) && baseline != nil && baseline.Runs > 0 && !slices.ContainsFunc(run.Events(), refusedStep):
			judge(run, sortedInventory(run.Event, event.Seq), baseline)
		}
	}
}

// made reports whether a controller under test created the object.
func (l *lifetime) made() bool { return l.born.Hosted() }

// supplied reports whether the scenario did.
func (l *lifetime) supplied() bool { return l.born.Actor == replay.ScenarioActor }

// madeFor returns the supplied object for which a controller made another, or nil if the log does not show it.
func (c *inventory) madeFor(one *lifetime) *lifetime {
	for range maxOwnerDepth {
		var parent *lifetime
		if owner := cmp.Or(ownerOf(&lifetime{first: one.last}), ownerOf(one)); owner != nil { // It may have been adopted.
			parent = c.byUID[string(owner.UID)]
		} else if one.born.Pass != 0 {
			parent = c.named(c.events(one.born.Pass).Reconcile.Object, one.born.Seq)
		}
		if parent == nil || parent.supplied() {
			return parent
		}
		one = parent
	}
	return nil
}

// named returns the latest object to have had a name by a Seq, or nil.
func (c *inventory) named(ref replay.Ref, seq int) *lifetime {
	for _, one := range slices.Backward(c.lifetimes) {
		if sameObject(one.ref, ref) && one.born.Seq <= seq {
			return one
		}
	}
	return nil
}
