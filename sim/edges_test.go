package sim_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/exact"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// sleep reports whether ctx outlasted d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func runnable(run func(context.Context, ctrl.Manager) error) sim.Option {
	return sim.Manager("c", func(mgr ctrl.Manager) error {
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return run(ctx, mgr) }))
	})
}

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

func TestAFirstCallMayHaveAShortDeadline(t *testing.T) {
	mustPass(t, oneMap, sim.Process("c", func(ctx context.Context, env sim.Env) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		return env.Client().Create(ctx, configMap("b"))
	}))
}

func TestAReconcileThatRetriesAStaleWriteForEver(t *testing.T) {
	wantFinding(t, sim.Run(t, parse(t, oneMap), onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		for obj.ResourceVersion = "1"; mgr.GetClient().Update(ctx, obj) != nil && sleep(ctx, 10*time.Second); {
		}
		return ctrl.Result{}, nil
	})), replay.Violated, "converges", "update configmap/a")
}

func TestADeadlineHoldsDuringAnInterleave(t *testing.T) {
	const steps = `steps:
  - interleave: {before: {verb: update}, steps: [{wait: 10m}, {patch: {object: cm/a, merge: {data: {k: v}}}}]}
  - expect: {object: cm/a, match: {data: {k: v}}, within: %s}`
	wantFinding(t, sim.Run(t, parse(t, oneMap+fmt.Sprintf(steps, "5s")), onMaps(mark)), replay.Violated, "expect", "deadline")
	mustPass(t, oneMap+fmt.Sprintf(steps, "11m"), onMaps(mark))
}

func TestAnUnrelatedFaultExcusesNoExit(t *testing.T) {
	wantFinding(t, sim.Run(t, parse(t, oneMap+"steps: [{fail: {call: {verb: create}, code: 500}}]"), runnable(func(ctx context.Context, mgr ctrl.Manager) error {
		_ = mgr.GetClient().Create(ctx, configMap("b"))
		sleep(ctx, 5*time.Minute)
		return errors.New("licence expired")
	})), replay.Violated, "controller-error", "licence expired")
}

func TestAFinishedProcessWritesNoMore(t *testing.T) {
	mustPass(t, oneMap+"steps: [settle, {expect: {object: cm/b, absent: true}}]", sim.Process("c", func(_ context.Context, env sim.Env) error {
		time.AfterFunc(time.Minute, func() { _ = env.Client().Create(context.Background(), configMap("b")) })
		return nil
	}))
}

func TestACrashMayFollowACrash(t *testing.T) {
	if starts := eventsOf(mustPass(t, oneMap+"steps: [{crash: {controller: c}}, {crash: {controller: c}}]", onMaps(mark)), replay.Started); len(starts) != 3 {
		t.Errorf("got %v", starts)
	}
}

func TestCELCanNameASecretsValue(t *testing.T) {
	mustPass(t, oneMap+`steps: [settle, {expect: {cel: "list('secrets').exists(s, s.data.p == 'YWJj')"}}]`, sim.Process("c", func(ctx context.Context, env sim.Env) error {
		return env.Client().Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "s"}, StringData: map[string]string{"p": "abc"}})
	}))
}

func TestAnAppliedNodeIsReadyAtOnce(t *testing.T) {
	mustPass(t, `steps:
  - apply: {apiVersion: v1, kind: Node, metadata: {name: a}}
  - expect: {object: node/a, match: {status: {conditions: [{type: Ready, status: "True"}], allocatable: {pods: "110"}}}}
  - expect: {object: node/a, match: {spec: {taints: null}}, within: 10s}`)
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

func TestManyDifferentWritesAreNotALoop(t *testing.T) {
	mustPass(t, oneMap, onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		cursor, _ := strconv.Atoi(obj.Data["cursor"])
		obj.Data = map[string]string{"cursor": strconv.Itoa(min(cursor+1, 500))}
		return ctrl.Result{}, mgr.GetClient().Update(ctx, obj)
	}))
}

// A handler is added just after its informer's timer starts, so it misses the first period, as in a real manager.
func TestResyncsComeAtTheirPeriod(t *testing.T) {
	began := eventsOf(mustPass(t, oneMap+"steps: [{wait: 21h}]", onMaps(mark)), replay.Began)
	if last := began[len(began)-1]; last.At.Round(time.Second) != 20*time.Hour || last.Reconcile.Causes[0].By != replay.BySource {
		t.Errorf("the last reconcile was %s", last)
	}
}

func TestALagFiresIfWhatItHeldIsLost(t *testing.T) {
	for _, loss := range []string{"expireWatch", "crash"} {
		mustPass(t, oneMap+"steps: [settle, {lag: {controller: c, for: 1m}}, {delete: cm/a}, {"+loss+": {controller: c}}]", onMaps(mark))
	}
}

func TestControllersNeedDifferentNames(t *testing.T) {
	twice := func(mgr ctrl.Manager) error {
		r := reconcile.AsReconciler(mgr.GetClient(), objectReconciler{mgr, mark})
		return errors.Join(ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(r), ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(r))
	}
	wantFinding(t, sim.Run(t, parse(t, oneMap), sim.Manager("c", twice)), replay.Invalid, "invalid", "configmap already exists")
	mustPass(t, oneMap, sim.Manager("c", twice, sim.ManagerOptions(func(o *ctrl.Options) { o.Controller.SkipNameValidation = new(true) })))
}

func TestATimersCallbackIsPartOfTheRun(t *testing.T) {
	var drawn []string
	leaky := sim.Process("c", func(ctx context.Context, _ sim.Env) error {
		time.AfterFunc(time.Minute, func() {
			drawn = append(drawn, rand.Text())
			select {}
		})
		<-ctx.Done()
		return nil
	})
	for range 2 {
		wantFinding(t, sim.Run(t, parse(t, oneMap), leaky), replay.Violated, "no-goroutine-leak", "edges_test.go")
	}
	if drawn[0] != drawn[1] {
		t.Errorf("drew %q", drawn)
	}
}

func TestMakingAnObjectOnEveryWakeIsALoop(t *testing.T) {
	wantFinding(t, sim.Run(t, parse(t, oneMap), onMaps(func(ctx context.Context, mgr ctrl.Manager, _ *corev1.ConfigMap) (ctrl.Result, error) {
		return ctrl.Result{}, mgr.GetClient().Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", GenerateName: "more-"}})
	})), replay.Violated, "converges", "creating configmap/more-*")
}

func TestALastWriteThatTheProbeCutsOffIsNoLeak(t *testing.T) {
	mustPass(t, oneMap+"checks: [no-lost-wakeup]", sim.Process("c", func(ctx context.Context, env sim.Env) error {
		for <-ctx.Done(); env.Client().Update(context.Background(), configMap("a")) != nil; {
			time.Sleep(time.Minute)
		}
		return nil
	}))
}
