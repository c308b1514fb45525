package kubelet

import (
	"cmp"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	// A real pod crashes for ever. This one rests in CrashLoopBackOff after usualRestarts, or
	// as many as its Job needs in order to fail, so that the cluster can settle.
	usualRestarts = 6
	mostRestarts  = 50

	exitTerminated = 143
	exitKilled     = 137
)

// life is the kubelet's memory of a pod.
type life struct {
	// When the containers could begin to start, last started, last exited, and were told to stop.
	admitted, started, exited, stopping time.Time
	// preloaded: the scenario began with the pod on its node and no status, so it is as good as started.
	preloaded bool
	// withheld: the kubelet itself is why the containers are not ready. If anyone else says so, that stands.
	withheld bool
	// lapsed: the pod lost readiness along with its node.
	lapsed   bool
	newImage bool
	// initializing: an init container has held the pod up. pulled is when an image was last found missing.
	initializing bool
	pulled       time.Time
}

// podTurn takes one pod a step further, with at most one write.
type podTurn struct {
	*Kubelet
	key  string
	pod  *corev1.Pod
	node *corev1.Node
	life *life
	rule *rule
}

func (t *podTurn) run() error {
	pod := t.pod
	switch {
	case pod.DeletionTimestamp != nil:
		return t.stop()
	case kinds.PodFinished(pod), actor.NodeReadiness(t.node) != corev1.ConditionTrue:
		return nil
	case pod.Spec.ActiveDeadlineSeconds != nil && pod.Status.StartTime != nil &&
		t.Due(t.key, pod.Status.StartTime.Add(time.Duration(*pod.Spec.ActiveDeadlineSeconds)*time.Second)):
		next := t.finished(exitTerminated)
		next.Status.Reason, next.Status.Message = "DeadlineExceeded", "Pod was active on the node longer than the specified deadline"
		return t.report(next)
	case pod.Status.Phase != corev1.PodRunning:
		return t.start()
	case t.life.newImage && t.rule.outcome == pullFails:
		return t.failPull()
	case t.life.newImage:
		t.life.newImage = false
		return t.launch(1)
	case !t.life.exited.IsZero():
		return t.restart()
	}
	return t.keepRunning()
}

func (t *podTurn) start() error {
	if lack := t.lacking(); lack != nil {
		t.blocked.Add(lack.object, t.key)
		t.life.admitted, t.life.preloaded = time.Time{}, false
		return t.await(lack.reason, lack.message)
	}
	if t.life.admitted.IsZero() {
		t.life.admitted = t.Now()
	}
	if t.life.preloaded && t.rule.startAfter == 0 || t.Due(t.key, t.life.admitted.Add(cmp.Or(t.rule.startAfter, usualStart))) {
		return t.setUp()
	}
	return t.await(creating, "")
}

// await reports that the containers are waiting, unless the status says so already.
func (t *podTurn) await(reason, message string) error {
	if len(t.pod.Spec.InitContainers) > 0 && reason == creating {
		reason = initializing
	}
	if statuses := t.pod.Status.ContainerStatuses; len(statuses) > 0 {
		if waiting := statuses[0].State.Waiting; waiting != nil && waiting.Reason == reason && waiting.Message == message {
			return nil
		}
	}
	return t.report(t.waiting(reason, message))
}

// launch starts the containers, as a first start or a restart.
func (t *podTurn) launch(restarts int32) error {
	t.life.started, t.life.exited = t.Now(), time.Time{}
	next := t.running(restarts)
	if t.rule.exits() && t.rule.runFor == 0 {
		t.pod = next
		return t.exit()
	}
	t.life.withheld = !t.probesPass()
	t.setReadiness(next, !t.life.withheld)
	return t.report(next)
}

// probesPass reports whether running containers are ready by now.
func (t *podTurn) probesPass() bool {
	if t.rule.outcome == neverReady {
		return false
	}
	var delay int32
	for i := range t.pod.Spec.Containers {
		if probe := t.pod.Spec.Containers[i].ReadinessProbe; probe != nil {
			delay = max(delay, probe.InitialDelaySeconds, 1)
		}
	}
	return t.life.preloaded || t.rule.startAfter != 0 || t.Due(t.key, t.life.started.Add(time.Duration(delay)*time.Second))
}

func (t *podTurn) keepRunning() error {
	if t.life.started.IsZero() {
		t.life.started, t.life.preloaded = t.Now(), true
	}
	if t.rule.exits() && t.Due(t.key, t.life.started.Add(t.rule.runFor)) {
		return t.exit()
	}
	ready, containers := actor.PodCondition(t.pod, corev1.PodReady), actor.PodCondition(t.pod, corev1.ContainersReady)
	gated := ready != nil && ready.Reason == gatesNotReady
	othersSayUnready := ready != nil && ready.Status != corev1.ConditionTrue && !gated && !t.life.withheld && !t.life.lapsed &&
		(len(t.pod.Spec.ReadinessGates) == 0 || containers == nil || containers.Status != corev1.ConditionTrue)
	if othersSayUnready {
		return nil
	}
	pass := t.probesPass()
	want := actor.Truth(pass && len(closedGates(t.pod)) == 0)
	unchanged := ready != nil && ready.Status == want && t.life.withheld == !pass && !behind(t.pod)
	t.life.withheld, t.life.lapsed = !pass, false
	if unchanged {
		return nil
	}
	next := t.pod.DeepCopy()
	if len(next.Status.ContainerStatuses) == 0 {
		next = t.running(0)
	}
	t.setReadiness(next, pass)
	return t.report(next)
}

// exit ends the containers as the rule says, and the pod too unless it restarts them.
func (t *podTurn) exit() error {
	var code int32
	if t.rule.outcome == fails {
		code = 1
	}
	if policy := t.pod.Spec.RestartPolicy; policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && code == 0 {
		return t.report(t.finished(code))
	}
	t.life.exited, t.life.withheld = t.Now(), true
	return t.report(t.backingOff(code))
}

func (t *podTurn) restart() error {
	var restarts int32
	if statuses := t.pod.Status.ContainerStatuses; len(statuses) > 0 {
		restarts = statuses[0].RestartCount
	}
	if t.rule.exits() && restarts >= t.restartLimit() || !t.Due(t.key, t.life.exited.Add(backoff(restarts))) {
		return nil
	}
	return t.launch(1)
}

func (t *podTurn) restartLimit() int32 {
	if job, ok := t.Owner(t.pod.Namespace, metav1.GetControllerOfNoCopy(t.pod)).(*batchv1.Job); ok {
		return min(max(usualRestarts, ptr.Deref(job.Spec.BackoffLimit, 0)), mostRestarts)
	}
	return usualRestarts
}

func backoff(restarts int32) time.Duration {
	return actor.Doubled(firstBackoff, int(restarts), 5*time.Minute)
}

func backoffMessage(pod *corev1.Pod, container *corev1.ContainerStatus) string {
	return fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)",
		backoff(container.RestartCount), container.Name, pod.Name, pod.Namespace, pod.UID)
}

// stop ends a deleted pod's containers within its grace period, and then removes it.
func (t *podTurn) stop() error {
	grace := time.Duration(ptr.Deref(t.pod.DeletionGracePeriodSeconds, 0)) * time.Second
	if kinds.PodFinished(t.pod) {
		if grace == 0 { // Only finalizers hold it.
			return nil
		}
		return t.Delete(actor.Pods, t.pod, *metav1.NewDeleteOptions(0))
	}
	if t.life.stopping.IsZero() {
		t.life.stopping = t.Now()
	}
	// Two turns' latency is left for the last status and the delete.
	if !t.Due(t.key, t.life.stopping.Add(min(t.rule.stopAfter, grace-3*actor.Latency))) {
		return nil
	}
	code := int32(exitTerminated)
	switch {
	case t.rule.stopAfter > grace && t.rule.stopAfter != usualStop:
		code = exitKilled
	case t.pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && t.pod.Status.Phase == corev1.PodRunning && t.life.exited.IsZero():
		code = 0 // A server shuts down cleanly; a task is cut short.
	}
	return t.report(t.finished(code))
}

func (t *podTurn) report(next *corev1.Pod) error {
	next.Status.ObservedGeneration = next.Generation
	return t.UpdateStatus(actor.Pods, next)
}
