package sim_test

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/testing/bundled"
	"github.com/reconsim/reconsim/internal/testing/parents"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// digests runs each seed, and returns a digest of each log and of the order of its writes.
func digests(t *testing.T, path string) (logs, orders []string) {
	scenario, options := load(t, path), append(bundled.Options(), parentsManager)
	for seed := range count("RECONSIM_SEEDS", 20) {
		scenario.Seed = int64(seed)
		result := sim.Run(t, scenario, options...)
		if !result.Passed() {
			t.Fatalf("seed %d:\n%s", seed, result)
		}
		log, order := sha256.New(), sha256.New()
		if _, err := result.Log().WriteTo(log); err != nil {
			t.Fatal(err)
		}
		for _, e := range result.Log().Events {
			if e.Type != replay.Faulted {
				fmt.Fprintln(order, e.Type, e.Actor)
			}
		}
		logs, orders = append(logs, fmt.Sprintf("log:%x", log.Sum(nil))), append(orders, string(order.Sum(nil)))
	}
	return logs, orders
}

func TestSameSeedSameBytes(t *testing.T) {
	if path := os.Getenv("RECONSIM_PRINT_DIGESTS"); path != "" {
		logs, _ := digests(t, path)
		fmt.Println(strings.Join(logs, "\n"))
		return
	}
	for _, path := range []string{"testdata/parents.yaml", "../scenarios/catalog/maintenance-drain.yaml"} {
		first, orders := digests(t, path)
		second, _ := digests(t, path)
		if diff := cmp.Diff(first, second); diff != "" {
			t.Errorf("%s differs in one process:\n%s", path, diff)
		}

		child := exec.Command(os.Args[0], "-test.run=^TestSameSeedSameBytes$")
		child.Env = append(os.Environ(), "RECONSIM_PRINT_DIGESTS="+path)
		out, err := child.Output()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		printed := slices.DeleteFunc(strings.Fields(string(out)), func(word string) bool { return !strings.HasPrefix(word, "log:") })
		if diff := cmp.Diff(first, printed); diff != "" {
			t.Errorf("%s differs across processes:\n%s", path, diff)
		}

		slices.Sort(orders)
		distinct := len(slices.Compact(orders))
		t.Logf("%s: %d seeds gave %d orders", path, len(first), distinct)
		if distinct < len(first)/2 {
			t.Errorf("%s: that is too few", path)
		}
	}
}

func TestASeedCanBeWrittenAsDepartures(t *testing.T) {
	program := runner.NewProgram([]sim.Option{parentsManager})
	for seed := int64(1); seed <= 10; seed++ {
		scenario := load(t, "testdata/parents.yaml")
		scenario.Seed = seed
		seeded := runner.Run(program, scenario, runner.Options{})
		scenario.Seed, scenario.Schedule = 0, seeded.Departures
		written := runner.Run(program, scenario, runner.Options{})
		lines := func(r *runner.Result) (lines []string) {
			for _, e := range r.Events {
				lines = append(lines, e.String())
			}
			return lines
		}
		if diff := cmp.Diff(lines(seeded), lines(written)); diff != "" || len(seeded.Departures) < 2 {
			t.Fatalf("seed %d, with %d departures:\n%s", seed, len(seeded.Departures), diff)
		}
	}
}

func TestRandomValuesAndEventsRepeat(t *testing.T) {
	random := onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		if obj.Data != nil {
			return ctrl.Result{}, nil
		}
		mgr.GetEventRecorderFor("c").Event(obj, "Normal", "First", "one")  //nolint:staticcheck // Most controllers use it.
		mgr.GetEventRecorderFor("c").Event(obj, "Normal", "Second", "two") //nolint:staticcheck // Likewise.
		mgr.GetEventRecorder("c").Eventf(obj, nil, "Normal", "Third", "Mark", "three")
		obj.Data = map[string]string{"id": uuid.NewString(), "password": rand.Text(), "jitter": wait.Jitter(time.Hour, 1).String()}
		return ctrl.Result{}, mgr.GetClient().Update(ctx, obj)
	})
	const scenario = oneMap + "steps: [settle, {expect: {objects: events, count: 3}}]"
	first := mustPass(t, scenario, random)
	for range 20 {
		if at := replay.FirstDifference(first.Log(), mustPass(t, scenario, random).Log()); at != 0 {
			t.Fatalf("the runs differ at %s", first.Log().Event(at))
		}
	}
}

func TestRunsBesideParallelTestsRepeat(t *testing.T) {
	scenario := load(t, "testdata/parents.yaml")
	scenario.Seed = 7
	want := sim.Run(t, scenario, parentsManager).Log()
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			for range 3 {
				if at := replay.FirstDifference(want, sim.Run(t, scenario, parentsManager).Log()); at != 0 {
					t.Fatalf("the runs differ at %s", want.Event(at))
				}
			}
		})
	}
}

func TestARunLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	mustPass(t, oneMap+"steps: [{crash: {controller: c}}, {wait: 10ms}, {crash: {controller: c}}]", onMaps(mark))
	sim.Run(t, parse(t, oneMap+"steps: [{wait: 1s}, {expect: {object: cm/a, absent: true}}]"), onMaps(mark))
}

func TestSkippingHTTPChangesNoLog(t *testing.T) {
	setUp := func(mgr ctrl.Manager) error {
		return (&parents.Reconciler{Client: mgr.GetClient()}).SetupWithManager(mgr, 3)
	}
	// Any option sends the calls through HTTP, even one that names the default.
	overHTTP := sim.ManagerOptions(func(o *ctrl.Options) { o.Client.DryRun, o.Cache.DefaultEnableWatchBookmarks = new(false), new(true) })
	for seed := range 10 {
		scenario := fmt.Sprintln("seed:", seed) + `
controllers: [c]
objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {parent: "yes"}}}]
steps:
  - fail: {call: {verb: create}, code: 429, retryAfter: 2s}
  - loseReply: {call: {verb: update}}
  - settle
  - fail: {call: {verb: list, resource: pods}, code: 500}
  - expireWatch: {controller: c, resource: pods}
  - delete: pod/a-0
  - crash: {controller: c, after: {verb: create}}`
		short, long := mustPass(t, scenario, sim.Manager("c", setUp)).Log(), mustPass(t, scenario, sim.Manager("c", setUp, overHTTP)).Log()
		if seq := replay.FirstDifference(short, long); seq != 0 {
			t.Fatalf("seed %d:\n%s\nbut over HTTP:\n%s", seed, short.Event(seq), long.Event(seq))
		}
	}
}

func TestEveryCacheThatFailsToSyncIsNamed(t *testing.T) {
	lacksCRDs := sim.Manager("c", func(mgr ctrl.Manager) error {
		custom := func(kind string) *unstructured.Unstructured {
			return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": kind}}
		}
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).
			Watches(custom("Widget"), &handler.EnqueueRequestForObject{}).Watches(custom("Gadget"), &handler.EnqueueRequestForObject{}).
			Complete(&parents.Reconciler{Client: mgr.GetClient()})
	})
	wantFinding(t, sim.Run(t, parse(t, oneMap), lacksCRDs), replay.Violated, "controller-error",
		"sync: Gadget.example.com (its CRD is not among the objects), Widget.example.com (its CRD is not among the objects)")
}

func TestControllersThatAreReadyTogetherRunInTheOrderOfTheirSetUp(t *testing.T) {
	names := []string{"b", "c", "a"}
	several := sim.Manager("c", func(mgr ctrl.Manager) (err error) {
		for _, name := range names {
			err = errors.Join(err, ctrl.NewControllerManagedBy(mgr).Named(name).For(&corev1.ConfigMap{}).Complete(&parents.Reconciler{Client: mgr.GetClient()}))
		}
		return err
	})
	var got []string
	for _, began := range eventsOf(mustPass(t, oneMap, several), replay.Began) {
		got = append(got, began.Reconciler)
	}
	if !slices.Equal(got, names) {
		t.Errorf("they ran in the order %q", got)
	}
}
