package steps_test

import (
	"context"
	"slices"
	"testing"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/text/yamlfile"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// A step or a departure that one of the tables lacks would be refused, or would silently do nothing.
func TestEveryStepAndDepartureIsCarriedOut(t *testing.T) {
	every, err := scenarios.Load("testdata/every-step.yaml")
	if err != nil {
		t.Fatal(err)
	}
	idle := sim.Process("c", func(context.Context, sim.Env) error { return nil })
	if err := runner.Check(runner.NewProgram([]sim.Option{idle}), every); err != nil {
		t.Error(err)
	}
	var keys []string
	for _, step := range every.Steps {
		key, role := match.StepKind(step)
		if keys = append(keys, key); !slices.Contains([]match.Role{match.History, match.Mishap, match.Fault}, role) {
			t.Errorf("%s has the role %q", step, role)
		}
	}
	for _, key := range yamlfile.Keys(&scenarios.Step{}) {
		if !slices.Contains(keys, key) {
			t.Errorf("testdata/every-step.yaml lacks the step %q, or its field lacks a role", key)
		}
	}
	for _, key := range yamlfile.Keys(&scenarios.Departure{}) {
		if key != "hold" && key != "shuffle" && !slices.Contains(keys, key) {
			t.Errorf("the departure %q has no step of the same form", key)
		}
	}
}
