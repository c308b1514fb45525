package volumezone

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelpers "k8s.io/component-helpers/storage/volume"
)

// unschedulable says why a pod cannot be placed until something changes. Any other error is a fault.
type unschedulable string

func (u unschedulable) Error() string { return string(u) }

var topologyKeys = []string{
	corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
}

// constraint is one topology label of a volume.
type constraint struct {
	key    string
	values []string
}

// constraints resolves a pod's claims in order, and stops at the first that it rejects.
func (s *Scheduler) constraints(ctx context.Context, pod *corev1.Pod) ([]constraint, error) {
	var all []constraint
	for _, source := range pod.Spec.Volumes {
		if source.PersistentVolumeClaim == nil {
			continue
		}
		topology, err := s.topology(ctx, pod.Namespace, source.PersistentVolumeClaim.ClaimName)
		if err != nil {
			return nil, err
		}
		for _, key := range topologyKeys {
			if values := strings.Split(topology[key], "__"); !slices.Contains(values, "") {
				all = append(all, constraint{key, values})
			}
		}
	}
	return all, nil
}

// topology returns the labels of a claim's volume, or none if the claim waits for its first consumer.
func (s *Scheduler) topology(ctx context.Context, namespace, name string) (map[string]string, error) {
	if name == "" {
		return nil, s.reject("a claim has no name")
	}
	claim, err := s.Client.CoreV1().PersistentVolumeClaims(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, s.lookupFailed(err)
	}
	if claim.Spec.VolumeName != "" {
		volume, err := s.Client.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
		if err != nil {
			return nil, s.lookupFailed(err)
		}
		return volume.Labels, nil
	}
	className := volumehelpers.GetPersistentVolumeClaimClass(claim)
	if className == "" {
		return nil, s.reject("the claim %q has neither a volume nor a class", name)
	}
	class, err := s.Client.StorageV1().StorageClasses().Get(ctx, className, metav1.GetOptions{})
	if err != nil {
		return nil, s.lookupFailed(err)
	}
	if mode := class.VolumeBindingMode; mode == nil || *mode != storagev1.VolumeBindingWaitForFirstConsumer {
		return nil, s.reject("the claim %q is not bound", name)
	}
	return nil, nil
}

func (s *Scheduler) reject(format string, args ...any) error {
	if s.Defect == MissingIsError {
		// Defect: the state of the pod's storage is reported as a fault of the scheduler.
		return fmt.Errorf(format, args...)
	}
	return unschedulable(fmt.Sprintf(format, args...))
}

func (s *Scheduler) lookupFailed(err error) error {
	if s.Defect == ErrorIsUnschedulable {
		// Defect: the first fix went too far, and took every failed lookup for a missing object.
		return unschedulable(err.Error())
	}
	if apierrors.IsNotFound(err) {
		return s.reject("%v", err)
	}
	return err
}

func satisfies(node *corev1.Node, constraints []constraint) bool {
	if !slices.ContainsFunc(topologyKeys, func(key string) bool { return metav1.HasLabel(node.ObjectMeta, key) }) {
		return true
	}
	for _, c := range constraints {
		value, found := node.Labels[c.key]
		if !found {
			value = node.Labels[strings.Replace(c.key, "failure-domain.beta.", "topology.", 1)]
		}
		if !slices.Contains(c.values, value) {
			return false
		}
	}
	return true
}
