package volumes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

func (v *Volumes) tendClaim(claim *corev1.PersistentVolumeClaim) error {
	if claim == nil {
		return nil
	}
	next, protected := claim.DeepCopy(), slices.Contains(claim.Finalizers, claimProtection)
	switch {
	case claim.DeletionTimestamp != nil:
		if !protected || slices.ContainsFunc(v.Pods.Using(claim), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && !shutDown(pod, claim) }) {
			return nil
		}
		next.Finalizers = actor.Without(next.Finalizers, claimProtection)
		return v.Update(actor.Claims, next)
	case !protected:
		next.Finalizers = append(next.Finalizers, claimProtection)
		return v.Update(actor.Claims, next)
	case claim.Spec.VolumeName == "" && claim.Status.Phase == corev1.ClaimBound: // Written so by hand.
		return nil
	case claim.Spec.VolumeName == "":
		return v.findVolume(claim)
	}
	pv := v.volume(claim.Spec.VolumeName)
	completed := metav1.HasAnnotation(claim.ObjectMeta, volume.AnnBindCompleted)
	switch {
	case pv != nil && (volume.IsVolumeBoundToClaim(pv, claim) || pv.Spec.ClaimRef == nil && (completed || claim.Status.Phase == corev1.ClaimBound || actor.Suits(pv, claim))):
		return v.bind(pv, claim)
	case completed && claim.Status.Phase != corev1.ClaimLost:
		next.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimLost}
		return v.UpdateStatus(actor.Claims, next)
	}
	v.unbound[actor.Key(claim)] = true
	return nil
}

// shutDown reports whether only finalizers keep a pod whose ephemeral volume the claim is. It would wait for the claim in turn.
func shutDown(pod *corev1.Pod, claim *corev1.PersistentVolumeClaim) bool {
	return pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0 && metav1.IsControlledBy(claim, pod)
}

func (v *Volumes) findVolume(claim *corev1.PersistentVolumeClaim) error {
	class := v.ClassOf(claim)
	pv := v.Free.ReservedFor(claim)
	if pv == nil && !actor.WaitsForPod(class) {
		pv = v.Free.For(claim, func(*corev1.PersistentVolume) bool { return true })
	}
	if pv != nil {
		return v.bind(pv, claim)
	}
	if name := v.defaultClass(); name != "" && !volume.PersistentVolumeClaimHasClass(claim) {
		next := claim.DeepCopy()
		next.Spec.StorageClassName = &name
		return v.Update(actor.Claims, next)
	}
	if actor.Provisions(class) && claim.Spec.Selector == nil && (!actor.WaitsForPod(class) || volume.IsDelayBindingProvisioning(claim)) {
		return v.provision(claim, class)
	}
	v.unbound[actor.Key(claim)] = true
	return nil
}

// defaultClass returns the newest class that is marked as the default, or "".
func (v *Volumes) defaultClass() (name string) {
	var newest metav1.Time
	for _, obj := range v.Store.List(actor.StorageClasses, "") {
		class := obj.(*storagev1.StorageClass)
		if kinds.IsDefaultStorageClass(class) && (name == "" || newest.Before(&class.CreationTimestamp)) {
			name, newest = class.Name, class.CreationTimestamp
		}
	}
	return name
}

// bind takes the next of the steps that join a volume and a claim.
func (v *Volumes) bind(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) error {
	if pv.Spec.ClaimRef == nil || pv.Spec.ClaimRef.UID == "" {
		return v.Reserve(pv, claim)
	}
	next := claim.DeepCopy()
	if claim.Spec.VolumeName == "" || !metav1.HasAnnotation(claim.ObjectMeta, volume.AnnBindCompleted) {
		if claim.Spec.VolumeName == "" {
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, volume.AnnBoundByController, "yes")
		}
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, volume.AnnBindCompleted, "yes")
		next.Spec.VolumeName = pv.Name
		return v.Update(actor.Claims, next)
	}
	if claim.Status.Phase != corev1.ClaimBound || len(claim.Status.Capacity) == 0 {
		next.Status.Phase, next.Status.AccessModes, next.Status.Capacity = corev1.ClaimBound, slices.Clone(pv.Spec.AccessModes), pv.Spec.Capacity.DeepCopy()
		return v.UpdateStatus(actor.Claims, next)
	}
	if claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0 {
		return v.expand(pv, claim)
	}
	return nil
}
