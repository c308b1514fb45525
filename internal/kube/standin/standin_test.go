package standin_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
	"github.com/reconsim/reconsim/scenarios"
)

// settled is how long a run waits before it calls a cluster settled.
const settled = 20 * time.Minute

var allOn = standin.Options{Format: 2}

func get[T kinds.Object](w *world, object string) T {
	kind, namespace, name := w.locate(object)
	obj, _ := w.cluster.(simulated).server.Get(kind.Resource, namespace, name).(T)
	return obj
}

func (h *host) pods() (all []*corev1.Pod) {
	for _, obj := range h.server.List(actor.Pods, "") {
		all = append(all, obj.(*corev1.Pod))
	}
	return all
}

func expect[T comparable](tb testing.TB, what string, got, want T) {
	if tb.Helper(); got != want {
		tb.Errorf("%s is %v, want %v", what, got, want)
	}
}

// keepsPods fails the test if a pod is created or deleted.
func (h *host) keepsPods() {
	h.watch = func(change apiserver.Change) {
		if change.Kind.Resource == actor.Pods && (change.Old == nil || change.Deleted || change.New.GetDeletionTimestamp() != nil) {
			h.tb.Errorf("pod %s was created or deleted", change.New.GetName())
		}
	}
}

func on(node string) string { return "spec: {nodeName: " + node + "}" }

func TestDumpOfRealClusterIsAtRest(t *testing.T) {
	var dump []manifest
	for _, m := range must(scenarios.ParseManifests(must(os.ReadFile("testdata/shop-cluster.yaml")), "shop-cluster.yaml")) {
		dump = append(dump, m.Fields)
	}
	w, h := simulate(t, allOn, dump...)
	var changed []string
	h.watch = func(change apiserver.Change) {
		changed = append(changed, change.Kind.Singular+"/"+change.New.GetName())
	}
	h.quietFor(settled)
	expect(t, "what changed", strings.Join(changed, " "), "controllerrevision/logs-dff899455")

	w.name, h.watch = "shop", nil
	w.check(w.evict("shop", "web-66d47686b4-j5csm"))
	h.wait(time.Second)
	expect(t, "an eviction before the replacement is Ready being refused", apierrors.IsTooManyRequests(w.evict("shop", "web-66d47686b4-zj7wd")), true)
	h.wait(5 * time.Second)
	w.check(w.evict("shop", "web-66d47686b4-zj7wd"))
}

func TestOwnDumpsWithoutRevisionsKeepTheirPods(t *testing.T) {
	_, first := simulate(t, allOn, node("a"), workload("StatefulSet", "db", replicas(2)), workload("DaemonSet", "logs"), workload("Deployment", "web"), job("work", "v1"))
	first.quietFor(settled)
	// A real cluster's hashes are not the stand-ins', so those in the dump are replaced.
	var hashes []string
	for _, revision := range first.server.List(actor.Revisions, "") {
		hashes = append(hashes, revision.GetName()[strings.LastIndex(revision.GetName(), "-")+1:], "5d4f7b8c9")
	}
	var dump []manifest
	for _, kind := range strings.Fields("node sts ds deploy rs job pod") {
		for _, m := range (simulated{first}).list(kinds.Builtin().Named(kind), "") {
			dump = append(dump, object("", "", "", strings.NewReplacer(hashes...).Replace(strings.TrimSuffix(text(m), "}")[1:])))
		}
	}
	_, second := simulate(t, allOn, dump...)
	second.keepsPods()
	second.quietFor(settled)
	expect(t, "the number of pods", len(second.pods()), 5)
}

func TestObjectsWrittenByHand(t *testing.T) {
	owner := func(kind, name string) string {
		return fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %[2]s, controller: true}]}", kind, name)
	}
	w, h := simulate(t, allOn, object("v1", "Node", "a"), budget("bare", "bare", "minAvailable: 1"),
		pod("no-status", "bare", on("a")), pod("running", "bare", on("a"), "status: {phase: Running}"),
		pod("unready", "bare", on("a"), "status: {phase: Running, conditions: [{type: Ready, status: 'False'}]}"),
		pod("failed", "bare", on("a"), "status: {phase: Failed}"),
		workload("DaemonSet", "logs", "metadata: {uid: logs}"), pod("logs-a", "logs", on("a"), owner("DaemonSet", "logs")),
		workload("StatefulSet", "db", "metadata: {uid: db}"), pod("db-0", "db", on("a"), owner("StatefulSet", "db")),
		claim("bound", "disks", "1Gi", "status: {phase: Bound}"), pod("mounting", "x", mounts("bound")))
	h.keepsPods()
	h.wait(time.Second)
	expect(t, "disruptionsAllowed when steps begin", get[*policyv1.PodDisruptionBudget](w, "pdb/bare").Status.DisruptionsAllowed, 1)
	h.quietFor(settled)
	for _, p := range h.pods() {
		expect(t, "the readiness of "+p.Name, actor.Ready(p), p.Name != "unready" && p.Name != "failed")
	}
	h.watch = nil
	w.patch("ds/logs", image("v2"))
	w.patch("sts/db", image("v2"))
	h.quietFor(settled)
	expect(t, "the old daemon", get[*corev1.Pod](w, "pod/logs-a"), nil)
	expect(t, "db-0's image", get[*corev1.Pod](w, "pod/db-0").Spec.Containers[0].Image, "v2")
}

func TestEachStandInHasItsOwnSwitch(t *testing.T) {
	for _, name := range actor.Without(standin.Names(), standin.Network) {
		for _, off := range []bool{false, true} {
			h := newHost(t, standin.Options{Switches: map[string]bool{strings.ToUpper(name): !off}},
				node("a", "spec: {unschedulable: true}"), node("b"), pod("bare", "x"), pod("bound", "x", on("b")), workload("ReplicaSet", "rs"), workload("Deployment", "web"),
				workload("DaemonSet", "logs"), workload("StatefulSet", "db"), job("work", "v1"), budget("web", "web", "minAvailable: 1"), volume("disk", "disks", "1Gi"),
				configMap("dangling", "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}"), object("v1", "Namespace", "doomed"))
			w := &world{TB: t, cluster: simulated{h}}
			w.delete("namespace/doomed")
			w.name = "new"
			w.create(object("v1", "Namespace", "@"), node("c"), service("web", "web", "spec: {type: LoadBalancer}"), cronJob("c", "v1", "spec: {schedule: '0 * * * *'}"))
			w.create(object("v1", "ResourceQuota", "q", "spec: {hard: {secrets: 1}}"),
				object("rbac.authorization.k8s.io/v1", "ClusterRole", "all", "aggregationRule: {clusterRoleSelectors: [{}]}"))
			w.patch("cj/c", longAgo)
			acted := false
			h.refuse = func(standIn string, _ *apiserver.Request) *apiserver.Response {
				acted = acted || standIn == name
				return nil
			}
			h.quietFor(settled)
			expect(t, fmt.Sprintf("whether %s acts with off=%t", name, off), acted, !off)
		}
	}
}

func TestSameHistoryMakesSameChanges(t *testing.T) {
	for name, history := range histories() {
		changes := func() (log []string) {
			w, h := simulate(t, allOn)
			h.watch = func(change apiserver.Change) { log = append(log, h.now.String()+text(change.New)) }
			w.name = name
			play(w, history)
			return log
		}
		if !slices.Equal(changes(), changes()) {
			t.Errorf("two runs of %s differ", name)
		}
	}
}

// Of equally good ways to look pods up, the one that is taken can depend on map order. It must not show.
func TestOrphansAreAdoptedByName(t *testing.T) {
	_, h := simulate(t, allOn, pod("a", "z"), pod("b", "x"), pod("c", "web"),
		workload("ReplicaSet", "web", replicas(3), "spec: {selector: {matchLabels: null, matchExpressions: [{key: app, operator: In, values: [web, x, z]}]}}"))
	var adopted string
	h.watch = func(change apiserver.Change) {
		if change.Old != nil && actor.ControllerUID(change.Old) != actor.ControllerUID(change.New) {
			adopted += change.New.GetName()
		}
	}
	h.quietFor(settled)
	expect(t, "the order of adoption", adopted, "abc")
}

func TestBudgetAlwaysBlamesTheSameOwner(t *testing.T) {
	manifests := []manifest{budget("x", "x", "maxUnavailable: 1")}
	for _, kind := range []string{"StatefulSet", "ReplicaSet", "Deployment", "DaemonSet"} {
		manifests = append(manifests, pod(strings.ToLower(kind), "x", "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: "+kind+", name: web, uid: web, controller: true}]}"))
	}
	for range 20 {
		w, h := simulate(t, standin.Options{Switches: map[string]bool{"garbageCollector": false}}, manifests...)
		h.quietFor(settled)
		expect(t, "the message", get[*policyv1.PodDisruptionBudget](w, "pdb/x").Status.Conditions[0].Message, `found no controller DaemonSet "web"`)
	}
}

func forbidden(req *apiserver.Request) *apiserver.Response {
	return &apiserver.Response{Code: http.StatusForbidden, Err: apierrors.NewForbidden(req.Kind.GVR().GroupResource(), req.Name, os.ErrPermission)}
}

func TestRefusedCreatesBackOff(t *testing.T) {
	w, h := simulate(t, allOn, node("a"), workload("Deployment", "web", replicas(2)))
	tries := 0
	h.refuse = func(_ string, req *apiserver.Request) *apiserver.Response {
		if req.Kind.Resource != actor.Pods || req.Verb != apiserver.Create {
			return nil
		}
		tries++
		return forbidden(req)
	}
	failing := func() bool {
		return slices.ContainsFunc(get[*appsv1.Deployment](w, "deploy/web").Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == "FailedCreate" })
	}
	h.quietFor(settled)
	if tries < 10 || tries > 25 || !failing() {
		t.Errorf("%d tries, FailedCreate %t; want about 18, and true", tries, failing())
	}
	h.refuse = nil
	h.quietFor(settled)
	expect(t, "FailedCreate", failing(), false)
	expect(t, "the number of pods", len(h.pods()), 2)
}

func TestWhatIsNotModelledSaysSo(t *testing.T) {
	const template = "template: {metadata: {labels: {app: x}}, spec: {restartPolicy: %s, containers: [{name: c, image: v1}]}}"
	cron := "spec: {schedule: '@daily', jobTemplate: {spec: {" + fmt.Sprintf(template, "Never") + "}}}"
	urgent := object("scheduling.k8s.io/v1", "PriorityClass", "urgent", "value: 10")
	autoscaler := object("autoscaling/v2", "HorizontalPodAutoscaler", "web", "spec: {minReplicas: 2, maxReplicas: 4, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}")
	filler := pod("filler", "x", on("a"), in("spec", requests("3")))
	for name, c := range map[string]struct {
		objects []manifest
		want    string
	}{
		"CronJob":               {[]manifest{object("batch/v1", "CronJob", "c", cron)}, "CronJob default/c"},
		"suspended CronJob":     {[]manifest{object("batch/v1", "CronJob", "c", cron, "spec: {suspend: true}")}, ""},
		"ReplicationController": {[]manifest{object("v1", "ReplicationController", "r", in("spec", fmt.Sprintf(template, "Always")))}, "ReplicationController default/r"},
		"backoffLimitPerIndex":  {[]manifest{job("j", "v1", "spec: {completionMode: Indexed, completions: 2, backoffLimitPerIndex: 1}")}, "Job default/j"},
		"autoscaler":            {[]manifest{autoscaler, workload("Deployment", "web")}, "HorizontalPodAutoscaler default/web"},
		"content autoscaler":    {[]manifest{autoscaler, workload("Deployment", "web", replicas(2))}, ""},
		"preemption":            {[]manifest{urgent, filler, pod("p", "x", in("spec", requests("2")), "spec: {priorityClassName: urgent}")}, "preemption"},
		"hopeless preemption":   {[]manifest{urgent, filler, pod("p", "x", in("spec", requests("5")), "spec: {priorityClassName: urgent}")}, ""},
	} {
		h := newHost(t, standin.Options{Format: 1}, append(c.objects, node("a"))...)
		h.quietFor(settled)
		if got := strings.Join(h.notModelled, "; "); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: reported %q, want %q", name, got, c.want)
		}
	}
}

func TestGarbageIsCollectedAtTheRealRate(t *testing.T) {
	var litter []manifest
	for i := range 230 {
		litter = append(litter, configMap(fmt.Sprint("litter-", i), "metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}]}"))
	}
	_, h := simulate(t, allOn, litter...)
	left := func() int {
		return len(slices.DeleteFunc(slices.Clone(h.server.List(actor.ConfigMaps, "default")), func(obj kinds.Object) bool { return len(obj.GetOwnerReferences()) == 0 }))
	}
	h.wait(20 * time.Millisecond)
	expect(t, "what the first burst leaves", left(), 200)
	expect(t, "the time for the rest", h.timeUntil(func() bool { return left() == 0 }), 10*time.Second)
}

func TestAClaimGetsADefaultClassThatComesLater(t *testing.T) {
	for _, prefix := range []string{"storageclass.kubernetes.io", "storageclass.beta.kubernetes.io"} {
		w, h := simulate(t, allOn, claim("data", "null", "1Gi"))
		h.quietFor(settled)
		w.create(class("disks", "disks.example.com", "metadata: {annotations: {"+prefix+"/is-default-class: 'true'}}"))
		h.quietFor(settled)
		phase := get[*corev1.PersistentVolumeClaim](w, "pvc/data").Status.Phase
		expect(t, "the phase with an annotation of "+prefix, phase, corev1.ClaimBound)
	}
}
