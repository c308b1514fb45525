// Package podresources adds up what a pod asks for. k8s.io/component-helpers/resource does too,
// but it compiles only with k8s.io/api of its own release, and a user's module may have a newer one.
package podresources

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Needs returns the room that the pod takes on a node.
func Needs(pod *corev1.Pod) corev1.ResourceList {
	needs := Requests(&pod.Spec)
	add(needs, pod.Spec.Overhead)
	return needs
}

// Requests returns what the pod requests as a whole or, where it does not say, what its containers do.
func Requests(spec *corev1.PodSpec) corev1.ResourceList {
	return override(ContainerRequests(spec), ptr.Deref(spec.Resources, corev1.ResourceRequirements{}).Requests)
}

// Limits is [Requests] for limits.
func Limits(spec *corev1.PodSpec) corev1.ResourceList {
	return override(ContainerLimits(spec), ptr.Deref(spec.Resources, corev1.ResourceRequirements{}).Limits)
}

func override(sum, whole corev1.ResourceList) corev1.ResourceList {
	for name, quantity := range whole {
		if IsPodLevel(name) {
			sum[name] = quantity
		}
	}
	return sum
}

// IsPodLevel reports whether a resource can be set for a pod as a whole.
func IsPodLevel(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// IsSidecar reports whether an init container keeps running beside the others.
func IsSidecar(init *corev1.Container) bool {
	return init.RestartPolicy != nil && *init.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// ContainerRequests returns the most that the containers request at any one time.
func ContainerRequests(spec *corev1.PodSpec) corev1.ResourceList {
	return peak(spec, func(c *corev1.Container) corev1.ResourceList { return c.Resources.Requests })
}

// ContainerLimits is [ContainerRequests] for limits.
func ContainerLimits(spec *corev1.PodSpec) corev1.ResourceList {
	return peak(spec, func(c *corev1.Container) corev1.ResourceList { return c.Resources.Limits })
}

// peak follows the pod's start: init containers run one at a time, each beside
// the sidecars before it, and then the others run beside all the sidecars.
func peak(spec *corev1.PodSpec, of func(*corev1.Container) corev1.ResourceList) corev1.ResourceList {
	running := corev1.ResourceList{}
	var moments []corev1.ResourceList
	for i := range spec.InitContainers {
		c, moment := &spec.InitContainers[i], running
		if !IsSidecar(c) {
			moment = running.DeepCopy()
			moments = append(moments, moment)
		}
		add(moment, of(c))
	}
	for i := range spec.Containers {
		add(running, of(&spec.Containers[i]))
	}
	for _, moment := range moments {
		for name, quantity := range moment {
			if most, set := running[name]; !set || quantity.Cmp(most) > 0 {
				running[name] = quantity
			}
		}
	}
	return running
}

func add(sum, more corev1.ResourceList) {
	for name, quantity := range more {
		total := sum[name].DeepCopy()
		total.Add(quantity)
		sum[name] = total
	}
}
