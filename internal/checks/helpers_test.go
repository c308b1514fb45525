package checks_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

func parse(t testing.TB, text string) *scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.Parse([]byte("version: 1\n"+text), "test.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

// want runs a scenario, and requires an outcome and texts in its first finding.
func want(t *testing.T, text string, options []sim.Option, outcome replay.Outcome, texts ...string) replay.Finding {
	t.Helper()
	result := sim.Run(t, parse(t, text), options...)
	if result.Outcome != outcome {
		t.Fatalf("want %s, got %s", outcome, result)
	}
	if result.Passed() {
		return replay.Finding{}
	}
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(result.Findings[0]), text) {
			t.Errorf("the finding lacks %q: %+v", text, result.Findings[0])
		}
	}
	return result.Findings[0]
}

type action func(ctx context.Context, c client.Client, object *corev1.ConfigMap) error

// onMap is a manager that acts on the ConfigMap "m".
func onMap(name string, act action) sim.Option {
	return sim.Manager(name, func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Owns(&corev1.Pod{}).
			Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				var object corev1.ConfigMap
				if err := mgr.GetClient().Get(ctx, req.NamespacedName, &object); err != nil || req.Name != "m" {
					return ctrl.Result{}, client.IgnoreNotFound(err)
				}
				return ctrl.Result{}, act(ctx, mgr.GetClient(), &object)
			}))
	})
}

func sets(key, value string) action {
	return func(ctx context.Context, c client.Client, object *corev1.ConfigMap) error {
		if object.Data[key] == value {
			return nil
		}
		object.Data[key] = value
		return c.Update(ctx, object)
	}
}

const cluster = `
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {size: "1000m", k: v}}
  - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {password: aHVudGVyMg==}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web, labels: {app: web}}
    spec:
      nodeName: a
      containers:
        - {name: one, image: x, resources: {requests: {cpu: "1", memory: 1Gi}}}
        - {name: two, image: x}
`
