package examples_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/examples"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

func TestScenarios(t *testing.T) {
	for _, folder := range []string{"descheduler", "drain", "kuberay", "leaderworkerset", "nodelifecycle"} {
		sim.Test(t, folder, examples.Controllers()...)
	}
}

func load(t *testing.T, path string) *scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

// story runs a file that must pass, and tells what happened to pods, leaving out repeats.
func story(t *testing.T, path string) []string {
	t.Helper()
	result := sim.Run(t, load(t, path), examples.Controllers()...)
	if !result.Passed() {
		t.Fatal(result)
	}
	var told []string
	for _, event := range result.Log().Events {
		if event.Type == replay.Loaded {
			continue
		}
		if call := event.Call; call != nil && call.Subresource == "eviction" && call.Failed() {
			told = append(told, "refused: "+call.Reason)
		}
		for _, change := range event.Changes {
			if change.Ref.Resource != "pods" {
				continue
			}
			app, _, _ := strings.Cut(change.Ref.Name, "-")
			switch {
			case change.Before == nil:
				told = append(told, app+" created")
			case change.Before.Meta().GetDeletionTimestamp() == nil && (change.Deleted || change.Object.Meta().GetDeletionTimestamp() != nil):
				told = append(told, app+" told to go")
			case ready(t, change.Object) && !ready(t, change.Before):
				told = append(told, app+" ready")
			}
		}
	}
	return slices.Compact(told)
}

func ready(t *testing.T, object *replay.Object) bool {
	pod, err := replay.As[corev1.Pod](object)
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func TestTheBudgetRefusesTheSecondEvictionUntilTheReplacementIsReady(t *testing.T) {
	got := story(t, "drain/worker-c.yaml")
	firstReady, refused := slices.Index(got, "web ready"), "refused: TooManyRequests"
	if firstReady < 0 || !slices.Contains(got[:firstReady], refused) {
		t.Errorf("no refusal before the replacement was ready: %q", got)
	}
	want := []string{"web told to go", "web created", "web ready", "web told to go", "web created", "web ready"}
	if got = slices.DeleteFunc(got, func(line string) bool { return line == refused }); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheDumpIsAtRest(t *testing.T) {
	if got := story(t, "drain/at-rest.yaml"); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}
