package lifecycle

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const forever = math.MaxInt32

// evicting returns the NoExecute taints of a node, which may be nil.
func evicting(node *corev1.Node) (taints []corev1.Taint) {
	if node == nil {
		return nil
	}
	for _, taint := range node.Spec.Taints {
		if taint.Effect == corev1.TaintEffectNoExecute {
			taints = append(taints, taint)
		}
	}
	return taints
}

// patience returns for how many seconds a pod tolerates the taints.
func patience(pod *corev1.Pod, taints []corev1.Taint) int64 {
	seconds := int64(forever)
	for _, taint := range taints {
		i := slices.IndexFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return actor.Tolerates(&t, &taint) })
		if i < 0 {
			return 0
		}
		if limit := pod.Spec.Tolerations[i].TolerationSeconds; limit != nil {
			seconds = min(seconds, max(*limit, 0))
		}
	}
	return seconds
}

// tendPod marks a pod on a failed node as not Ready, and deletes one that has outstayed its tolerations.
func (l *Lifecycle) tendPod(key string) error {
	pod := actor.ByKey[*corev1.Pod](l.Cluster, actor.Pods, key)
	if pod == nil {
		return nil
	}
	node := l.Node(pod.Spec.NodeName)
	if unready(node) && actor.Ready(pod) {
		next := pod.DeepCopy()
		actor.SetPodCondition(next, corev1.PodReady, false, "", "", l.Stamp())
		if err := l.UpdateStatus(actor.Pods, next); err != nil {
			return err
		}
		l.Wake(key)
		return nil
	}
	seconds := patience(pod, evicting(node))
	if seconds == forever || pod.DeletionTimestamp != nil {
		delete(l.exposed, pod.UID)
		return nil
	}
	if _, ok := l.exposed[pod.UID]; !ok {
		l.exposed[pod.UID] = l.Now()
	}
	if !l.Due(key, l.exposed[pod.UID].Add(time.Duration(seconds)*time.Second)) {
		return nil
	}
	next := pod.DeepCopy()
	actor.SetPodCondition(next, corev1.DisruptionTarget, true, "DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint", l.Stamp())
	if err := l.UpdateStatus(actor.Pods, next); err != nil {
		return err
	}
	return l.Delete(actor.Pods, pod, metav1.DeleteOptions{})
}
