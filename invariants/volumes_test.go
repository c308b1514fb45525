package invariants_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/sim"
)

func report(reason string) action {
	return func(ctx context.Context, env sim.Env) error {
		patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": %q}]}}`, reason)
		_, err := env.Clientset().CoreV1().Pods("default").Patch(ctx, "p", types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		return err
	}
}

// podReconciler is a scheduler built as a manager. It binds a pod to node a once its claim exists.
func podReconciler(cached bool, isMissing func(error) bool, retryAfter time.Duration) sim.Option {
	return sim.Manager("c", func(mgr ctrl.Manager) error {
		c, claims := mgr.GetClient(), mgr.GetAPIReader()
		if cached {
			claims = c
		}
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			var pod corev1.Pod
			if err := c.Get(ctx, req.NamespacedName, &pod); err != nil || pod.Spec.NodeName != "" {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			err := claims.Get(ctx, client.ObjectKey{Namespace: "default", Name: "data"}, &corev1.PersistentVolumeClaim{})
			if err != nil && isMissing(err) {
				return ctrl.Result{RequeueAfter: retryAfter}, report("Unschedulable")(ctx, sim.EnvOf(mgr))
			} else if err != nil {
				return ctrl.Result{}, err
			}
			return ctrl.Result{}, c.SubResource("binding").Create(ctx, &pod, &corev1.Binding{Target: corev1.ObjectReference{Name: "a"}})
		}))
	})
}

const (
	claimOnDisk = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}},`
	podOnClaim  = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
)

func disk(labels string) string {
	return "{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk, labels: {" + labels +
		"}}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /x}}},"
}

func TestMissingVolumeIsUnschedulable(t *testing.T) {
	const (
		create     = "{apply: [" + claimOnDisk + "]},"
		failLookup = "{fail: {call: {verb: get, resource: pvc}, code: 500}},"
		madeUp     = "although nothing had failed"
		hid        = "had failed with 500"
	)
	always, never := func(error) bool { return true }, func(error) bool { return false }
	correct := podReconciler(false, apierrors.IsNotFound, time.Minute)
	lookUp := ignoring(func(ctx context.Context, env sim.Env) error {
		_, err := env.Clientset().CoreV1().PersistentVolumeClaims("default").Get(ctx, "data", metav1.GetOptions{})
		return err
	})
	check(t, "missing-volume-is-unschedulable", "standIns: {scheduler: false}", nodeA+disk("")+pod("p", "", podOnClaim), []example{
		{name: "pending on an absent claim, with periodic retries", controller: correct},
		{name: "bound once it exists", steps: "{wait: 5m}," + create, controller: correct},
		{name: "a lagging cache", steps: "{wait: 5s}, {lag: {controller: c, resource: pvc, for: 5m}}," + create, controller: podReconciler(true, apierrors.IsNotFound, time.Minute)},
		{name: "a failed lookup is an error", steps: failLookup, controller: correct},
		{name: "so is a failed binding", steps: "{fail: {call: {subresource: binding}, code: 500}}," + create, controller: correct},
		{name: "and a failed report", steps: "{fail: {call: {subresource: status}, code: 500}}", controller: correct},
		{name: "a missing claim is returned as an error", controller: podReconciler(false, never, 0), want: madeUp},
		{name: "even from a cache", controller: podReconciler(true, never, 0), want: madeUp},
		{name: "a failed lookup is hidden", steps: failLookup, controller: podReconciler(false, always, time.Minute), want: hid},
		{name: "never retried", steps: "{wait: 5m}," + create, controller: podReconciler(false, apierrors.IsNotFound, 0), want: "fit node/a"},
		{name: "unless that is allowed", with: "mayStayPending: true", steps: "{wait: 5m}," + create, controller: podReconciler(false, apierrors.IsNotFound, 0)},
		{name: "unmarked: unschedulable", controller: once(script(lookUp, report("Unschedulable")))},
		{name: "unmarked: a real error", steps: failLookup, controller: once(script(lookUp, report("SchedulerError"), lookUp, report("Unschedulable")))},
		{name: "unmarked: a false one", controller: once(script(lookUp, report("SchedulerError"))), want: madeUp},
		{name: "unmarked: an old failure is no excuse", steps: failLookup, want: madeUp,
			controller: once(script(lookUp, lookUp, report("Unschedulable"), lookUp, report("SchedulerError")))},
		{name: "unmarked: a hidden one", steps: failLookup, controller: once(script(lookUp, report("Unschedulable"))), want: hid},
		{name: "another reason for errors", with: "errorReason: Broken", controller: once(script(lookUp, report("Broken"))), want: madeUp},
		{name: "no attempt", controller: once(listPods), want: "idle"},
	})
}

func TestOnlyPlaceablePodsMustBeBound(t *testing.T) {
	const zone, beta, placeable = "topology.kubernetes.io/zone: ", "failure-domain.beta.kubernetes.io/zone: ", "fit node/a"
	node := func(labels, spec string) string {
		return "{apiVersion: v1, kind: Node, metadata: {name: a, labels: {" + labels + "}}, spec: {" + spec + "}},"
	}
	delayed := func(mode string) string {
		return node("", "") + `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}},
			{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: s}, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: ` + mode + "},"
	}
	examples := []example{
		{name: "the same zone", objects: node(zone+"x", "") + claimOnDisk + disk(zone+"x"), want: placeable},
		{name: "another zone", objects: node(zone+"x", "") + claimOnDisk + disk(zone+"z")},
		{name: "one of several", objects: node(zone+"x", "") + claimOnDisk + disk(zone+"z__x"), want: placeable},
		{name: "a node with no topology", objects: node("", "") + claimOnDisk + disk(zone+"z"), want: placeable},
		{name: "a beta volume on a stable node", objects: node(zone+"x", "") + claimOnDisk + disk(beta+"x"), want: placeable},
		{name: "not the reverse", objects: node(beta+"x", "") + claimOnDisk + disk(zone+"x")},
		{name: "a missing volume", objects: node("", "") + claimOnDisk},
		{name: "a cordoned node", objects: node("", "unschedulable: true") + claimOnDisk + disk("")},
		{name: "a tainted node", objects: node("", "taints: [{key: k, effect: NoSchedule}]") + claimOnDisk + disk("")},
		{name: "a claim that waits for its consumer", objects: delayed("WaitForFirstConsumer"), want: placeable},
		{name: "one that does not", objects: delayed("Immediate")},
	}
	for i := range examples {
		examples[i].controller = once(report("Unschedulable"))
	}
	check(t, "missing-volume-is-unschedulable", "standIns: {scheduler: false}", pod("p", "", podOnClaim), examples)
}
