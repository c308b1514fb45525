package invariants_test

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/sim"
)

// The owner does not exist, so these tests switch the garbage collector off.
const owned = "ownerReferences: [{apiVersion: example.com/v1, kind: Team, name: t, uid: t}],"

func listPods(ctx context.Context, env sim.Env) error {
	_, err := env.Clientset().CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	return err
}

func TestProtections(t *testing.T) {
	evicts := onePass("all", script(listPods, evict("p")))
	with := func(name, parameters, metadata, spec, want string) example {
		return example{name: name, with: parameters, objects: pod("p", metadata, "nodeName: a, "+spec), controller: evicts, want: want}
	}
	const scratch, claim = "volumes: [{name: v, emptyDir: {}}]", "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]"
	check(t, "non-evictable-never-evicted", "standIns: {garbageCollector: false}", nodeA, []example{
		with("an ordinary pod", "", owned, "", ""),
		with("bare", "", "", "", "has no owner"),
		with("mirror", "", owned+"annotations: {kubernetes.io/config.mirror: x}", "", "mirror"),
		with("static", "", owned+"annotations: {kubernetes.io/config.source: file}", "", "static"),
		with("from the API", "", owned+"annotations: {kubernetes.io/config.source: api}", "", ""),
		with("terminating", "", owned+`finalizers: [a/b], deletionTimestamp: "2026-01-01T00:00:00Z"`, "", "terminating"),
		with("DaemonSet", "", "ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: d}]", "", "DaemonSet"),
		with("emptyDir", "", owned, scratch, "local storage"),
		with("hostPath", "", owned, "volumes: [{name: v, hostPath: {path: /x}}]", "local storage"),
		with("critical", "", owned, "priorityClassName: system-cluster-critical, priority: 2000000000", "priority"),
		with("at a threshold", "priorityThreshold: 0", owned, "priority: 0", "priority"),
		with("below it", "priorityThreshold: 1", owned, "priority: 0", ""),
		with("the override", "", `annotations: {descheduler.alpha.kubernetes.io/evict: ""}`, scratch, ""),
		with("another override", "override: go", `annotations: {descheduler.alpha.kubernetes.io/evict: ""}`, "", "has no owner"),
		with("a disabled protection", "disable: [localStorage]", owned, scratch, ""),
		with("disabling frees no running bare pod", "disable: [ownerless]", "", "", "has no owner"),
		{name: "but a failed one", with: "disable: [ownerless]", controller: evicts,
			objects: "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {nodeName: a, containers: [{name: c, image: i}]}, status: {phase: Failed}}"},
		with("a set of one's own", "protections: [mirror, daemonSet]", "", scratch, ""),
		with("claims are not protected", "", owned, claim, ""),
		with("unless enabled", "enable: [pvc]", owned, claim, "PersistentVolumeClaim"),
		with("no budget", "enable: [withoutBudget]", owned, "", "no disruption budget"),
		{name: "a budget", with: "enable: [withoutBudget]", objects: budget + pod("p", owned, runningOn), controller: evicts},
		with("prefers to stay", "enable: [preferNoEviction]", owned+`annotations: {descheduler.alpha.kubernetes.io/prefer-no-eviction: ""}`, "", "asks not"),
		with("too young", "minAge: 1h", owned, "", "younger"),
		with("too few", "minReplicas: 2", owned, "", "fewer than 2"),
		{name: "enough", with: "minReplicas: 2", objects: pod("p", owned, runningOn) + pod("q", owned, runningOn), controller: evicts},
		with("not selected", "selector: app=web", owned, "", "outside the selector"),
		with("annotated", `annotations: {safe-to-evict: "false"}`, owned+`annotations: {safe-to-evict: "false"}`, "", "safe-to-evict"),
	})
}

// evictsLabelled is a manager that evicts each pod labelled "go", without looking any closer.
var evictsLabelled = sim.Manager("c", func(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		var pod corev1.Pod
		if err := mgr.GetClient().Get(ctx, req.NamespacedName, &pod); err != nil || pod.Labels["go"] == "" || pod.DeletionTimestamp != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		return ctrl.Result{}, mgr.GetClient().SubResource("eviction").Create(ctx, &pod, &policyv1.Eviction{})
	}))
})

func startInformer(ctx context.Context, env sim.Env) error {
	factory := informers.NewSharedInformerFactory(env.Clientset(), 0)
	factory.Core().V1().Pods().Informer()
	factory.Start(ctx.Done())
	return nil
}

func TestEvictionIsJudgedOnTheVersionRead(t *testing.T) {
	const (
		label   = `{patch: {object: pod/p, merge: {metadata: {labels: {go: "1"}}}}},`
		protect = `{patch: {object: pod/p, merge: {metadata: {ownerReferences: null}}}},`
		delay   = "{delay: {call: {subresource: eviction}, for: 1m}},"
	)
	fromInformer := once(script(startInformer, sleep(time.Minute), evict("q"), evict("p"), sleep(time.Minute)))
	check(t, "non-evictable-never-evicted", "standIns: {garbageCollector: false}", nodeA+pod("p", owned, runningOn)+pod("q", owned, runningOn), []example{
		{name: "a manager evicts a protected pod", steps: protect + label, controller: evictsLabelled, want: "has no owner"},
		{name: "even if that is refused", steps: "{fail: {call: {subresource: eviction}, code: 429}}," + protect + label, controller: evictsLabelled, want: "has no owner"},
		{name: "protected after the read", steps: "settle," + delay + label + "{wait: 1s}," + protect, controller: evictsLabelled},
		{name: "protected behind a lagging cache", steps: "settle," + label + "{wait: 500us}, {lag: {controller: c, for: 1m}}," + protect, controller: evictsLabelled},
		{name: "read as protected, and freed since", controller: onePass("all", script(listPods, sleep(time.Minute), evict("r"))),
			objects: pod("r", "", runningOn), steps: `{wait: 5s}, {patch: {object: pod/r, merge: {metadata: {` + owned + `}}}}`, want: "has no owner"},
		{name: "an informer had shown the protection", steps: "{wait: 30s}," + protect, controller: fromInformer, want: "has no owner"},
		{name: "it showed it while the request was held", controller: fromInformer,
			steps: "{delay: {call: {subresource: eviction, name: p}, for: 1m}}, {wait: 90s}," + protect},
		{name: "or while an earlier one was", steps: delay + "{wait: 90s}," + protect, controller: fromInformer},
		{name: "a pod that it never read", steps: protect, controller: once(evict("p")), want: "has no owner"},
		{name: "nothing to evict", controller: once(listPods), want: "idle"},
	})
}

func TestOthersEvictionsAreNotJudged(t *testing.T) {
	scenario := parse(t, "version: 1\ncontrollers: [c, other]\nobjects: ["+nodeA+pod("p", "", runningOn)+
		"]\ninvariants: [{name: non-evictable-never-evicted, with: {controller: c}}]")
	other := sim.Process("other", script(sleep(time.Minute), evict("p")))
	if result := sim.Run(t, scenario, once(listPods), other); !result.Passed() || len(result.State().List("pods")) > 0 {
		t.Error(result)
	}
}
