package sim

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// savedVariable names a saved failure for Explore to run, in place of a search.
const savedVariable = "RECONSIM_SCENARIO"

// Search sizes what [Explore] does for each scenario.
type Search struct {
	// Runs is 2,000 if left out.
	Runs int
	// Seed picks the random runs that follow the sweep.
	Seed int64
	// Out is the folder that failures are written to. It is testdata/failures if left out.
	Out string
	// Accepted is a folder of failures that an earlier search wrote. They are counted, and do not fail the test.
	Accepted string
	// Strict fails the test on a warning, which is otherwise only logged.
	Strict bool
}

// WithSearch sets the size and seed of [Explore]'s searches, and where they leave failures.
func WithSearch(search Search) Option {
	return func(p *runner.Program) { p.Search = search }
}

// Explore searches around each scenario file that matches glob, as [Test] finds them, for a run that breaks
// a check or an invariant. It writes each distinct failure as a shrunk scenario, which [Test] fails
// in the same way. The runs are made in this process, one at a time; simrun explore uses every core,
// and outlives a controller that kills its process.
func Explore(t *testing.T, glob string, options ...Option) {
	t.Helper()
	program := runner.NewProgram(options)
	if program.Search.Runs < 0 {
		t.Fatalf("Search.Runs is %d; it cannot be negative", program.Search.Runs)
	}
	program.Search.Out = cmp.Or(program.Search.Out, filepath.Join("testdata", "failures"))
	// The failures that one search leaves are not starting points for the next.
	eachScenario(t, glob, program.Search.Out, func(t *testing.T, scenario *scenarios.Scenario) {
		t.Helper()
		var text string
		var passed bool
		if path := os.Getenv(savedVariable); path != "" {
			saved, err := scenarios.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			text, passed = testScenario(program, saved, t.Name())
		} else {
			text, passed = exploreScenario(t, program, scenario)
		}
		if passed {
			t.Log("\n" + text)
		} else {
			t.Error("\n" + text)
		}
	})
}

func exploreScenario(t *testing.T, program *runner.Program, scenario *scenarios.Scenario) (text string, passed bool) {
	t.Helper()
	if err := runner.Check(program, scenario); err != nil {
		t.Fatal(err)
	}
	search := program.Search
	result, err := explore.Search(t.Context(), explore.InProcess(program), scenario, explore.Options{
		Runs: search.Runs, Seed: search.Seed, Out: search.Out, Accepted: search.Accepted, Strict: search.Strict,
	})
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	result.Print(&out, false, func(file string) []string {
		return rerun(t.Name(), savedVariable+"="+file)
	})
	return out.String(), result.Outcome == replay.Passed
}
