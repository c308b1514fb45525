package kinds

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
)

const onlyBalanced = "may only be used when `type` is 'LoadBalancer'"

func checkService(root spot, s, old *corev1.Service) {
	at, spec := root.in("spec"), &s.Spec
	oneOf(at.in("type"), spec.Type, corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	at.in("selector").labels(spec.Selector)
	checkServicePorts(at.in("ports"), spec)
	checkClusterIPs(at, spec)
	checkExposure(at, spec)
	if ranges, set := s.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]; set && len(spec.LoadBalancerSourceRanges) == 0 {
		at := root.in("metadata", "annotations").key(corev1.AnnotationLoadBalancerSourceRangesKey)
		at.forbidIf(!isBalanced(spec), onlyBalanced)
		for cidr := range strings.FieldsFuncSeq(strings.TrimSpace(ranges), func(r rune) bool { return r == ',' }) {
			at.cidr(strings.TrimSpace(cidr))
		}
	}
	mode, hasMode := s.Annotations[corev1.AnnotationTopologyMode]
	if hints, hasHints := s.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints]; hasMode && hasHints && mode != hints {
		root.in("metadata", "annotations").key(corev1.AnnotationTopologyMode).
			invalid(mode, "must match annotations["+corev1.DeprecatedAnnotationTopologyAwareHints+"] when both are specified")
	}
	if oneOf(at.in("sessionAffinity"), spec.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone) && spec.SessionAffinityConfig != nil {
		betweenIfSet(at.in("sessionAffinityConfig", "clientIP", "timeoutSeconds"), spec.SessionAffinityConfig.ClientIP.TimeoutSeconds, 1, 86400)
	}
	optionalOneOf(at.in("internalTrafficPolicy"), spec.InternalTrafficPolicy, "Cluster", "Local")
	optionalOneOf(at.in("trafficDistribution"), spec.TrafficDistribution, "PreferClose", "PreferSameZone", "PreferSameNode")
	if old == nil {
		return
	}
	was := &old.Spec
	if !isAlias(spec) && !isAlias(was) {
		if len(spec.ClusterIPs) > 0 && len(was.ClusterIPs) > 0 && spec.ClusterIPs[0] != was.ClusterIPs[0] {
			at.in("clusterIPs").item(0).invalid(spec.ClusterIPs, "may not change once set")
		}
		if spec.ClusterIP != corev1.ClusterIPNone && len(spec.IPFamilies) > 0 && len(was.IPFamilies) > 0 && spec.IPFamilies[0] != was.IPFamilies[0] {
			at.in("ipFamilies").item(0).invalid(spec.IPFamilies, "may not change once set")
		}
	}
	if isBalanced(spec) && isBalanced(was) && !ptr.Equal(spec.LoadBalancerClass, was.LoadBalancerClass) {
		at.in("loadBalancerClass").invalid(spec.LoadBalancerClass, "may not change once set")
	}
	at.in("healthCheckNodePort").forbidIf(hasHealthPort(spec) && hasHealthPort(was) && spec.HealthCheckNodePort != was.HealthCheckNodePort, "field is immutable")
}

func checkServicePorts(list spot, spec *corev1.ServiceSpec) {
	list.need(len(spec.Ports) > 0 || spec.ClusterIP == corev1.ClusterIPNone || isAlias(spec))
	for i, port := range spec.Ports {
		at, earlier := list.item(i), spec.Ports[:i]
		at.in("name").need(port.Name != "" || len(spec.Ports) == 1)
		at.in("name").isIfSet(dnsLabel, port.Name)
		if port.Name != "" && repeats(spec.Ports, i, func(p *corev1.ServicePort) string { return p.Name }) {
			at.in("name").duplicate(port.Name)
		}
		at.in("port").port(port.Port)
		at.in("targetPort").portOrName(port.TargetPort)
		checkProtocol(at.in("protocol"), port.Protocol)
		checkAppProtocol(at, port.AppProtocol)
		at.in("nodePort").forbidIf(port.NodePort != 0 && spec.Type == corev1.ServiceTypeClusterIP, "may not be used when `type` is 'ClusterIP'")
		if port.NodePort != 0 && slices.ContainsFunc(earlier, func(p corev1.ServicePort) bool { return p.NodePort == port.NodePort && p.Protocol == port.Protocol }) {
			at.in("nodePort").duplicate(port.NodePort)
		}
		if slices.ContainsFunc(earlier, func(p corev1.ServicePort) bool { return p.Port == port.Port && p.Protocol == port.Protocol }) {
			at.duplicate(corev1.ServicePort{Protocol: port.Protocol, Port: port.Port})
		}
	}
}

func checkAppProtocol(port spot, protocol *string) {
	if protocol != nil {
		port.in("appProtocol").is(qualifiedName, *protocol)
	}
}

// checkClusterIPs accepts a Service whose addresses and families have not been allocated yet.
func checkClusterIPs(at spot, spec *corev1.ServiceSpec) {
	ips := at.in("clusterIPs")
	if isAlias(spec) {
		const why = "may not be set for ExternalName services"
		ips.forbidIf(len(spec.ClusterIPs) > 0, why)
		at.in("ipFamilies").forbidIf(len(spec.IPFamilies) > 0, why)
		at.in("ipFamilyPolicy").forbidIf(spec.IPFamilyPolicy != nil, why)
		at.in("externalName").isRequired(dnsSubdomain, strings.TrimSuffix(spec.ExternalName, "."))
		return
	}
	if len(spec.ClusterIPs) > 0 && spec.ClusterIPs[0] != spec.ClusterIP {
		ips.invalid(spec.ClusterIPs, "first value must match `clusterIP`, and must be empty when that is not specified")
	}
	for i, family := range spec.IPFamilies {
		oneOf(at.in("ipFamilies").item(i), family, corev1.IPv4Protocol, corev1.IPv6Protocol)
		if slices.Contains(spec.IPFamilies[:i], family) {
			at.in("ipFamilies").item(i).duplicate(family)
		}
	}
	optionalOneOf(at.in("ipFamilyPolicy"), spec.IPFamilyPolicy, "PreferDualStack", "RequireDualStack", "SingleStack")
	if len(spec.ClusterIPs) == 0 || spec.ClusterIPs[0] != corev1.ClusterIPNone {
		checkAddressPair(ips, spec.ClusterIPs, func(ip string) string { return ip })
	} else if len(spec.ClusterIPs) > 1 {
		ips.invalid(spec.ClusterIPs, "'None' must be the first and only value")
	} else if hasNodePorts(spec) {
		ips.item(0).invalid(corev1.ClusterIPNone, "may not be set to 'None' for "+string(spec.Type)+" services")
	}
}

// checkExposure checks how a Service is reached from outside the cluster.
func checkExposure(at spot, spec *corev1.ServiceSpec) {
	for i, ip := range spec.ExternalIPs {
		at.in("externalIPs").item(i).routableIP(ip)
	}
	at.in("LoadBalancerSourceRanges").forbidIf(len(spec.LoadBalancerSourceRanges) > 0 && !isBalanced(spec), onlyBalanced)
	for i, cidr := range spec.LoadBalancerSourceRanges {
		at.in("LoadBalancerSourceRanges").item(i).cidr(strings.TrimSpace(cidr))
	}
	at.in("allocateLoadBalancerNodePorts").forbidIf(spec.AllocateLoadBalancerNodePorts != nil && !isBalanced(spec), onlyBalanced)
	if class := spec.LoadBalancerClass; class != nil && isBalanced(spec) {
		at.in("loadBalancerClass").is(qualifiedName, *class)
	} else {
		at.in("loadBalancerClass").forbidIf(class != nil, onlyBalanced)
	}
	if isExternal(spec) {
		oneOf(at.in("externalTrafficPolicy"), spec.ExternalTrafficPolicy, "Cluster", "Local")
	} else if spec.ExternalTrafficPolicy != "" {
		at.in("externalTrafficPolicy").invalid(spec.ExternalTrafficPolicy, "may only be set for externally-accessible services")
	}
	if spec.HealthCheckNodePort != 0 && !hasHealthPort(spec) {
		at.in("healthCheckNodePort").invalid(spec.HealthCheckNodePort, "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'")
	}
}

func (s spot) routableIP(value string) {
	if !s.ip(value) {
		return
	}
	if ip := netutils.ParseIPSloppy(value); ip.IsUnspecified() || ip.IsLoopback() || ip.IsLinkLocalUnicast() || ip.IsLinkLocalMulticast() {
		s.invalid(value, "may not be unspecified, or in the loopback or link-local ranges")
	}
}

func checkServiceStatus(root spot, s, _ *corev1.Service) {
	list := root.in("status", "loadBalancer", "ingress")
	if len(s.Status.LoadBalancer.Ingress) > 0 && !isBalanced(&s.Spec) {
		list.forbidden("may only be used when `spec.type` is 'LoadBalancer'")
		return
	}
	for i, ingress := range s.Status.LoadBalancer.Ingress {
		at := list.item(i)
		checkBalancerAddress(at, ingress.IP, ingress.Hostname)
		if ingress.IP == "" {
			at.in("ipMode").forbidIf(ingress.IPMode != nil, "may not be specified when `ip` is not set")
		} else if at.in("ipMode").need(ingress.IPMode != nil) {
			oneOf(at.in("ipMode"), *ingress.IPMode, corev1.LoadBalancerIPModeProxy, corev1.LoadBalancerIPModeVIP)
		}
	}
}

func checkBalancerAddress(at spot, ip, hostname string) {
	if ip != "" {
		at.in("ip").ip(ip)
	}
	at.in("hostname").isIfSet(dnsSubdomain, hostname)
	at.in("hostname").notIP(hostname)
}

func (s spot) notIP(host string) {
	if netutils.ParseIPSloppy(host) != nil {
		s.invalid(host, "must be a DNS name, not an IP address")
	}
}
