package actor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// PodCondition returns the pod's condition of a type, or nil.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == kind {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// PodIs reports whether the pod's condition of a type is true.
func PodIs(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	condition := PodCondition(pod, kind)
	return condition != nil && condition.Status == corev1.ConditionTrue
}

// SetPodCondition sets a condition on a copy of a pod. Its time moves only with its status.
func SetPodCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool, reason, message string, now metav1.Time) {
	next := corev1.PodCondition{Type: kind, Status: Truth(holds), Reason: reason, Message: message, LastTransitionTime: now}
	old := PodCondition(pod, kind)
	if old == nil {
		pod.Status.Conditions = append(pod.Status.Conditions, next)
		return
	}
	if old.Status == next.Status {
		next.LastTransitionTime = old.LastTransitionTime
	}
	*old = next
}

// Truth returns the condition status for a boolean.
func Truth(holds bool) corev1.ConditionStatus {
	if holds {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

// Ready reports whether the pod is Ready.
func Ready(pod *corev1.Pod) bool { return PodIs(pod, corev1.PodReady) }

// Active reports whether the pod is neither finished nor being deleted.
func Active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !kinds.PodFinished(pod) }

// ControllerUID returns the UID of the object's controller, or "".
func ControllerUID(obj metav1.Object) types.UID {
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		return ref.UID
	}
	return ""
}

// NodeCondition returns the node's condition of a type, or nil.
func NodeCondition(node *corev1.Node, kind corev1.NodeConditionType) *corev1.NodeCondition {
	for i := range node.Status.Conditions {
		if node.Status.Conditions[i].Type == kind {
			return &node.Status.Conditions[i]
		}
	}
	return nil
}

// NodeReadiness returns the status of the node's Ready condition: "" if it has none, or is nil.
func NodeReadiness(node *corev1.Node) corev1.ConditionStatus {
	if node != nil {
		if ready := NodeCondition(node, corev1.NodeReady); ready != nil {
			return ready.Status
		}
	}
	return ""
}

// SetNodeCondition replaces or adds a condition on a copy of a node.
func SetNodeCondition(node *corev1.Node, next corev1.NodeCondition) {
	if old := NodeCondition(node, next.Type); old != nil {
		*old = next
		return
	}
	node.Status.Conditions = append(node.Status.Conditions, next)
}

// Without returns the list less a value, and leaves the list as it is.
func Without[T comparable](list []T, value T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(v T) bool { return v == value })
}
