package kinds

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
)

var ingressRules = rules[networkingv1.Ingress]{
	halves: split(func(i *networkingv1.Ingress) (*networkingv1.IngressSpec, *networkingv1.IngressStatus) {
		return &i.Spec, &i.Status
	}),
	changed: func(i, old *networkingv1.Ingress) bool { return differ(&i.Spec, &old.Spec) },
	check:   checkIngress,
	checkStatus: func(root spot, ingress, _ *networkingv1.Ingress) {
		for i, address := range ingress.Status.LoadBalancer.Ingress {
			checkBalancerAddress(root.in("status", "loadBalancer", "ingress").item(i), address.IP, address.Hostname)
		}
	},
}

func hostPattern(host string) []string {
	if strings.Contains(host, "*") {
		return utilvalidation.IsWildcardDNS1123Subdomain(host)
	}
	return dnsSubdomain(host)
}

func checkIngress(root spot, ingress, old *networkingv1.Ingress) {
	at, spec := root.in("spec"), &ingress.Spec
	if spec.DefaultBackend != nil {
		checkBackend(at.in("defaultBackend"), spec.DefaultBackend)
	} else if len(spec.Rules) == 0 {
		at.invalid(spec.Rules, "either `defaultBackend` or `rules` must be specified")
	}
	if class := spec.IngressClassName; class != nil {
		at.in("ingressClassName").is(dnsSubdomain, *class)
		const annotation = "kubernetes.io/ingress.class"
		if value, set := ingress.Annotations[annotation]; set && old == nil && value != *class {
			root.in("annotations", annotation).invalid(value, "must match `ingressClassName` when both are specified")
		}
	}
	for i, tls := range spec.TLS {
		for j, host := range tls.Hosts {
			at.in("tls").item(i).in("hosts").item(j).is(hostPattern, host)
		}
		at.in("tls").item(i).in("secretName").isIfSet(dnsSubdomain, tls.SecretName)
	}
	for i, rule := range spec.Rules {
		at := at.in("rules").item(i)
		at.in("host").isIfSet(hostPattern, rule.Host)
		at.in("host").notIP(rule.Host)
		if rule.HTTP != nil && at.in("http", "paths").need(len(rule.HTTP.Paths) > 0) {
			for j := range rule.HTTP.Paths {
				checkIngressPath(at.in("http", "paths").item(j), &rule.HTTP.Paths[j])
			}
		}
	}
}

func checkIngressPath(at spot, p *networkingv1.HTTPIngressPath) {
	if !at.in("pathType").need(p.PathType != nil) {
		return
	}
	if oneOf(at.in("pathType"), *p.PathType, "Exact", "ImplementationSpecific", "Prefix") {
		strict := *p.PathType != networkingv1.PathTypeImplementationSpecific
		if (strict || p.Path != "") && !strings.HasPrefix(p.Path, "/") {
			at.in("path").invalid(p.Path, "must be an absolute path")
		}
		for _, odd := range []string{"//", "/./", "/../", "%2f", "%2F"} {
			if strict && strings.Contains(strings.TrimSuffix(p.Path, "/")+"/", odd) {
				at.in("path").invalid(p.Path, "must not contain '"+odd+"'")
			}
		}
	}
	checkBackend(at.in("backend"), &p.Backend)
}

func checkBackend(at spot, backend *networkingv1.IngressBackend) {
	switch service, resource := backend.Service, backend.Resource; {
	case (service == nil) == (resource == nil):
		at.invalid("", "exactly one of resource and service is required")
	case resource != nil:
		checkReference(at.in("resource"), resource.APIGroup, resource.Kind, resource.Name)
	default:
		at.in("service", "name").isRequired(utilvalidation.IsDNS1035Label, service.Name)
		switch port := service.Port; {
		case port.Name != "" && port.Number != 0:
			at.invalid("", "cannot set both port name & port number")
		case port.Name != "":
			at.in("service", "port", "name").is(portName, port.Name)
		case port.Number != 0:
			at.in("service", "port", "number").port(port.Number)
		default:
			at.required("port name or number is required")
		}
	}
}

func checkReference(at spot, group *string, kind, name string) {
	if group != nil {
		at.in("apiGroup").is(dnsSubdomain, *group)
	}
	at.in("kind").isRequired(pathSegment, kind)
	at.in("name").isRequired(pathSegment, name)
}

var ingressClassRules = rules[networkingv1.IngressClass]{
	defaults: func(c *networkingv1.IngressClass) {
		if c.Spec.Parameters != nil {
			fillPointer(&c.Spec.Parameters.Scope, networkingv1.IngressClassParametersReferenceScopeCluster)
		}
	},
	changed: func(c, old *networkingv1.IngressClass) bool { return differ(&c.Spec, &old.Spec) },
	check: func(root spot, c, old *networkingv1.IngressClass) {
		at := root.in("spec")
		at.add(utilvalidation.IsDomainPrefixedPath(at.in("controller").path, c.Spec.Controller)...)
		if old != nil {
			at.in("controller").immutable(c.Spec.Controller, old.Spec.Controller)
		}
		if p, at := c.Spec.Parameters, at.in("parameters"); p != nil {
			checkReference(at, p.APIGroup, p.Kind, p.Name)
			oneOf(at.in("scope"), *p.Scope, "Cluster", "Namespace")
			if *p.Scope == "Namespace" && at.in("namespace").need(p.Namespace != nil) {
				at.in("namespace").is(dnsLabel, *p.Namespace)
			}
			at.in("namespace").forbidIf(*p.Scope == "Cluster" && p.Namespace != nil, "`parameters.scope` is set to 'Cluster'")
		}
	},
}

var networkPolicyRules = rules[networkingv1.NetworkPolicy]{
	defaults: func(p *networkingv1.NetworkPolicy) {
		eachTrafficRule(spot{}, &p.Spec, func(_ spot, ports []networkingv1.NetworkPolicyPort, _ string, _ []networkingv1.NetworkPolicyPeer) {
			for i := range ports {
				fillPointer(&ports[i].Protocol, "TCP")
			}
		})
		if len(p.Spec.PolicyTypes) == 0 {
			p.Spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
			if len(p.Spec.Egress) > 0 {
				p.Spec.PolicyTypes = append(p.Spec.PolicyTypes, networkingv1.PolicyTypeEgress)
			}
		}
	},
	changed: func(p, old *networkingv1.NetworkPolicy) bool { return differ(&p.Spec, &old.Spec) },
	check: func(root spot, p, _ *networkingv1.NetworkPolicy) {
		at := root.in("spec")
		at.in("podSelector").selector(&p.Spec.PodSelector)
		eachTrafficRule(at, &p.Spec, checkTrafficRule)
		if len(p.Spec.PolicyTypes) > 2 {
			at.in("policyTypes").invalid(p.Spec.PolicyTypes, "may not specify more than two policyTypes")
			return
		}
		for i, direction := range p.Spec.PolicyTypes {
			oneOf(at.in("policyTypes").item(i), direction, networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress)
		}
	},
}

func eachTrafficRule(at spot, spec *networkingv1.NetworkPolicySpec, visit func(spot, []networkingv1.NetworkPolicyPort, string, []networkingv1.NetworkPolicyPeer)) {
	for i, rule := range spec.Ingress {
		visit(at.in("ingress").item(i), rule.Ports, "from", rule.From)
	}
	for i, rule := range spec.Egress {
		visit(at.in("egress").item(i), rule.Ports, "to", rule.To)
	}
}

func checkTrafficRule(rule spot, ports []networkingv1.NetworkPolicyPort, side string, peers []networkingv1.NetworkPolicyPeer) {
	for i, port := range ports {
		at := rule.in("ports").item(i)
		optionalOneOf(at.in("protocol"), port.Protocol, "TCP", "UDP", "SCTP")
		if port.Port != nil {
			at.in("port").portOrName(*port.Port)
		}
		if first := ptr.Deref(port.Port, intstr.FromString("")); port.EndPort != nil && first.Type == intstr.String {
			at.in("endPort").invalid(*port.EndPort, "may only be specified when `port` is a number")
		} else {
			betweenIfSet(at.in("endPort"), port.EndPort, max(1, first.IntVal), 65535)
		}
	}
	for i, peer := range peers {
		at := rule.in(side).item(i)
		at.in("podSelector").selector(peer.PodSelector)
		at.in("namespaceSelector").selector(peer.NamespaceSelector)
		selected := peer.PodSelector != nil || peer.NamespaceSelector != nil
		if peer.IPBlock == nil {
			at.need(selected)
			continue
		}
		at.forbidIf(selected, "may not specify both ipBlock and another peer")
		block, at := peer.IPBlock, at.in("ipBlock")
		if !at.in("cidr").need(block.CIDR != "") || !at.in("cidr").cidr(block.CIDR) {
			continue
		}
		_, whole, _ := netutils.ParseCIDRSloppy(block.CIDR)
		for j, except := range block.Except {
			if at.in("except").item(j).cidr(except) {
				if _, part, _ := netutils.ParseCIDRSloppy(except); !whole.Contains(part.IP) || slices.Compare(part.Mask, whole.Mask) <= 0 {
					at.in("except").item(j).invalid(except, "must be a strict subset of `cidr`")
				}
			}
		}
	}
}
