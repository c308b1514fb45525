package kubelet

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// lack is an object that a pod cannot start without, and how its containers' status says so.
type lack struct{ object, reason, message string }

// lacking returns the first thing that the pod's volumes or environment need and do not have, or nil.
func (t *podTurn) lacking() *lack {
	var first *lack
	for i := range t.pod.Spec.Volumes {
		first = cmp.Or(first, t.lackOfVolume(&t.pod.Spec.Volumes[i]))
	}
	if first != nil {
		// A real kubelet names a failed mount only in an Event.
		return &lack{object: first.object, reason: creating}
	}
	return cmp.Or(t.lackOfEnvironment(t.pod.Spec.InitContainers), t.lackOfEnvironment(t.pod.Spec.Containers))
}

func (t *podTurn) lackOfEnvironment(containers []corev1.Container) (first *lack) {
	for i := range containers {
		for _, from := range containers[i].EnvFrom {
			if ref := from.ConfigMapRef; ref != nil {
				first = cmp.Or(first, t.lackOf(actor.ConfigMaps, ref.Name, ref.Optional))
			}
			if ref := from.SecretRef; ref != nil {
				first = cmp.Or(first, t.lackOf(actor.Secrets, ref.Name, ref.Optional))
			}
		}
		for _, env := range containers[i].Env {
			if env.ValueFrom == nil {
				continue
			}
			if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
				first = cmp.Or(first, t.lackOf(actor.ConfigMaps, ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key}))
			}
			if ref := env.ValueFrom.SecretKeyRef; ref != nil {
				first = cmp.Or(first, t.lackOf(actor.Secrets, ref.Name, ref.Optional, corev1.KeyToPath{Key: ref.Key}))
			}
		}
	}
	return first
}

func (t *podTurn) lackOfVolume(volume *corev1.Volume) (first *lack) {
	switch {
	case volume.ConfigMap != nil:
		return t.lackOf(actor.ConfigMaps, volume.ConfigMap.Name, volume.ConfigMap.Optional, volume.ConfigMap.Items...)
	case volume.Secret != nil:
		return t.lackOf(actor.Secrets, volume.Secret.SecretName, volume.Secret.Optional, volume.Secret.Items...)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if from := source.ConfigMap; from != nil {
				first = cmp.Or(first, t.lackOf(actor.ConfigMaps, from.Name, from.Optional, from.Items...))
			}
			if from := source.Secret; from != nil {
				first = cmp.Or(first, t.lackOf(actor.Secrets, from.Name, from.Optional, from.Items...))
			}
		}
	}
	if name := actor.ClaimName(t.pod, volume); name != "" {
		if claim := actor.Get[*corev1.PersistentVolumeClaim](t.Cluster, actor.Claims, t.pod.Namespace, name); claim == nil || claim.Status.Phase != corev1.ClaimBound {
			return &lack{object: actor.Claims + "/" + t.pod.Namespace + "/" + name}
		}
	}
	return first
}

// lackOf checks that a ConfigMap or Secret exists and has the keys.
func (t *podTurn) lackOf(resource, name string, optional *bool, keys ...corev1.KeyToPath) *lack {
	// Dumped pods mount the root CA, whether or not its stand-in is on.
	if ptr.Deref(optional, false) || resource == actor.ConfigMaps && name == actor.RootCA {
		return nil
	}
	missing := &lack{object: resource + "/" + t.pod.Namespace + "/" + name, reason: "CreateContainerConfigError"}
	obj := t.Store.Get(resource, t.pod.Namespace, name)
	if obj == nil {
		missing.message = fmt.Sprintf("%s %q not found", strings.TrimSuffix(resource, "s"), name)
		return missing
	}
	for _, item := range keys {
		var text, binary bool
		switch obj := obj.(type) {
		case *corev1.ConfigMap:
			_, text = obj.Data[item.Key]
			_, binary = obj.BinaryData[item.Key]
		case *corev1.Secret:
			_, binary = obj.Data[item.Key]
		}
		if !text && !binary {
			missing.message = fmt.Sprintf("couldn't find key %s in %s %s", item.Key, obj.GetObjectKind().GroupVersionKind().Kind, actor.Key(obj))
			return missing
		}
	}
	return nil
}
