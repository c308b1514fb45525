package explore_test

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/sim"
)

// A timer's callback inherits nothing from the reconcile that set it, so only a context ties the two.
func TestATimersCallbackIsHeldToItsReconcileThroughItsContext(t *testing.T) {
	const replaced = `
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: m, labels: {expired: "true"}}}
  - wait: 5s
  - delete: cm/m
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}
checks: [no-wrong-uid]
`
	for keepsContext, want := range map[bool]int{true: 1, false: 0} {
		program := runner.NewProgram([]sim.Option{sim.Manager("widgets", func(mgr ctrl.Manager) error {
			return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
				var object corev1.ConfigMap
				if err := mgr.GetClient().Get(ctx, request.NamespacedName, &object); err != nil || object.Labels["expired"] == "" {
					return ctrl.Result{}, client.IgnoreNotFound(err)
				}
				if !keepsContext {
					ctx = context.Background()
				}
				time.AfterFunc(time.Minute, func() { _ = mgr.GetClient().Delete(ctx, &object) })
				return ctrl.Result{}, nil
			}))
		})})
		findings := runner.Run(program, parse(t, replaced), runner.Options{}).Verdict.Findings
		if len(findings) != want || want > 0 && findings[0].Name != "no-wrong-uid" {
			t.Errorf("with the context kept %t: want %d failures, got %+v", keepsContext, want, findings)
		}
	}
}
