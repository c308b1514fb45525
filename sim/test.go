package sim

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/internal/discover"
	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Test runs each scenario file that matches glob as a subtest, which fails unless the run passes. In the
// glob, ** stands for any number of folders; a folder stands for all the scenarios under it. A glob that
// matches no scenario fails. With RECONSIM_TRACE=1 each run's whole trace and its controllers' own
// logging are shown; RECONSIM_UPDATE=1 rewrites golden files.
func Test(t *testing.T, glob string, options ...Option) {
	t.Helper()
	program := runner.NewProgram(options)
	eachScenario(t, glob, "", func(t *testing.T, scenario *scenarios.Scenario) {
		t.Helper()
		if text, passed := testScenario(program, scenario, t.Name()); passed {
			t.Log("\n" + text)
		} else {
			t.Error("\n" + text)
		}
	})
}

// eachScenario runs a subtest for each scenario that matches, and names it by its path from the glob's
// first folder. It leaves out the folder skip, unless the glob starts there.
func eachScenario(t *testing.T, glob, skip string, test func(*testing.T, *scenarios.Scenario)) {
	t.Helper()
	files, err := discover.Glob(glob, t.Logf)
	if err != nil {
		t.Fatal(err)
	}
	base := filepath.Clean(glob)
	for info, err := os.Stat(base); (err != nil || !info.IsDir()) && base != filepath.Dir(base); info, err = os.Stat(base) {
		base = filepath.Dir(base)
	}
	files = slices.DeleteFunc(files, func(file discover.File) bool {
		return skip != "" && isUnder(skip, file.Path) && !isUnder(skip, base)
	})
	if len(files) == 0 {
		t.Fatalf("no scenario file matches %s", glob)
	}
	claimed := gate.GoldenFiles{}
	for _, file := range files {
		if file.Err != nil {
			continue
		}
		if err := claimed.Claim(file.Scenario, gate.UpdateRequested()); err != nil {
			t.Fatal(err)
		}
	}
	for _, file := range files {
		name, _ := filepath.Rel(base, file.Path)
		t.Run(strings.TrimSuffix(name, filepath.Ext(name)), func(t *testing.T) {
			t.Helper()
			if file.Err != nil {
				t.Fatal(file.Err)
			}
			test(t, file.Scenario)
		})
	}
}

func isUnder(folder, path string) bool {
	folder, _ = filepath.Abs(folder)
	path, _ = filepath.Abs(path)
	inside, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(inside)
}

func testScenario(program *runner.Program, scenario *scenarios.Scenario, testName string) (text string, passed bool) {
	var out strings.Builder
	var options runner.Options
	trace := os.Getenv("RECONSIM_TRACE") == "1"
	if trace {
		options.Output = report.Relay{To: &out}
	}
	log := runner.Run(program, scenario, options).Log()

	verdict := gate.Apply(scenario, log, gate.UpdateRequested())
	if log.Verdict().Outcome == replay.Violated && verdict.Outcome != replay.Passed {
		again := func() (*replay.Log, error) { return runner.Run(program, scenario, runner.Options{}).Log(), nil }
		judge := func(other *replay.Log) replay.Verdict { return gate.Apply(scenario, other, false) }
		verdict, _ = gate.Uphold(verdict, log, judge, again) // again cannot fail
	}
	if verdict.Outcome == replay.Nondeterministic {
		finding := &verdict.Findings[0]
		finding.Details = append(finding.Details, program.SuspectVariables(scenario, log, finding.Event)...)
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
