package checks_test

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

const applySettleDelete = `
controllers: [c]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}
  - settle
  - delete: cm/m
`

func doesNothing(options ctrl.Options, prepare func(ctrl.Manager) error) sim.Option {
	return sim.Manager("c", func(mgr ctrl.Manager) error {
		return errors.Join(prepare(mgr), ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).
			Complete(reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) { return ctrl.Result{}, nil })))
	}, sim.ManagerOptions(func(o *ctrl.Options) {
		o.LeaderElection, o.LeaderElectionID, o.LeaderElectionNamespace = options.LeaderElection, "lock", "missing"
		o.Cache.ByObject = options.Cache.ByObject
	}))
}

func TestAControllerThatNeverWorksIsInconclusive(t *testing.T) {
	createsInvalid := func(r *turn) error { return r.Create(r.ctx, &corev1.ServiceAccount{ObjectMeta: r.owned("Not_A_Name")}) }
	unlistable := cache.Options{ByObject: map[client.Object]cache.ByObject{&corev1.ConfigMap{}: {Field: fields.OneTermEqualSelector("data.k", "v")}}}
	for name, c := range map[string]struct {
		option        sim.Option
		objects, says string
	}{
		"errors on every try": {option: syncs(func(*turn) error { return errors.New("boom") }), says: "kept failing on configmap/m: boom"},
		"errors once it has its finalizer": {says: "boom", option: syncs(func(r *turn) error {
			if r.m.DeletionTimestamp == nil && controllerutil.AddFinalizer(r.m, "example.com/f") ||
				r.m.DeletionTimestamp != nil && controllerutil.RemoveFinalizer(r.m, "example.com/f") {
				return r.Update(r.ctx, r.m)
			}
			return errors.New("boom")
		})},
		"creates what is invalid": {option: syncs(createsInvalid), says: "all its creates were refused as invalid"},
		"and drops the error":     {option: syncs(func(r *turn) error { _ = createsInvalid(r); return nil }), says: "Not_A_Name"},
		"reads a kind with no CRD": {says: "Gadget", option: syncs(func(r *turn) error {
			return r.Get(r.ctx, client.ObjectKeyFromObject(r.m), &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Gadget"}})
		})},
		"blocks for ever": {option: syncs(func(r *turn) error { <-r.ctx.Done(); return nil }), says: "has been reconciling configmap/m for"},
		"never wins its election": {
			option:  doesNothing(ctrl.Options{LeaderElection: true}, func(ctrl.Manager) error { return nil }),
			objects: "settle: {quiet: 1m}", says: "never won the election for lease/lock",
		},
		"never syncs its cache": {says: "cannot list configmaps", objects: "settle: {quiet: 5m}", option: doesNothing(ctrl.Options{Cache: unlistable}, func(mgr ctrl.Manager) error {
			_, err := mgr.GetCache().GetInformer(context.Background(), &corev1.ConfigMap{})
			return err
		})},
	} {
		t.Run(name, func(t *testing.T) {
			wantVerdict(t, parse(t, applySettleDelete+c.objects), c.option, "inconclusive never-worked", c.says)
			wantVerdict(t, parse(t, applySettleDelete+"  - expect: {objects: pods, count: 0}\n"+c.objects), c.option, "passed")
		})
	}
}

func TestASearchOfAControllerThatNeverWorksIsInconclusive(t *testing.T) {
	result := search(t, parse(t, applySettleDelete), syncs(func(r *turn) error { return errors.Join(r.makeChild(), errors.New("boom")) }), 5)
	if result.Outcome != replay.Inconclusive {
		t.Errorf("got %s", result.Outcome)
	}
}

func TestAPassNamesWhatIsUnfinished(t *testing.T) {
	const text = twoObjects + "steps: [settle, {patch: {object: cm/m, merge: {data: {k: bad}}}}]"
	onBad := func(then func(*turn) error) sim.Option {
		return syncs(func(r *turn) error {
			if r.m.Data["k"] == "bad" {
				return then(r)
			}
			return nil
		})
	}
	wantVerdict(t, parse(t, text), onBad(func(*turn) error { return errors.New("boom") }), "passed", "still failing: c/configmap on configmap/m: boom")
	wantVerdict(t, parse(t, text), onBad(func(r *turn) error { <-r.ctx.Done(); return nil }), "passed", "blocked: c/configmap has been reconciling configmap/m")
	wantVerdict(t, parse(t, "controllers: [c]\nsteps: [{apply: {apiVersion: v1, kind: Secret, metadata: {name: s}}}, {expect: {object: secret/s, match: {type: Opaque}}}]"),
		onBad(nil), "passed", "never reconciled: c")
}
