package budget

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// owner is a pod's reference to its controller.
type owner struct {
	apiVersion, kind, name string
	uid                    types.UID
}

func (a owner) compare(b owner) int {
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.uid, b.uid), cmp.Compare(a.kind, b.kind), cmp.Compare(a.apiVersion, b.apiVersion))
}

// sumOfReplicas adds up what the owners ask for. The ReplicaSets of a Deployment count once, as it.
func (b *Budgets) sumOfReplicas(namespace string, owners actor.Counts[owner]) (sum int32, err error) {
	counted := map[types.UID]bool{}
	for _, o := range slices.SortedFunc(maps.Keys(owners), owner.compare) {
		uid, replicas, err := b.replicasOf(namespace, &metav1.OwnerReference{APIVersion: o.apiVersion, Kind: o.kind, Name: o.name, UID: o.uid})
		if err != nil {
			return 0, err
		}
		if !counted[uid] {
			counted[uid] = true
			sum += replicas
		}
	}
	return sum, nil
}

func (b *Budgets) replicasOf(namespace string, ref *metav1.OwnerReference) (types.UID, int32, error) {
	switch obj := b.Owner(namespace, ref).(type) {
	case nil:
		return "", 0, fmt.Errorf("found no controller %s %q", ref.Kind, ref.Name)
	case *appsv1.ReplicaSet:
		if deployment, ok := b.Owner(namespace, metav1.GetControllerOfNoCopy(obj)).(*appsv1.Deployment); ok {
			return deployment.UID, ptr.Deref(deployment.Spec.Replicas, 1), nil
		}
		return obj.UID, ptr.Deref(obj.Spec.Replicas, 1), nil
	case *appsv1.StatefulSet:
		return obj.UID, ptr.Deref(obj.Spec.Replicas, 1), nil
	case *corev1.ReplicationController:
		return obj.UID, ptr.Deref(obj.Spec.Replicas, 1), nil
	}
	kind := b.OwnerKind(ref)
	if !slices.Contains(kind.Subresources, "scale") {
		return "", 0, fmt.Errorf("%s does not implement the scale subresource", kind.Resource)
	}
	if !kind.Namespaced {
		namespace = ""
	}
	res := b.Do(b.Name, &apiserver.Request{Verb: apiserver.Get, Kind: kind, Subresource: "scale", Namespace: namespace, Name: ref.Name})
	if res.Err != nil {
		return "", 0, res.Err
	}
	return ref.UID, res.Object.(*autoscalingv1.Scale).Spec.Replicas, nil
}
