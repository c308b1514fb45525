package bundled_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/testing/bundled"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// pinned holds the fields whose change a subject does not follow, as docs/catalog.md says.
var pinned = map[string][]scenarios.ExploreField{"readiness": {{Path: "spec.taint", Pin: true}, {Path: "spec.dryRun", Pin: true}}}

// search explores a subject's catalogue file with its faults taken out.
func (s subject) search(t *testing.T, defect string, options explore.Options) (*explore.Result, string) {
	t.Helper()
	scenario := s.load(t, defect)
	scenario.Steps = slices.DeleteFunc(scenario.Steps, func(step scenarios.Step) bool { return step.Fail != nil || step.Crash != nil })
	if defect == "" {
		scenario.Explore.Fields = pinned[s.name]
	}
	options.Out = t.TempDir()
	result, err := explore.Search(t.Context(), explore.InProcess(runner.NewProgram(bundled.Options())), scenario, options)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	result.Print(&text, false, func(file string) []string {
		saved, _ := os.ReadFile(file)
		t.Logf("%s", saved)
		return nil
	})
	return result, text.String()
}

func TestSearchFindsEachDefect(t *testing.T) {
	for _, s := range subjects {
		for _, defect := range bundled.Defects[s.name] {
			t.Run(defect, func(t *testing.T) {
				result, text := s.search(t, defect, explore.Options{Runs: 2000, FailFast: true})
				for _, failure := range result.Failures {
					if failure.Finding.Name == s.invariant {
						t.Logf("found in run %d, and shrunk to %+v", failure.FirstRun, failure.Shrunk)
						return
					}
				}
				t.Errorf("%s did not fail:\n%s", s.invariant, text)
			})
		}
	}
}

func TestSearchRaisesNoAlarmForFixedSubjects(t *testing.T) {
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			if result, text := s.search(t, "", explore.Options{Runs: count("RECONSIM_SUBJECT_RUNS", 30)}); result.Outcome != replay.Passed {
				t.Error(text)
			}
		})
	}
}
