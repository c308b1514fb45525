package sim_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// creators makes the same create through each of a process's three clients.
var creators = map[string]func(context.Context, sim.Env, *corev1.ConfigMap) error{
	"Config": func(ctx context.Context, env sim.Env, obj *corev1.ConfigMap) error {
		c, err := client.New(env.Config(), client.Options{})
		if err != nil {
			return err
		}
		return c.Create(ctx, obj)
	},
	"Client": func(ctx context.Context, env sim.Env, obj *corev1.ConfigMap) error {
		return env.Client().Create(ctx, obj)
	},
	"Clientset": func(ctx context.Context, env sim.Env, obj *corev1.ConfigMap) error {
		_, err := env.Clientset().CoreV1().ConfigMaps("default").Create(ctx, obj, metav1.CreateOptions{})
		return err
	},
}

func TestFailGivesRealStatusErrorsAndStoresNothing(t *testing.T) {
	codes := map[int]func(error) bool{
		403: apierrors.IsForbidden, 404: apierrors.IsNotFound, 409: apierrors.IsAlreadyExists, 422: apierrors.IsInvalid,
		429: apierrors.IsTooManyRequests, 500: apierrors.IsInternalError, 503: apierrors.IsServiceUnavailable, 504: apierrors.IsTimeout,
	}
	for via, create := range creators {
		for code, is := range codes {
			var got error
			mustPass(t, oneMap+fmt.Sprintf("steps: [{fail: {call: {verb: create}, code: %d}}, settle, {expect: {object: cm/b, absent: true}}]", code),
				sim.Process("c", func(ctx context.Context, env sim.Env) error {
					got = create(ctx, env, configMap("b"))
					return nil
				}))
			if !is(got) {
				t.Errorf("%s, %d: got %v", via, code, got)
			}
		}
	}
}

func TestRetryAfterIsRetriedInsideTheCall(t *testing.T) {
	for via, create := range creators {
		writes := writesOf(mustPass(t, oneMap+"steps: [{fail: {call: {verb: create}, code: 429, retryAfter: 10s, times: 2}}]",
			sim.Process("c", func(ctx context.Context, env sim.Env) error { return create(ctx, env, configMap("b")) })))
		if !slices.Equal(codesOf(writes), []int{429, 429, 201}) || (writes[2].At-writes[0].At).Round(time.Second) != 20*time.Second {
			t.Errorf("%s: got %v, want a success after two refusals and 20s", via, writes)
		}
	}
}

func TestBackoffIsTheControllersOwn(t *testing.T) {
	result := mustPass(t, oneMap+"steps: [{fail: {call: {verb: update}, code: 500, times: 3}}]", onMaps(mark))
	var gaps []time.Duration
	writes := writesOf(result)
	for i := 1; i < len(writes); i++ {
		gaps = append(gaps, writes[i].At-writes[i-1].At-time.Millisecond)
	}
	if want := []time.Duration{5 * time.Millisecond, 10 * time.Millisecond, 20 * time.Millisecond}; !slices.Equal(gaps, want) {
		t.Errorf("backed off for %v, want %v", gaps, want)
	}
	retry, failure := eventsOf(result, replay.Began)[1], eventsOf(result, replay.Ended)[0]
	if diff := cmp.Diff([]replay.Cause{{By: replay.ByBackoff, Event: failure.Seq}}, retry.Reconcile.Causes); diff != "" {
		t.Error(diff)
	}
}

func TestLoseReplyStoresTheWrite(t *testing.T) {
	writes := writesOf(mustPass(t, oneMap+"steps: [{loseReply: {call: {verb: update}}}]", onMaps(mark)))
	if len(writes) != 1 || writes[0].Call.Code != 504 || len(writes[0].Changes) != 1 {
		t.Errorf("got %v, want one stored write that was answered 504", writes)
	}
}

func TestDelayLetsARivalWriteFirst(t *testing.T) {
	writes := writesOf(mustPass(t, oneMap+`steps:
  - delay: {call: {verb: update}, for: 1m}
  - wait: 30s
  - patch: {object: cm/a, merge: {data: {other: x}}}`, onMaps(mark)))
	if !slices.Equal(codesOf(writes), []int{409, 200}) || writes[0].At < time.Minute {
		t.Errorf("got %v, want a conflict after a minute and then a success", writes)
	}
}

func TestADeadlineEndsADelayedCall(t *testing.T) {
	var got error
	mustPass(t, oneMap+"steps: [{delay: {call: {verb: create}, for: 1m}}, settle, {expect: {object: cm/b, absent: true}}]",
		sim.Process("c", func(ctx context.Context, env sim.Env) error {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			got = env.Client().Create(ctx, configMap("b"))
			return nil
		}))
	if !errors.Is(got, context.DeadlineExceeded) {
		t.Errorf("got %v", got)
	}
}

func TestInterleaveActsBetweenReadAndWrite(t *testing.T) {
	writes := writesOf(mustPass(t, oneMap+`steps:
  - interleave: {before: {verb: update}, steps: [{patch: {object: cm/a, merge: {data: {want: later}}}}]}
  - expect: {object: cm/a, match: {data: {seen: later}}, within: 1s}`, onMaps(mark)))
	if !slices.Equal(codesOf(writes), []int{409, 200}) {
		t.Errorf("got %v", writes)
	}
}

func TestCrashLosesMemoryAndDeferredWrites(t *testing.T) {
	for via, create := range creators {
		lives := 0
		result := mustPass(t, oneMap+"steps: [{crash: {controller: c, after: {verb: create}, downFor: 1h}}]",
			sim.Process("c", func(ctx context.Context, env sim.Env) error {
				lives++
				life := fmt.Sprint("-", lives)
				defer func() { _ = create(context.Background(), env, configMap("deferred"+life)) }()
				return errors.Join(create(ctx, env, configMap("first"+life)), create(ctx, env, configMap("second"+life)))
			}))
		var names []string
		for _, write := range writesOf(result) {
			names = append(names, fmt.Sprint(write.Call.Ref.Name, " at ", write.At.Truncate(time.Hour)))
		}
		if diff := cmp.Diff([]string{"first-1 at 0s", "first-2 at 1h0m0s", "second-2 at 1h0m0s", "deferred-2 at 1h0m0s"}, names); diff != "" {
			t.Errorf("%s: %s", via, diff)
		}
	}
}

func TestANewLeaderWaitsForTheOldLease(t *testing.T) {
	result := mustPass(t, oneMap+`steps:
  - wait: 1m
  - crash: {controller: c}
  - patch: {object: cm/a, merge: {data: {want: again}}}
  - wait: 14s
  - expect: {object: cm/a, match: {data: {seen: "yes"}}}
  - expect: {object: cm/a, match: {data: {seen: again}}, within: 10s}
  - expect: {object: lease/c, match: {spec: {holderIdentity: c_2}}}`,
		onMaps(mark, elects))
	if starts := eventsOf(result, replay.Started); len(starts) != 2 {
		t.Errorf("started %d times", len(starts))
	}
}

func TestLagKeepsCachedAndDirectReadsApart(t *testing.T) {
	var cached, direct []string
	look := onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		stored := &corev1.ConfigMap{}
		err := mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(obj), stored)
		if len(cached) < 3 {
			cached, direct = append(cached, obj.Data["want"]), append(direct, stored.Data["want"])
		}
		return ctrl.Result{RequeueAfter: 40 * time.Second}, err
	})
	result := mustPass(t, oneMap+`steps:
  - wait: 1s
  - lag: {controller: c, resource: cm, for: 1m}
  - patch: {object: cm/a, merge: {data: {want: one}}}
  - patch: {object: cm/a, merge: {data: {want: two}}}`, look)
	if !slices.Equal(cached, []string{"", "", "two"}) || !slices.Equal(direct, []string{"", "two", "two"}) {
		t.Errorf("the cache showed %q and the server %q", cached, direct)
	}
	delivered := eventsOf(result, replay.Delivered)
	if len(delivered) != 2 || delivered[0].Delivery.Cause >= delivered[1].Delivery.Cause || delivered[0].At != 62*time.Second {
		t.Errorf("delivered %v, want both in order when the lag ends", delivered)
	}
}

func TestExpireWatchForcesARelist(t *testing.T) {
	result := mustPass(t, oneMap+`steps:
  - settle
  - patch: {object: cm/a, merge: {data: {want: unseen}}}
  - expireWatch: {controller: c, resource: configmaps}
  - expect: {object: cm/a, match: {data: {seen: unseen}}, within: 1m}`, onMaps(mark))
	if !slices.ContainsFunc(eventsOf(result, replay.Began), func(e *replay.Event) bool {
		return e.At > time.Minute && e.Reconcile.Causes[0].By == replay.ByList
	}) {
		t.Error("no reconcile was woken by a second list")
	}
}

func TestAStoppedKubeletKeepsItsPods(t *testing.T) {
	mustPass(t, `
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}
steps:
  - settle
  - stopKubelet: {node: a, for: 1h}
  - delete: pod/p
  - wait: 59m
  - expect: {object: pod/p, match: {spec: {nodeName: a}}}
  - expect: {object: node/a, match: {spec: {taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]}}}
  - settle
  - expect: {object: pod/p, absent: true}`)
}

func TestAFaultThatNeverFiresIsInconclusive(t *testing.T) {
	for steps, texts := range map[string][]string{
		"[{fail: {call: {verb: patch, resource: cm}, code: 500}}]":  {"came nearest", "update configmap/a"},
		"[{fail: {call: {verb: get, resource: cm}, code: 500}}]":    {"from the cache"},
		"[settle, {loseReply: {call: {verb: update}}}]":             {"came before this step"},
		"[{crash: {controller: c, after: {verb: update, nth: 2}}}]": {"only 1"},
		"[settle, {lag: {controller: c, for: 1m}}]":                 {"no change was on its way"},
		"[{expireWatch: {controller: c, resource: pods}}]":          {"no such watch"},
	} {
		wantFinding(t, sim.Run(t, parse(t, oneMap+"steps: "+steps), onMaps(mark)), replay.Inconclusive, "fault-never-fired", texts...)
	}
}

func TestAnUnrelatedFaultExcusesNoExit(t *testing.T) {
	wantFinding(t, sim.Run(t, parse(t, oneMap+"steps: [{fail: {call: {verb: create}, code: 500}}]"), runnable(func(ctx context.Context, mgr ctrl.Manager) error {
		_ = mgr.GetClient().Create(ctx, configMap("b"))
		sleep(ctx, 5*time.Minute)
		return errors.New("licence expired")
	})), replay.Violated, "controller-error", "licence expired")
}

func TestACrashMayFollowACrash(t *testing.T) {
	if starts := eventsOf(mustPass(t, oneMap+"steps: [{crash: {controller: c}}, {crash: {controller: c}}]", onMaps(mark)), replay.Started); len(starts) != 3 {
		t.Errorf("got %v", starts)
	}
}

func TestALagFiresIfWhatItHeldIsLost(t *testing.T) {
	for _, loss := range []string{"expireWatch", "crash"} {
		mustPass(t, oneMap+"steps: [settle, {lag: {controller: c, for: 1m}}, {delete: cm/a}, {"+loss+": {controller: c}}]", onMaps(mark))
	}
}

func TestAProcessThatAFaultEndsThroughKlogStartsAgain(t *testing.T) {
	strict := sim.Process("c", func(ctx context.Context, env sim.Env) error {
		if err := env.Client().Create(ctx, configMap("b")); err != nil {
			klog.FlushAndExit(klog.ExitFlushTimeout, 1)
		}
		return nil
	})
	mustPass(t, oneMap+"steps: [{fail: {call: {verb: create}, code: 500}}, {expect: {objects: cm, count: 2, within: 11s}}]", strict)
}

func TestALeaderGivesUpAtTheSameMomentInEveryRun(t *testing.T) {
	scenario := oneMap + "steps: [{wait: 10s}, {fail: {call: {resource: leases, verb: update}, code: 500, times: 10}}, {wait: 1m}]"
	leader := onMaps(mark, elects)
	first := mustPass(t, scenario, leader).Log()
	for range 10 {
		if seq := replay.FirstDifference(first, mustPass(t, scenario, leader).Log()); seq != 0 {
			t.Fatalf("two runs differ at %s", first.Event(seq))
		}
	}
}
