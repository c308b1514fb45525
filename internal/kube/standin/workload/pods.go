package workload

import (
	"cmp"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// podFrom returns a new pod for an owner. Its labels are never nil.
func podFrom(owner kinds.Object, template *corev1.PodTemplateSpec) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: owner.GetName() + "-", Namespace: owner.GetNamespace(), OwnerReferences: actor.ControlledBy(owner),
			Labels: merged(template.Labels), Annotations: maps.Clone(template.Annotations), Finalizers: slices.Clone(template.Finalizers),
		},
		Spec: *template.Spec.DeepCopy(),
	}
}

// merged returns a new map with the entries of all; the last wins.
func merged(all ...map[string]string) map[string]string {
	sum := map[string]string{}
	for _, m := range all {
		maps.Copy(sum, m)
	}
	return sum
}

func deletePod(c actor.Client, pod *corev1.Pod) error {
	return c.Delete(actor.Pods, pod, metav1.DeleteOptions{})
}

// encoded returns bytes that are equal for equal templates, whatever hash a Deployment has labelled them with.
func encoded(template *corev1.PodTemplateSpec) []byte {
	plain := *template
	plain.Labels = merged(template.Labels)
	delete(plain.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	data, _ := plain.Marshal() // It fails only for values that the API cannot hold.
	return data
}

// templateHash has the form of a real template hash, but not its value.
func templateHash(template *corev1.PodTemplateSpec, collisions *int32) string {
	hash := fnv.New32a()
	hash.Write(strconv.AppendInt(encoded(template), int64(ptr.Deref(collisions, 0)), 10))
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
}

// available reports whether a pod has been Ready for long enough, and asks for a turn when it will have been.
func available(c actor.Client, key string, pod *corev1.Pod, minReadySeconds int32) bool {
	return actor.Ready(pod) && (minReadySeconds == 0 || c.Due(key, readySince(pod).Add(seconds(minReadySeconds))))
}

func readySince(pod *corev1.Pod) time.Time {
	if !actor.Ready(pod) {
		return time.Time{}
	}
	return actor.PodCondition(pod, corev1.PodReady).LastTransitionTime.Time
}

func seconds[N int32 | int64](n N) time.Duration { return time.Duration(n) * time.Second }

// scaled resolves a number or percentage that the API has validated.
func scaled(value *intstr.IntOrString, total int32, roundUp bool) int32 {
	n, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(value, &intstr.IntOrString{}), int(total), roundUp)
	return int32(n)
}

func count(holds bool) int32 {
	if holds {
		return 1
	}
	return 0
}
