package sim

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Test runs each scenario file that matches glob as a subtest, which fails unless the run passes.
// A glob that matches no scenario fails. With RECONSIM_TRACE=1 each run's whole trace and its
// controllers' own logging are shown; RECONSIM_UPDATE=1 rewrites golden files.
func Test(t *testing.T, glob string, options ...Option) {
	t.Helper()
	program := runner.NewProgram(options)
	eachScenario(t, glob, func(t *testing.T, scenario *scenarios.Scenario) {
		t.Helper()
		if text, passed := testScenario(program, scenario, t.Name()); passed {
			t.Log("\n" + text)
		} else {
			t.Error("\n" + text)
		}
	})
}

// eachScenario runs a subtest for each file that matches, apart from those that hold only manifests.
func eachScenario(t *testing.T, glob string, test func(*testing.T, *scenarios.Scenario)) {
	t.Helper()
	paths, err := filepath.Glob(glob)
	if err != nil {
		t.Fatalf("%s: %v", glob, err)
	}
	found := false
	for _, path := range paths {
		scenario, err := scenarios.Load(path)
		if errors.Is(err, scenarios.ErrNotScenario) {
			continue
		}
		found = true
		t.Run(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), func(t *testing.T) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
			test(t, scenario)
		})
	}
	if !found {
		t.Fatalf("no scenario file matches %s", glob)
	}
}

func testScenario(program *runner.Program, scenario *scenarios.Scenario, testName string) (text string, passed bool) {
	var out strings.Builder
	var options runner.Options
	trace := os.Getenv("RECONSIM_TRACE") == "1"
	if trace {
		options.Output = &out
	}
	log := runner.Run(program, scenario, options).Log()

	verdict := gate.Apply(scenario, log, gate.UpdateRequested())
	if log.Verdict().Outcome == replay.Violated && verdict.Outcome != replay.Passed {
		again := func() (*replay.Log, error) { return runner.Run(program, scenario, runner.Options{}).Log(), nil }
		if divergence, _ := gate.Confirm(log, 1, again); divergence != nil {
			verdict = gate.Withdraw(verdict, *divergence)
		}
	}
	*log.Verdict() = verdict

	report.Text(&out, log, report.Options{Scenario: scenario, Verbose: trace, Command: rerun(testName)})
	return out.String(), verdict.Outcome == replay.Passed
}

// rerun returns the command that runs one test again with its whole trace.
func rerun(testName string, variables ...string) []string {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(testName), "/", "$/^") + "$"
	return slices.Concat([]string{"env", "RECONSIM_TRACE=1"}, variables, []string{"go", "test", "-run", pattern})
}
