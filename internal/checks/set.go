package checks

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/checks/observers"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Set judges one run's events against several invariants.
type Set struct {
	*observers.Set
	list     []invariants.Invariant
	scenario *scenarios.Scenario
}

// NewSet returns a set for a run that begins at start. Its caller folds each event into state before showing it.
func NewSet(sc *scenarios.Scenario, start time.Time, state *replay.State, list ...invariants.Invariant) *Set {
	set := &Set{observers.New(start, state), list, sc}
	for _, invariant := range list {
		observe := invariant.New()
		entry := set.Add(invariant.Name, invariant.Probes, func(entry *observers.Entry, event *replay.Event) {
			observe((*invariants.Run)(entry), event)
		})
		if Warns(sc, invariant.Name) {
			entry.Lower()
		}
	}
	return set
}

// Conclude returns a run's findings, the deciding one first. If there are none, each controller that
// never worked and each invariant that had nothing to judge is inconclusive, unless that is allowed.
func (s *Set) Conclude(allowIdle bool) []replay.Finding {
	findings := slices.Clone(s.Findings())
	slices.SortStableFunc(findings, func(a, b replay.Finding) int { return a.Outcome.ExitCode() - b.Outcome.ExitCode() })
	if allowIdle || len(findings) > 0 {
		return findings
	}
	if !s.asserts() {
		findings = neverWorked(s.Events())
	}
	judged := s.Judged()
	for _, invariant := range s.list {
		if !invariant.AllowIdle && judged[invariant.Name] == 0 {
			findings = append(findings, replay.Finding{
				Outcome: replay.Inconclusive, Name: invariant.Name, Cause: "idle",
				Message: "it never had anything to judge.",
				Details: []string{fmt.Sprintf("make the scenario exercise it, or accept that with {name: %s, allowIdle: true}", invariant.Name)},
			})
		}
	}
	return findings
}
