package sim_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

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

func TestALastWriteThatTheProbeCutsOffIsNoLeak(t *testing.T) {
	mustPass(t, oneMap+"checks: [no-lost-wakeup]", sim.Process("c", func(ctx context.Context, env sim.Env) error {
		for <-ctx.Done(); env.Client().Update(context.Background(), configMap("a")) != nil; {
			time.Sleep(time.Minute)
		}
		return nil
	}))
}
