package scheduler

import (
	"fmt"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// constraint is a topology spread constraint with its counts.
type constraint struct {
	*tally
	maxSkew int
	// most is how many pods a domain may already hold and still take this one.
	most int
}

// spread is how a pod must, and would like to, be spread.
type spread struct {
	hard, soft []constraint
	// implied is set if the constraints are the cluster's defaults, which a node need not have the labels for.
	implied bool
}

func (ts *topologies) spread(pod *corev1.Pod) (s spread) {
	if len(pod.Spec.TopologySpreadConstraints) == 0 {
		return ts.impliedSpread(pod)
	}
	for i := range pod.Spec.TopologySpreadConstraints {
		given := &pod.Spec.TopologySpreadConstraints[i]
		selector := actor.Selector(given.LabelSelector)
		for _, key := range given.MatchLabelKeys {
			if value, ok := pod.Labels[key]; ok {
				same, _ := labels.SelectorFromValidatedSet(labels.Set{key: value}).Requirements()
				selector = selector.Add(same...)
			}
		}
		if selector.Empty() { // Here, unlike elsewhere, an empty selector counts no pods.
			selector = labels.Nothing()
		}
		c := constraint{tally: ts.tally(ts.layoutFor(pod, given), pod.Namespace, selector, false), maxSkew: int(given.MaxSkew)}
		if given.WhenUnsatisfiable == corev1.ScheduleAnyway {
			s.soft = append(s.soft, c)
			continue
		}
		if c.most = c.maxSkew; len(c.domains) >= int(ptr.Deref(given.MinDomains, 1)) {
			c.most += c.least()
		}
		if selector.Matches(labels.Set(pod.Labels)) {
			c.most--
		}
		s.hard = append(s.hard, c)
	}
	return s
}

// layoutFor returns the domains that a constraint counts: those of nodes that have the keys of all constraints like it, and pass its policies.
func (ts *topologies) layoutFor(pod *corev1.Pod, given *corev1.TopologySpreadConstraint) *layout {
	var keys []string
	for _, other := range pod.Spec.TopologySpreadConstraints {
		if other.WhenUnsatisfiable == given.WhenUnsatisfiable {
			keys = append(keys, other.TopologyKey)
		}
	}
	// wishes holds just those parts of the pod that decide which nodes are eligible.
	var wishes corev1.PodSpec
	if ptr.Deref(given.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor {
		wishes.NodeSelector = pod.Spec.NodeSelector
		wishes.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: actor.RequiredNodes(&pod.Spec)}}
	}
	heedTaints := ptr.Deref(given.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor
	if heedTaints {
		wishes.Tolerations = pod.Spec.Tolerations
	}
	data, _ := wishes.Marshal() // It fails only for values that the API cannot hold.
	affinity := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: wishes})
	return ts.layout(given.TopologyKey, fmt.Sprint(keys, heedTaints, string(data)), func(node *corev1.Node) bool {
		selected, _ := affinity.Match(node)
		return selected && !slices.ContainsFunc(keys, func(key string) bool { _, ok := domainOf(node, key); return !ok }) &&
			(!heedTaints || actor.Untolerated(node, wishes.Tolerations, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute) == nil)
	})
}

// impliedSpread prefers to keep the pods of a ReplicaSet or StatefulSet apart.
func (ts *topologies) impliedSpread(pod *corev1.Pod) spread {
	var selector labels.Selector
	switch owner := ts.Owner(pod.Namespace, metav1.GetControllerOfNoCopy(pod)).(type) {
	case *appsv1.ReplicaSet:
		selector = actor.Selector(owner.Spec.Selector)
	case *appsv1.StatefulSet:
		selector = actor.Selector(owner.Spec.Selector)
	default:
		return spread{}
	}
	return spread{implied: true, soft: []constraint{
		{tally: ts.tally(ts.layout(corev1.LabelHostname, "", nil), pod.Namespace, selector, false), maxSkew: 3},
		{tally: ts.tally(ts.layout(corev1.LabelTopologyZone, "", nil), pod.Namespace, selector, false), maxSkew: 5},
	}}
}

func (s *spread) objection(node *corev1.Node) string {
	const tooSkewed = "node(s) didn't match pod topology spread constraints"
	for _, c := range s.hard {
		domain, ok := domainOf(node, c.key)
		if !ok {
			return tooSkewed + " (missing required label)"
		}
		if c.pods[domain] > c.most {
			return tooSkewed
		}
	}
	return ""
}

// crowding is higher the worse the node is for spreading. It is -1 for a node that lacks a label.
func (s *spread) crowding(node *corev1.Node, candidates int) int {
	sum := 0.0
	for _, c := range s.soft {
		if domain, ok := domainOf(node, c.key); ok {
			sum += float64(c.maxSkew - 1)
			if pods := c.pods[domain]; pods > 0 {
				sum += float64(float64(pods) * math.Log(float64(min(len(c.domains), candidates)+2)))
			}
		} else if !s.implied {
			return -1
		}
	}
	return int(math.Round(sum))
}
