package report

import (
	"slices"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// placeOf returns where the scenario's file has the step or the invariant that a finding is about.
// A step with no number is known by its text alone. A log cannot hold the place itself,
// since its bytes must not depend on the file's path or layout.
func placeOf(sc *scenarios.Scenario, finding replay.Finding) scenarios.Position {
	switch step := finding.Step; {
	case sc == nil:
		return ""
	case step == nil:
		var places []scenarios.Position
		for _, invariant := range sc.Invariants {
			if invariant.Name == finding.Name {
				places = append(places, invariant.At)
			}
		}
		return only(places, "")
	case step.Number >= 1 && step.Number <= len(sc.Steps):
		numbered := sc.Steps[step.Number-1 : step.Number]
		return only(placesOf(numbered, step.Text), numbered[0].At)
	}
	places := placesOf(sc.Steps, finding.Step.Text)
	for _, departure := range sc.Schedule {
		if departure.String() == finding.Step.Text {
			places = append(places, departure.At)
		} else if departure.Interleave != nil {
			places = append(places, placesOf(departure.Interleave.Steps, finding.Step.Text)...)
		}
	}
	return only(places, "")
}

// placesOf goes by a step's text, since those inside an interleave have no number of their own.
func placesOf(steps []scenarios.Step, text string) (places []scenarios.Position) {
	for _, step := range steps {
		if step.String() == text {
			places = append(places, step.At)
		} else if step.Interleave != nil {
			places = append(places, placesOf(step.Interleave.Steps, text)...)
		}
	}
	return places
}

// only does not guess among several places.
func only(places []scenarios.Position, otherwise scenarios.Position) scenarios.Position {
	if places = slices.Compact(places); len(places) == 1 {
		return places[0]
	}
	return otherwise
}
