package standin_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// End states say nothing of the way there, which is what hosted controllers see.
func TestRolloutsStayWithinTheirBounds(t *testing.T) {
	for _, c := range []struct {
		kind, spec       string
		leastReady, most int
	}{
		{"Deployment", "replicas: 6, strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 1}}", 5, 8},
		{"Deployment", "replicas: 6, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", 6, 7},
		{"Deployment", "replicas: 6, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 50%}}", 3, 6},
		{"Deployment", "replicas: 6, strategy: {type: Recreate}", 0, 6},
		{"DaemonSet", "updateStrategy: {rollingUpdate: {maxUnavailable: 2}}", 4, 6},
		{"DaemonSet", "updateStrategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 0}}", 6, 8},
		{"StatefulSet", "replicas: 6, minReadySeconds: 5", 5, 6},
	} {
		t.Run(c.kind+" "+c.spec, func(t *testing.T) {
			w, h := simulate(t, allOn)
			w.nodes("a", "b", "c", "d", "e", "f")
			w.create(workload(c.kind, "web", in("spec", c.spec)))
			h.quietFor(settled)
			leastReady, most := 6, 6
			h.watch = func(apiserver.Change) {
				ready, active := census(h, "web")
				leastReady, most = min(leastReady, ready), max(most, active)
			}
			w.patch(c.kind+"/web", image("v2"))
			h.quietFor(settled)
			expect(t, "the fewest ready and most active pods", [2]int{leastReady, most}, [2]int{c.leastReady, c.most})
			for _, p := range h.pods() {
				expect(t, "the image of "+p.Name, p.Spec.Containers[0].Image, "v2")
			}
		})
	}
}

func census(h *host, app string) (ready, active int) {
	for _, p := range h.pods() {
		if p.Labels["app"] == app && actor.Active(p) {
			if active++; actor.Ready(p) {
				ready++
			}
		}
	}
	return ready, active
}

// Running counts can drift from what they count. Whatever happens at whatever moment, they must end up right.
func TestWorkloadsRecoverFromAnyHistory(t *testing.T) {
	sets := []string{"Deployment/web", "StatefulSet/db", "ReplicaSet/cache", "DaemonSet/logs"}
	for seed := range 150 {
		w, h := simulate(t, allOn)
		w.create(node("@-0", inZone("a")), node("@-1", inZone("b")), node("@-2", inZone("b")), class("@-disks", "disks.example.com"),
			workload("Deployment", "web", replicas(3), podSpec(spreadOverZones("web"))), workload("StatefulSet", "db", replicas(3), claimTemplate),
			workload("ReplicaSet", "cache", replicas(3), "spec: {minReadySeconds: 4}"), workload("DaemonSet", "logs"), budget("web", "web", "maxUnavailable: 1"))
		want := map[string]int{"web": 3, "db": 3, "cache": 3, "logs": 3}
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		for range 20 {
			n, pods := random.IntN(1<<20), h.pods()
			name := fmt.Sprint("default-", n%3)
			switch random.IntN(8) {
			case 0:
				want[[]string{"web", "db", "cache"}[n%3]] = n % 7
				w.patch(sets[n%3], replicas(n%7))
			case 1:
				w.patch(sets[n%4], image(fmt.Sprint("v", n%3)))
			case 2:
				if len(pods) > 0 {
					w.delete("pod/" + pods[n%len(pods)].Name)
				}
			case 3:
				if len(pods) > 0 && pods[n%len(pods)].Labels["app"] != "db" {
					w.patch("pod/"+pods[n%len(pods)].Name, "metadata: {labels: {app: stray}}")
				}
			case 4:
				w.patch("node/"+name, fmt.Sprintf("spec: {unschedulable: %t}", n%2 == 0))
			case 5:
				w.setKubelet(name, n%2 == 0)
			case 6:
				w.patch("node/"+name, inZone(fmt.Sprint("z", n%2)))
			case 7:
				w.delete("node/" + name)
				h.wait(time.Duration(n%2) * time.Minute)
				w.create(node(name, inZone("a")))
			}
			h.wait([]time.Duration{0, 15 * time.Millisecond, time.Second, 4 * time.Second, 7 * time.Minute}[random.IntN(5)])
		}
		for i := range 3 {
			w.setKubelet(fmt.Sprint("default-", i), true)
			w.patch(fmt.Sprint("node/default-", i), "spec: {unschedulable: false}")
		}
		h.quietFor(settled)
		for app, n := range want {
			ready, active := census(h, app)
			expect(t, fmt.Sprintf("with seed %d, the ready and active pods of %s", seed, app), [2]int{ready, active}, [2]int{n, n})
		}
		for _, set := range sets {
			u := w.find(set)
			status := u.Object["status"].(manifest)
			available, _ := cmp.Or(status["availableReplicas"], status["numberAvailable"]).(int64)
			expect(t, fmt.Sprintf("with seed %d, the available pods in the status of %s", seed, set), int(available), want[u.GetName()])
		}
		expect(t, fmt.Sprintf("with seed %d, currentHealthy", seed), int(get[*policyv1.PodDisruptionBudget](w, "pdb/web").Status.CurrentHealthy), want["web"])
	}
}

// Once the pod has gone, nothing would give its claim the owner that it is to go with.
func TestScalingDownWaitsUntilClaimsHaveTheirOwner(t *testing.T) {
	w, h := simulate(t, allOn, node("a"))
	w.create(class("@-disks", "disks.example.com"), workload("StatefulSet", "db", claimTemplate, "spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}"))
	h.quietFor(settled)
	h.refuse = func(_ string, req *apiserver.Request) *apiserver.Response {
		if req.Kind.Resource == actor.Claims {
			return forbidden(req)
		}
		return nil
	}
	w.patch("sts/db", replicas(0))
	h.wait(time.Minute)
	h.refuse = nil
	h.quietFor(settled)
	expect(t, "the pods and claims left", len(h.pods())+len(h.server.List(actor.Claims, "")), 0)
}

func TestEvictionThatNeverHappenedExpires(t *testing.T) {
	w, h := simulate(t, allOn, node("a"), pod("p", "x", on("a")), pod("q", "x", on("a")), budget("x", "x", "minAvailable: 1"))
	h.wait(time.Second)
	w.patch("pdb/x", "status: {disruptionsAllowed: 0, disruptedPods: {p: '"+h.now.Format(time.RFC3339)+"'}}")
	expect(t, "the time until the budget is whole", h.timeUntil(func() bool { return get[*policyv1.PodDisruptionBudget](w, "pdb/x").Status.DisruptionsAllowed == 1 }), 2*time.Minute)
}

func TestHigherPriorityIsScheduledFirst(t *testing.T) {
	w, h := simulate(t, allOn, object("scheduling.k8s.io/v1", "PriorityClass", "urgent", "value: 10"))
	w.create(pod("early", "x", in("spec", requests("3"))), pod("urgent", "x", in("spec", requests("3")), "spec: {priorityClassName: urgent}"))
	h.quietFor(settled)
	w.nodes("a")
	h.quietFor(settled)
	expect(t, "urgent's readiness", w.ready("urgent")(), true)
	expect(t, "early's reason", actor.PodCondition(get[*corev1.Pod](w, "pod/early"), corev1.PodScheduled).Message, "0/1 nodes are available: 1 Insufficient cpu.")
}

func TestVolumesFollowTheirPodsAndGrow(t *testing.T) {
	w, h := simulate(t, allOn)
	w.create(node("@-a", inZone("a")), node("@-b", inZone("b")), class("@-disks", "example.com/disks", "volumeBindingMode: WaitForFirstConsumer, allowVolumeExpansion: true"),
		workload("StatefulSet", "db", replicas(2), claimTemplate, "spec: {podManagementPolicy: Parallel}", podSpec(affinity("podAntiAffinity", "db", corev1.LabelHostname))))
	h.quietFor(settled)
	expect(t, "both being ready", w.ready("db-0")() && w.ready("db-1")(), true)

	w.patch("pvc/data-db-0", "spec: {resources: {requests: {storage: 5Gi}}}")
	w.patch("node/"+get[*corev1.Pod](w, "pod/db-0").Spec.NodeName, "spec: {unschedulable: true}")
	w.delete("pod/db-0")
	h.quietFor(settled)
	status := get[*corev1.PersistentVolumeClaim](w, "pvc/data-db-0").Status
	expect(t, "the capacity and conditions", fmt.Sprint(status.Capacity.Storage(), status.Conditions), "5Gi []")
	expect(t, "db-0's reason", actor.PodCondition(get[*corev1.Pod](w, "pod/db-0"), corev1.PodScheduled).Message,
		"0/2 nodes are available: 1 node(s) didn't match PersistentVolume's node affinity, 1 node(s) were unschedulable.")
}
