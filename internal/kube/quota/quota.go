// Package quota says what objects use of a ResourceQuota. Admission and the quota stand-in share it.
package quota

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/podresources"
)

// Quotas is the resource of ResourceQuotas.
const Quotas = "resourcequotas"

const (
	pods, services, claims = "pods", "services", "persistentvolumeclaims"
	ofClass                = ".storageclass.storage.k8s.io/"
)

// countedByName are the resources whose objects are counted under their own name as well as under count/.
var countedByName = []string{"configmaps", "secrets", "replicationcontrollers", Quotas, services, claims}

var computeResources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}

// Counted returns the resource whose objects count towards a limit, or "" if none does.
func Counted(limit corev1.ResourceName) string {
	name := string(limit)
	_, bare, _ := strings.Cut(name, ".")
	switch counted, isCount := strings.CutPrefix(name, "count/"); {
	case isCount && !kinds.IsEvents(counted):
		return counted
	case slices.Contains(countedByName, name):
		return name
	case limit == corev1.ResourceRequestsStorage, strings.Contains(name, ofClass):
		return claims
	case limit == corev1.ResourceServicesNodePorts, limit == corev1.ResourceServicesLoadBalancers:
		return services
	case name == pods, slices.Contains(computeResources, limit),
		slices.Contains(computeResources, corev1.ResourceName(bare)),
		strings.HasPrefix(name, corev1.ResourceHugePagesPrefix),
		strings.HasPrefix(name, corev1.DefaultResourceRequestsPrefix):
		return pods
	}
	return ""
}

func amount(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

// Usage returns what one object of a resource uses.
func Usage(of string, obj kinds.Object, now time.Time) corev1.ResourceList {
	used := corev1.ResourceList{corev1.ResourceName("count/" + of): amount(1)}
	if slices.Contains(countedByName, of) {
		used[corev1.ResourceName(of)] = amount(1)
	}
	switch obj := obj.(type) {
	case *corev1.Pod:
		ended := kinds.PodFinished(obj)
		if until, deleted := ChargedUntil(obj); !ended && (!deleted || !now.After(until)) {
			addPod(used, obj)
		}
	case *corev1.Service:
		addService(used, &obj.Spec)
	case *corev1.PersistentVolumeClaim:
		addClaim(used, obj)
	}
	return used
}

// ChargedUntil returns when a deleted pod stops counting even if it stays, as on a lost node.
func ChargedUntil(pod *corev1.Pod) (_ time.Time, deleted bool) {
	if pod.DeletionTimestamp == nil || pod.DeletionGracePeriodSeconds == nil {
		return time.Time{}, false
	}
	return pod.DeletionTimestamp.Add(time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second), true
}

func addPod(used corev1.ResourceList, pod *corev1.Pod) {
	used[corev1.ResourcePods] = amount(1)
	for name, quantity := range podresources.Needs(pod) {
		used[corev1.DefaultResourceRequestsPrefix+name] = quantity
		if slices.Contains(computeResources, name) || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			used[name] = quantity
		}
	}
	for name, quantity := range podresources.Limits(&pod.Spec) {
		if slices.Contains(computeResources, name) {
			quantity = quantity.DeepCopy()
			quantity.Add(pod.Spec.Overhead[name])
			used["limits."+name] = quantity
		}
	}
}

func addService(used corev1.ResourceList, spec *corev1.ServiceSpec) {
	balanced, ports := spec.Type == corev1.ServiceTypeLoadBalancer, 0
	for _, port := range spec.Ports {
		if spec.Type == corev1.ServiceTypeNodePort ||
			balanced && (ptr.Deref(spec.AllocateLoadBalancerNodePorts, true) || port.NodePort != 0) {
			ports++
		}
	}
	used[corev1.ResourceServicesNodePorts] = amount(ports)
	if balanced {
		used[corev1.ResourceServicesLoadBalancers] = amount(1)
	}
}

func addClaim(used corev1.ResourceList, claim *corev1.PersistentVolumeClaim) {
	size := claim.Spec.Resources.Requests.Storage().DeepCopy()
	if allocated := claim.Status.AllocatedResources.Storage(); allocated.Cmp(size) > 0 {
		size = allocated.DeepCopy()
	}
	size.RoundUp(0)
	used[corev1.ResourceRequestsStorage] = size
	class, annotated := claim.Annotations[corev1.BetaStorageClassAnnotation]
	if !annotated {
		class = ptr.Deref(claim.Spec.StorageClassName, "")
	}
	if class != "" {
		prefix := corev1.ResourceName(class + ofClass)
		used[prefix+claims], used[prefix+corev1.ResourceRequestsStorage] = amount(1), size
	}
}
