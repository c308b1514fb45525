// Package kubelet stands in for every node's kubelet: it registers nodes, and starts and stops pods.
package kubelet

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
	"github.com/reconsim/reconsim/scenarios"
)

// Kubelet is the stand-in. Its keys are "namespace/pod" and "node".
type Kubelet struct {
	actor.Client
	rules []rule
	// lives holds what a pod's status does not say, for the pods that have needed a turn.
	lives map[types.UID]*life
	// blocked holds the pods that wait for an object, by its resource and key.
	blocked   actor.Groups[string, string]
	addresses addresses
	// loadedAt is the time of the first change. What appears then existed before the run.
	loadedAt time.Time
}

// New returns the stand-in. With initImages, a rule that names only an init container's image is about that container.
func New(client actor.Client, rules []scenarios.PodRule, initImages bool) *Kubelet {
	return &Kubelet{Client: client, rules: compile(rules, initImages), lives: map[types.UID]*life{}}
}

// Observe implements [actor.Actor].
func (k *Kubelet) Observe(change apiserver.Change) {
	if k.loadedAt.IsZero() {
		k.loadedAt = k.Now()
	}
	switch resource := change.Kind.Resource; resource {
	case actor.Pods:
		k.observePod(actor.Sides[*corev1.Pod](change))
	case actor.Nodes:
		k.observeNode(actor.Sides[*corev1.Node](change))
	case actor.ConfigMaps, actor.Secrets, actor.Claims:
		if len(k.blocked) == 0 {
			return
		}
		needed := resource + "/" + actor.Key(change.New)
		for _, key := range actor.Sorted(k.blocked[needed]) {
			k.Wake(key)
		}
		delete(k.blocked, needed)
	}
}

func (k *Kubelet) observeNode(before, after *corev1.Node) {
	if after == nil {
		return
	}
	was, is := actor.NodeReadiness(before), actor.NodeReadiness(after)
	if is == "" {
		k.Wake(after.Name)
	}
	if was != is {
		k.wakePodsOn(after.Name)
	}
}

func (k *Kubelet) wakePodsOn(node string) {
	for _, pod := range k.Pods.OnNode(node) {
		if !k.atRest(pod) {
			k.Wake(actor.Key(pod))
		}
	}
}

func (k *Kubelet) observePod(before, after *corev1.Pod) {
	if after == nil {
		delete(k.lives, before.UID)
		return
	}
	if after.Spec.NodeName == "" {
		return
	}
	switch {
	case before == nil:
		k.addresses.reserve(after.Status.PodIP)
		if after.Status.Phase != corev1.PodRunning && after.Status.StartTime == nil && k.Now().Equal(k.loadedAt) {
			k.lifeOf(after).preloaded = true
		}
	case after.Status.Phase == corev1.PodRunning && !slices.EqualFunc(before.Spec.Containers, after.Spec.Containers, sameImage):
		k.lifeOf(after).newImage = true
	}
	if after.Status.Phase == corev1.PodRunning && !actor.Ready(after) {
		wasReady := before != nil && actor.Ready(before) || before == nil && actor.PodIs(after, corev1.ContainersReady)
		if wasReady && actor.NodeReadiness(k.Node(after.Spec.NodeName)) != corev1.ConditionTrue {
			k.lifeOf(after).lapsed = true
		}
	}
	if !k.atRest(after) {
		k.Wake(actor.Key(after))
	}
}

func sameImage(a, b corev1.Container) bool { return a.Image == b.Image }

// atRest reports whether a turn would certainly do nothing. It spares a large cluster a turn for each pod.
func (k *Kubelet) atRest(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil {
		return false
	}
	if kinds.PodFinished(pod) {
		return true
	}
	if l := k.lives[pod.UID]; l != nil && (l.newImage || l.lapsed || l.withheld) {
		return false
	}
	return pod.Status.Phase == corev1.PodRunning && actor.Ready(pod) && len(pod.Spec.ReadinessGates) == 0 &&
		pod.Spec.ActiveDeadlineSeconds == nil && !behind(pod) && k.ruleFor(pod).outcome == becomesReady
}

// behind reports whether the pod's status tracks its generation, and is out of date.
func behind(pod *corev1.Pod) bool {
	return pod.Status.ObservedGeneration != 0 && pod.Status.ObservedGeneration < pod.Generation
}

// KubeletChanged has a kubelet that is running again report in and catch up.
func (k *Kubelet) KubeletChanged(node string) {
	k.Wake(node)
	k.wakePodsOn(node)
}

// Turn implements [actor.Actor].
func (k *Kubelet) Turn(key string) error {
	if !strings.Contains(key, "/") {
		return k.reportNode(key)
	}
	pod := actor.ByKey[*corev1.Pod](k.Cluster, actor.Pods, key)
	if pod == nil {
		return nil
	}
	node := k.Node(pod.Spec.NodeName)
	// A node whose state is unknown has no kubelet to speak for it.
	if _, stopped := k.Stopped[pod.Spec.NodeName]; stopped || node == nil || actor.NodeReadiness(node) == corev1.ConditionUnknown {
		return nil
	}
	turn := podTurn{Kubelet: k, key: key, pod: pod, node: node, life: k.lifeOf(pod), rule: k.ruleFor(pod)}
	return turn.run()
}

func (k *Kubelet) lifeOf(pod *corev1.Pod) *life {
	l := k.lives[pod.UID]
	if l == nil {
		l = &life{}
		k.lives[pod.UID] = l
	}
	return l
}
