package zoo_test

import (
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Every informer loses its watch at one instant, and each then draws a backoff.
func TestARunWithAnOutageRepeats(t *testing.T) {
	eachSpecimen(t, false, func(t *testing.T, sc *scenarios.Scenario) {
		sc.Schedule = []scenarios.Departure{{Outage: &scenarios.Outage{For: scenarios.Duration(90 * time.Second)}}}
		first, second := runner.Run(program, sc, runner.Options{}), runner.Run(program, sc, runner.Options{})
		if at := replay.FirstDifference(first.Log(), second.Log()); at != 0 || first.Verdict.Stats.FaultsFired != 1 {
			t.Errorf("the runs differ at #%d, and ended with %+v", at, first.Verdict)
		}
	})
}
