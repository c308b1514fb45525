package descheduler

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// domain is one value of a topology key.
type domain struct {
	value string
	nodes []*corev1.Node
	pods  []*corev1.Pod
}

// nominate returns the pods whose moving would satisfy each distinct constraint, each pod once.
func (d *Descheduler) nominate(nodes []corev1.Node, pods []corev1.Pod) []*corev1.Pod {
	byNamespace := map[string][]*corev1.Pod{}
	for i := range pods {
		// The scheduler does not count finished pods, and would put each replacement straight back.
		if pod := &pods[i]; pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			byNamespace[pod.Namespace] = append(byNamespace[pod.Namespace], pod)
		}
	}
	type identity struct {
		namespace, key, selector string
		maxSkew                  int32
	}
	var nominees []*corev1.Pod
	balanced := map[identity]bool{}
	for _, pod := range pods {
		for _, constraint := range pod.Spec.TopologySpreadConstraints {
			selector, err := selectorOf(&pod, constraint)
			if err != nil || constraint.WhenUnsatisfiable != corev1.DoNotSchedule && !d.SoftConstraints {
				continue
			}
			if id := (identity{pod.Namespace, constraint.TopologyKey, selector.String(), constraint.MaxSkew}); !balanced[id] {
				balanced[id] = true
				nominees = append(nominees, d.balance(domains(&pod, constraint, selector, nodes, byNamespace[pod.Namespace]), int(constraint.MaxSkew))...)
			}
		}
	}
	slices.SortFunc(nominees, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(nominees)
}

func selectorOf(pod *corev1.Pod, constraint corev1.TopologySpreadConstraint) (labels.Selector, error) {
	selector := constraint.LabelSelector.DeepCopy()
	for _, key := range constraint.MatchLabelKeys {
		if value, found := pod.Labels[key]; found && selector != nil {
			metav1.AddLabelToSelector(selector, key, value)
		}
	}
	return metav1.LabelSelectorAsSelector(selector)
}

// domains returns the domains that count for a pod's constraint, even empty ones, smallest first.
func domains(pod *corev1.Pod, constraint corev1.TopologySpreadConstraint, selector labels.Selector, nodes []corev1.Node, pods []*corev1.Pod) []*domain {
	honorAffinity := constraint.NodeAffinityPolicy == nil || *constraint.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor
	honorTaints := constraint.NodeTaintsPolicy != nil && *constraint.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
	byValue, byNode := map[string]*domain{}, map[string]*domain{}
	for i := range nodes {
		node := &nodes[i]
		value, found := node.Labels[constraint.TopologyKey]
		if !found || honorAffinity && !attracts(node, pod) || honorTaints && repels(node, pod) {
			continue
		}
		in := cmp.Or(byValue[value], &domain{value: value})
		in.nodes, byValue[value], byNode[node.Name] = append(in.nodes, node), in, in
	}
	for _, member := range pods {
		if in := byNode[member.Spec.NodeName]; in != nil && selector.Matches(labels.Set(member.Labels)) {
			in.pods = append(in.pods, member)
		}
	}
	return slices.SortedFunc(maps.Values(byValue), func(a, b *domain) int {
		return cmp.Or(len(a.pods)-len(b.pods), cmp.Compare(a.value, b.value))
	})
}

// balance moves pods, on paper, from the largest domains to the smallest, and returns those that can go.
func (d *Descheduler) balance(domains []*domain, maxSkew int) []*corev1.Pod {
	if len(domains) == 0 || len(domains[len(domains)-1].pods)-len(domains[0].pods) <= maxSkew {
		return nil
	}
	total := 0
	for _, domain := range domains {
		total += len(domain.pods)
		slices.SortFunc(domain.pods, func(a, b *corev1.Pod) int { return cmp.Or(d.mobility(a)-d.mobility(b), cmp.Compare(a.Name, b.Name)) })
	}
	average := float64(total) / float64(len(domains))
	var roomy []*corev1.Node
	for _, domain := range domains {
		if float64(len(domain.pods)) < average {
			roomy = append(roomy, domain.nodes...)
		}
	}

	var nominees []*corev1.Pod
	for lo, hi := 0, len(domains)-1; lo < hi; {
		if float64(len(domains[hi].pods)) <= average {
			hi--
		}
		from, to := domains[hi], domains[lo]
		large, small := float64(len(from.pods)), float64(len(to.pods))
		n := int(math.Ceil(min(large-average, average-small, (large-small-float64(maxSkew))/2)))
		if n <= 0 {
			lo++
			continue
		}
		moved := from.pods[len(from.pods)-n:]
		from.pods, to.pods, nominees = from.pods[:len(from.pods)-n], slices.Concat(to.pods, moved), append(nominees, moved...)
	}
	return slices.DeleteFunc(nominees, func(pod *corev1.Pod) bool {
		return !slices.ContainsFunc(roomy, func(node *corev1.Node) bool {
			return node.Name != pod.Spec.NodeName && !node.Spec.Unschedulable && attracts(node, pod) && !repels(node, pod)
		})
	})
}

// mobility ranks pods: protected ones first, then those that choose their nodes, then the rest.
func (d *Descheduler) mobility(pod *corev1.Pod) int {
	switch {
	case !d.evictable(pod):
		return 0
	case len(pod.Spec.NodeSelector) > 0 || pod.Spec.Affinity != nil && pod.Spec.Affinity.NodeAffinity != nil:
		return 1
	}
	return 2
}

func attracts(node *corev1.Node, pod *corev1.Pod) bool {
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return matches && err == nil
}

func repels(node *corev1.Node, pod *corev1.Pod) bool {
	_, found := schedulinghelpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, pod.Spec.Tolerations, func(taint *corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule
	}, false)
	return found
}
