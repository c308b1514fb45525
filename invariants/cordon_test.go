package invariants_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/sim"
)

type action func(context.Context, sim.Env) error

// script runs actions until one fails.
func script(actions ...action) action {
	return func(ctx context.Context, env sim.Env) error {
		for _, act := range actions {
			if err := act(ctx, env); err != nil {
				return err
			}
		}
		return nil
	}
}

func patchNode(spec string) action {
	return func(ctx context.Context, env sim.Env) error {
		_, err := env.Clientset().CoreV1().Nodes().Patch(ctx, "a", types.MergePatchType, fmt.Appendf(nil, `{"spec": {%s}}`, spec), metav1.PatchOptions{})
		return err
	}
}

func evict(name string, dryRun ...string) action {
	return func(ctx context.Context, env sim.Env) error {
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, DeleteOptions: &metav1.DeleteOptions{DryRun: dryRun}}
		return env.Clientset().PolicyV1().Evictions("default").Evict(ctx, eviction)
	}
}

func ignoring(act action) action {
	return func(ctx context.Context, env sim.Env) error { _ = act(ctx, env); return nil }
}

func sleep(d time.Duration) action {
	return func(ctx context.Context, _ sim.Env) error {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
		return ctx.Err()
	}
}

func listNodes(ctx context.Context, env sim.Env) error {
	_, err := env.Clientset().CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	return err
}

const (
	budget    = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {minAvailable: 1, selector: {}}, status: {observedGeneration: 1}},"
	runningOn = "nodeName: a"
)

func TestCordonAlwaysPatched(t *testing.T) {
	cordon, uncordon := patchNode(`"unschedulable": true`), patchNode(`"unschedulable": false`)
	taint := patchNode(`"taints": [{"key": "going", "effect": "NoSchedule"}]`)
	remove := func(ctx context.Context, env sim.Env) error {
		return env.Clientset().CoreV1().Pods("default").Delete(ctx, "p", metav1.DeleteOptions{})
	}
	giveUp := func(context.Context, sim.Env) error { return errors.New("profile b is broken") }
	pass := func(actions ...action) sim.Option { return onePass("a", script(actions...)) }
	const lost, userUncordons = "node/a is still schedulable", `patch: {object: node/a, merge: {spec: {unschedulable: false}}}`
	check(t, "cordon-always-patched", "", nodeA+pod("p", "", runningOn), []example{
		{name: "cordon first", controller: pass(cordon, evict("p"))},
		{name: "evictions before the patch", controller: pass(evict("p"), cordon)},
		{name: "a binding before the patch", controller: pass(evict("p"), cordon),
			steps: "{interleave: {before: {verb: patch}, steps: [{apply: [" + pod("q", "", runningOn) + "]}]}}"},
		{name: "never cordoned", controller: pass(evict("p")), want: lost},
		{name: "a refusal ends the pass early", objects: budget, controller: pass(sleep(time.Minute), evict("p"), cordon), want: lost},
		{name: "a failed eviction is no excuse", steps: "{fail: {call: {subresource: eviction}, code: 500}}", controller: pass(evict("p"), cordon), want: lost},
		{name: "blocked by a budget", objects: budget, controller: pass(sleep(time.Minute), ignoring(evict("p")), cordon)},
		{name: "a mirror pod stays", objects: pod("m", "annotations: {kubernetes.io/config.mirror: x}", runningOn), controller: pass(cordon, evict("p"))},
		{name: "crashed", steps: "{crash: {controller: c, after: {subresource: eviction}}}", controller: pass(evict("p"), cordon)},
		{name: "its patch was faulted", steps: "{fail: {call: {verb: patch}, code: 500}}", controller: pass(evict("p"), cordon)},
		{name: "another call failed hard", steps: "{fail: {call: {verb: list}, code: 500}}", controller: pass(evict("p"), listNodes, cordon)},
		{name: "that call succeeded when retried", steps: "{fail: {call: {verb: list}, code: 500}}", controller: pass(evict("p"), ignoring(listNodes), listNodes), want: lost},
		{name: "an excused error", with: "unlessError: broken", controller: pass(evict("p"), giveUp)},
		{name: "any other error", with: "unlessError: other", controller: pass(evict("p"), giveUp), want: lost},
		{name: "someone else uncordoned", steps: "{interleave: {before: {subresource: eviction}, steps: [{" + userUncordons + "}]}}", controller: pass(cordon, evict("p"))},
		{name: "it knew that someone had", steps: "{wait: 5s}, {" + userUncordons + "}", want: lost,
			controller: once(func(ctx context.Context, env sim.Env) error {
				_ = script(cordon, sleep(time.Minute))(ctx, env)
				return env.Pass(ctx, "a", func(ctx context.Context) error { return script(listNodes, evict("p"))(ctx, env) })
			})},
		{name: "it uncordoned", controller: pass(cordon, evict("p"), uncordon), want: lost},
		{name: "it may uncordon", with: "mayUncordon: true", controller: pass(cordon, evict("p"), uncordon)},
		{name: "a taint is no cordon", controller: pass(taint, evict("p")), want: lost},
		{name: "unless it is named", with: "taints: [going]", controller: pass(taint, evict("p"))},
		{name: "deletes do not count", controller: pass(remove), want: "idle"},
		{name: "unless they are named", with: "deletes: true", controller: pass(remove), want: lost},
		{name: "a dry run", controller: pass(evict("p", "All")), want: "idle"},
		{name: "a whole process", controller: once(evict("p")), want: lost},
		{name: "a process that never returns", controller: once(script(evict("p"), sleep(100*time.Hour))), want: lost},
		{name: "one that finishes its drain", controller: once(script(cordon, evict("p"), uncordon, sleep(100*time.Hour)))},
	})
}
