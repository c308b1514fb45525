package lifecycle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// conditionTaints says which state of a node keeps new pods off it, by which taint.
var conditionTaints = []struct {
	condition corev1.NodeConditionType
	status    corev1.ConditionStatus
	key       string
}{
	{corev1.NodeReady, corev1.ConditionFalse, corev1.TaintNodeNotReady},
	{corev1.NodeReady, corev1.ConditionUnknown, corev1.TaintNodeUnreachable},
	{corev1.NodeMemoryPressure, corev1.ConditionTrue, corev1.TaintNodeMemoryPressure},
	{corev1.NodeDiskPressure, corev1.ConditionTrue, corev1.TaintNodeDiskPressure},
	{corev1.NodePIDPressure, corev1.ConditionTrue, corev1.TaintNodePIDPressure},
	{corev1.NodeNetworkUnavailable, corev1.ConditionTrue, corev1.TaintNodeNetworkUnavailable},
}

// taintsDue returns the NoSchedule taints that follow from a node's state.
func taintsDue(node *corev1.Node) (taints []corev1.Taint) {
	for _, rule := range conditionTaints {
		if c := actor.NodeCondition(node, rule.condition); c != nil && c.Status == rule.status {
			taints = append(taints, corev1.Taint{Key: rule.key, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	if node.Spec.Unschedulable {
		taints = append(taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return taints
}

func forReadiness(taint corev1.Taint) bool {
	return taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable
}

func evictsForHealth(taint corev1.Taint) bool {
	return taint.Effect == corev1.TaintEffectNoExecute && forReadiness(taint)
}

// managed reports whether a taint is this controller's to add and remove.
func managed(taint corev1.Taint) bool {
	for _, rule := range conditionTaints {
		if taint.Effect == corev1.TaintEffectNoSchedule && (taint.Key == rule.key || taint.Key == corev1.TaintNodeUnschedulable) {
			return true
		}
	}
	return evictsForHealth(taint)
}

func (l *Lifecycle) retaint(node *corev1.Node) error {
	want := taintsDue(node)
	i := slices.IndexFunc(want, forReadiness)
	if i >= 0 && !l.zones.allDown() && (slices.ContainsFunc(node.Spec.Taints, evictsForHealth) || l.zones.admit(l.Client, node)) {
		want = append(want, corev1.Taint{Key: want[i].Key, Effect: corev1.TaintEffectNoExecute})
	}
	among := func(taints []corev1.Taint, taint corev1.Taint) bool {
		return slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
	}
	next := node.DeepCopy()
	next.Spec.Taints = slices.DeleteFunc(next.Spec.Taints, func(t corev1.Taint) bool { return managed(t) && !among(want, t) })
	changed := len(next.Spec.Taints) < len(node.Spec.Taints)
	for _, taint := range want {
		if !among(next.Spec.Taints, taint) {
			taint.TimeAdded = ptr.To(l.Stamp())
			next.Spec.Taints, changed = append(next.Spec.Taints, taint), true
		}
	}
	if !changed {
		return nil
	}
	return l.Update(actor.Nodes, next)
}
