package kubelet

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/scenarios"
)

// Precedence returns a function that says which rule a kubelet follows where the rule at an index would
// apply to a pod: that one, an earlier one, or -1 if it does not apply. The arguments are those of [New].
func Precedence(rules []scenarios.PodRule, initImages bool) func(pod *corev1.Pod, index int) int {
	k := &Kubelet{rules: compile(rules, initImages)}
	return func(pod *corev1.Pod, index int) int {
		asked := &k.rules[index]
		if !asked.selects(pod) {
			return -1
		}
		var followed *rule
		for _, init := range pod.Spec.InitContainers {
			if followed != asked && asked.isForInit(pod, &init) {
				followed = k.initRule(pod, &init)
			}
		}
		if followed == nil && asked.initContainer == "" {
			followed = k.ruleFor(pod)
		}
		for i := range k.rules {
			if followed == &k.rules[i] {
				return i
			}
		}
		return -1
	}
}
