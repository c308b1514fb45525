package world_test

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// foundBy gives the kind of variation that shows each bug, and the check that reports it.
var foundBy = map[string][2]string{
	"backend-not-watched":      {"order", "no-lost-wakeup"},
	"cache-mutated":            {"fail", "same-outcome"},
	"change-during-rollout":    {"order", "same-as-fresh"},
	"cleanup-creates":          {"deletion", "deletions-finish"},
	"cleanup-needs-child":      {"deletion", "deletions-finish"},
	"edit-unnoticed":           {"drift", "no-lost-wakeup"},
	"failed-pod-stays":         {"pods", "same-end"},
	"foreign-secret-taken":     {"nameTaken", "no-takeover"},
	"held-falls-through":       {"deletion", "converges"},
	"late-finalizer":           {"deletion", "no-residue"},
	"late-node-missed":         {"order", "same-end"},
	"late-source-missed":       {"order", "same-end"},
	"long-name":                {"name", "no-refused-writes"},
	"nil-field":                {"input", "no-panic"},
	"no-match-blocks-deletion": {"label", "deletions-finish"},
	"node-loss-is-final":       {"pods", "same-end"},
	"pod-stays-terminating":    {"deletion", "deletions-finish"},
	"port-at-bound":            {"input", "no-refused-writes"},
	"primary-labelled-once":    {"pods", "same-end"},
	"ready-on-old-pods":        {"pods", "honest-status"},
	"ready-too-soon":           {"pods", "honest-status"},
	"relabelled-keeps-taint":   {"label", "no-residue"},
	"remembered-by-name":       {"deletion", "no-lost-wakeup"},
	"removed-field-stays":      {"input", "same-as-fresh"},
	"rival-entry-lost":         {"rival", "no-lost-update"},
	"silent-error-loop":        {"order", "no-error-loop"},
	"switched-off-stays":       {"input", "same-as-fresh"},
	"twins-fight":              {"twin", "converges"},
	"twins-share-account":      {"twin", "no-lost-wakeup"},
	"unwatched-child":          {"drift", "no-lost-wakeup"},
	"webhook-loop":             {"webhook", "converges"},
	"zero-means-unset":         {"input", "same-as-fresh"},
}

// campaign is ZOO_RUNS, with which each search uses every kind. Otherwise it uses only the one for its bug, to be quick.
var campaign, _ = strconv.Atoi(os.Getenv("ZOO_RUNS"))

func eachSearch(t *testing.T, buggy bool, options explore.Options, test func(*testing.T, string, *explore.Result)) {
	for _, name := range slices.Sorted(maps.Keys(foundBy)) {
		t.Run(name, func(t *testing.T) {
			sc, options := load(t, "scenarios", name+".yaml", buggy), options
			if options.Out, options.Runs = t.TempDir(), cmp.Or(campaign, options.Runs); campaign == 0 {
				sc.Explore.Only = []string{foundBy[name][0]}
			}
			options.Strict = buggy && checks.Warns(sc, foundBy[name][1])
			result, err := explore.Search(t.Context(), explore.InProcess(program), sc, options)
			if err != nil {
				t.Fatal(err)
			}
			test(t, name, result)
		})
	}
}

func printed(result *explore.Result) string {
	var text strings.Builder
	result.Print(&text, false, func(file string) []string { return []string{"zoorun", file} })
	return text.String()
}

func TestEveryBugIsFoundFromItsHappyPath(t *testing.T) {
	eachSearch(t, true, explore.Options{Runs: 200, FailFast: true, ShrinkTime: time.Second}, func(t *testing.T, name string, result *explore.Result) {
		if result.Outcome != replay.Violated || campaign == 0 && result.Failures[0].Finding.Name != foundBy[name][1] {
			t.Fatalf("want a failure of %s, got:\n%s", foundBy[name][1], printed(result))
		}
		failure := result.Failures[0]
		t.Logf("%s in run %d: %s", failure.Finding.Name, failure.FirstRun, strings.Join(failure.Changes, "; "))
		if len(failure.Code) == 0 {
			t.Errorf("the report names no line of the controller:\n%s", printed(result))
		}
		saved, err := scenarios.Load(failure.File)
		if err != nil {
			t.Fatal(err)
		}
		shows := func() bool {
			return gate.Breaks(runner.Run(program, saved, runner.Options{}).Verdict, failure.Finding.Name)
		}
		if !shows() {
			t.Errorf("the shrunk file does not fail by itself:\n%s", printed(result))
		}
		pasted, err := scenarios.Parse([]byte("version: 2\n"+failure.Finding.Waiver), "waiver.yaml")
		if err != nil {
			t.Fatal(err)
		}
		waived := saved.Clone()
		waived.Checks = append(waived.Checks, pasted.Checks...)
		verdict := runner.Run(program, waived, runner.Options{}).Verdict
		if slices.ContainsFunc(slices.Concat(verdict.Findings, verdict.Warnings), func(f replay.Finding) bool {
			return f.Name == failure.Finding.Name && f.Waiver == failure.Finding.Waiver
		}) {
			t.Errorf("the printed waiver does not accept its finding:\n%s", printed(result))
		}
		if err := saved.Set(name + ".buggy=false"); err != nil || shows() {
			t.Errorf("the shrunk file fails with the fix too (%v):\n%s", err, printed(result))
		}
	})
}

func TestFixedControllersRaiseNoAlarm(t *testing.T) {
	eachSearch(t, false, explore.Options{Runs: 8}, func(t *testing.T, _ string, result *explore.Result) {
		// A fix may leave its variation no place, as a precondition does a rival. Then nothing was explored.
		if len(result.Failures) > 0 || result.Outcome != replay.Passed && result.Sweep > 0 {
			t.Error(printed(result))
		}
		t.Logf("%d runs, %d of the sweep's %d, %d warnings", result.Runs, result.Swept, result.Sweep, len(result.Warnings))
	})
}
