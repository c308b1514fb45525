package world_test

import (
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func TestAnOlderListIsTriedOnlyOnRequest(t *testing.T) {
	only := []string{"crash"}
	for name, test := range map[string]struct {
		explore scenarios.Explore
		buggy   bool
		want    replay.Outcome
	}{
		"only":      {scenarios.Explore{Only: []string{"staleList"}}, true, replay.Violated},
		"also":      {scenarios.Explore{Only: only, Also: []string{"staleList"}}, true, replay.Violated},
		"not asked": {scenarios.Explore{Only: only}, true, replay.Passed},
		"fixed":     {scenarios.Explore{Only: []string{"staleList"}}, false, replay.Passed},
	} {
		t.Run(name, func(t *testing.T) {
			sc := load(t, "scenarios", "long-gone-owner.yaml", test.buggy)
			sc.Explore = test.explore
			sc.Explore.Durations = []scenarios.Duration{scenarios.Duration(2 * time.Second)}
			options := explore.Options{Runs: 40, FailFast: true, ShrinkTime: 2 * time.Second, Out: t.TempDir()}
			result, err := explore.Search(t.Context(), explore.InProcess(program), sc, options)
			if err != nil || result.Outcome != test.want {
				t.Fatalf("got %+v and %v, want %s", result, err, test.want)
			}
			for _, failure := range result.Failures {
				saved, err := scenarios.Load(failure.File)
				if err != nil {
					t.Fatal(err)
				}
				if len(saved.Schedule) != 1 || saved.Schedule[0].Crash == nil || saved.Schedule[0].Crash.StaleList == nil {
					t.Errorf("shrunk to %v", saved.Schedule)
				}
				if got := runner.Run(program, saved, runner.Options{}).Verdict.Outcome; got != replay.Violated {
					t.Errorf("the saved file gives %s", got)
				}
			}
		})
	}
}
