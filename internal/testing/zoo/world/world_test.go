package world_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/testing/zoo/world"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

var program = runner.NewProgram(world.Options())

// specimens lists the scenario files of a folder.
func specimens(t *testing.T, folder string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios in %s (%v)", folder, err)
	}
	for i, path := range paths {
		paths[i] = filepath.Base(path)
	}
	return paths
}

// load reads a scenario, with the bug of the controller of its name on or off.
func load(t *testing.T, folder, file string, buggy bool) *scenarios.Scenario {
	t.Helper()
	sc, err := scenarios.Load(filepath.Join(folder, file))
	if err == nil {
		err = sc.Set(fmt.Sprintf("%s.buggy=%t", sc.Name, buggy))
	}
	if err != nil {
		t.Fatal(err)
	}
	return sc
}

func wantOutcomes(t *testing.T, folder string, buggy bool, want replay.Outcome) {
	t.Helper()
	for _, file := range specimens(t, folder) {
		sc := load(t, folder, file, buggy)
		t.Run(sc.Name, func(t *testing.T) {
			verdict := runner.Run(program, sc, runner.Options{}).Verdict
			if verdict.Outcome != want {
				t.Errorf("got %s, want %s: %+v", verdict.Outcome, want, verdict)
			}
			for _, finding := range verdict.Findings {
				t.Logf("%s: %s", finding.Name, finding.Message)
			}
		})
	}
}

func TestEveryHappyPathHasAHint(t *testing.T) {
	if happy, hinted := specimens(t, "scenarios"), specimens(t, "hinted"); !slices.Equal(happy, hinted) {
		t.Errorf("the happy paths are %q, and the hinted scenarios %q", happy, hinted)
	}
}

func TestHappyPathsHideTheBug(t *testing.T) { wantOutcomes(t, "scenarios", true, replay.Passed) }

func TestHappyPathsPassWithTheFix(t *testing.T) { wantOutcomes(t, "scenarios", false, replay.Passed) }

func TestHintsShowTheBug(t *testing.T) { wantOutcomes(t, "hinted", true, replay.Violated) }

func TestHintsPassWithTheFix(t *testing.T) { wantOutcomes(t, "hinted", false, replay.Passed) }
