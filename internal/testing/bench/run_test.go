package bench

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/testing/parents"
	"github.com/reconsim/reconsim/internal/testing/realcluster"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

const parentCount = 4

const fourParents = `
version: 1
controllers: [c]
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: p0, labels: {parent: "yes"}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: p1, labels: {parent: "yes"}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: p2, labels: {parent: "yes"}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: p3, labels: {parent: "yes"}}}
`

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func parse(tb testing.TB, text string) *scenarios.Scenario {
	scenario, err := scenarios.Parse([]byte(text), "bench.yaml")
	must(tb, err)
	return scenario
}

func run(tb testing.TB, scenario *scenarios.Scenario, options ...sim.Option) *sim.Result {
	result := sim.Run(tb, scenario, options...)
	if !result.Passed() {
		tb.Fatal(result)
	}
	return result
}

// mean times work, after one call to warm up.
func mean(times int, work func()) time.Duration {
	work()
	start := time.Now()
	for range times {
		work()
	}
	return time.Since(start) / time.Duration(times)
}

func setUpParents(mgr ctrl.Manager) error {
	return (&parents.Reconciler{Client: mgr.GetClient()}).SetupWithManager(mgr, 1)
}

func simulatedParents(b *testing.B, more ...sim.Option) func() {
	scenario := parse(b, fourParents+`steps: [{expect: {objects: cm, match: {metadata: {annotations: {done: "true"}}}, count: 4, within: 1m}}]`)
	options := append(more, sim.Manager("c", setUpParents))
	return func() { run(b, scenario, options...) }
}

// BenchmarkRun is the simulator's half of BenchmarkConverge, for profiling.
func BenchmarkRun(b *testing.B) {
	b.ReportAllocs()
	for work := simulatedParents(b); b.Loop(); {
		work()
	}
}

func BenchmarkConverge(b *testing.B) {
	ctrl.SetLogger(logr.Discard())
	cluster := realcluster.Start(b, map[string]string{"disable-admission-plugins": "ServiceAccount"})
	var onEnvtest []time.Duration
	for round := range 11 {
		onEnvtest = append(onEnvtest, convergeOnEnvtest(b, cluster, fmt.Sprint("round-", round)))
	}
	slices.Sort(onEnvtest)
	peer := onEnvtest[len(onEnvtest)/2]
	ours, whole := convergeInSimulator(b)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1e3, "ms")
	b.ReportMetric(peer.Seconds()*1e3, "envtest-ms")
	b.ReportMetric(float64(peer)/float64(ours), "times-faster")
	b.ReportMetric(whole.Seconds()*1e3, "whole-run-ms")
	b.ReportMetric(float64(peer)/float64(whole), "whole-run-times-faster")
}

// realTime reads the wall clock, which time.Now does not inside a run.
func realTime() time.Duration {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // It fails only for a bad pointer.
	return time.Duration(now.Nano())
}

// convergeInSimulator gives the mean time from the call of sim.Run until every parent is done, and until it returns.
func convergeInSimulator(b *testing.B) (converged, whole time.Duration) {
	var start time.Duration
	var took []time.Duration
	stopwatch := invariants.Invariant{Name: "stopwatch", New: func() invariants.Observer {
		done := 0
		return func(run *invariants.Run, event *replay.Event) {
			for _, change := range event.Changes {
				if change.Object.Meta().GetAnnotations()[parents.Done] == "" {
					continue
				}
				if done++; done == parentCount {
					took = append(took, realTime()-start)
					run.Judged()
				}
			}
		}
	}}
	const runs = 2000
	work := simulatedParents(b, sim.Invariant(stopwatch))
	whole = mean(runs, func() {
		start = realTime()
		work()
	})
	for _, one := range took[1:] { // The first warmed up.
		converged += one / runs
	}
	return converged, whole
}

// convergeOnEnvtest times a new manager until every parent is done. Making the parents and stopping are left out.
func convergeOnEnvtest(b *testing.B, cluster *realcluster.Cluster, namespace string) time.Duration {
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	direct, err := client.NewWithWatch(cluster.Config, client.Options{})
	must(b, err)
	must(b, direct.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	for i := range parentCount {
		must(b, direct.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("p", i), Labels: map[string]string{parents.Label: "yes"}}}))
	}
	// With an older etcd the watch cache cannot start a watch at "now".
	changes, err := direct.Watch(ctx, &corev1.ConfigMapList{}, &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	must(b, err)
	defer changes.Stop()

	start := time.Now()
	mgr, err := ctrl.NewManager(cluster.Config, ctrl.Options{
		Logger:     logr.New(log.NullLogSink{}), // The global one can be set only once, and a run may have done so.
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
	})
	must(b, err)
	must(b, setUpParents(mgr))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(ctx) }()
	for done := 0; done < parentCount; {
		change, ok := <-changes.ResultChan()
		if !ok {
			b.Fatal("the controller did not converge on envtest")
		}
		if parent, ok := change.Object.(*corev1.ConfigMap); ok && parent.Annotations[parents.Done] != "" {
			done++
		}
	}
	took := time.Since(start)
	cancel()
	must(b, <-stopped)
	return took
}

const callsPerPod = 5

func podCalls(ctx context.Context, c client.Client, pods int) error {
	for i := range pods {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("p", i), Labels: map[string]string{"app": "web"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app:1"}}},
		}
		for _, call := range [callsPerPod]func() error{
			func() error { return c.Create(ctx, pod) },
			func() error { return c.Get(ctx, client.ObjectKeyFromObject(pod), pod) },
			func() error { pod.Labels["step"] = "updated"; return c.Update(ctx, pod) },
			func() error {
				return c.Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"step":"patched"}}}`)))
			},
			func() error { return c.Delete(ctx, pod) },
		} {
			if err := call(); err != nil {
				return err
			}
		}
	}
	return nil
}

// BenchmarkCalls counts the whole run on our side: scheduler, log, stand-ins and checks.
func BenchmarkCalls(b *testing.B) {
	const pods = 400
	scenario := parse(b, "version: 1\ncontrollers: [c]")
	process := sim.Process("c", func(ctx context.Context, env sim.Env) error { return podCalls(ctx, env.Client(), pods) })
	ours := mean(20, func() { run(b, scenario, process) }) / (pods * callsPerPod)
	stock := fake.NewClientBuilder().Build()
	peer := mean(1, func() { must(b, podCalls(b.Context(), stock, pods)) }) / (pods * callsPerPod)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()*1e6, "µs/call")
	b.ReportMetric(peer.Seconds()*1e6, "stock-fake-µs/call")
	b.ReportMetric(float64(peer)/float64(ours), "times-faster")
}

func BenchmarkLongRun(b *testing.B) {
	controller := sim.Manager("c", func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			return ctrl.Result{RequeueAfter: time.Minute}, mgr.GetClient().Get(ctx, req.NamespacedName, &corev1.ConfigMap{})
		}))
	})
	// The last 20 minutes of each are the final settling.
	hourly, daily := parse(b, fourParents+"steps: [{wait: 40m}]"), parse(b, fourParents+"steps: [{wait: 23h40m}]")
	hour := mean(240, func() { run(b, hourly, controller) })
	day := mean(10, func() { run(b, daily, controller) })
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(hour.Seconds()*1e3, "hour-ms")
	b.ReportMetric(day.Seconds()*1e3, "day-ms")
	b.ReportMetric(float64(day)/float64(hour), "times-the-time")
}
