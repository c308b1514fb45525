package table

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

func serviceCells(service *corev1.Service, _ clock) []any {
	spec := service.Spec
	external := cmp.Or(strings.Join(spec.ExternalIPs, ","), none)
	switch spec.Type {
	case corev1.ServiceTypeExternalName:
		external = spec.ExternalName
	case corev1.ServiceTypeLoadBalancer:
		var addresses []string
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			addresses = append(addresses, cmp.Or(ingress.IP, ingress.Hostname))
		}
		slices.Sort(addresses)
		external = cmp.Or(strings.Join(append(addresses, spec.ExternalIPs...), ","), "<pending>")
	}
	ports := joined(spec.Ports, func(p corev1.ServicePort) string {
		if p.NodePort > 0 {
			return fmt.Sprintf("%d:%d/%s", p.Port, p.NodePort, p.Protocol)
		}
		return fmt.Sprintf("%d/%s", p.Port, p.Protocol)
	})
	return []any{spec.Type, cmp.Or(spec.ClusterIP, none), external, cmp.Or(ports, none), labels.FormatLabels(spec.Selector)}
}

func endpointsCells(endpoints *corev1.Endpoints, _ clock) []any { //nolint:staticcheck // deprecated, but served
	if len(endpoints.Subsets) == 0 {
		return []any{none}
	}
	var addresses []string
	for _, subset := range endpoints.Subsets {
		if len(subset.Ports) == 0 {
			for _, address := range subset.Addresses {
				addresses = append(addresses, address.IP)
			}
		}
		for _, port := range subset.Ports {
			for _, address := range subset.Addresses {
				addresses = append(addresses, net.JoinHostPort(address.IP, strconv.Itoa(int(port.Port))))
			}
		}
	}
	return []any{firstFew(addresses, "")}
}

func ingressCells(ingress *networkingv1.Ingress, _ clock) []any {
	var hosts []string
	for _, rule := range ingress.Spec.Rules {
		if rule.Host != "" {
			hosts = append(hosts, rule.Host)
		}
	}
	ports := "80"
	if len(ingress.Spec.TLS) > 0 {
		ports = "80, 443"
	}
	address := joined(ingress.Status.LoadBalancer.Ingress, func(i networkingv1.IngressLoadBalancerIngress) string { return cmp.Or(i.IP, i.Hostname) })
	return []any{ptr.Deref(ingress.Spec.IngressClassName, none), firstFew(hosts, "*"), address, ports}
}
