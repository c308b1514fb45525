package collector

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	// The real collector sweeps every 20 seconds, and gives a missing node 40 to turn up.
	sweep      = 20 * time.Second
	quarantine = 40*time.Second + sweep/2
)

// stranded removes the pods that no kubelet will: those of a missing node, and the deleted ones of a node that is out of service.
type stranded struct {
	actor.Client
	// missing says since when a node that has pods has not existed.
	missing map[string]time.Time
}

func newStranded(client actor.Client) stranded { return stranded{client, map[string]time.Time{}} }

func outOfService(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService }) &&
		actor.NodeReadiness(node) != corev1.ConditionTrue
}

func (s *stranded) observe(change apiserver.Change) {
	var name string
	switch obj := change.New.(type) {
	case *corev1.Node:
		name = obj.Name
	case *corev1.Pod:
		if name = obj.Spec.NodeName; name == "" || change.Deleted {
			return
		}
	default:
		return
	}
	node := s.Node(name)
	_, known := s.missing[name]
	switch {
	case node == nil && !known:
		s.missing[name] = s.Now()
		s.WakeAfter(name, quarantine)
	case node == nil || outOfService(node):
		s.WakeAfter(name, sweep/2)
	}
	if node != nil && known {
		delete(s.missing, name)
	}
}

func (s *stranded) turn(name string) error {
	node := s.Node(name)
	if node == nil && !s.Due(name, s.missing[name].Add(quarantine)) || node != nil && !outOfService(node) {
		return nil
	}
	for _, pod := range s.Pods.OnNode(name) {
		forced := ptr.Deref(pod.DeletionGracePeriodSeconds, 1) == 0
		if node != nil && pod.DeletionTimestamp == nil || forced && kinds.PodFinished(pod) {
			continue
		}
		if err := s.force(pod, node == nil); err != nil {
			return err
		}
		s.Wake(name)
		break
	}
	return nil
}

func (s *stranded) force(pod *corev1.Pod, nodeGone bool) error {
	if !kinds.PodFinished(pod) {
		next := pod.DeepCopy()
		if next.Status.Phase = corev1.PodFailed; nodeGone {
			actor.SetPodCondition(next, corev1.DisruptionTarget, true, "DeletionByPodGC", "PodGC: node no longer exists", s.Stamp())
		}
		if err := s.UpdateStatus(actor.Pods, next); err != nil {
			return err
		}
	}
	return s.Delete(actor.Pods, pod, *metav1.NewDeleteOptions(0))
}
