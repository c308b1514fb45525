package actor

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// PodIndex finds pods by node, controller, label and claim. Its zero value is empty.
type PodIndex struct {
	cells   map[types.NamespacedName]*cell
	byNode  Groups[string, *cell]
	byOwner Groups[types.UID, *cell]
	byLabel Groups[label, *cell]
	byClaim Groups[string, *cell]
}

// cell holds a pod's latest version, so that a new status touches no index.
type cell struct{ pod *corev1.Pod }

// label is one label in a namespace. With no key it stands for the whole namespace.
type label struct{ namespace, key, value string }

// Update records a pod's change. Either side may be nil.
func (x *PodIndex) Update(before, after *corev1.Pod) {
	pod := cmp.Or(after, before)
	name := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	c := x.cells[name]
	if c == nil {
		if x.cells == nil {
			x.cells = map[types.NamespacedName]*cell{}
		}
		c = &cell{}
		x.cells[name] = c
	}
	before, c.pod = c.pod, after
	if after == nil {
		delete(x.cells, name)
	}
	x.byNode.Move(c, nodeOf(before), nodeOf(after))
	x.byOwner.Move(c, ownerOf(before), ownerOf(after))
	if before == nil || after == nil { // A pod's volumes never change.
		for i := range pod.Spec.Volumes {
			if claim := ClaimName(pod, &pod.Spec.Volumes[i]); claim != "" && after != nil {
				x.byClaim.Add(pod.Namespace+"/"+claim, c)
			} else if claim != "" {
				x.byClaim.Remove(pod.Namespace+"/"+claim, c)
			}
		}
	}
	if before != nil && after != nil && maps.Equal(before.Labels, after.Labels) {
		return
	}
	if before != nil {
		eachLabel(before.Namespace, before.Labels, func(l label) { x.byLabel.Remove(l, c) })
	}
	if after != nil {
		eachLabel(after.Namespace, after.Labels, func(l label) { x.byLabel.Add(l, c) })
	}
}

func nodeOf(pod *corev1.Pod) string {
	if pod == nil {
		return ""
	}
	return pod.Spec.NodeName
}

func ownerOf(pod *corev1.Pod) types.UID {
	if pod == nil {
		return ""
	}
	return ControllerUID(pod)
}

func eachLabel(namespace string, set map[string]string, visit func(label)) {
	visit(label{namespace: namespace})
	for key, value := range set {
		visit(label{namespace, key, value})
	}
}

// OnNode returns the pods that are bound to a node, in order.
func (x *PodIndex) OnNode(node string) []*corev1.Pod { return inOrder(podsIn(x.byNode[node])) }

// Owned returns the pods that an object controls, in order.
func (x *PodIndex) Owned(uid types.UID) []*corev1.Pod { return inOrder(podsIn(x.byOwner[uid])) }

// OwnedUnordered is [PodIndex.Owned] in map order, for work whose result does not depend on the order.
func (x *PodIndex) OwnedUnordered(uid types.UID) []*corev1.Pod { return podsIn(x.byOwner[uid]) }

// Using returns the pods that have a volume of the claim, in order.
func (x *PodIndex) Using(claim *corev1.PersistentVolumeClaim) []*corev1.Pod {
	return inOrder(podsIn(x.byClaim[Key(claim)]))
}

// Matching returns the pods of a namespace that a selector selects, in order.
func (x *PodIndex) Matching(namespace string, selector labels.Selector) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, l := range rarest(namespace, selector, func(l label) int { return len(x.byLabel[l]) }) {
		pods = slices.Grow(pods, len(x.byLabel[l]))
		for c := range x.byLabel[l] {
			if selector.Matches(labels.Set(c.pod.Labels)) {
				pods = append(pods, c.pod)
			}
		}
	}
	return inOrder(pods)
}

func podsIn(cells map[*cell]struct{}) []*corev1.Pod {
	pods := make([]*corev1.Pod, 0, len(cells))
	for c := range cells {
		pods = append(pods, c.pod)
	}
	return pods
}

func inOrder(pods []*corev1.Pod) []*corev1.Pod {
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
	})
	return pods
}
