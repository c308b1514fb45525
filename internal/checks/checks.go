// Package checks judges a run from its log alone: the checks that need nothing from the user, the
// invariants that a scenario names or defines, and its expectations. Where the log leaves room
// for doubt, a check stays silent.
package checks

import (
	"fmt"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// The names of the checks.
const (
	Converges       = "converges"
	DeletionsFinish = "deletions-finish"
	NoPanic         = "no-panic"
	NoGoroutineLeak = "no-goroutine-leak"
	NoLostWakeup    = "no-lost-wakeup"
	SameOutcome     = "same-outcome"
	NoExtraChurn    = "no-extra-churn"
	NoLostUpdate    = "no-lost-update"
	CallsAnswered   = "calls-answered"
	NoWrongUID      = "no-wrong-uid"
)

// check is one entry of the registry.
type check struct {
	name string
	new  func(rules) invariants.Observer
	// from is the first scenario format in which it is on by default. Otherwise, and with 0,
	// it is off until a search or the scenario switches it on.
	from int
	// with is a check that switches this one on too, from format 2 on.
	with string
	// warns is set if a correct controller may fail it.
	warns bool
	// probes is set if it also judges what probes bring about.
	probes bool
	// reference is set if it compares a run with those of other histories.
	reference *reference
}

// registry lists every check. Of two that fail at one event, the earlier is reported first.
var registry = []check{
	{name: Converges, new: converges, from: 1, probes: true},
	{name: DeletionsFinish, new: deletionsFinish, from: 1},
	{name: NoPanic, new: noPanic, from: 1, probes: true},
	{name: NoGoroutineLeak, new: noGoroutineLeak, from: 1, probes: true},
	{name: CallsPermitted, new: callsPermitted, from: 1, probes: true},
	{name: WebhooksConfigured, new: webhooksConfigured, from: 2, warns: true},
	{name: CallsAnswered, new: callsAnswered, from: 2, warns: true},
	{name: NoLostWakeup, new: noLostWakeup, probes: true},
	{name: SameOutcome, new: sameOutcome},
	{name: NoExtraChurn, new: noExtraChurn, warns: true, with: SameOutcome},
	{name: NoLostUpdate, new: noLostUpdate},
	{name: NoWrongUID, new: noWrongUID},
	{name: NoRefusedWrites, new: noRefusedWrites, from: 2},
	{name: NoTakeover, new: noTakeover, reference: withoutOthersObjects},
	{name: NoResidue, new: noResidue, reference: orderlyDeletion},
	{name: SameAsFresh, new: sameAsFresh, reference: freshReference},
	{name: SameEnd, new: sameEnd, reference: otherHistory},
	{name: NoErrorLoop, new: noErrorLoop, from: 2, warns: true},
	{name: HonestStatus, new: honestStatus, from: 2, warns: true},
	{name: ScenarioCanFail, from: 1, warns: true}, // canFail makes its observers.
}

// TouchAnnotation is what a search adds to an object, and takes off again, to cause a real conflict.
// The checks look past it.
const TouchAnnotation = "reconsim.io/touched"

// Names lists the checks.
func Names() []string { return namesOf(func(check) bool { return true }) }

// Exploring lists the checks that a search switches on.
func Exploring() []string { return namesOf(func(c check) bool { return c.from != 1 }) }

func namesOf(wanted func(check) bool) []string {
	var names []string
	for _, c := range registry {
		if wanted(c) {
			names = append(names, c.name)
		}
	}
	return names
}

// On reports whether a check judges the scenario's runs.
func On(sc *scenarios.Scenario, name string) bool {
	return slices.ContainsFunc(registry, func(c check) bool { return c.name == name && c.on(sc) })
}

func (c check) onByDefault(sc *scenarios.Scenario) bool {
	return c.from != 0 && c.from <= max(sc.Version, 1)
}

// defaultEntries returns a scenario's entries without those for the checks that are off by default in its format.
func defaultEntries(sc *scenarios.Scenario) []scenarios.Check {
	optional := namesOf(func(c check) bool { return !c.onByDefault(sc) })
	return slices.DeleteFunc(slices.Clone(sc.Checks), func(entry scenarios.Check) bool {
		return slices.Contains(optional, entry.Name)
	})
}

// on leaves a check as it is for an entry that only waives: that is there for searches.
func (c check) on(sc *scenarios.Scenario) bool {
	on := c.onByDefault(sc) || c.with != "" && sc.Version > 1 && check{name: c.with}.on(sc)
	on = on || c.name == SameEnd && len(sc.SameEndAs) > 0
	for _, entry := range sc.Checks {
		switch {
		case entry.Name != c.name:
		case entry.Off:
			on = false
		case c.from != 1 && len(entry.Waive) == 0:
			on = true
		}
	}
	return on
}

// Warns reports whether a check's findings are warnings in the scenario.
func Warns(sc *scenarios.Scenario, name string) bool {
	for _, entry := range slices.Backward(sc.Checks) {
		if entry.Name == name && entry.Level != "" {
			return entry.Level == string(replay.Warned)
		}
	}
	return slices.ContainsFunc(registry, func(c check) bool { return c.name == name && c.warns })
}

// enabled returns the checks that are on.
func enabled(sc *scenarios.Scenario) ([]invariants.Invariant, error) {
	for _, entry := range sc.Checks {
		if builtIn[entry.Name] != nil {
			return nil, at(entry.At, fmt.Errorf("%q is an invariant, not a check; name it under invariants", entry.Name))
		}
		if !slices.Contains(Names(), entry.Name) {
			return nil, at(entry.At, fmt.Errorf("unknown check %q; %s", entry.Name, words.Suggest(entry.Name, Names())))
		}
	}
	var list []invariants.Invariant
	heartbeats, compared := match.NewHeartbeats(sc), &comparison{}
	for _, c := range registry {
		if c.on(sc) && c.new != nil {
			rules := rules{check: c.name, waivers: match.NewWaivers(sc, c.name), heartbeats: heartbeats}
			rules.scenario, rules.compared = sc, compared
			list = append(list, invariants.Invariant{
				Name: c.name, AllowIdle: true, Probes: c.probes, New: func() invariants.Observer { return c.new(rules) },
			})
		}
	}
	return list, nil
}

// ForPartOfARun keeps the checks that judge a run which is cut short in order to be probed.
func ForPartOfARun(list []invariants.Invariant) []invariants.Invariant {
	probing := namesOf(func(c check) bool { return c.probes })
	return slices.DeleteFunc(list, func(i invariants.Invariant) bool { return !slices.Contains(probing, i.Name) })
}

// rules is what the scenario says about one check.
type rules struct {
	check      string
	waivers    match.Waivers
	heartbeats match.Heartbeats
	scenario   *scenarios.Scenario
	// compared is shared by the checks that compare with fault-free runs.
	compared *comparison
}

func (r rules) waiver(controller string, ref replay.Ref, field string) string {
	return waiverText(r.check, controller, ref, field)
}
