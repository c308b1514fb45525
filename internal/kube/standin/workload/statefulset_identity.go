package workload

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

func identify(pod *corev1.Pod, n int) {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.StatefulSetPodNameLabel, pod.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.PodIndexLabel, strconv.Itoa(n))
}

// mountClaims gives a pod a volume for each claim template.
func (o *ordinals) mountClaims(pod *corev1.Pod) {
	var volumes []corev1.Volume
	for i := range o.set.Spec.VolumeClaimTemplates {
		name := o.set.Spec.VolumeClaimTemplates[i].Name
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name + "-" + pod.Name},
		}})
	}
	pod.Spec.Volumes = append(volumes, pod.Spec.Volumes...)
}

func (o *ordinals) mountsClaims(pod *corev1.Pod) bool {
	for i := range o.set.Spec.VolumeClaimTemplates {
		name := o.set.Spec.VolumeClaimTemplates[i].Name
		if !slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.Name == name && v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == name+"-"+pod.Name
		}) {
			return false
		}
	}
	return true
}

// restoreIdentity gives a pod back its labels and its claims. A pod's volumes cannot change, so if it lacks
// a claim the update is refused, and the set gets no further until someone deletes the pod.
func (o *ordinals) restoreIdentity(n int) error {
	pod := o.pods[n]
	named, mounted := pod.Labels[appsv1.StatefulSetPodNameLabel] == pod.Name, o.mountsClaims(pod)
	abridged := pod.Spec.Hostname == "" && pod.Labels[appsv1.StatefulSetRevisionLabel] == "" // It was written by hand.
	if named && mounted || abridged {
		return nil
	}
	next := pod.DeepCopy()
	if !named {
		identify(next, n)
	}
	if !mounted {
		if err := o.createClaims(n); err != nil {
			return err
		}
		o.mountClaims(next)
	}
	return o.Update(actor.Pods, next)
}
