// Package volumes stands in for the controllers of claims and volumes, and for a storage driver behind every StorageClass.
package volumes

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	claimProtection  = "kubernetes.io/pvc-protection"
	volumeProtection = "kubernetes.io/pv-protection"
	// driverFinalizer is on volumes that were dumped from a real cluster.
	driverFinalizer = "external-provisioner.volume.kubernetes.io/finalizer"

	podPrefix = "pod:"
)

// Volumes is the stand-in. Its keys are "namespace/claim", "volume", and "pod:namespace/name" for ephemeral volumes.
type Volumes struct {
	actor.Client
	// unbound holds the claims that a new volume or class may help.
	unbound map[string]bool
	// busy says until when the driver works on a claim.
	busy map[string]time.Time
}

// New returns the stand-in.
func New(client actor.Client) *Volumes {
	return &Volumes{client, map[string]bool{}, map[string]time.Time{}}
}

// Observe implements [actor.Actor].
func (v *Volumes) Observe(change apiserver.Change) {
	switch obj := change.New.(type) {
	case *corev1.PersistentVolumeClaim:
		key := actor.Key(obj)
		if delete(v.unbound, key); change.Deleted {
			delete(v.busy, key)
		}
		v.Wake(key)
		if obj.Spec.VolumeName != "" {
			v.Wake(obj.Spec.VolumeName)
		} else if name := provisionedName(obj); change.Deleted && v.volume(name) != nil {
			v.Wake(name)
		}
	case *corev1.PersistentVolume:
		v.Wake(obj.Name)
		if ref := obj.Spec.ClaimRef; ref != nil {
			v.Wake(ref.Namespace + "/" + ref.Name)
		} else {
			v.wakeUnbound()
		}
	case *corev1.Pod:
		for i := range obj.Spec.Volumes {
			source := &obj.Spec.Volumes[i]
			if source.Ephemeral != nil && change.Old == nil {
				v.Wake(podPrefix + actor.Key(obj))
			}
			if name := actor.ClaimName(obj, source); name != "" && (change.Deleted || obj.DeletionTimestamp != nil) {
				v.Wake(obj.Namespace + "/" + name)
			}
		}
	default:
		if change.Kind.Resource == actor.StorageClasses {
			v.wakeUnbound()
		}
	}
}

func (v *Volumes) wakeUnbound() {
	for _, key := range actor.Sorted(v.unbound) {
		v.Wake(key)
	}
}

// Turn implements [actor.Actor]. Each turn makes one write, which brings the next turn.
func (v *Volumes) Turn(key string) error {
	if podKey, ok := strings.CutPrefix(key, podPrefix); ok {
		return v.createEphemeral(actor.ByKey[*corev1.Pod](v.Cluster, actor.Pods, podKey))
	}
	if !strings.Contains(key, "/") {
		return v.tendVolume(v.volume(key))
	}
	return v.tendClaim(actor.ByKey[*corev1.PersistentVolumeClaim](v.Cluster, actor.Claims, key))
}

func (v *Volumes) volume(name string) *corev1.PersistentVolume {
	return actor.Get[*corev1.PersistentVolume](v.Cluster, actor.Volumes, "", name)
}

func (v *Volumes) claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return actor.Get[*corev1.PersistentVolumeClaim](v.Cluster, actor.Claims, namespace, name)
}

func (v *Volumes) createEphemeral(pod *corev1.Pod) error {
	if pod == nil || pod.DeletionTimestamp != nil {
		return nil
	}
	for _, source := range pod.Spec.Volumes {
		name := actor.ClaimName(pod, &source)
		if source.Ephemeral == nil || source.Ephemeral.VolumeClaimTemplate == nil || v.claim(pod.Namespace, name) != nil {
			continue
		}
		template := source.Ephemeral.VolumeClaimTemplate.DeepCopy()
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		claim.Name, claim.Namespace = name, pod.Namespace
		claim.OwnerReferences = actor.ControlledBy(pod)
		if err := v.Create(actor.Claims, claim); err != nil {
			return err
		}
	}
	return nil
}

// phaseOf returns the phase that a volume should be in.
func (v *Volumes) phaseOf(pv *corev1.PersistentVolume) corev1.PersistentVolumePhase {
	ref := pv.Spec.ClaimRef
	if ref == nil || ref.UID == "" {
		return corev1.VolumeAvailable
	}
	claim := v.claim(ref.Namespace, ref.Name)
	switch {
	case claim != nil && claim.UID == ref.UID && claim.Spec.VolumeName == "":
		return pv.Status.Phase
	case claim != nil && claim.UID == ref.UID && claim.Spec.VolumeName == pv.Name:
		return corev1.VolumeBound
	case pv.Status.Phase == corev1.VolumeFailed:
		return corev1.VolumeFailed
	}
	return corev1.VolumeReleased
}

func (v *Volumes) tendVolume(pv *corev1.PersistentVolume) error {
	if pv == nil {
		return nil
	}
	next := pv.DeepCopy()
	if next.Status.Phase = v.phaseOf(pv); next.Status.Phase != pv.Status.Phase {
		return v.UpdateStatus(actor.Volumes, next)
	}
	switch released, policy := pv.Status.Phase == corev1.VolumeReleased, pv.Spec.PersistentVolumeReclaimPolicy; {
	case pv.DeletionTimestamp != nil:
		next.Finalizers = actor.Without(actor.Without(pv.Finalizers, volumeProtection), driverFinalizer)
		if pv.Status.Phase != corev1.VolumeBound && len(next.Finalizers) < len(pv.Finalizers) {
			return v.Update(actor.Volumes, next)
		}
	case !slices.Contains(pv.Finalizers, volumeProtection):
		next.Finalizers = append(next.Finalizers, volumeProtection)
		return v.Update(actor.Volumes, next)
	case released && policy == corev1.PersistentVolumeReclaimRecycle:
		v.NotModelled("recycling PersistentVolume " + pv.Name)
	case released && policy == corev1.PersistentVolumeReclaimDelete && pv.Annotations[volume.AnnDynamicallyProvisioned] != "":
		return v.Delete(actor.Volumes, pv, metav1.DeleteOptions{})
	}
	return nil
}
