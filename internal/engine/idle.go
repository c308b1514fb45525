package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// reportIdleFaults makes a run inconclusive if it did not meet a fault that it was written to meet.
func (e *engine) reportIdleFaults() {
	if e.Scenario.Generated || e.Settles.Last > 0 {
		return
	}
	for _, f := range e.countFaults() {
		where := "the departure"
		if f.step > 0 {
			where = fmt.Sprintf("step %d", f.step)
		}
		finding := replay.Finding{Outcome: replay.Inconclusive, Name: "fault-never-fired", Event: len(e.events), Cause: f.text, Step: f.logged()}
		why := map[string]string{
			"lag":         "no change was on its way to that watch meanwhile",
			"expireWatch": "the controller had no such watch open; if it was still starting, put a wait before this step",
			"outage":      "no controller had a watch open or made a call meanwhile",
			"reorder":     "its manager made no cached list of two or more such objects",
			"crash":       "the controller was not running",
			staleList:     "no list after the restart allowed an older state, or nothing had changed since that state",
			"hold":        "nothing matched it",
		}[f.kind]
		if f.call != nil {
			why, finding.Evidence = e.nearestCalls(f)
		}
		finding.Message = fmt.Sprintf("%s, %s, never fired: %s.", where, f.text, why)
		e.findings = append(e.findings, finding)
	}
}

const nearestShown = 3

// nearestCalls finds the calls that match most parts of a fault's selector.
func (e *engine) nearestCalls(f *fault) (why string, evidence []int) {
	c := f.call
	var parts []func(*replay.Event) bool
	for _, part := range []scenarios.Call{
		{Controller: c.Controller}, {Reconciler: c.Reconciler}, {Service: c.Service}, {Verb: c.Verb},
		{Resource: c.Resource}, {Resource: c.Resource}, {Subresource: c.Subresource}, {Namespace: c.Namespace}, {Name: c.Name},
	} { // The resource counts twice: it is the part least often wrong.
		if part == (scenarios.Call{}) {
			continue
		}
		part.Service = c.Service
		if matches, err := match.Calls(part, e.kindNames()); err == nil {
			parts = append(parts, matches)
		}
	}

	type candidate struct{ seq, score int }
	var candidates []candidate
	shown := map[string]bool{}
	before, after, cached := 0, 0, false
	for _, event := range e.events {
		if event.Type != replay.Called && event.Type != replay.Read || !event.Hosted() {
			continue
		}
		asCall := *event
		asCall.Type = replay.Called
		switch whole := f.matches(&asCall); {
		case whole && event.Type == replay.Read:
			cached = true
		case whole && event.Seq <= f.armedAt:
			before++
		case whole:
			after++
		case event.Type == replay.Read:
			continue
		}
		if text := event.Actor + callText(event.Call); !shown[text] {
			shown[text] = true
			score := 0
			for _, matches := range parts {
				if matches(&asCall) {
					score++
				}
			}
			if score > 0 {
				candidates = append(candidates, candidate{event.Seq, score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	for _, near := range candidates[:min(len(candidates), nearestShown)] {
		evidence = append(evidence, near.seq)
	}
	slices.Sort(evidence)

	switch {
	case after > 0 && after < c.Nth:
		return fmt.Sprintf("it waits for match %d, and there were only %d", c.Nth, after), evidence
	case after > 0:
		return "the calls that matched were refused or were not writes", evidence
	case before > 0:
		return "the calls that match came before this step", evidence
	case cached:
		return "the reads that match come from the cache, and cannot fail", evidence
	case len(evidence) == 0:
		return "no call came near it", nil
	}
	return "no call matched it; these came nearest", evidence
}
