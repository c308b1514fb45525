package actor

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// ClassOf returns the claim's StorageClass, or nil.
func (c *Cluster) ClassOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	return Get[*storagev1.StorageClass](c, StorageClasses, "", volume.GetPersistentVolumeClaimClass(claim))
}

// WaitsForPod reports whether claims of the class, which may be nil, are bound only once a pod is scheduled.
func WaitsForPod(class *storagev1.StorageClass) bool {
	return class != nil && ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// Provisions reports whether the class, which may be nil, makes volumes on demand.
func Provisions(class *storagev1.StorageClass) bool {
	return class != nil && class.Provisioner != volume.NotSupportedProvisioner
}

// AllowedTopology returns the nodes that a class can make volumes for, or nil for all.
func AllowedTopology(class *storagev1.StorageClass) *corev1.NodeSelector {
	if len(class.AllowedTopologies) == 0 {
		return nil
	}
	selector := &corev1.NodeSelector{}
	for _, allowed := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, e := range allowed.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values})
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return selector.DeepCopy()
}

// Suits reports whether a volume has the class, size and modes that a claim asks for.
func Suits(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	return pv.DeletionTimestamp == nil && pv.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 &&
		volume.GetPersistentVolumeClass(pv) == volume.GetPersistentVolumeClaimClass(claim) &&
		volume.CheckAccessModes(claim, pv) && !volume.CheckVolumeModeMismatches(&claim.Spec, &pv.Spec)
}

// FreeVolumes holds, by name, the volumes that no claim is bound to. Its zero value is empty.
type FreeVolumes map[string]*corev1.PersistentVolume

// Update records a volume's change. after is nil if it is gone.
func (f *FreeVolumes) Update(name string, after *corev1.PersistentVolume) {
	if after == nil || after.Spec.ClaimRef != nil && after.Status.Phase != corev1.VolumeAvailable && after.Status.Phase != corev1.VolumePending {
		delete(*f, name)
		return
	}
	if *f == nil {
		*f = FreeVolumes{}
	}
	(*f)[name] = after
}

// ReservedFor returns a volume that names the claim, or nil.
func (f FreeVolumes) ReservedFor(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	return f.smallest(func(pv *corev1.PersistentVolume) bool {
		return volume.IsVolumeBoundToClaim(pv, claim) && pv.DeletionTimestamp == nil && volume.CheckAccessModes(claim, pv) &&
			pv.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0
	})
}

// For returns the smallest unreserved volume that suits the claim and passes the test, or nil.
func (f FreeVolumes) For(claim *corev1.PersistentVolumeClaim, usable func(*corev1.PersistentVolume) bool) *corev1.PersistentVolume {
	return f.smallest(func(pv *corev1.PersistentVolume) bool {
		return pv.Spec.ClaimRef == nil && Suits(pv, claim) && usable(pv) &&
			(claim.Spec.Selector == nil || Selector(claim.Spec.Selector).Matches(labels.Set(pv.Labels)))
	})
}

func (f FreeVolumes) smallest(accept func(*corev1.PersistentVolume) bool) (best *corev1.PersistentVolume) {
	for _, pv := range f {
		if !accept(pv) {
			continue
		}
		if best == nil {
			best = pv
		} else if order := pv.Spec.Capacity.Storage().Cmp(*best.Spec.Capacity.Storage()); order < 0 || order == 0 && pv.Name < best.Name {
			best = pv
		}
	}
	return best
}

// Reserve points a volume at a claim.
func (c Client) Reserve(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) error {
	next, _, err := volume.GetBindVolumeToClaim(pv, claim)
	if err != nil {
		return err
	}
	return c.Update(Volumes, next)
}
