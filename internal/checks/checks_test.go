package checks_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

const soon = "settle: {within: 30m}\n"

func slowly(act action) action {
	return func(ctx context.Context, c client.Client, object *corev1.ConfigMap) error {
		time.Sleep(10 * time.Second)
		return act(ctx, c, object)
	}
}

// wantWaivable requires a violation that its own waiver then accepts.
func wantWaivable(t *testing.T, text string, options []sim.Option, texts ...string) {
	t.Helper()
	finding := want(t, text, options, replay.Violated, texts...)
	if len(finding.Evidence) == 0 || finding.Cause == "" {
		t.Errorf("there is no evidence or no cause: %+v", finding)
	}
	want(t, text+"\n"+finding.Waiver, options, replay.Passed)
}

func child(object *corev1.ConfigMap) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: object.Namespace, GenerateName: "child-"},
		Spec:       corev1.PodSpec{NodeName: "a", Containers: []corev1.Container{{Name: "c", Image: "i"}}},
	}
}

func TestConverges(t *testing.T) {
	t.Run("a fight", func(t *testing.T) {
		fight := []sim.Option{onMap("c", slowly(sets("k", "left"))), onMap("d", slowly(sets("k", "right")))}
		wantWaivable(t, cluster+soon+"controllers: [c, d]", fight, "c and d keep changing data.k of configmap/m", `"left" → "right"`)
	})
	t.Run("churn", func(t *testing.T) {
		churn := []sim.Option{onMap("c", slowly(func(ctx context.Context, c client.Client, object *corev1.ConfigMap) error {
			pod := child(object)
			if err := ctrl.SetControllerReference(object, pod, c.Scheme()); err != nil {
				return err
			}
			if err := c.Create(ctx, pod); err != nil {
				return err
			}
			return c.Delete(ctx, pod, client.GracePeriodSeconds(0))
		}))}
		wantWaivable(t, cluster+soon+"controllers: [c]", churn, "c keeps creating and deleting pod/child-*")
	})
	t.Run("a process that stamps the time", func(t *testing.T) {
		// stamping writes a field every ten seconds, and with echo again at once when it hears of that.
		stamping := func(field string, echo bool) sim.Option {
			return sim.Process(field, func(ctx context.Context, env sim.Env) error {
				maps := env.Clientset().CoreV1().ConfigMaps("default")
				changes, err := maps.Watch(ctx, metav1.ListOptions{})
				if err != nil {
					return err
				}
				defer changes.Stop()
				stamp := func() {
					patch := fmt.Appendf(nil, `{"data": {%q: %q}}`, field, time.Now().Format(time.RFC3339Nano))
					_, _ = maps.Patch(ctx, "m", types.MergePatchType, patch, metav1.PatchOptions{})
				}
				for ticks, owed := time.Tick(10*time.Second), false; ; {
					select {
					case <-ctx.Done():
						return nil
					case <-ticks:
						stamp()
						owed = echo
					case <-changes.ResultChan():
						if owed {
							stamp()
						}
						owed = false
					}
				}
			})
		}
		want(t, cluster+soon+"controllers: [beat]", []sim.Option{stamping("beat", false)}, replay.Passed)
		wantWaivable(t, cluster+soon+"controllers: [echo]", []sim.Option{stamping("echo", true)}, "echo keeps changing data.echo of configmap/m")
	})
	t.Run("a retry loop", func(t *testing.T) {
		loop := []sim.Option{onMap("c", func(ctx context.Context, c client.Client, object *corev1.ConfigMap) error {
			for object.ResourceVersion = "1000"; c.Update(ctx, object) != nil && ctx.Err() == nil; {
			}
			return nil
		})}
		want(t, cluster+"controllers: [c]\nlimits: {callsPerReconcile: 50}", loop, replay.Violated, "repeating itself: update configmap/m")
	})
}

func TestReplacingPodsThatCannotComeUpMayBeRight(t *testing.T) {
	replaces := syncs(func(r *turn) error {
		pod := child(r.m)
		pod.Name, pod.GenerateName, r.result.RequeueAfter = "child", "", 2*time.Minute
		if err := r.Delete(r.ctx, pod, client.GracePeriodSeconds(0)); client.IgnoreNotFound(err) != nil {
			return err
		}
		return r.Create(r.ctx, pod)
	})
	for outcome, verdict := range map[string]string{
		"ready": "violated", "neverReady": "inconclusive", "imagePullBackOff": "inconclusive",
	} {
		text := cluster + soon + "controllers: [c]\npods: [{image: i, outcome: " + outcome + "}]"
		wantVerdict(t, inFormat(t, 2, text), replaces, verdict+" converges")
	}
}

func TestDeletionsFinish(t *testing.T) {
	const finalizer, deleted = "example.com/cleanup", "controllers: [c]\nsteps: [settle, {delete: cm/m}]"
	// holding adds its finalizer, and removes it once release says so.
	holding := func(release func(context.Context, client.Client) bool) []sim.Option {
		return []sim.Option{onMap("c", func(ctx context.Context, c client.Client, object *corev1.ConfigMap) error {
			if object.DeletionTimestamp == nil && controllerutil.AddFinalizer(object, finalizer) ||
				object.DeletionTimestamp != nil && release(ctx, c) && controllerutil.RemoveFinalizer(object, finalizer) {
				return c.Update(ctx, object)
			}
			return nil
		})}
	}
	waitsFor := func(object client.Object, name string) []sim.Option {
		return holding(func(ctx context.Context, c client.Client) bool {
			object.SetNamespace("default")
			object.SetName(name)
			_ = c.Delete(ctx, object)
			return false
		})
	}
	steps := func(first string) string {
		return cluster + "controllers: [c]\nsteps: [settle, " + first + ", {delete: cm/m}]"
	}
	releases := holding(func(context.Context, client.Client) bool { return true })

	wantWaivable(t, cluster+deleted, holding(func(context.Context, client.Client) bool { return false }), `configmap/m is still held by the finalizer "example.com/cleanup" of c`)
	want(t, cluster+deleted, releases, replay.Passed)
	want(t, steps(`{patch: {object: cm/m, json: [{op: add, path: /metadata/finalizers/-, value: other.io/x}]}}`), releases, replay.Passed)
	want(t, steps(`{stopKubelet: {node: a}}`), waitsFor(&corev1.Pod{}, "web"), replay.Passed)
	want(t, steps(`{stopKubelet: {node: a, for: 1m}}`), waitsFor(&corev1.Pod{}, "web"), replay.Violated)
	want(t, steps(`{stopKubelet: {node: a}}, {delete: pod/web}`), waitsFor(&corev1.Secret{}, "s"), replay.Violated)
	want(t, steps(`{apply: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}},
  {apiVersion: v1, kind: Pod, metadata: {name: user}, spec: {nodeName: a, containers: [{name: c, image: i}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}]}`),
		waitsFor(&corev1.PersistentVolumeClaim{}, "data"), replay.Passed)
}

func TestAPodOnAKubeletThatStaysStoppedMayKeepItsFinalizer(t *testing.T) {
	holdsPod := []sim.Option{onMap("c", func(ctx context.Context, c client.Client, _ *corev1.ConfigMap) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"}}
		return c.Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": ["example.com/cleanup"]}}`)))
	})}
	const forGood, briefly = "{stopKubelet: {node: a}}, ", "{stopKubelet: {node: a, for: 1m}}, "
	for stops, outcome := range map[string]replay.Outcome{forGood: replay.Passed, briefly: replay.Violated, forGood + briefly: replay.Passed} {
		want(t, cluster+"controllers: [c]\nsteps: [settle, "+stops+"{delete: pod/web}]", holdsPod, outcome)
	}
}

func TestNoPanic(t *testing.T) {
	panics := []sim.Option{onMap("c", func(context.Context, client.Client, *corev1.ConfigMap) error { panic("boom") })}
	wantWaivable(t, cluster+"controllers: [c]", panics, "c panicked while reconciling default/m: boom", "TestNoPanic")
	want(t, cluster+"controllers: [c]\nchecks: [{name: no-panic, off: true}]", panics, replay.Passed)
}

func TestNoGoroutineLeak(t *testing.T) {
	leaks := []sim.Option{sim.Process("c", func(context.Context, sim.Env) error {
		go func() { <-make(chan struct{}) }()
		return nil
	})}
	wantWaivable(t, "controllers: [c]", leaks, "a goroutine of c outlived", "TestNoGoroutineLeak")
}
