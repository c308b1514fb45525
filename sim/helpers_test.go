package sim_test

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/testing/parents"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

var parentsManager = sim.Manager("parents", func(mgr ctrl.Manager) error {
	return (&parents.Reconciler{Client: mgr.GetClient()}).SetupWithManager(mgr, 3)
})

func parse(t testing.TB, text string) *scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.Parse([]byte("version: 1\n"+text), "test.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func inFormat(t testing.TB, version int, text string) *scenarios.Scenario {
	t.Helper()
	scenario := parse(t, text)
	scenario.Version = version
	return scenario
}

func load(t testing.TB, path string) *scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

// oneMap is a cluster with the ConfigMap "a" and the controller "c".
const oneMap = `
controllers: [c]
objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]
`

type reconcileFunc func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error)

// onMaps is a manager "c" that reconciles each ConfigMap, as its cache has it, with three workers.
func onMaps(do reconcileFunc, options ...sim.ControllerOption) sim.Option {
	return sim.Manager("c", func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).WithOptions(controller.Options{MaxConcurrentReconciles: 3}).
			Complete(reconcile.AsReconciler(mgr.GetClient(), objectReconciler{mgr, do}))
	}, options...)
}

var elects = sim.ManagerOptions(func(o *ctrl.Options) { o.LeaderElection = true })

type objectReconciler struct {
	mgr ctrl.Manager
	do  reconcileFunc
}

func (r objectReconciler) Reconcile(ctx context.Context, obj *corev1.ConfigMap) (ctrl.Result, error) {
	return r.do(ctx, r.mgr, obj)
}

// mark sets data.seen to data.want, or to "yes".
func mark(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
	want := obj.Data["want"]
	if want == "" {
		want = "yes"
	}
	if obj.Data["seen"] == want {
		return ctrl.Result{}, nil
	}
	if obj.Data == nil {
		obj.Data = map[string]string{}
	}
	obj.Data["seen"] = want
	return ctrl.Result{}, mgr.GetClient().Update(ctx, obj)
}

func configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
}

func runFormat(t *testing.T, version int, text string, options ...sim.Option) *sim.Result {
	t.Helper()
	return sim.Run(t, inFormat(t, version, text), options...)
}

func wantPass(t *testing.T, result *sim.Result) *sim.Result {
	t.Helper()
	if !result.Passed() {
		t.Fatal(result)
	}
	return result
}

// mustPass runs a scenario in format 1, and passes one in format 2.
func mustPass(t *testing.T, scenario string, options ...sim.Option) *sim.Result {
	t.Helper()
	return wantPass(t, runFormat(t, 1, scenario, options...))
}

func passes(t *testing.T, scenario string, options ...sim.Option) *sim.Result {
	t.Helper()
	return wantPass(t, runFormat(t, 2, scenario, options...))
}

func wantFinding(t *testing.T, result *sim.Result, outcome replay.Outcome, name string, texts ...string) {
	t.Helper()
	if result.Outcome != outcome || result.Findings[0].Name != name {
		t.Fatalf("want %s %s, got:\n%s", outcome, name, result)
	}
	for _, text := range texts {
		if !strings.Contains(result.String(), text) {
			t.Errorf("the report lacks %q:\n%s", text, result)
		}
	}
}

func eventsOf(result *sim.Result, kind replay.Type) []*replay.Event {
	return slices.DeleteFunc(slices.Clone(result.Log().Events), func(e *replay.Event) bool { return e.Type != kind })
}

// writesOf returns the hosted controllers' requests for changes, Leases aside.
func writesOf(result *sim.Result) []*replay.Event {
	return slices.DeleteFunc(eventsOf(result, replay.Called), func(e *replay.Event) bool {
		return !e.Hosted() || !e.Call.Writes() || e.Call.Ref.Kind == "Lease"
	})
}

func codesOf(events []*replay.Event) []int {
	var codes []int
	for _, e := range events {
		codes = append(codes, e.Call.Code)
	}
	return codes
}

// count reads the size of a long campaign from the environment.
func count(variable string, usual int) int {
	if n, err := strconv.Atoi(os.Getenv(variable)); err == nil {
		return n
	}
	return usual
}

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

const threeMaps = `
controllers: [c]
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: c}}
`
