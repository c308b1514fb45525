package kubelet

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/scenarios"
)

// The outcomes of a [scenarios.PodRule].
const (
	becomesReady = "ready"
	neverReady   = "neverReady"
	fails        = "fail"
	succeeds     = "succeed"
)

const (
	usualStart = 3 * time.Second
	usualStop  = 2 * time.Second
	usualRun   = 5 * time.Second
)

type rule struct {
	selector         labels.Selector
	image, namespace string
	outcome          string
	// startAfter is zero unless the scenario gave one.
	startAfter, stopAfter, runFor time.Duration
}

var usual = rule{outcome: becomesReady, stopAfter: usualStop}

func compile(given []scenarios.PodRule) []rule {
	rules := make([]rule, len(given))
	for i, r := range given {
		selector, err := labels.Parse(r.Selector)
		if err != nil { // Validating the scenario has refused it already.
			selector = labels.Nothing()
		}
		rules[i] = rule{
			selector: selector, image: r.Image, namespace: r.Namespace, outcome: cmp.Or(r.Outcome, becomesReady),
			startAfter: time.Duration(r.StartAfter), stopAfter: cmp.Or(time.Duration(r.StopAfter), usualStop), runFor: time.Duration(r.RunFor),
		}
		if r.Outcome == succeeds && r.RunFor == 0 {
			rules[i].runFor = usualRun
		}
	}
	return rules
}

func (k *Kubelet) ruleFor(pod *corev1.Pod) *rule {
	for i := range k.rules {
		r := &k.rules[i]
		hasImage := func(c corev1.Container) bool { return c.Image == r.image }
		if (r.namespace == "" || r.namespace == pod.Namespace) && r.selector.Matches(labels.Set(pod.Labels)) &&
			(r.image == "" || slices.ContainsFunc(pod.Spec.Containers, hasImage) || slices.ContainsFunc(pod.Spec.InitContainers, hasImage)) {
			return r
		}
	}
	return &usual
}

func (r *rule) exits() bool { return r.outcome == fails || r.outcome == succeeds }
