package explore_test

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// chaser reads its widget from the cache, so it makes the ConfigMap again for as long as it has not heard of the deletion.
var chaser = runner.NewProgram([]sim.Option{sim.Manager("widgets", func(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(newWidget()).Owns(&corev1.ConfigMap{}).
		Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			p := &pass{Client: mgr.GetClient(), ctx: ctx, widget: newWidget()}
			if err := mgr.GetCache().Get(ctx, request.NamespacedName, p.widget); err != nil {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			if p.size() == 0 {
				p.widget.SetUID("of-nothing")
			}
			return ctrl.Result{}, p.makeConfig()
		}))
})})

const unheardDeletion = oneWidget + `  - settle
  - delete: widget/w
`

const heldForFiveSeconds = `schedule: [{hold: {watch: {controller: widgets, resource: widgets, nth: 2}, for: 5s}}]
`

func TestASearchCutsALagInWhichAControllerChasesTheCollector(t *testing.T) {
	sc := parse(t, unheardDeletion+heldForFiveSeconds)
	whole, cut := runner.Hastily(chaser, sc, runner.Options{}).Verdict, runner.Hastily(chaser, sc, runner.Options{CutLags: true}).Verdict
	if whole.Outcome != replay.Passed || cut.Outcome != replay.Passed {
		t.Fatalf("got %+v and %+v", whole, cut)
	}
	if whole.Stats.Calls < 200 || cut.Stats.Calls > 40 {
		t.Errorf("%d calls with the whole lag, and %d with it cut", whole.Stats.Calls, cut.Stats.Calls)
	}
}

func TestARunThatFailsHasItsWholeLag(t *testing.T) {
	sc := parse(t, unheardDeletion+"  - wait: 10s\n  - expect: {object: configmap/w}\n"+heldForFiveSeconds)
	result := runner.Hastily(chaser, sc, runner.Options{CutLags: true})
	var lastMade time.Duration
	for _, event := range result.Events {
		if event.Hosted() && len(event.Changes) > 0 {
			lastMade = event.At
		}
	}
	if result.Verdict.Outcome != replay.Violated || lastMade < 20*time.Minute+5*time.Second {
		t.Errorf("%s, and the last write was at %s", result.Verdict.Outcome, lastMade)
	}
}

func TestARunSoonGivesUpOnAChaseThatNoFaultCauses(t *testing.T) {
	sc := parse(t, oneWidget+"  - patch: {object: widget/w, merge: {spec: {size: 0}}}\n")
	verdict := runner.Run(chaser, sc, runner.Options{}).Verdict
	if !gate.Breaks(verdict, "converges") || verdict.Stats.Calls > 500 {
		t.Errorf("got %+v", verdict)
	}
}
