package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

var serviceRules = rules[corev1.Service]{
	name:     validation.NameIsDNS1035Label,
	defaults: defaultService,
	halves:   split(func(s *corev1.Service) (*corev1.ServiceSpec, *corev1.ServiceStatus) { return &s.Spec, &s.Status }),
	create: func(s *corev1.Service) {
		if s.Spec.ClusterIP != "" && len(s.Spec.ClusterIPs) == 0 {
			s.Spec.ClusterIPs = []string{s.Spec.ClusterIP}
		}
	},
	update: func(s, old *corev1.Service) {
		keepAllocated(&s.Spec, &old.Spec)
		dropUnneeded(&s.Spec, &old.Spec)
		// Asking for one stack, and no more, gives up the second family.
		if families := s.Spec.IPFamilies; len(families) > 1 && slices.Equal(families, old.Spec.IPFamilies) &&
			ptr.Deref(s.Spec.IPFamilyPolicy, "") == corev1.IPFamilyPolicySingleStack {
			s.Spec.IPFamilies = families[:1]
		}
		if s.Spec.Type != corev1.ServiceTypeLoadBalancer {
			s.Status.LoadBalancer = corev1.LoadBalancerStatus{}
		}
	},
	check:       checkService,
	checkStatus: checkServiceStatus,
	fields: map[string]func(*corev1.Service) string{
		"spec.clusterIP": func(s *corev1.Service) string { return s.Spec.ClusterIP },
		"spec.type":      func(s *corev1.Service) string { return string(s.Spec.Type) },
	},
	createOnUpdate: true, returnsDeleted: true,
}

func isBalanced(spec *corev1.ServiceSpec) bool { return spec.Type == corev1.ServiceTypeLoadBalancer }
func isAlias(spec *corev1.ServiceSpec) bool    { return spec.Type == corev1.ServiceTypeExternalName }
func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || isBalanced(spec)
}

func isExternal(spec *corev1.ServiceSpec) bool {
	return hasNodePorts(spec) || spec.Type == corev1.ServiceTypeClusterIP && len(spec.ExternalIPs) > 0
}

func hasHealthPort(spec *corev1.ServiceSpec) bool {
	return isBalanced(spec) && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func defaultService(s *corev1.Service) {
	spec := &s.Spec
	fill(&spec.Type, corev1.ServiceTypeClusterIP)
	switch fill(&spec.SessionAffinity, corev1.ServiceAffinityNone); spec.SessionAffinity {
	case corev1.ServiceAffinityNone:
		spec.SessionAffinityConfig = nil
	case corev1.ServiceAffinityClientIP:
		fillPointer(&spec.SessionAffinityConfig, corev1.SessionAffinityConfig{})
		fillPointer(&spec.SessionAffinityConfig.ClientIP, corev1.ClientIPConfig{})
		fillPointer(&spec.SessionAffinityConfig.ClientIP.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		fill(&port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if isExternal(spec) {
		fill(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if !isAlias(spec) {
		fillPointer(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	}
	if isBalanced(spec) {
		fillPointer(&spec.AllocateLoadBalancerNodePorts, true)
		for i := range s.Status.LoadBalancer.Ingress {
			if ingress := &s.Status.LoadBalancer.Ingress[i]; ingress.IP != "" {
				fillPointer(&ingress.IPMode, corev1.LoadBalancerIPModeVIP)
			}
		}
	}
}

// keepAllocated lets an update leave out the addresses and ports that the server chose.
func keepAllocated(spec, old *corev1.ServiceSpec) {
	if !isAlias(spec) && !isAlias(old) {
		fill(&spec.ClusterIP, old.ClusterIP)
		fill(&spec.IPFamilyPolicy, old.IPFamilyPolicy)
		if len(spec.ClusterIPs) == 0 {
			spec.ClusterIPs = slices.Clone(old.ClusterIPs)
		}
	}
	if hasNodePorts(spec) && hasNodePorts(old) && !isFalse(spec.AllocateLoadBalancerNodePorts) && !isFalse(old.AllocateLoadBalancerNodePorts) {
		for i := range spec.Ports {
			port := &spec.Ports[i]
			for _, was := range old.Ports {
				if was.Name == port.Name && !slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort == was.NodePort }) {
					fill(&port.NodePort, was.NodePort)
				}
			}
		}
	}
	if hasHealthPort(spec) && hasHealthPort(old) {
		fill(&spec.HealthCheckNodePort, old.HealthCheckNodePort)
	}
	// A client that knows only clusterIP changes the list through it.
	if spec.ClusterIP != old.ClusterIP && (len(spec.ClusterIPs) == 0 || slices.Equal(spec.ClusterIPs, old.ClusterIPs)) {
		if spec.ClusterIPs = nil; spec.ClusterIP != "" {
			spec.ClusterIPs = []string{spec.ClusterIP}
		}
	}
}

// dropUnneeded clears what a change of type makes meaningless, unless the request changed that too.
func dropUnneeded(spec, old *corev1.ServiceSpec) {
	if isAlias(spec) && !isAlias(old) {
		if spec.ClusterIP == old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
			spec.ClusterIP, spec.ClusterIPs = "", nil
		}
		if slices.Equal(spec.IPFamilies, old.IPFamilies) {
			spec.IPFamilies = nil
		}
		if ptr.Equal(spec.IPFamilyPolicy, old.IPFamilyPolicy) {
			spec.IPFamilyPolicy = nil
		}
	}
	if isAlias(spec) {
		spec.InternalTrafficPolicy = nil
	}
	addsNodePort := slices.ContainsFunc(spec.Ports, func(p corev1.ServicePort) bool {
		return p.NodePort != 0 && !slices.ContainsFunc(old.Ports, func(was corev1.ServicePort) bool { return was.NodePort == p.NodePort })
	})
	if hasNodePorts(old) && !hasNodePorts(spec) && !addsNodePort {
		for i := range spec.Ports {
			spec.Ports[i].NodePort = 0
		}
	}
	if hasHealthPort(old) && !hasHealthPort(spec) && spec.HealthCheckNodePort == old.HealthCheckNodePort {
		spec.HealthCheckNodePort = 0
	}
	if isBalanced(old) && !isBalanced(spec) {
		if ptr.Equal(spec.AllocateLoadBalancerNodePorts, old.AllocateLoadBalancerNodePorts) {
			spec.AllocateLoadBalancerNodePorts = nil
		}
		if ptr.Equal(spec.LoadBalancerClass, old.LoadBalancerClass) {
			spec.LoadBalancerClass = nil
		}
	}
	if isExternal(old) && !isExternal(spec) && spec.ExternalTrafficPolicy == old.ExternalTrafficPolicy {
		spec.ExternalTrafficPolicy = ""
	}
}
