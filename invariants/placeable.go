package invariants

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/reconsim/reconsim/internal/kube/podresources"
	"github.com/reconsim/reconsim/replay"
)

// capacity finds nodes that any scheduler would accept for a pod. When in doubt it finds none.
type capacity struct {
	state *replay.State
	nodes []*corev1.Node
	used  map[string]corev1.ResourceList
}

func newCapacity(state *replay.State) *capacity {
	c := &capacity{state: state, used: map[string]corev1.ResourceList{}}
	for _, object := range state.List(nodes) {
		if node := typed[corev1.Node](object); !node.Spec.Unschedulable {
			c.nodes, c.used[node.Name] = append(c.nodes, node), corev1.ResourceList{}
		}
	}
	for _, object := range state.List(pods) {
		pod := typed[corev1.Pod](object)
		if used := c.used[pod.Spec.NodeName]; used != nil {
			for name, amount := range needs(pod) {
				amount.Add(used[name])
				used[name] = amount
			}
		}
	}
	return c
}

func needs(pod *corev1.Pod) corev1.ResourceList {
	list := podresources.Needs(pod)
	list[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return list
}

func (c *capacity) nodeFor(pod *corev1.Pod) string {
	spec := &pod.Spec
	if affinity := spec.Affinity; len(spec.SchedulingGates)+len(spec.TopologySpreadConstraints)+len(spec.ResourceClaims) > 0 ||
		affinity != nil && (affinity.PodAffinity != nil || affinity.PodAntiAffinity != nil) {
		return ""
	}
	var bound []*corev1.PersistentVolume
	for _, claim := range claimsOf(c.state, pod) {
		if claim == nil || claim.DeletionTimestamp != nil {
			return ""
		}
		if volume := typed[corev1.PersistentVolume](c.state.Get(volumeOf(claim))); volume != nil {
			bound = append(bound, volume)
			continue
		}
		class := typed[storagev1.StorageClass](c.state.Get(classOf(claim)))
		if claim.Spec.VolumeName != "" || class == nil || class.VolumeBindingMode == nil || *class.VolumeBindingMode != storagev1.VolumeBindingWaitForFirstConsumer {
			return ""
		}
	}
	for _, node := range c.nodes {
		if c.fits(pod, node) && !slices.ContainsFunc(bound, func(volume *corev1.PersistentVolume) bool { return !reaches(node, volume) }) {
			return node.Name
		}
	}
	return ""
}

func (c *capacity) fits(pod *corev1.Pod, node *corev1.Node) bool {
	for name, amount := range needs(pod) {
		if amount.Add(c.used[node.Name][name]); amount.Cmp(node.Status.Allocatable[name]) > 0 {
			return false
		}
	}
	for _, taint := range node.Spec.Taints {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, &taint, false) }) {
			return false
		}
	}
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	return matches && err == nil
}

// stableKeys gives each topology label's stable name.
var stableKeys = map[string]string{
	corev1.LabelTopologyZone: corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone: corev1.LabelTopologyZone,
	corev1.LabelTopologyRegion: corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
}

// reaches reports whether a node is in a zone and region that a volume's labels allow.
func reaches(node *corev1.Node, volume *corev1.PersistentVolume) bool {
	located, outside := false, false
	for key, stable := range stableKeys {
		value, found := node.Labels[key]
		if located = located || found; !found {
			value = node.Labels[stable]
		}
		allowed := strings.Split(volume.Labels[key], "__")
		outside = outside || !slices.Contains(allowed, "") && !slices.Contains(allowed, value)
	}
	return !located || !outside
}

// claimsOf returns a pod's claims, with nil for each that is missing.
func claimsOf(state *replay.State, pod *corev1.Pod) []*corev1.PersistentVolumeClaim {
	var all []*corev1.PersistentVolumeClaim
	for _, volume := range pod.Spec.Volumes {
		ref := replay.Ref{Resource: claims, Namespace: pod.Namespace, Name: pod.Name + "-" + volume.Name}
		if volume.PersistentVolumeClaim != nil {
			ref.Name = volume.PersistentVolumeClaim.ClaimName
		} else if volume.Ephemeral == nil {
			continue
		}
		all = append(all, typed[corev1.PersistentVolumeClaim](state.Get(ref)))
	}
	return all
}

func volumeOf(claim *corev1.PersistentVolumeClaim) replay.Ref {
	return replay.Ref{Resource: volumes, Name: claim.Spec.VolumeName}
}

func classOf(claim *corev1.PersistentVolumeClaim) replay.Ref {
	ref := replay.Ref{Resource: classes}
	if claim.Spec.StorageClassName != nil {
		ref.Name = *claim.Spec.StorageClassName
	}
	return ref
}

// looksUp reports whether scheduling a pod takes the claim, volume or class that ref names.
func looksUp(run *Run, pod *corev1.Pod, ref replay.Ref) bool {
	if ref.Resource == claims {
		return ref.Namespace == pod.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == ref.Name
		})
	}
	return slices.ContainsFunc(claimsOf(run.State(), pod), func(claim *corev1.PersistentVolumeClaim) bool {
		return claim != nil && (volumeOf(claim) == nameOf(ref) || classOf(claim) == nameOf(ref))
	})
}
