package kubelet

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/podresources"
)

const (
	initializing = "PodInitializing"
	pullFailed   = "ErrImagePull"
	pullBackOff  = "ImagePullBackOff"
	// firstBackoff follows a first crash or failed pull.
	firstBackoff = 10 * time.Second
)

// setUp takes a pod through its init containers and its pulls, and starts it if nothing holds it up.
func (t *podTurn) setUp() error {
	for i := range t.pod.Spec.InitContainers {
		container := &t.pod.Spec.InitContainers[i]
		if statusOf(t.pod.Status.InitContainerStatuses, container.Name).Ready {
			continue
		}
		r := t.initRule(t.pod, container)
		switch {
		case r != nil && r.outcome == pullFails, r == nil && t.rule.cannotPull(container):
			return t.failInitPull(i)
		case r != nil:
			return t.runInit(i, r)
		}
	}
	if t.rule.outcome == pullFails {
		return t.failPull()
	}
	return t.launch(0)
}

func statusOf(statuses []corev1.ContainerStatus, name string) *corev1.ContainerStatus {
	if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == name }); i >= 0 {
		return &statuses[i]
	}
	return &corev1.ContainerStatus{}
}

// heldAt returns a copy of the pod with the init containers before one done, and the status of that one.
func (t *podTurn) heldAt(index int) (*corev1.Pod, *corev1.ContainerStatus) {
	pod := t.accepted()
	pod.Status.Phase, t.life.initializing = corev1.PodPending, true
	t.connect(pod)
	inits := pod.Status.InitContainerStatuses
	t.passInit(pod, index)
	for _, later := range [][]corev1.ContainerStatus{inits[index+1:], pod.Status.ContainerStatuses} {
		for i := range later {
			wait(&later[i], initializing, "")
		}
	}
	incomplete := "containers with incomplete status: " + names(pod.Spec.InitContainers[index:])
	t.set(pod, corev1.PodReadyToStartContainers, true, "", "")
	t.set(pod, corev1.PodInitialized, false, "ContainersNotInitialized", incomplete)
	t.setReadiness(pod, false)
	return pod, &inits[index]
}

// passInit has the first so many init containers do their work at once.
func (t *podTurn) passInit(pod *corev1.Pod, count int) {
	for i := range count {
		if init := &pod.Status.InitContainerStatuses[i]; init.ContainerID == "" || t.life.initializing && !init.Ready {
			t.begin(init)
			if !podresources.IsSidecar(&pod.Spec.InitContainers[i]) {
				t.end(init, 0)
			}
			init.Ready = true
		}
	}
}

func wait(container *corev1.ContainerStatus, reason, message string) {
	container.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	container.Started, container.Ready = ptr.To(false), false
}

// runInit starts, ends or restarts an init container that has a rule.
func (t *podTurn) runInit(index int, r *rule) error {
	next, init := t.heldAt(index)
	if init.State.Running == nil {
		if crashed := init.LastTerminationState.Terminated; crashed != nil {
			if r.outcome == fails && init.RestartCount >= t.restartLimit() ||
				!t.Due(t.key, crashed.FinishedAt.Add(backoff(init.RestartCount))) {
				return nil
			}
			init.RestartCount++
		}
		t.begin(init)
		if r.runFor > 0 || r.outcome == neverReady {
			return t.report(next)
		}
	}
	if r.outcome == neverReady || !t.Due(t.key, init.State.Running.StartedAt.Add(r.runFor)) {
		return nil
	}
	switch {
	case r.outcome != fails:
		t.end(init, 0)
		init.Ready = true
	case t.pod.Spec.RestartPolicy == corev1.RestartPolicyNever:
		t.end(init, 1)
		t.conclude(next, 1)
	default:
		t.end(init, 1)
		init.LastTerminationState = init.State
		wait(init, "CrashLoopBackOff", backoffMessage(next, init))
	}
	return t.report(next)
}

// missImage moves a container on from a failed pull to its backoff, where it rests. It reports whether it did.
func (t *podTurn) missImage(container *corev1.ContainerStatus) bool {
	failure := fmt.Sprintf("failed to pull and unpack image %q: not found", container.Image)
	resting := fmt.Sprintf("Back-off pulling image %q: %s: %s", container.Image, pullFailed, failure)
	switch ptr.Deref(container.State.Waiting, corev1.ContainerStateWaiting{}).Message {
	case resting:
		return false
	case failure:
		if !t.Due(t.key, t.life.pulled.Add(firstBackoff)) {
			return false
		}
		wait(container, pullBackOff, resting)
	default:
		if container.State.Running != nil {
			t.end(container, 0)
			container.LastTerminationState = container.State
		}
		t.life.pulled = t.Now()
		wait(container, pullFailed, failure)
	}
	return true
}

func (t *podTurn) failInitPull(index int) error {
	if next, init := t.heldAt(index); t.missImage(init) {
		return t.report(next)
	}
	return nil
}

// failPull runs the containers whose images can be had, and leaves the others waiting.
func (t *podTurn) failPull() error {
	next, changed := t.accepted(), false
	t.connect(next)
	t.passInit(next, len(next.Spec.InitContainers))
	t.set(next, corev1.PodReadyToStartContainers, true, "", "")
	t.set(next, corev1.PodInitialized, true, "", "")
	var missing []corev1.Container
	for i, spec := range next.Spec.Containers {
		container := &next.Status.ContainerStatuses[i]
		if t.rule.cannotPull(&spec) {
			changed, missing = t.missImage(container) || changed, append(missing, spec)
		} else if container.State.Running == nil {
			t.begin(container)
			container.Ready, changed = true, true
		}
	}
	if t.life.withheld = true; !changed {
		return nil
	}
	for _, kind := range []corev1.PodConditionType{corev1.ContainersReady, corev1.PodReady} {
		t.set(next, kind, false, "ContainersNotReady", "containers with unready status: "+names(missing))
	}
	return t.report(next)
}
