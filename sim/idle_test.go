package sim_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

var electedManager = onMaps(func(context.Context, ctrl.Manager, *corev1.ConfigMap) (ctrl.Result, error) { return ctrl.Result{}, nil }, elects)

func leaseCalls(result *sim.Result) int {
	return len(slices.DeleteFunc(eventsOf(result, replay.Called), func(e *replay.Event) bool { return e.Call.Ref.Kind != "Lease" }))
}

// Format 1 makes every renewal, and so shows what leaving them out must not change.
func TestARestingLeaderLosesItsLeaseWhenARenewingOneDoes(t *testing.T) {
	for name, test := range map[string]struct {
		step   string
		starts int
	}{
		"nothing":        {"{wait: 1s}", 1},
		"a short outage": {"{outage: {for: 5s}}", 1},
		"a long outage":  {"{outage: {for: 30s}}", 2},
		"a few refusals": {"{fail: {call: {resource: leases, verb: update}, code: 500, times: 2}}", 1},
		"many refusals":  {"{fail: {call: {resource: leases, verb: update}, code: 500, times: 10}}", 2},
		"a late refusal": {"{fail: {call: {resource: leases, verb: update, nth: 20}, code: 500, times: 10}}", 2},
		"a crash":        {"{crash: {controller: c}}", 2},
		"a deletion":     {"{delete: lease/c}", 1},
	} {
		t.Run(name, func(t *testing.T) {
			scenario := oneMap + "settle: {quiet: 2m}\nsteps: [{wait: 5m}, " + test.step + ", {wait: 2m}]"
			every, few := wantPass(t, runFormat(t, 1, scenario, electedManager)), wantPass(t, runFormat(t, 2, scenario, electedManager))
			want, got := eventsOf(every, replay.Started), eventsOf(few, replay.Started)
			if len(want) != test.starts || len(got) != test.starts || (got[len(got)-1].At-want[len(want)-1].At).Abs() > 2*time.Second {
				t.Errorf("started at %v, and with every renewal at %v", got, want)
			}
			if leaseCalls(few) > leaseCalls(every)/4 {
				t.Errorf("%d calls for the Lease, and with every renewal %d", leaseCalls(few), leaseCalls(every))
			}
		})
	}
}

func TestWhoeverLooksAtALeaseFindsItFresh(t *testing.T) {
	var age time.Duration
	observer := sim.Process("observer", func(ctx context.Context, env sim.Env) error {
		sleep(ctx, 10*time.Minute)
		lease := &coordinationv1.Lease{}
		if err := env.Client().Get(ctx, client.ObjectKey{Namespace: "default", Name: "c"}, lease); err != nil {
			return err
		}
		age = time.Since(lease.Spec.RenewTime.Time)
		return nil
	})
	wantPass(t, runFormat(t, 2, "controllers: [c, observer]\nobjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]", electedManager, observer))
	if age <= 0 || age > 2*time.Second {
		t.Errorf("the Lease was renewed %s ago", age)
	}
}

func TestARestingLeaderStopsWithItsManager(t *testing.T) {
	failing := sim.Manager("c", func(mgr ctrl.Manager) error {
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			sleep(ctx, 5*time.Minute)
			return errors.New("gave up")
		}))
	}, elects)
	wantFinding(t, runFormat(t, 2, oneMap, failing), replay.Violated, "controller-error", "gave up")
}

func TestANamedQueueKeepsNoMetricsInARun(t *testing.T) {
	mustPass(t, "controllers: [c]", script(func(context.Context, sim.Env) {
		queue := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[string]{Name: "inside"})
		queue.Add("key")
		queue.ShutDown()
	}))
	outside := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[string]{Name: "outside"})
	outside.Add("key")
	outside.ShutDown()
	families, err := metrics.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	measured := map[string]bool{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			for _, label := range metric.GetLabel() {
				measured[label.GetValue()] = true
			}
		}
	}
	if measured["inside"] || !measured["outside"] {
		t.Errorf("the queue in the run is measured: %t; the one after it: %t", measured["inside"], measured["outside"])
	}
}

func TestAWaivedSpinEndsTheRunEarly(t *testing.T) {
	spin := onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		if obj.Name != "a" {
			return ctrl.Result{}, nil
		}
		obj.Data = map[string]string{"version": obj.ResourceVersion}
		return ctrl.Result{}, mgr.GetClient().Update(ctx, obj)
	})
	result := runFormat(t, 2, oneMap+"limits: {calls: 10000}\nchecks: [{name: converges, waive: [{object: cm/a}]}]", spin)
	if wantFinding(t, result, replay.Inconclusive, "limit", "configmap/a was written"); result.Stats.Calls > 3000 {
		t.Errorf("it took %d calls", result.Stats.Calls)
	}
}
