package workload

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

func (o *ordinals) claimOf(template *corev1.PersistentVolumeClaim, n int) (name string, stored *corev1.PersistentVolumeClaim) {
	name = template.Name + "-" + o.podName(n)
	return name, actor.Get[*corev1.PersistentVolumeClaim](o.Cluster, actor.Claims, o.set.Namespace, name)
}

// createClaims makes the claims that an ordinal lacks. It fails while an earlier one is still going.
func (o *ordinals) createClaims(n int) error {
	for i := range o.set.Spec.VolumeClaimTemplates {
		template := &o.set.Spec.VolumeClaimTemplates[i]
		name, claim := o.claimOf(template, n)
		if claim != nil {
			ref := metav1.GetControllerOfNoCopy(claim)
			if claim.DeletionTimestamp != nil || ref != nil && ref.Kind == "Pod" && o.pods[n] == nil {
				return fmt.Errorf("pvc %s is being deleted", name)
			}
			continue
		}
		claim = &corev1.PersistentVolumeClaim{ObjectMeta: *template.ObjectMeta.DeepCopy(), Spec: *template.Spec.DeepCopy()}
		claim.Name, claim.Namespace, claim.Labels = name, o.set.Namespace, merged(template.Labels, o.set.Spec.Selector.MatchLabels)
		claim.OwnerReferences = append(claim.OwnerReferences, o.claimOwner(n)...)
		if err := o.Create(actor.Claims, claim); err != nil {
			return err
		}
	}
	return nil
}

// claimOwner returns whom an ordinal's claims are to go with, if anyone.
func (o *ordinals) claimOwner(n int) []metav1.OwnerReference {
	switch policy := o.set.Spec.PersistentVolumeClaimRetentionPolicy; {
	case policy == nil:
	case policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType && !o.wanted(n):
		return actor.ControlledBy(o.pods[n])
	case policy.WhenDeleted == appsv1.DeletePersistentVolumeClaimRetentionPolicyType:
		return actor.ControlledBy(o.set)
	}
	return nil
}

// applyRetention gives the claims of existing pods their owners. The garbage collector does the rest.
func (o *ordinals) applyRetention() error {
	unchecked := actor.Sorted(o.unchecked)
	for i := range o.set.Spec.VolumeClaimTemplates {
		for _, n := range unchecked {
			name, claim := o.claimOf(&o.set.Spec.VolumeClaimTemplates[i], n)
			if o.claims[o.set.Namespace+"/"+name] = (claimant{o.roster, n}); claim == nil {
				continue
			}
			refs := slices.DeleteFunc(slices.Clone(claim.OwnerReferences), func(ref metav1.OwnerReference) bool {
				return ref.UID == o.set.UID || ref.UID == o.pods[n].UID
			})
			if !slices.ContainsFunc(refs, func(ref metav1.OwnerReference) bool { return ref.Controller != nil && *ref.Controller }) {
				refs = append(refs, o.claimOwner(n)...)
			}
			kept := func(ref metav1.OwnerReference) bool {
				return slices.ContainsFunc(claim.OwnerReferences, func(old metav1.OwnerReference) bool { return old.UID == ref.UID })
			}
			if len(refs) == len(claim.OwnerReferences) && (len(refs) == 0 || kept(refs[len(refs)-1])) {
				continue
			}
			next := claim.DeepCopy()
			next.OwnerReferences = refs
			if err := o.Update(actor.Claims, next); err != nil {
				return err
			}
		}
	}
	clear(o.unchecked)
	return nil
}
