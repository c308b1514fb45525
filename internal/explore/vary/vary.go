// Package vary derives other histories from a scenario: things that users do every day, and inputs
// that its CRDs admit. It knows only the scenario and the [Facts] of one run.
//
// A fault leaves the right outcome as it was, but another history does not. So a variation keeps none
// of the scenario's assertions, and is an ordinary scenario whose checks find their own references.
package vary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/scenarios"
)

// Variation is another history.
type Variation struct {
	Kind string
	// Text says what was changed, in a user's words.
	Text string
	// Field is the input that it varies, if any, as in "App spec.replicas".
	Field string
	// rank puts the most telling variations of a kind first.
	rank     int
	Scenario *scenarios.Scenario
}

// Input is the kind that varies the fields of resources.
const Input = "input"

// kindsOfVariation lists the variations by their names in explore.only and explore.skip.
var kindsOfVariation = []struct {
	name string
	of   func(*world, subject)
}{
	{Input, (*world).inputs},
	{"deletion", (*world).deletions},
	{"drift", (*world).drift},
	{"order", (*world).orders},
	{"pods", (*world).podTroubles},
	{"label", (*world).labels},
	{"name", (*world).names},
	{"twin", (*world).twins},
	{"nameTaken", (*world).takenNames},
	{"webhook", (*world).webhooks},
	{"rival", (*world).rivals},
}

// Kinds lists the kinds of variation.
func Kinds() []string {
	var names []string
	for _, kind := range kindsOfVariation {
		names = append(names, kind.name)
	}
	return names
}

// Plain returns the history from which variations start: the scenario's own, with no fault and
// none of the assertions that another history could make untrue.
func Plain(sc *scenarios.Scenario) *scenarios.Scenario {
	plain := *sc
	plain.Schedule, plain.SameEndAs, plain.Invariants = nil, nil, nil
	plain.Steps = match.Settled(slices.DeleteFunc(slices.Clone(sc.Steps), func(step scenarios.Step) bool { return step.Interleave != nil }))
	for _, invariant := range sc.Invariants {
		// The ready-made ones are rules of behaviour, which hold whatever happens.
		if invariant.Always+invariant.Never+invariant.Eventually+invariant.After == "" && invariant.Calls == nil {
			invariant.AllowIdle = true
			plain.Invariants = append(plain.Invariants, invariant)
		}
	}
	return &plain
}

// Of returns the variations of one kind, the most telling first. facts are those of a run of sc.
func Of(kind string, sc *scenarios.Scenario, facts *Facts, fields []scenarios.ExploreField) []Variation {
	start := *sc
	start.SameEndAs, start.Schedule = nil, nil
	w := &world{Scenario: &start, facts: facts, targets: match.NewTargets(sc), fields: fields, kind: kind, found: new([]Variation)}
	for _, one := range kindsOfVariation {
		if one.name != kind {
			continue
		}
		for i, s := range w.subjects() {
			w.offset = 2 * i
			one.of(w, s)
		}
	}
	slices.SortStableFunc(*w.found, func(a, b Variation) int { return cmp.Compare(a.rank, b.rank) })
	return *w.found
}

// world is a scenario that is being varied. Its parts are shared, so each change makes a copy.
type world struct {
	*scenarios.Scenario
	facts   *Facts
	targets match.Targets
	fields  []scenarios.ExploreField

	kind string
	// offset puts the variations of later subjects after those of the first.
	offset int
	found  *[]Variation
}

// offer adds the world as a variation.
func (w *world) offer(rank int, format string, args ...any) *Variation {
	*w.found = append(*w.found, Variation{
		Kind: w.kind, Text: fmt.Sprintf(format, args...), rank: rank + w.offset, Scenario: w.Scenario,
	})
	return &(*w.found)[len(*w.found)-1]
}

func (w *world) copy() *world {
	copied := *w
	copied.Scenario = new(*w.Scenario)
	return &copied
}

// playing returns the world with another history.
func (w *world) playing(parts ...[]scenarios.Step) *world {
	w = w.copy()
	w.Steps = tidy(slices.Concat(parts...))
	return w
}

// endingAs returns the world with a history whose end it must share, unless it stops in the middle of a deletion.
func (w *world) endingAs(parts ...[]scenarios.Step) *world {
	if w.leavesHeld() {
		return w
	}
	w = w.copy()
	w.SameEndAs = tidy(slices.Concat(parts...))
	return w
}

// tidy drops a settle that follows another.
func tidy(steps []scenarios.Step) []scenarios.Step {
	return slices.CompactFunc(steps, func(a, b scenarios.Step) bool { return a.Settle && b.Settle })
}

// adding returns the world with one more object from the start.
func (w *world) adding(manifest scenarios.Fields) *world {
	w = w.copy()
	w.Objects = append(slices.Clip(w.Objects), scenarios.Manifest{Fields: manifest})
	return w
}
