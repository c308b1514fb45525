package standin_test

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
	"github.com/reconsim/reconsim/scenarios"
)

// summary says what each container of a pod is doing, with its restarts.
func summary(pod *corev1.Pod) string {
	text := string(pod.Status.Phase)
	for _, c := range append(pod.DeepCopy().Status.InitContainerStatuses, pod.Status.ContainerStatuses...) {
		state := "Running"
		if c.State.Waiting != nil {
			state = c.State.Waiting.Reason
		} else if c.State.Terminated != nil {
			state = c.State.Terminated.Reason
		}
		text += fmt.Sprintf(" %s:%s/%d", c.Name, state, c.RestartCount)
	}
	return text
}

const withInit = "initContainers: [{name: first, image: one}, {name: second, image: two}], " +
	"containers: [{name: c, image: v1}, {name: d, image: v2}]"

func TestWhatHoldsAPodUp(t *testing.T) {
	const notStarted = " c:PodInitializing/0 d:PodInitializing/0"
	for name, c := range map[string]struct {
		format     int
		rule       scenarios.PodRule
		spec, want string
	}{
		"an init image fails": {2, scenarios.PodRule{Image: "two", Outcome: "fail"}, "",
			"Pending first:Completed/0 second:CrashLoopBackOff/6" + notStarted},
		"in format 1 the pod does": {1, scenarios.PodRule{Image: "two", Outcome: "fail"}, "",
			"Running first:Completed/0 second:Completed/0 c:CrashLoopBackOff/6 d:CrashLoopBackOff/6"},
		"by name": {1, scenarios.PodRule{InitContainer: "first", Outcome: "fail"}, "",
			"Pending first:CrashLoopBackOff/6 second:PodInitializing/0" + notStarted},
		"with no restarts": {2, scenarios.PodRule{Image: "two", Outcome: "fail"}, "restartPolicy: Never",
			"Failed first:Completed/0 second:Error/0" + notStarted},
		"it never ends": {2, scenarios.PodRule{Image: "one", Outcome: "neverReady"}, "",
			"Pending first:Running/0 second:PodInitializing/0" + notStarted},
		"it takes its time": {2, scenarios.PodRule{Image: "one", Outcome: "succeed"}, "",
			"Running first:Completed/0 second:Completed/0 c:Running/0 d:Running/0"},
		"an init image is missing": {1, scenarios.PodRule{Image: "two", Outcome: "imagePullBackOff"}, "",
			"Pending first:Completed/0 second:ImagePullBackOff/0" + notStarted},
		"one image is missing": {1, scenarios.PodRule{Image: "v2", Outcome: "imagePullBackOff"}, "",
			"Pending first:Completed/0 second:Completed/0 c:Running/0 d:ImagePullBackOff/0"},
		"all are missing": {1, scenarios.PodRule{Selector: "app=x", Outcome: "imagePullBackOff"}, "",
			"Pending first:ImagePullBackOff/0 second:PodInitializing/0" + notStarted},
	} {
		t.Run(name, func(t *testing.T) {
			w, h := simulate(t, standin.Options{Format: c.format, Pods: []scenarios.PodRule{c.rule}}, node("a"),
				pod("p", "x", in("spec", withInit), in("spec", c.spec)))
			h.quietFor(settled)
			p := get[*corev1.Pod](w, "pod/p")
			expect(t, "the pod", summary(p), c.want)
			expect(t, "its readiness", actor.Ready(p), c.rule.Outcome == "succeed")
			expect(t, "its being initialized", actor.PodIs(p, corev1.PodInitialized), p.Status.InitContainerStatuses[1].Ready)
		})
	}
}

func TestAnInitContainerTakesItsTime(t *testing.T) {
	w, h := onOneNode(t, scenarios.PodRule{InitContainer: "second", Outcome: "succeed", RunFor: scenarios.Duration(time.Minute)})
	w.create(pod("p", "x", in("spec", withInit)))
	expect(t, "the time to start", h.timeUntil(w.ready("p")), 63*time.Second)
}

func TestAMissingImageIsPutRight(t *testing.T) {
	w, h := onOneNode(t, scenarios.PodRule{Image: "typo", Outcome: "imagePullBackOff"})
	w.create(pod("p", "x", in("spec", runs("typo"))))
	for _, step := range []struct{ image, want string }{
		{"typo", "Pending c:ErrImagePull/0"}, {"typo", "Pending c:ImagePullBackOff/0"}, {"v1", "Running c:Running/0"},
		{"typo", "Running c:ErrImagePull/0"}, {"typo", "Running c:ImagePullBackOff/0"}, {"v2", "Running c:Running/1"},
	} {
		w.patch("pod/p", "spec: {containers: [{name: c, image: "+step.image+", imagePullPolicy: Always}]}")
		h.wait(8 * time.Second)
		expect(t, "the pod", summary(get[*corev1.Pod](w, "pod/p")), step.want)
		expect(t, "its readiness", w.ready("p")(), step.image != "typo")
	}
}

func TestAFailingInitContainerFailsItsJob(t *testing.T) {
	rules := []scenarios.PodRule{{Image: "two", Outcome: "fail"}}
	w, h := simulate(t, standin.Options{Format: 2, Pods: rules}, node("a"),
		job("j", "v1", podSpec("restartPolicy: OnFailure, "+withInit), "spec: {backoffLimit: 2}"))
	h.quietFor(settled)
	expect(t, "the number of failed pods", get[*batchv1.Job](w, "job/j").Status.Failed, 1)
}

func TestNodesSayWhatTheyAre(t *testing.T) {
	for format, scheduled := range map[int]bool{1: false, 2: true} {
		linux := "spec: {nodeSelector: {kubernetes.io/os: linux, kubernetes.io/hostname: %s}}"
		w, h := simulate(t, standin.Options{Format: format}, object("v1", "Node", "loaded"),
			object("v1", "Node", "windows", "metadata: {labels: {kubernetes.io/os: windows}}"),
			pod("loaded", "x", fmt.Sprintf(linux, "loaded")), pod("late", "x", fmt.Sprintf(linux, "late")),
			pod("windows", "x", fmt.Sprintf(linux, "windows")))
		w.check(w.cluster.create(object("v1", "Node", "late")))
		h.quietFor(settled)
		expect(t, "windows' readiness", w.ready("windows")(), false)
		for _, name := range []string{"loaded", "late"} {
			if expect(t, name+"'s readiness", w.ready(name)(), scheduled); scheduled {
				address := get[*corev1.Node](w, "node/"+name).Status.Addresses[0].Address
				expect(t, "its host's address", get[*corev1.Pod](w, "pod/"+name).Status.HostIP, address)
			}
		}
	}
}
