package sim

import (
	"strings"
	"testing"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Result is a finished run.
type Result struct {
	replay.Verdict
	run      *runner.Result
	scenario *scenarios.Scenario
}

// Passed reports whether the outcome is [replay.Passed].
func (r *Result) Passed() bool { return r.Outcome == replay.Passed }

// State returns the cluster at the end of the run.
func (r *Result) State() *replay.State { return r.run.State }

// Log returns the run's log.
func (r *Result) Log() *replay.Log { return r.run.Log() }

// String returns the report that simrun would print.
func (r *Result) String() string {
	var text strings.Builder
	report.Text(&text, r.Log(), report.Options{Scenario: r.scenario})
	return text.String()
}

// Run runs one scenario. It never fails t, so it works inside rapid.Check and Ginkgo with the outer *testing.T.
func Run(t testing.TB, scenario *scenarios.Scenario, options ...Option) *Result {
	run := runner.Run(runner.NewProgram(options), scenario, runner.Options{})
	return &Result{Verdict: run.Verdict, run: run, scenario: scenario}
}
