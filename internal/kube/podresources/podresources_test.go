package podresources

import (
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	library "k8s.io/component-helpers/resource"
)

func TestAgreesWithKubernetes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	list := func() corev1.ResourceList {
		list := corev1.ResourceList{}
		for _, name := range []corev1.ResourceName{"cpu", "memory", "hugepages-2Mi", "example.com/gpu"} {
			if random.IntN(2) == 0 {
				list[name] = *resource.NewMilliQuantity(random.Int64N(5)*500, resource.DecimalSI)
			}
		}
		return list
	}
	containers := func() []corev1.Container {
		containers := make([]corev1.Container, random.IntN(4))
		for i := range containers {
			containers[i].Resources = corev1.ResourceRequirements{Requests: list(), Limits: list()}
			if random.IntN(2) == 0 {
				containers[i].RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
			}
		}
		return containers
	}
	for range 2000 {
		pod := &corev1.Pod{Spec: corev1.PodSpec{InitContainers: containers(), Containers: containers(), Overhead: list()}}
		if random.IntN(2) == 0 {
			pod.Spec.Resources = &corev1.ResourceRequirements{Requests: list()}
		}
		var plain library.PodResourcesOptions
		got := []corev1.ResourceList{Needs(pod), ContainerRequests(&pod.Spec), ContainerLimits(&pod.Spec)}
		want := []corev1.ResourceList{library.PodRequests(pod, plain), library.AggregateContainerRequests(pod, plain), library.AggregateContainerLimits(pod, plain)}
		if !equality.Semantic.DeepEqual(got, want) {
			t.Fatalf("for %v\ngot  %v\nwant %v", pod.Spec, got, want)
		}
	}
}
