package kuberay_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reconsim/reconsim/examples/kuberay"
	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

func TestTwoHeadsAreAViolationAndASpareWorkerAWarning(t *testing.T) {
	lifecycle, err := scenarios.Load("lifecycle.yaml")
	if err != nil {
		t.Fatal(err)
	}
	// Both need only the pods' replies and watch, and a search of everything takes minutes.
	lifecycle.Explore = scenarios.Explore{
		Only: []string{"loseReply", "lag"}, Resources: []string{"pods"}, Durations: []scenarios.Duration{scenarios.Duration(4 * time.Minute)},
	}
	program := runner.NewProgram([]sim.Option{sim.Manager("kuberay", kuberay.Setup)})
	options := explore.Options{Runs: 8, ShrinkTime: 3 * time.Second, Out: t.TempDir()}
	result, err := explore.Search(t.Context(), explore.InProcess(program), lifecycle, options)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	result.Print(&text, false, func(file string) []string { return []string{"simrun", file} })
	t.Log("\n" + text.String())

	violations, _, _ := strings.Cut(text.String(), "WARN ")
	if len(result.Failures) != 1 || len(result.Failures[0].Also) > 0 || !strings.Contains(violations, "2 head pods") {
		t.Error("want one violation, about the two heads alone")
	}
	if !slices.ContainsFunc(result.Warnings, func(w *explore.Failure) bool {
		return w.Finding.Name == "no-extra-churn" && strings.Contains(w.Finding.Message, "worker")
	}) {
		t.Error("want a warning about a worker")
	}
	for _, one := range slices.Concat(result.Failures, result.Warnings) {
		struck := false
		for _, clue := range one.Code {
			if !strings.HasPrefix(clue.Source, "controllers/ray/") {
				t.Errorf("%s points outside the operator, at %s", one.Finding.Name, clue.Source)
			}
			struck = struck || strings.HasPrefix(clue.Source, "controllers/ray/raycluster_controller.go:") && strings.Contains(clue.Text, "struck create pod/")
		}
		if !struck {
			t.Errorf("%s does not point at the create whose reply was lost: %v", one.Finding.Name, one.Code)
		}
		if file, err := os.ReadFile(one.File); err != nil || strings.Contains(string(file), "CustomResourceDefinition") {
			t.Errorf("%s holds the CRD (%v)", one.File, err)
		}
	}
}
