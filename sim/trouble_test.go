package sim_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/exact"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

const threeMaps = `
controllers: [c]
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
`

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
		wantFinding(t, result, replay.Inconclusive, "hang", "waits for the lock", "may hold it (sleep)", "trouble_test.go", "simrun test")
	} else if !result.Passed() {
		t.Error(result)
	}
	mustPass(t, oneMap, onMaps(mark))
}

// The loop cannot be stopped, so it gets a process of its own.
func TestABusyLoopIsReported(t *testing.T) {
	if os.Getenv("RECONSIM_SPIN") == "" {
		t.Parallel()
		child := exec.Command(os.Args[0], "-test.run=^TestABusyLoopIsReported$", "-test.v")
		child.Env = append(os.Environ(), "RECONSIM_SPIN=1")
		if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	var never atomic.Bool
	wantFinding(t, sim.Run(t, parse(t, oneMap), onMaps(func(context.Context, ctrl.Manager, *corev1.ConfigMap) (ctrl.Result, error) {
		for !never.Load() {
		}
		return ctrl.Result{}, nil
	})), replay.Inconclusive, "hang", "may loop for ever", "trouble_test.go")
	mustPass(t, oneMap, onMaps(mark))
}

func TestPanicsAreCaughtWhereverKubernetesWouldCatchThem(t *testing.T) {
	for _, controller := range []sim.Option{
		onMaps(func(context.Context, ctrl.Manager, *corev1.ConfigMap) (ctrl.Result, error) { panic("boom") }),
		sim.Process("c", func(context.Context, sim.Env) error { panic("boom") }),
		sim.Manager("c", func(ctrl.Manager) error { panic("boom") }),
		sim.Manager("c", func(mgr ctrl.Manager) error {
			return mgr.Add(manager.RunnableFunc(func(context.Context) error { panic("boom") }))
		}),
		sim.Manager("c", func(mgr ctrl.Manager) error {
			return ctrl.NewControllerManagedBy(mgr).Named("c").
				Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { panic("boom") })).
				Complete(reconcile.Func(nil))
		}),
		sim.Process("c", func(ctx context.Context, _ sim.Env) error { <-ctx.Done(); panic("boom") }),
	} {
		wantFinding(t, sim.Run(t, parse(t, oneMap), controller), replay.Violated, "no-panic", "boom", "trouble_test.go")
	}
}

func TestALeakedGoroutineIsNamed(t *testing.T) {
	wantFinding(t, sim.Run(t, parse(t, oneMap), onMaps(func(context.Context, ctrl.Manager, *corev1.ConfigMap) (ctrl.Result, error) {
		go func() {
			for range time.Tick(time.Minute) {
			}
		}()
		return ctrl.Result{}, nil
	})), replay.Violated, "no-goroutine-leak", "trouble_test.go")
}

func TestTheRestartProbeDoesNotHideALeak(t *testing.T) {
	wantFinding(t, sim.Run(t, parse(t, oneMap+"checks: [no-lost-wakeup]"), onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		if obj.Data == nil {
			go func() { select {} }()
		}
		return mark(ctx, mgr, obj)
	})), replay.Violated, "no-goroutine-leak")
}

func stamp(layout string, every time.Duration) reconcileFunc {
	return func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		if last, _ := time.Parse(layout, obj.Data["at"]); every == 0 || time.Since(last) >= every {
			obj.Data = map[string]string{"at": time.Now().UTC().Format(layout)}
		}
		return ctrl.Result{RequeueAfter: every}, mgr.GetClient().Update(ctx, obj)
	}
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

func TestEachLimitIsNamed(t *testing.T) {
	retries := onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		return ctrl.Result{}, errors.Join(mgr.GetClient().Update(ctx, obj), errors.New("again"))
	})
	for limit, value := range map[string]string{"steps": "10", "calls": "10", "time": "1m"} {
		wantFinding(t, sim.Run(t, parse(t, oneMap+fmt.Sprintf("limits: {%s: %s}", limit, value)), retries), replay.Inconclusive, "limit", "limits."+limit)
	}
}

func TestWhatIsNotModelledIsInconclusive(t *testing.T) {
	wantFinding(t, sim.Run(t, parse(t, oneMap), sim.Process("c", func(ctx context.Context, env sim.Env) error {
		_, _ = env.Clientset().CoreV1().Pods("default").GetLogs("p", &corev1.PodLogOptions{}).DoRaw(ctx)
		return nil
	})), replay.Inconclusive, "not-modelled", "log")
}
