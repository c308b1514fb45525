package checks

import (
	"fmt"
	"slices"

	"github.com/reconsim/reconsim/internal/checks/lint"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// ScenarioCanFail is the one check that judges the scenario, and not its controllers.
const ScenarioCanFail = "scenario-can-fail"

// canFail refuses a scenario with a part that can never match, and returns an observer for each part that might not.
func canFail(sc *scenarios.Scenario, named []invariants.Invariant) ([]invariants.Invariant, error) {
	judges := Names()
	for _, invariant := range named {
		judges = append(judges, invariant.Name)
	}
	doubts, err := lint.Scenario(sc, judges)
	if err != nil || sc.Generated || !On(sc, ScenarioCanFail) {
		return nil, err
	}
	// Under another schedule, what a name stands for may rightly never appear.
	asWritten := sc.Seed == 0 && len(sc.Schedule) == 0
	var list []invariants.Invariant
	for _, doubt := range doubts {
		observe := func(run *invariants.Run, event *replay.Event) {
			switch {
			case event.Seq == 1:
				reportDoubt(run, doubt, doubt.Certain())
			case asWritten && finallySettled(event):
				reportDoubt(run, doubt, doubt.After(run.Events()))
			}
		}
		list = append(list, invariants.Invariant{
			Name: ScenarioCanFail, AllowIdle: true, New: func() invariants.Observer { return observe },
		})
	}
	return list, nil
}

func reportDoubt(run *invariants.Run, doubt *lint.Doubt, problems []string) {
	if len(problems) == 0 {
		return
	}
	// The evidence is the step, or else the loading of the objects. No other event bears on it.
	step := slices.IndexFunc(run.Events(), func(e *replay.Event) bool {
		return e.Step != nil && doubt.Step != nil && *e.Step == *doubt.Step
	})
	run.Fail(replay.Finding{
		Message: fmt.Sprintf("%s: %s.", doubt, problems[0]), Details: problems[1:], Cause: problems[0],
		Step: doubt.Step, Evidence: []int{max(step, 0) + 1},
	})
}

// Judged says how often each invariant had something to judge in the run.
func (s *Set) Judged() map[string]int {
	judged := s.Set.Judged()
	delete(judged, ScenarioCanFail)
	return judged
}
