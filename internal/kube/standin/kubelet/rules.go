package kubelet

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/kube/podresources"
	"github.com/reconsim/reconsim/scenarios"
)

// The outcomes of a [scenarios.PodRule].
const (
	becomesReady = "ready"
	neverReady   = "neverReady"
	fails        = "fail"
	succeeds     = "succeed"
	pullFails    = "imagePullBackOff"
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
	// initContainer, or with initImages the image, can make the rule one for an init container and not for its pod.
	initContainer string
	initImages    bool
	// startAfter is zero unless the scenario gave one.
	startAfter, stopAfter, runFor time.Duration
}

var usual = rule{outcome: becomesReady, stopAfter: usualStop}

func compile(given []scenarios.PodRule, initImages bool) []rule {
	rules := make([]rule, len(given))
	for i, r := range given {
		selector, err := labels.Parse(r.Selector)
		if err != nil { // Validating the scenario has refused it already.
			selector = labels.Nothing()
		}
		rules[i] = rule{
			selector: selector, image: r.Image, namespace: r.Namespace, outcome: cmp.Or(r.Outcome, becomesReady),
			startAfter: time.Duration(r.StartAfter), stopAfter: cmp.Or(time.Duration(r.StopAfter), usualStop), runFor: time.Duration(r.RunFor),
			initContainer: r.InitContainer,
		}
		rules[i].initImages = initImages && rules[i].outcome != becomesReady || r.Outcome == pullFails
		if r.Outcome == succeeds && r.RunFor == 0 {
			rules[i].runFor = usualRun
		}
	}
	return rules
}

// ruleFor returns the rule for the pod as a whole.
func (k *Kubelet) ruleFor(pod *corev1.Pod) *rule {
	for i := range k.rules {
		r := &k.rules[i]
		forInit := func(c corev1.Container) bool { return r.isForInit(pod, &c) }
		if r.initContainer == "" && r.selects(pod) && !slices.ContainsFunc(pod.Spec.InitContainers, forInit) {
			return r
		}
	}
	return &usual
}

// initRule returns the rule for one of the pod's init containers, or nil.
func (k *Kubelet) initRule(pod *corev1.Pod, container *corev1.Container) *rule {
	for i := range k.rules {
		if r := &k.rules[i]; r.isForInit(pod, container) && r.selects(pod) {
			return r
		}
	}
	return nil
}

func (r *rule) hasImage(c corev1.Container) bool { return c.Image == r.image }

func (r *rule) selects(pod *corev1.Pod) bool {
	return (r.namespace == "" || r.namespace == pod.Namespace) && r.selector.Matches(labels.Set(pod.Labels)) &&
		(r.image == "" || slices.ContainsFunc(pod.Spec.Containers, r.hasImage) ||
			slices.ContainsFunc(pod.Spec.InitContainers, r.hasImage))
}

// isForInit is false for a sidecar's image: it runs as long as the pod does, and shares its outcome.
func (r *rule) isForInit(pod *corev1.Pod, init *corev1.Container) bool {
	if r.initContainer != "" {
		return r.initContainer == init.Name
	}
	return r.initImages && r.hasImage(*init) && !slices.ContainsFunc(pod.Spec.Containers, r.hasImage) &&
		(!podresources.IsSidecar(init) || r.outcome == pullFails)
}

func (r *rule) cannotPull(c *corev1.Container) bool {
	return r.outcome == pullFails && (r.image == "" || r.hasImage(*c))
}

func (r *rule) exits() bool { return r.outcome == fails || r.outcome == succeeds }
