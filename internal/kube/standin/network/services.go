// Package network stands in for the controllers of Endpoints, EndpointSlices and load balancers.
// Their keys are Services' "namespace/name".
package network

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	netutils "k8s.io/utils/net"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/podresources"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// The API server's own Service has no pods. It keeps that Service's endpoints itself.
const (
	apiService = "kubernetes"
	apiAddress = "172.16.0.1"
	apiPort    = 6443
)

// selection wakes a Service when it changes, or what it shows of one of its pods does.
type selection struct {
	actor.Client
	selectors actor.Selectors[string]
}

func (s *selection) observe(change apiserver.Change) {
	switch change.Kind.Resource {
	case actor.Services:
		before, after := actor.Sides[*corev1.Service](change)
		key := actor.Key(change.New)
		s.selectors.Remove(key)
		if selects(after) {
			s.selectors.Add(key, after.Namespace, labels.SelectorFromValidatedSet(after.Spec.Selector))
		}
		if before != nil || selects(after) {
			s.Wake(key)
		}
	case actor.Pods:
		before, after := actor.Sides[*corev1.Pod](change)
		if before != nil && after != nil && sameEndpoint(before, after) {
			return
		}
		for _, pod := range [...]*corev1.Pod{before, after} {
			if pod == nil || pod.Status.PodIP == "" {
				continue
			}
			for _, key := range s.selectors.Selecting(pod.Namespace, pod.Labels) {
				s.Wake(key)
			}
		}
	}
}

func sameEndpoint(a, b *corev1.Pod) bool {
	return a.Status.PodIP == b.Status.PodIP && actor.Ready(a) == actor.Ready(b) &&
		kinds.PodFinished(a) == kinds.PodFinished(b) && (a.DeletionTimestamp == nil) == (b.DeletionTimestamp == nil) &&
		maps.Equal(a.Labels, b.Labels)
}

// selects reports whether a Service, which may be nil, gets its endpoints from pods.
func selects(service *corev1.Service) bool {
	return service != nil && service.Spec.Type != corev1.ServiceTypeExternalName && len(service.Spec.Selector) > 0
}

// members returns the pods of a Service that have an address and have not finished.
func (s *selection) members(service *corev1.Service) []*corev1.Pod {
	pods := s.Pods.Matching(service.Namespace, labels.SelectorFromValidatedSet(service.Spec.Selector))
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.PodIP == "" || kinds.PodFinished(pod) })
}

func familiesOf(service *corev1.Service) []corev1.IPFamily {
	if len(service.Spec.IPFamilies) == 0 {
		return []corev1.IPFamily{corev1.IPv4Protocol}
	}
	return service.Spec.IPFamilies
}

func familyOf(ip string) corev1.IPFamily {
	if netutils.IsIPv6String(ip) {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}

// addressOf returns a pod's address in a family. Its IP is empty if it has none.
func addressOf(service *corev1.Service, pod *corev1.Pod, family corev1.IPFamily) corev1.EndpointAddress {
	address := corev1.EndpointAddress{
		TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
	}
	for _, own := range append([]corev1.PodIP{{IP: pod.Status.PodIP}}, pod.Status.PodIPs...) {
		if address.IP == "" && familyOf(own.IP) == family {
			address.IP = own.IP
		}
	}
	if pod.Spec.NodeName != "" {
		address.NodeName = new(pod.Spec.NodeName)
	}
	if pod.Spec.Subdomain == service.Name {
		address.Hostname = pod.Spec.Hostname
	}
	return address
}

// TargetPort returns the pod's port for one of a Service's, or 0 if that is a name which the pod lacks.
func TargetPort(pod *corev1.Pod, port *corev1.ServicePort) int32 {
	if port.TargetPort.Type == intstr.Int {
		return port.TargetPort.IntVal
	}
	for i, container := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if i >= len(pod.Spec.Containers) && !podresources.IsSidecar(&container) {
			continue
		}
		for _, own := range container.Ports {
			if own.Name == port.TargetPort.StrVal && own.Protocol == port.Protocol {
				return own.ContainerPort
			}
		}
	}
	return 0
}

// portsOf returns the ports at which a pod serves a Service.
func portsOf(service *corev1.Service, pod *corev1.Pod) (ports []corev1.EndpointPort) {
	for _, port := range service.Spec.Ports {
		if number := TargetPort(pod, &port); number != 0 {
			ports = append(ports, corev1.EndpointPort{
				Name: port.Name, Port: number, Protocol: port.Protocol, AppProtocol: port.AppProtocol,
			})
		}
	}
	return ports
}

// inherited returns the labels that a Service passes on.
func inherited(service *corev1.Service) map[string]string {
	all := map[string]string{}
	maps.Copy(all, service.Labels)
	delete(all, corev1.IsHeadlessService)
	if service.Spec.ClusterIP == corev1.ClusterIPNone {
		all[corev1.IsHeadlessService] = ""
	}
	return all
}
