package kubelet

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	creating      = "ContainerCreating"
	gatesNotReady = "ReadinessGatesNotReady"
	// ownConditions is how many conditions a kubelet gives a pod.
	ownConditions = 5
)

// accepted returns a copy of the pod with what every status from a kubelet has.
func (t *podTurn) accepted() *corev1.Pod {
	pod := t.pod.DeepCopy()
	status := &pod.Status
	if status.StartTime == nil {
		status.StartTime = ptr.To(t.Stamp())
	}
	if status.HostIP == "" {
		status.HostIP = hostIP(t.node)
		status.HostIPs = []corev1.HostIP{{IP: status.HostIP}}
	}
	status.InitContainerStatuses = statusesFor(pod.Spec.InitContainers, status.InitContainerStatuses)
	status.ContainerStatuses = statusesFor(pod.Spec.Containers, status.ContainerStatuses)
	status.Conditions = slices.Grow(status.Conditions, max(ownConditions-len(status.Conditions), 0))
	t.set(pod, corev1.PodScheduled, true, "", "")
	return pod
}

// statusesFor returns a status for each container, keeping those that there are.
func statusesFor(containers []corev1.Container, old []corev1.ContainerStatus) []corev1.ContainerStatus {
	var statuses []corev1.ContainerStatus
	for i := range containers {
		status := corev1.ContainerStatus{Name: containers[i].Name}
		for _, s := range old {
			if s.Name == status.Name {
				status = s
			}
		}
		status.Image = containers[i].Image
		statuses = append(statuses, status)
	}
	return statuses
}

func (t *podTurn) set(pod *corev1.Pod, kind corev1.PodConditionType, holds bool, reason, message string) {
	actor.SetPodCondition(pod, kind, holds, reason, message, t.Stamp())
}

func (t *podTurn) waiting(reason, message string) *corev1.Pod {
	pod := t.accepted()
	pod.Status.Phase = corev1.PodPending
	for _, statuses := range [][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses} {
		for i := range statuses {
			statuses[i].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
			statuses[i].Started = ptr.To(false)
		}
	}
	t.set(pod, corev1.PodReadyToStartContainers, false, "", "")
	if len(pod.Spec.InitContainers) == 0 {
		t.set(pod, corev1.PodInitialized, true, "", "")
	} else {
		t.set(pod, corev1.PodInitialized, false, "ContainersNotInitialized", "containers with incomplete status: "+names(pod.Spec.InitContainers))
	}
	t.setReadiness(pod, false)
	return pod
}

// connect gives a copy of the pod its address.
func (t *podTurn) connect(pod *corev1.Pod) {
	if status := &pod.Status; status.PodIP == "" {
		if status.PodIP = status.HostIP; !pod.Spec.HostNetwork {
			status.PodIP = t.addresses.next()
		}
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	}
}

func (t *podTurn) running(restarts int32) *corev1.Pod {
	pod := t.accepted()
	status := &pod.Status
	status.Phase = corev1.PodRunning
	t.connect(pod)
	t.passInit(pod, len(status.InitContainerStatuses))
	for i := range status.ContainerStatuses {
		container := &status.ContainerStatuses[i]
		if restarts > 0 && container.State.Running != nil {
			t.end(container, 0)
			container.LastTerminationState = container.State
		}
		container.RestartCount += restarts
		t.begin(container)
	}
	t.set(pod, corev1.PodReadyToStartContainers, true, "", "")
	t.set(pod, corev1.PodInitialized, true, "", "")
	return pod
}

func (t *podTurn) backingOff(code int32) *corev1.Pod {
	pod := t.accepted()
	for i := range pod.Status.ContainerStatuses {
		container := &pod.Status.ContainerStatuses[i]
		t.end(container, code)
		container.LastTerminationState = container.State
		container.State = corev1.ContainerState{
			Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: backoffMessage(pod, container)},
		}
	}
	t.setReadiness(pod, false)
	return pod
}

func (t *podTurn) finished(code int32) *corev1.Pod {
	pod := t.accepted()
	for i := range pod.Status.ContainerStatuses {
		t.end(&pod.Status.ContainerStatuses[i], code)
	}
	t.conclude(pod, code)
	return pod
}

// conclude stops the sidecars of a copy of the pod, and gives it its last phase.
func (t *podTurn) conclude(pod *corev1.Pod, code int32) {
	for i := range pod.Status.InitContainerStatuses {
		if sidecar := &pod.Status.InitContainerStatuses[i]; sidecar.State.Running != nil {
			t.end(sidecar, 0)
		}
	}
	reason := "PodCompleted"
	if pod.Status.Phase = corev1.PodSucceeded; code != 0 {
		pod.Status.Phase, reason = corev1.PodFailed, "PodFailed"
	}
	t.set(pod, corev1.PodReadyToStartContainers, false, "", "")
	t.set(pod, corev1.PodReady, false, reason, "")
	t.set(pod, corev1.ContainersReady, false, reason, "")
}

func (t *podTurn) begin(container *corev1.ContainerStatus) {
	container.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: t.Stamp()}}
	container.Started = ptr.To(true)
	container.ImageID = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(container.Image)))
	container.ContainerID = fmt.Sprintf("containerd://%x", sha256.Sum256(fmt.Append(nil, t.pod.UID, container.Name, container.RestartCount)))
}

func (t *podTurn) end(container *corev1.ContainerStatus, code int32) {
	if container.State.Terminated != nil {
		return
	}
	ended := &corev1.ContainerStateTerminated{ExitCode: code, Reason: "Error", FinishedAt: t.Stamp(), ContainerID: container.ContainerID}
	if code == 0 {
		ended.Reason = "Completed"
	}
	ended.StartedAt = cmp.Or(container.State.Running, &corev1.ContainerStateRunning{StartedAt: t.Stamp()}).StartedAt
	container.State, container.Ready, container.Started = corev1.ContainerState{Terminated: ended}, false, ptr.To(false)
}

// setReadiness sets the containers' readiness, and the pod's from that and its gates.
func (t *podTurn) setReadiness(pod *corev1.Pod, ready bool) {
	for i := range pod.Status.ContainerStatuses {
		pod.Status.ContainerStatuses[i].Ready = ready
	}
	var reason, message string
	if !ready {
		reason, message = "ContainersNotReady", "containers with unready status: "+names(pod.Spec.Containers)
	}
	t.set(pod, corev1.ContainersReady, ready, reason, message)
	if closed := closedGates(pod); ready && len(closed) > 0 {
		ready, reason, message = false, gatesNotReady, strings.Join(closed, ", ")
	}
	t.set(pod, corev1.PodReady, ready, reason, message)
}

func closedGates(pod *corev1.Pod) (messages []string) {
	for _, gate := range pod.Spec.ReadinessGates {
		if condition := actor.PodCondition(pod, gate.ConditionType); condition == nil {
			messages = append(messages, fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate.ConditionType))
		} else if condition.Status != corev1.ConditionTrue {
			messages = append(messages, fmt.Sprintf("the status of pod readiness gate %q is not \"True\", but %s", gate.ConditionType, condition.Status))
		}
	}
	return messages
}

func names(containers []corev1.Container) string {
	list := make([]string, len(containers))
	for i := range containers {
		list[i] = containers[i].Name
	}
	return "[" + strings.Join(list, " ") + "]"
}
