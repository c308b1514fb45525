package sim_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

func TestThreeWorkersMayHoldAMutexAcrossCalls(t *testing.T) {
	var contended atomic.Bool
	for seed := range 20 {
		run := func() *replay.Log {
			var mu sync.Mutex
			return mustPass(t, threeMaps+fmt.Sprintln("seed:", seed)+`steps: [settle, {expect: {objects: cm, match: {data: {seen: "yes"}}, count: 3}}]`,
				onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
					if !mu.TryLock() {
						contended.Store(true)
						mu.Lock()
					}
					defer mu.Unlock()
					if err := mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
						return ctrl.Result{}, err
					}
					return mark(ctx, mgr, obj)
				})).Log()
		}
		if first := run(); replay.FirstDifference(first, run()) != 0 {
			t.Errorf("seed %d gave two logs", seed)
		}
	}
	if !contended.Load() {
		t.Error("no worker ever had to wait")
	}
}

func TestTheFirstStepComesBeforeCallsThatContendForALock(t *testing.T) {
	writes := writesOf(mustPass(t, oneMap+"steps: [{fail: {call: {verb: create}, code: 500}}]", sim.Process("c", func(ctx context.Context, env sim.Env) error {
		var mu sync.Mutex
		var workers sync.WaitGroup
		for range 2 {
			workers.Go(func() {
				mu.Lock()
				defer mu.Unlock()
				_ = env.Client().Create(ctx, configMap("b"))
			})
		}
		workers.Wait()
		return nil
	})))
	if len(writes) != 2 || writes[0].Call.Code != 500 {
		t.Errorf("got %v", writes)
	}
}

func TestSleepingUnderAContendedMutex(t *testing.T) {
	var mu sync.Mutex
	result := sim.Run(t, parse(t, threeMaps), onMaps(func(context.Context, ctrl.Manager, *corev1.ConfigMap) (ctrl.Result, error) {
		mu.Lock()
		defer mu.Unlock()
		time.Sleep(time.Second)
		return ctrl.Result{}, nil
	}))
	if !exact.Active() {
		wantFinding(t, result, replay.Inconclusive, "hang", "waits for the lock", "may hold it (sleep)", "locks_test.go", "simrun test")
		if suspects := strings.Count(result.String(), "may hold it"); suspects != 1 {
			t.Errorf("%d goroutines are suspected, and only one runs the controller's own code:\n%s", suspects, result)
		}
	} else if !result.Passed() {
		t.Error(result)
	}
	mustPass(t, oneMap, onMaps(mark))
}

func TestACrashStrandsNoLock(t *testing.T) {
	mustPass(t, oneMap+"steps: [{crash: {controller: c, after: {verb: create}}}]", sim.Process("c", func(ctx context.Context, env sim.Env) error {
		var mu sync.Mutex
		go func() {
			time.Sleep(time.Minute)
			mu.Lock()
			defer mu.Unlock()
		}()
		mu.Lock()
		_ = env.Client().Create(ctx, configMap("b"))
		mu.Unlock()
		return nil
	}))
}

func TestAnInformerCanStartUnderAContendedLock(t *testing.T) {
	for seed := range 8 {
		var mu sync.Mutex
		mustPass(t, threeMaps+fmt.Sprint("seed: ", seed), onMaps(func(ctx context.Context, mgr ctrl.Manager, _ *corev1.ConfigMap) (ctrl.Result, error) {
			mu.Lock()
			defer mu.Unlock()
			return ctrl.Result{}, errors.Join(mgr.GetAPIReader().List(ctx, &corev1.NodeList{}), mgr.GetClient().List(ctx, &corev1.SecretList{}))
		}))
	}
}

func TestADelayIsNeverSkippedForALock(t *testing.T) {
	var mu sync.Mutex
	result := sim.Run(t, parse(t, threeMaps+"steps: [{delay: {call: {verb: update}, for: 1m}}]"), onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		mu.Lock()
		defer mu.Unlock()
		return mark(ctx, mgr, obj)
	}))
	if !exact.Active() {
		wantFinding(t, result, replay.Inconclusive, "hang", "simrun test")
	} else if writes := writesOf(result); !result.Passed() || writes[0].At < time.Minute {
		t.Errorf("%s%v", result, writes)
	}
}
