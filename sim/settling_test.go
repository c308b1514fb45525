package sim_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

func TestOneTickMayStampSeveralWatchedObjects(t *testing.T) {
	mustPass(t, threeMaps, runnable(func(ctx context.Context, mgr ctrl.Manager) error {
		for maps := (&corev1.ConfigMapList{}); sleep(ctx, time.Minute) && mgr.GetClient().List(ctx, maps) == nil; {
			for _, obj := range maps.Items {
				obj.Data = map[string]string{"at": time.Now().UTC().Format(time.RFC3339)}
				_ = mgr.GetClient().Update(ctx, &obj)
			}
		}
		return nil
	}))
}

func TestABulkDeleteIsNotALoop(t *testing.T) {
	scenario := oneMap[:len(oneMap)-2]
	for i := range 500 {
		scenario += fmt.Sprintf(", {apiVersion: v1, kind: ServiceAccount, metadata: {name: s-%d, generateName: s-}}", i)
	}
	mustPass(t, scenario+"]\nsteps: [settle, {patch: {object: cm/a, merge: {data: {go: now}}}}]", onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		if obj.Data == nil {
			return ctrl.Result{}, nil
		}
		return ctrl.Result{}, mgr.GetClient().DeleteAllOf(ctx, &corev1.ServiceAccount{}, client.InNamespace("default"))
	}))
}

func TestAReconcileThatRetriesAStaleWriteForEver(t *testing.T) {
	wantFinding(t, sim.Run(t, parse(t, oneMap), onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		for obj.ResourceVersion = "1"; mgr.GetClient().Update(ctx, obj) != nil && sleep(ctx, 10*time.Second); {
		}
		return ctrl.Result{}, nil
	})), replay.Violated, "converges", "update configmap/a")
}

func TestManyDifferentWritesAreNotALoop(t *testing.T) {
	mustPass(t, oneMap, onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		cursor, _ := strconv.Atoi(obj.Data["cursor"])
		obj.Data = map[string]string{"cursor": strconv.Itoa(min(cursor+1, 500))}
		return ctrl.Result{}, mgr.GetClient().Update(ctx, obj)
	}))
}

func TestMakingAnObjectOnEveryWakeIsALoop(t *testing.T) {
	wantFinding(t, sim.Run(t, parse(t, oneMap), onMaps(func(ctx context.Context, mgr ctrl.Manager, _ *corev1.ConfigMap) (ctrl.Result, error) {
		return ctrl.Result{}, mgr.GetClient().Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "more-"}})
	})), replay.Violated, "converges", "creating configmap/more-*")
}

func TestWhatCountsAsSettled(t *testing.T) {
	mustPass(t, oneMap, onMaps(stamp(time.RFC3339, time.Minute)))
	wantFinding(t, sim.Run(t, parse(t, oneMap), onMaps(stamp(time.RFC3339Nano, 0))), replay.Violated, "converges", "data.at")

	counter := onMaps(stamp("Jan 2 2006 15:04:05", time.Minute))
	wantFinding(t, sim.Run(t, parse(t, oneMap), counter), replay.Violated, "converges", "data.at")
	mustPass(t, oneMap+"settle: {heartbeats: [{resource: cm, field: data.at}]}", counter)
	mustPass(t, oneMap+"checks: [{name: converges, waive: [{object: configmap/a}]}]", counter)
}

func TestOnlyARetryLoopWithNoPauseSpendsTheBudget(t *testing.T) {
	poll := func(pause time.Duration) sim.Option {
		return onMaps(func(ctx context.Context, mgr ctrl.Manager, _ *corev1.ConfigMap) (ctrl.Result, error) {
			for range 300 {
				_ = mgr.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: "default", Name: "missing"}, &corev1.ConfigMap{})
				time.Sleep(pause)
			}
			return ctrl.Result{}, nil
		})
	}
	const scenario = oneMap + "limits: {callsPerReconcile: 100}"
	wantFinding(t, sim.Run(t, parse(t, scenario), poll(0)), replay.Violated, "converges", "repeating itself")
	mustPass(t, scenario, poll(time.Second))
}
