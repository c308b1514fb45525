package volumes

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// driverTime is how long making or growing a volume takes.
const driverTime = 500 * time.Millisecond

// worked reports whether the driver has spent its time on the claim, and sets it to work if it has not begun.
func (v *Volumes) worked(claim *corev1.PersistentVolumeClaim) bool {
	key := actor.Key(claim)
	if _, begun := v.busy[key]; !begun {
		v.busy[key] = v.Now().Add(driverTime)
	}
	if !v.Due(key, v.busy[key]) {
		return false
	}
	delete(v.busy, key)
	return true
}

func provisionedName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

func (v *Volumes) provision(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) error {
	if claim.Annotations[volume.AnnStorageProvisioner] != class.Provisioner {
		next := claim.DeepCopy()
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, volume.AnnStorageProvisioner, class.Provisioner)
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, volume.AnnBetaStorageProvisioner, class.Provisioner)
		return v.Update(actor.Claims, next)
	}
	name := provisionedName(claim)
	if v.volume(name) != nil || !v.worked(claim) {
		return nil
	}
	spec := claim.Spec.DeepCopy()
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volume.AnnDynamicallyProvisioned: class.Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: corev1.ResourceList{corev1.ResourceStorage: *spec.Resources.Requests.Storage()}, AccessModes: spec.AccessModes, VolumeMode: spec.VolumeMode,
			StorageClassName: class.Name, MountOptions: slices.Clone(class.MountOptions),
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			ClaimRef:                      &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driverName(class), VolumeHandle: name}},
		},
	}
	reach := actor.AllowedTopology(class)
	if node := v.Node(claim.Annotations[volume.AnnSelectedNode]); node != nil && node.Labels[corev1.LabelTopologyZone] != "" {
		reach = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[corev1.LabelTopologyZone]}},
		}}}}
	}
	if reach != nil {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: reach}
	}
	return v.Create(actor.Volumes, pv)
}

// driverName turns a provisioner's name, which may have a slash, into a CSI driver's, which may not.
func driverName(class *storagev1.StorageClass) string {
	return strings.ReplaceAll(class.Provisioner, "/", ".")
}

// expand takes the next step in growing a volume to what its claim now asks for.
func (v *Volumes) expand(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) error {
	resizing := func(c corev1.PersistentVolumeClaimCondition) bool {
		return c.Type == corev1.PersistentVolumeClaimResizing
	}
	next, wanted := claim.DeepCopy(), claim.Spec.Resources.Requests.Storage().DeepCopy()
	switch {
	case pv.Spec.Capacity.Storage().Cmp(wanted) >= 0:
		next.Status.Capacity, next.Status.Conditions = pv.Spec.Capacity.DeepCopy(), slices.DeleteFunc(next.Status.Conditions, resizing)
	case !slices.ContainsFunc(claim.Status.Conditions, resizing):
		next.Status.Conditions = append(next.Status.Conditions,
			corev1.PersistentVolumeClaimCondition{Type: corev1.PersistentVolumeClaimResizing, Status: corev1.ConditionTrue, LastTransitionTime: v.Stamp()})
	case v.worked(claim):
		grown := pv.DeepCopy()
		grown.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: wanted}
		return v.Update(actor.Volumes, grown)
	default:
		return nil
	}
	return v.UpdateStatus(actor.Claims, next)
}
