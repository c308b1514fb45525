package scheduler

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

var zoneLabels = []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion}

// storage is what a pod's claims ask of a node.
type storage struct {
	*actor.Cluster
	// problem rules out every node.
	problem string
	bound   []*corev1.PersistentVolume
	// unbound claims wait for the choice of a node.
	unbound []*corev1.PersistentVolumeClaim
}

func (s *Scheduler) storageOf(pod *corev1.Pod) storage {
	st := storage{Cluster: s.Cluster}
	for i := range pod.Spec.Volumes {
		if name := actor.ClaimName(pod, &pod.Spec.Volumes[i]); name != "" && st.problem == "" {
			st.problem = st.add(pod, name, pod.Spec.Volumes[i].Ephemeral != nil)
		}
	}
	return st
}

func (st *storage) add(pod *corev1.Pod, name string, ephemeral bool) (problem string) {
	claim := actor.Get[*corev1.PersistentVolumeClaim](st.Cluster, actor.Claims, pod.Namespace, name)
	switch {
	case claim == nil && ephemeral:
		return fmt.Sprintf("waiting for ephemeral volume controller to create the persistentvolumeclaim %q", name)
	case claim == nil:
		return fmt.Sprintf("persistentvolumeclaim %q not found", name)
	case claim.Status.Phase == corev1.ClaimLost:
		return fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", name, claim.Spec.VolumeName)
	case claim.DeletionTimestamp != nil:
		return fmt.Sprintf("persistentvolumeclaim %q is being deleted", name)
	case ephemeral && !metav1.IsControlledBy(claim, pod):
		return fmt.Sprintf("PVC %s was not created for pod %s (pod is not owner)", actor.Key(claim), actor.Key(pod))
	case slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) && st.inUse(claim):
		return "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
	case claim.Status.Phase == corev1.ClaimBound:
		pv := actor.Get[*corev1.PersistentVolume](st.Cluster, actor.Volumes, "", claim.Spec.VolumeName)
		if pv != nil {
			st.bound = append(st.bound, pv)
		} else if claim.Spec.VolumeName != "" { // Otherwise it was marked Bound by hand.
			return fmt.Sprintf("persistentvolume %q not found", claim.Spec.VolumeName)
		}
	case claim.Spec.VolumeName == "" && actor.WaitsForPod(st.ClassOf(claim)):
		st.unbound = append(st.unbound, claim)
	default:
		return "pod has unbound immediate PersistentVolumeClaims"
	}
	return ""
}

func (st *storage) inUse(claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(st.Pods.Using(claim), func(pod *corev1.Pod) bool { return placed(pod) != nil })
}

func (st *storage) objection(node *corev1.Node) string {
	for _, pv := range st.bound {
		if !reachable(pv, node) {
			return "node(s) didn't match PersistentVolume's node affinity"
		}
		if !inZone(pv, node) {
			return "node(s) had no available volume zone"
		}
	}
	if _, ok := st.plan(node); !ok {
		return "node(s) didn't find available persistent volumes to bind"
	}
	return ""
}

func reachable(pv *corev1.PersistentVolume, node *corev1.Node) bool {
	return volume.CheckNodeAffinity(pv, node.Labels) == nil
}

// inZone compares a volume's topology labels with those of a node that has any.
func inZone(pv *corev1.PersistentVolume, node *corev1.Node) bool {
	if !slices.ContainsFunc(zoneLabels, func(key string) bool { return node.Labels[key] != "" }) {
		return true
	}
	for i, key := range zoneLabels {
		value, ok := node.Labels[key]
		if !ok {
			value = node.Labels[zoneLabels[i%2]] // A beta label falls back on its successor.
		}
		if zones := pv.Labels[key]; zones != "" && !slices.Contains(strings.Split(zones, "__"), value) {
			return false
		}
	}
	return true
}

// plan finds each unbound claim a volume that the node can reach, or nil where one can be made for it.
func (st *storage) plan(node *corev1.Node) (volumes []*corev1.PersistentVolume, ok bool) {
	for _, claim := range st.unbound {
		pv, selected := st.Free.ReservedFor(claim), claim.Annotations[volume.AnnSelectedNode]
		if pv == nil && selected == "" {
			pv = st.Free.For(claim, func(pv *corev1.PersistentVolume) bool { return reachable(pv, node) && !slices.Contains(volumes, pv) })
		}
		if selected != "" && selected != node.Name || pv != nil && !reachable(pv, node) || pv == nil && !st.canProvision(claim, node) {
			return nil, false
		}
		volumes = append(volumes, pv)
	}
	return volumes, true
}

func (st *storage) canProvision(claim *corev1.PersistentVolumeClaim, node *corev1.Node) bool {
	class := st.ClassOf(claim)
	if !actor.Provisions(class) {
		return false
	}
	allowed := actor.AllowedTopology(class)
	if allowed == nil {
		return true
	}
	matches, _ := helpers.MatchNodeSelectorTerms(node, allowed)
	return matches
}

// bindVolumes commits the pod's unbound claims to a node. The pod follows once they are bound.
func (s *Scheduler) bindVolumes(a *attempt, node *corev1.Node) error {
	volumes, _ := a.storage.plan(node)
	for i, claim := range a.storage.unbound {
		var err error
		switch pv := volumes[i]; {
		case pv != nil && pv.Spec.ClaimRef == nil:
			err = s.Reserve(pv, claim)
		case pv == nil && claim.Annotations[volume.AnnSelectedNode] == "":
			next := claim.DeepCopy()
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, volume.AnnSelectedNode, node.Name)
			err = s.Update(actor.Claims, next)
		default:
			continue
		}
		if err != nil {
			return err
		}
		// No other pod is placed meanwhile, so that none takes this one's room or upsets its spread.
		s.binding, s.bindingEnds = actor.Key(a.pod), s.Now().Add(volumePatience)
		s.Wake(nextKey)
	}
	return nil
}

func (s *Scheduler) claimsBound(pod *corev1.Pod) bool {
	st := s.storageOf(pod)
	return st.problem == "" && len(st.unbound) == 0
}
