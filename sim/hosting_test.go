package sim_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

func TestFiles(t *testing.T) { sim.Test(t, "testdata/*.yaml", parentsManager) }

func TestAnEventReplacesATimerOnlyInThePriorityQueue(t *testing.T) {
	for priorityQueue, want := range map[bool][]time.Duration{true: {1, 11}, false: {1, 11, 61}} {
		var at []time.Duration
		result := mustPass(t, oneMap+"steps: [{wait: 10s}, {patch: {object: cm/a, merge: {data: {k: v}}}}]",
			onMaps(func(_ context.Context, _ ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
				if obj.Data == nil {
					return ctrl.Result{RequeueAfter: time.Minute}, nil
				}
				return ctrl.Result{}, nil
			}, sim.ManagerOptions(func(o *ctrl.Options) { o.Controller.UsePriorityQueue = &priorityQueue })))
		for _, e := range eventsOf(result, replay.Began) {
			at = append(at, e.At/time.Second)
		}
		if !slices.Equal(at, want) {
			t.Errorf("priority queue %v: reconciled at seconds %d, want %d", priorityQueue, at, want)
		}
	}
}

func TestTheLogHoldsErrorChainsAndCallsWithNoContext(t *testing.T) {
	result := mustPass(t, oneMap, onMaps(func(_ context.Context, mgr ctrl.Manager, _ *corev1.ConfigMap) (ctrl.Result, error) {
		done := make(chan error)
		go func() { done <- mgr.GetClient().Delete(context.TODO(), configMap("missing")) }()
		return ctrl.Result{}, errors.Join(errors.New("first"), reconcile.TerminalError(<-done))
	}))
	began, ended := eventsOf(result, replay.Began), eventsOf(result, replay.Ended)[0].Result
	if len(began) != 1 || began[0].Reconcile.Object.String() != "configmap/a" || writesOf(result)[0].Pass != began[0].Seq {
		t.Errorf("got the reconciles %v and the writes %v", began, writesOf(result))
	}
	if !ended.Terminal || len(ended.Errors) != 4 || ended.Errors[3].Code != 404 {
		t.Errorf("got the result %+v", ended)
	}
}

func TestAnInformerCanStartInsideAReconcile(t *testing.T) {
	mustPass(t, oneMap+`steps: [{expect: {object: cm/a, match: {data: {seen: "yes"}}, within: 1s}}]`,
		onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
			if err := mgr.GetClient().List(ctx, &corev1.SecretList{}); err != nil {
				return ctrl.Result{}, err
			}
			return mark(ctx, mgr, obj)
		}))
}

type shard struct{ Name string }

func TestTypedRequestsNeedTheirOption(t *testing.T) {
	setup := func(mgr ctrl.Manager) error {
		return builder.TypedControllerManagedBy[shard](mgr).Named("shards").
			Watches(&corev1.ConfigMap{}, handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, obj client.Object) []shard { return []shard{{obj.GetName()}} })).
			Complete(reconcile.TypedFunc[shard](func(context.Context, shard) (ctrl.Result, error) { return ctrl.Result{}, nil }))
	}
	wantFinding(t, sim.Run(t, parse(t, oneMap), sim.Manager("c", setup)), replay.Invalid, "invalid", "sim.Requests[sim_test.shard]()")
	if began := eventsOf(mustPass(t, oneMap, sim.Manager("c", setup, sim.Requests[shard]())), replay.Began); len(began) != 1 {
		t.Errorf("got %v", began)
	}
}

func TestAQueueOfTheUsersOwnIsKept(t *testing.T) {
	result := mustPass(t, oneMap+"steps: [{fail: {call: {verb: update}, code: 500}}]", sim.Manager("c", func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).WithOptions(controller.Options{
			NewQueue: func(string, workqueue.TypedRateLimiter[ctrl.Request]) workqueue.TypedRateLimitingInterface[ctrl.Request] {
				return workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](time.Minute, time.Hour))
			},
		}).Complete(reconcile.AsReconciler(mgr.GetClient(), objectReconciler{mgr, mark}))
	}))
	if writes := writesOf(result); len(writes) != 2 || writes[1].At < time.Minute || writes[1].Pass == 0 {
		t.Errorf("got %v, want a retry after the queue's own minute", writes)
	}
}

func TestAProcessRunsInformersThatNeverStop(t *testing.T) {
	var added []string
	mustPass(t, oneMap+"steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}}]", sim.Process("c", func(ctx context.Context, env sim.Env) error {
		factory := informers.NewSharedInformerFactoryWithOptions(env.Clientset(), 0, informers.WithNamespace("default"))
		_, err := factory.Core().V1().ConfigMaps().Informer().AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(obj any) { added = append(added, obj.(*corev1.ConfigMap).Name) },
		})
		factory.Start(wait.NeverStop)
		<-ctx.Done()
		return err
	}))
	if !slices.Equal(added, []string{"a", "b"}) {
		t.Errorf("saw %q", added)
	}
}

func TestHowAControllerCanEnd(t *testing.T) {
	failing := sim.Process("c", func(context.Context, sim.Env) error { return errors.New("gave up") })
	wantFinding(t, sim.Run(t, parse(t, oneMap), failing), replay.Violated, "controller-error", "gave up")

	badSetup := sim.Manager("c", func(ctrl.Manager) error { return errors.New("no licence") })
	wantFinding(t, sim.Run(t, parse(t, oneMap), badSetup), replay.Invalid, "invalid", "no licence")

	configured := sim.Process("c", func(_ context.Context, env sim.Env) error { return env.Settings(&struct{ Size int }{}) })
	wantFinding(t, sim.Run(t, parse(t, "controllers: [{name: c, config: {sise: 1}}]"), configured), replay.Invalid, "invalid", "sise")
	wantFinding(t, sim.Run(t, parse(t, "controllers: [cc]"), configured), replay.Invalid, "invalid", "test.yaml:2", `try "c"`)
}

// sizer defaults a ConfigMap's size, and refuses one whose "after" names no other.
type sizer struct{ client.Reader }

func (sizer) Default(_ context.Context, obj *corev1.ConfigMap) error {
	metav1.SetMetaDataLabel(&obj.ObjectMeta, "size", "small")
	return nil
}

func (s sizer) ValidateCreate(ctx context.Context, obj *corev1.ConfigMap) (admission.Warnings, error) {
	return nil, s.Get(ctx, client.ObjectKey{Namespace: obj.Namespace, Name: obj.Data["after"]}, &corev1.ConfigMap{})
}

func (sizer) ValidateUpdate(context.Context, *corev1.ConfigMap, *corev1.ConfigMap) (admission.Warnings, error) {
	return nil, nil
}

func (sizer) ValidateDelete(context.Context, *corev1.ConfigMap) (admission.Warnings, error) {
	return nil, nil
}

func TestWebhooksRunAndMayMakeCalls(t *testing.T) {
	webhooks := sim.Manager("c", func(mgr ctrl.Manager) error {
		return ctrl.NewWebhookManagedBy(mgr, &corev1.ConfigMap{}).WithDefaulter(sizer{}).WithValidator(sizer{mgr.GetClient()}).Complete()
	})
	const steps = "steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {after: %s}}}, {expect: {object: cm/b, match: {metadata: {labels: {size: small}}}}}]"
	mustPass(t, oneMap+fmt.Sprintf(steps, "a"), webhooks)
	wantFinding(t, sim.Run(t, parse(t, oneMap+fmt.Sprintf(steps, "z")), webhooks), replay.Invalid, "invalid", "denied", `"z" not found`)
}

func TestTheLogDigestsSecretValuesMadeAtRunTime(t *testing.T) {
	var password string
	result := mustPass(t, `
controllers: [c]
objects: [{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {given: supplied-value}}]`,
		sim.Process("c", func(ctx context.Context, env sim.Env) error {
			password = base64.StdEncoding.EncodeToString([]byte(rand.Text()))
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "s"}}
			return env.Client().Patch(ctx, secret, client.RawPatch("application/merge-patch+json", []byte(`{"data":{"made":"`+password+`"}}`)))
		}))
	var log strings.Builder
	if _, err := result.Log().WriteTo(&log); err != nil {
		t.Fatal(err)
	}
	stored, _ := replay.As[corev1.Secret](result.State().List("secrets")[0])
	if strings.Contains(log.String(), password) || !strings.HasPrefix(string(stored.Data["made"]), "sha256:") {
		t.Errorf("the log holds the password, as %q", stored.Data["made"])
	}
	if string(stored.Data["given"]) != "supplied-value" || result.Log().Header.Secrets == "" {
		t.Errorf("the log has %q for the supplied value, and says %q", stored.Data["given"], result.Log().Header.Secrets)
	}
}

func TestAFirstCallMayHaveAShortDeadline(t *testing.T) {
	mustPass(t, oneMap, sim.Process("c", func(ctx context.Context, env sim.Env) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		return env.Client().Create(ctx, configMap("b"))
	}))
}

func TestAFinishedProcessWritesNoMore(t *testing.T) {
	mustPass(t, oneMap+"steps: [settle, {expect: {object: cm/b, absent: true}}]", sim.Process("c", func(_ context.Context, env sim.Env) error {
		time.AfterFunc(time.Minute, func() { _ = env.Client().Create(context.Background(), configMap("b")) })
		return nil
	}))
}

// A handler is added just after its informer's timer starts, so it misses the first period, as in a real manager.
func TestResyncsComeAtTheirPeriod(t *testing.T) {
	began := eventsOf(mustPass(t, oneMap+"steps: [{wait: 21h}]", onMaps(mark)), replay.Began)
	if last := began[len(began)-1]; last.At.Round(time.Second) != 20*time.Hour || last.Reconcile.Causes[0].By != replay.BySource {
		t.Errorf("the last reconcile was %s", last)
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
		wantFinding(t, sim.Run(t, parse(t, oneMap), leaky), replay.Violated, "no-goroutine-leak", "hosting_test.go")
	}
	if drawn[0] != drawn[1] {
		t.Errorf("drew %q", drawn)
	}
}

func TestKlogEndsTheControllerAndNotTheTest(t *testing.T) {
	fatal := sim.Process("c", func(ctx context.Context, env sim.Env) error {
		defer func() { _ = env.Client().Create(ctx, configMap("deferred")) }()
		klog.Fatal("no licence")
		return nil
	})
	result := sim.Run(t, parse(t, oneMap), fatal)
	wantFinding(t, result, replay.Violated, "controller-error", "status 255", "hosting_test.go")
	if writes := writesOf(result); len(writes) > 0 {
		t.Errorf("it wrote after its exit: %v", writes)
	}

	// Programs that lead by a Lease end like this whenever their context does.
	leader := sim.Process("c", func(ctx context.Context, _ sim.Env) error {
		go func() {
			<-ctx.Done()
			klog.FlushAndExit(klog.ExitFlushTimeout, 1)
		}()
		select {}
	})
	if starts := eventsOf(mustPass(t, oneMap+"steps: [{crash: {controller: c}}]", leader), replay.Started); len(starts) != 2 {
		t.Errorf("it started %d times", len(starts))
	}
}

type countingTransport struct {
	http.RoundTripper
	puts int
}

func (c *countingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPut {
		c.puts++
	}
	return c.RoundTripper.RoundTrip(r)
}

func TestAManagerKeepsTheSettingsOfItsClientAndCache(t *testing.T) {
	dryRun := sim.ManagerOptions(func(o *ctrl.Options) { o.Client.DryRun = new(true) })
	mustPass(t, oneMap+"steps: [settle, {expect: {object: cm/a, match: {data: null}}}]", onMaps(mark, dryRun))

	elsewhere := sim.ManagerOptions(func(o *ctrl.Options) { o.Cache.DefaultNamespaces = map[string]cache.Config{"other": {}} })
	if result := mustPass(t, oneMap, onMaps(mark, elsewhere)); result.Stats.Reconciles > 0 {
		t.Errorf("a cache of another namespace saw the object:\n%s", result)
	}

	counted := &countingTransport{}
	mustPass(t, oneMap, onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		if httpClient := mgr.GetHTTPClient(); counted.RoundTripper == nil {
			counted.RoundTripper, httpClient.Transport = httpClient.Transport, counted
		}
		return mark(ctx, mgr, obj)
	}))
	if counted.puts != 1 {
		t.Errorf("the manager's own transport saw %d updates", counted.puts)
	}
}

func TestManagersOptionsAreRefusedForAProcess(t *testing.T) {
	idle := sim.Process("c", func(context.Context, sim.Env) error { return nil }, sim.ManagerOptions(func(*ctrl.Options) {}))
	wantFinding(t, sim.Run(t, parse(t, oneMap), idle), replay.Invalid, "invalid", "not a sim.Process")
}

func TestPollsThatFindTheSameShareItInTheLog(t *testing.T) {
	result := mustPass(t, threeMaps+"\nsteps: [settle, {patch: {object: cm/a, merge: {data: {k: v}}}}]", runnable(func(ctx context.Context, mgr ctrl.Manager) error {
		for sleep(ctx, time.Minute) && mgr.GetClient().List(ctx, &corev1.ConfigMapList{}) == nil {
		}
		return nil
	}))
	reads, copies := eventsOf(result, replay.Read), map[*replay.Version]bool{}
	for _, read := range reads {
		copies[&read.Seen[0]] = true
		for _, seen := range read.Seen {
			if stored := result.Log().StateAt(read.Seq).Get(seen.Ref).Meta().GetResourceVersion(); seen.ResourceVersion != stored {
				t.Errorf("event %d saw %s at %s, and it was at %s", read.Seq, seen.Ref, seen.ResourceVersion, stored)
			}
		}
	}
	if len(reads) < 20 || len(copies) != 2 {
		t.Errorf("%d polls hold %d copies, want one from before the patch and one from after", len(reads), len(copies))
	}
}
