package standin_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
	"github.com/reconsim/reconsim/scenarios"
)

// onOneNode returns a world that has begun, so that new pods take their time.
func onOneNode(t *testing.T, rules ...scenarios.PodRule) (*world, *host) {
	w, h := simulate(t, standin.Options{Pods: rules})
	w.nodes("a")
	h.wait(time.Second)
	return w, h
}

// timeUntil returns, to the nearest second, how long it takes for something to hold.
func (h *host) timeUntil(holds func() bool) time.Duration {
	h.tb.Helper()
	start := h.now
	for !holds() {
		if h.wait(100 * time.Millisecond); h.now.Sub(start) > time.Hour {
			h.tb.Fatal("it never happens")
		}
	}
	return h.now.Sub(start).Round(time.Second)
}

func (w *world) ready(name string) func() bool {
	return func() bool { return actor.Ready(get[*corev1.Pod](w, "pod/"+name)) }
}

func (w *world) gone(object string) func() bool {
	return func() bool { return get[*corev1.Pod](w, object) == nil }
}

func TestPodsTakeTimeToStartAndStop(t *testing.T) {
	seconds := func(n int) scenarios.Duration { return scenarios.Duration(time.Duration(n) * time.Second) }
	for name, c := range map[string]struct {
		rule        scenarios.PodRule
		spec        string
		start, stop time.Duration
	}{
		"usual":           {start: 3, stop: 2},
		"slow":            {rule: scenarios.PodRule{Selector: "app=x", StartAfter: seconds(90), StopAfter: seconds(20)}, start: 90, stop: 20},
		"another's rule":  {rule: scenarios.PodRule{Selector: "app=x", Namespace: "other", StartAfter: seconds(90)}, start: 3, stop: 2},
		"killed at grace": {rule: scenarios.PodRule{StopAfter: seconds(500)}, start: 3, stop: 30},
		"short grace":     {spec: "terminationGracePeriodSeconds: 1", start: 3, stop: 1},
		"probed":          {spec: "containers: [{name: c, image: v1, readinessProbe: {initialDelaySeconds: 10, tcpSocket: {port: 80}}}]", start: 13, stop: 2},
	} {
		t.Run(name, func(t *testing.T) {
			w, h := onOneNode(t, c.rule)
			w.create(pod("p", "x", in("spec", c.spec)))
			expect(t, "the time to start", h.timeUntil(w.ready("p")), c.start*time.Second)
			w.delete("pod/p")
			expect(t, "the time to stop", h.timeUntil(w.gone("pod/p")), c.stop*time.Second)
		})
	}
}

func TestRunningPodsHaveAFullStatus(t *testing.T) {
	w, h := onOneNode(t)
	w.create(pod("p", "x", "spec: {initContainers: [{name: init, image: v1}, {name: sidecar, image: v1, restartPolicy: Always}]}"), pod("q", "x"), pod("host", "x", "spec: {hostNetwork: true}"))
	h.quietFor(settled)
	p, q, hosted := get[*corev1.Pod](w, "pod/p").Status, get[*corev1.Pod](w, "pod/q").Status, get[*corev1.Pod](w, "pod/host").Status
	expect(t, "pods having their own addresses", p.PodIP != "" && p.PodIP != q.PodIP, true)
	expect(t, "the address on the host's network", hosted.PodIP, p.HostIP)
	expect(t, "the number of conditions", len(p.Conditions), 5)
	expect(t, "the init container's end", p.InitContainerStatuses[0].State.Terminated.Reason, "Completed")
	expect(t, "the sidecar running", p.InitContainerStatuses[1].State.Running != nil, true)

	w.patch("pod/q", in("spec", runs("v2")))
	h.quietFor(settled)
	container := get[*corev1.Pod](w, "pod/q").Status.ContainerStatuses[0]
	expect(t, "restarting with the new image", container.Image == "v2" && container.RestartCount == 1 && container.Ready, true)
}

func TestOutcomesHonourRestartPolicy(t *testing.T) {
	for _, c := range []struct {
		image, policy string
		phase         corev1.PodPhase
		restarts      int32
	}{
		{"fails", "Never", corev1.PodFailed, 0}, {"fails", "OnFailure", corev1.PodRunning, 6}, {"fails", "Always", corev1.PodRunning, 6},
		{"succeeds", "Never", corev1.PodSucceeded, 0}, {"succeeds", "OnFailure", corev1.PodSucceeded, 0}, {"succeeds", "Always", corev1.PodRunning, 6},
		{"never-ready", "Always", corev1.PodRunning, 0},
	} {
		t.Run(c.image+" "+c.policy, func(t *testing.T) {
			w, h := onOneNode(t)
			w.create(pod("p", "x", in("spec", runs(c.image)+", restartPolicy: "+c.policy)))
			h.quietFor(settled)
			p := get[*corev1.Pod](w, "pod/p")
			expect(t, "the phase", p.Status.Phase, c.phase)
			expect(t, "the restart count", p.Status.ContainerStatuses[0].RestartCount, c.restarts)
			expect(t, "being in CrashLoopBackOff", p.Status.ContainerStatuses[0].State.Waiting != nil, c.restarts > 0)
			expect(t, "readiness", actor.Ready(p), false)
		})
	}
}

func TestCrashingPodFailsItsJob(t *testing.T) {
	w, h := onOneNode(t)
	w.create(job("work", "fails", "spec: {backoffLimit: 9}", podSpec("restartPolicy: OnFailure")))
	h.quietFor(settled)
	conditions := get[*batchv1.Job](w, "job/work").Status.Conditions
	expect(t, "the Job having failed", len(conditions) == 2 && conditions[1].Reason == batchv1.JobReasonBackoffLimitExceeded, true)
}

func TestReadinessFollowsGatesRulesAndPatches(t *testing.T) {
	w, h := onOneNode(t, scenarios.PodRule{Selector: "sick", Outcome: "neverReady"})
	w.create(pod("gated", "x", "spec: {readinessGates: [{conditionType: example.com/lb}]}"), pod("p", "x"))
	gate := func(status corev1.ConditionStatus) func() {
		return func() {
			conditions := append(get[*corev1.Pod](w, "pod/gated").DeepCopy().Status.Conditions[:5], corev1.PodCondition{Type: "example.com/lb", Status: status})
			w.patch("pod/gated", "status: {conditions: "+text(conditions)+"}")
		}
	}
	for i, step := range []struct {
		do       func()
		gated, p bool
	}{
		{func() {}, false, true},
		{gate(corev1.ConditionTrue), true, true},
		{gate(corev1.ConditionFalse), false, true},
		{func() { w.patch("pod/p", "metadata: {labels: {sick: 'yes'}}") }, false, false},
		{func() { w.patch("pod/p", "metadata: {labels: {sick: null}}") }, false, true},
		{func() { w.patch("pod/p", "status: {conditions: [{type: Ready, status: 'False'}]}") }, false, false},
	} {
		step.do()
		if h.quietFor(settled); w.ready("gated")() != step.gated || w.ready("p")() != step.p {
			t.Errorf("after step %d, gated is ready: %t, and p: %t", i, w.ready("gated")(), w.ready("p")())
		}
	}
}

func TestPodsWaitForTheirConfiguration(t *testing.T) {
	w, h := onOneNode(t)
	w.create(pod("mounting", "x", "spec: {volumes: [{name: v, secret: {secretName: s}}, {name: o, configMap: {name: absent, optional: true}}]}"),
		pod("reading", "x", "spec: {containers: [{name: c, image: v1, env: [{name: E, valueFrom: {configMapKeyRef: {name: c, key: k}}}]}]}"))
	waiting := func(name string) string {
		h.quietFor(settled)
		state := get[*corev1.Pod](w, "pod/"+name).Status.ContainerStatuses[0].State.Waiting
		return state.Reason + " " + state.Message
	}
	expect(t, "the wait", waiting("mounting"), "ContainerCreating ")
	expect(t, "the wait", waiting("reading"), `CreateContainerConfigError configmap "c" not found`)
	w.create(configMap("c"), object("v1", "Secret", "s"))
	expect(t, "the wait", waiting("reading"), "CreateContainerConfigError couldn't find key k in ConfigMap default/c")
	w.patch("cm/c", "data: {k: v}")
	h.quietFor(settled)
	expect(t, "both being ready", w.ready("mounting")() && w.ready("reading")(), true)
}

func TestActiveDeadlineFailsAPod(t *testing.T) {
	w, h := onOneNode(t)
	w.create(pod("p", "x", "spec: {activeDeadlineSeconds: 60}"))
	expect(t, "the time to fail", h.timeUntil(func() bool { return get[*corev1.Pod](w, "pod/p").Status.Reason == "DeadlineExceeded" }), time.Minute)
}

func TestNodeWithoutStatusBecomesReadyWithRoom(t *testing.T) {
	w, h := simulate(t, allOn)
	w.create(pod("p", "x", in("spec", requests("8"))))
	h.quietFor(settled)
	w.create(object("v1", "Node", "@-a"))
	h.quietFor(settled)
	expect(t, "the pod's readiness", w.ready("p")(), true)
	expect(t, "the number of taints", len(get[*corev1.Node](w, "node/@-a").Spec.Taints), 0)
}
