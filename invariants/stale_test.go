package invariants_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/sim"
)

const policies = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: policies.example.com}, spec: {
	group: example.com, scope: Cluster, names: {kind: Policy, plural: policies},
	versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}},
	{apiVersion: example.com/v1, kind: Policy, metadata: {name: p, uid: the-uid}, spec: {nodeSelector: {matchLabels: {pool: x}}}},`

// labeller labels nodes, and lists in the Policy those for which that failed.
type labeller struct {
	// listed and cleared are the statuses that it writes. It writes none if cleared is "".
	listed, cleared string
	retries         bool
	// swallows makes it ignore a failed status write, and hidden fail without any call failing.
	swallows, hidden bool
}

func (l labeller) reconcile(ctx context.Context, c client.Client, name string) error {
	node := &corev1.Node{}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	failure, status := c.Patch(ctx, node, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"seen": "yes"}}}`))), l.cleared
	if failure != nil || l.hidden {
		status = l.listed
	}
	if !l.retries {
		failure = nil
	}
	if status == "" {
		return failure
	}
	policy := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Policy", "metadata": map[string]any{"name": "p"}}}
	if err := c.Status().Patch(ctx, policy, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status": %s}`, status))); !l.swallows {
		return errors.Join(failure, err)
	}
	return failure
}

func (l labeller) option() sim.Option {
	return sim.Manager("c", func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			return ctrl.Result{}, l.reconcile(ctx, mgr.GetClient(), req.Name)
		}))
	})
}

func TestStaleFailuresCleared(t *testing.T) {
	const (
		listed, cleared = `{"failedNodes": [{"nodeName": "a"}]}`, `{"failedNodes": null}`
		failOnce        = "{fail: {call: {verb: patch, resource: nodes}, code: 500}},"
		stale           = "policy/p still lists a"
	)
	forgets := labeller{listed: listed, retries: true}.option()
	then := func(object, merge string) string {
		return failOnce + "settle, {patch: {object: " + object + ", merge: {" + merge + "}}}"
	}
	unmarked := once(func(ctx context.Context, env sim.Env) error {
		l := labeller{listed: listed}
		return errors.Join(l.reconcile(ctx, env.Client(), "a"), l.reconcile(ctx, env.Client(), "a"))
	})
	check(t, "stale-failures-cleared", "", policies+"{apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: x}}},", []example{
		{name: "cleared", steps: failOnce, controller: labeller{listed: listed, cleared: cleared, retries: true}.option()},
		{name: "never cleared", steps: failOnce, controller: forgets, want: stale},
		{name: "by a process that marks no passes", steps: failOnce, controller: unmarked, want: stale},
		{name: "the latest evaluation failed, and nothing retries", steps: failOnce, controller: labeller{listed: listed, cleared: cleared}.option()},
		{name: "it failed after a success", controller: labeller{listed: listed, cleared: cleared}.option(),
			steps: "settle," + failOnce + "{patch: {object: node/a, merge: {metadata: {labels: {k: v}}}}}"},
		{name: "it failed in a way that no call shows", controller: labeller{listed: listed, hidden: true}.option()},
		{name: "the status write is still pending", steps: failOnce, controller: labeller{listed: listed, cleared: "malformed", retries: true}.option()},
		{name: "its failure was swallowed", steps: failOnce + "{fail: {call: {subresource: status, nth: 2}, code: 500, times: 2}}", want: stale,
			controller: labeller{listed: listed, cleared: cleared, retries: true, swallows: true}.option()},
		{name: "a deleted node", steps: failOnce + "settle, {delete: node/a}", controller: forgets},
		{name: "one that no longer matches", steps: then("node/a", "metadata: {labels: {pool: z}}"), controller: forgets},
		{name: "one that has completed", steps: then("node/a", `metadata: {annotations: {example.com/done-the-uid: "true"}}`), controller: forgets},
		{name: "under another rule", steps: then("node/a", `metadata: {annotations: {example.com/done-other: "true"}}`), controller: forgets, want: stale},
		{name: "a dry run", steps: then("policy/p", "spec: {dryRun: true}"), controller: forgets},
		{name: "a rule that is going", steps: then("policy/p", "metadata: {finalizers: [a/b]}") + ", {delete: policy/p}", controller: forgets},
		{name: "names at another path", with: "resource: policy, path: status.errors.nodes", steps: failOnce, want: stale,
			controller: labeller{listed: `{"errors": {"nodes": ["a"]}}`, retries: true}.option()},
		{name: "keys of a map", with: "path: status.errors", steps: failOnce, want: stale, controller: labeller{listed: `{"errors": {"a": "boom"}}`, retries: true}.option()},
		{name: "no rule has the path", with: "path: status.other", steps: failOnce, controller: forgets, want: "idle"},
	})
	check(t, "stale-failures-cleared", "settle: {judge: every}", policies+"{apiVersion: v1, kind: Node, metadata: {name: a, labels: {pool: x}}},", []example{
		{name: "before a last delete", steps: failOnce + "settle, {delete: policy/p}", controller: forgets, want: stale},
	})
}

func TestANamespacedRuleMayListClusterScopedSubjects(t *testing.T) {
	forgets := once(func(ctx context.Context, env sim.Env) error {
		class := &storagev1.StorageClass{}
		evaluate := func() error {
			return errors.Join(env.Client().Get(ctx, client.ObjectKey{Name: "a"}, class),
				env.Client().Patch(ctx, class, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"seen": "yes"}}}`))))
		}
		policy := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "example.com/v1", "kind": "Policy", "metadata": map[string]any{"name": "p", "namespace": "default"},
		}}
		return errors.Join(evaluate(), env.Client().Status().Patch(ctx, policy, client.RawPatch(types.MergePatchType, []byte(`{"status": {"failedNodes": ["a"]}}`))), evaluate())
	})
	objects := strings.Replace(policies, "scope: Cluster", "scope: Namespaced", 1) +
		"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: a, labels: {pool: x}}, provisioner: example.com/disks},"
	check(t, "stale-failures-cleared", "", objects, []example{{
		name: "storage classes", with: "subjects: storageclasses", controller: forgets, want: "still lists a",
		steps: "{fail: {call: {verb: patch, resource: storageclasses}, code: 500}}",
	}})
}
