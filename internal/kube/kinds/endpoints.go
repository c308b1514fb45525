package kinds

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"
)

type endpoints = corev1.Endpoints //nolint:staticcheck // Deprecated, but served.

var endpointsRules = rules[endpoints]{
	defaults: func(e *endpoints) {
		for _, subset := range e.Subsets {
			for i := range subset.Ports {
				fill(&subset.Ports[i].Protocol, corev1.ProtocolTCP)
			}
		}
	},
	check: func(root spot, e, _ *endpoints) {
		for i, subset := range e.Subsets {
			at := root.in("subsets").item(i)
			at.need(len(subset.Addresses)+len(subset.NotReadyAddresses) > 0)
			checkEndpointAddresses(at.in("addresses"), subset.Addresses)
			checkEndpointAddresses(at.in("notReadyAddresses"), subset.NotReadyAddresses)
			for j, port := range subset.Ports {
				at := at.in("ports").item(j)
				at.in("name").need(port.Name != "" || len(subset.Ports) == 1)
				at.in("name").isIfSet(dnsLabel, port.Name)
				at.in("port").port(port.Port)
				checkProtocol(at.in("protocol"), port.Protocol)
				checkAppProtocol(at, port.AppProtocol)
			}
		}
	},
	createOnUpdate: true,
}

func checkEndpointAddresses(list spot, addresses []corev1.EndpointAddress) {
	for i, address := range addresses {
		list.item(i).in("ip").routableIP(address.IP)
		list.item(i).in("hostname").isIfSet(dnsLabel, address.Hostname)
		if address.NodeName != nil {
			list.item(i).in("nodeName").is(dnsSubdomain, *address.NodeName)
		}
	}
}

var endpointSliceRules = rules[discoveryv1.EndpointSlice]{
	defaults: func(s *discoveryv1.EndpointSlice) {
		for i := range s.Ports {
			fillPointer(&s.Ports[i].Name, "")
			fillPointer(&s.Ports[i].Protocol, corev1.ProtocolTCP)
		}
		for i := range s.Endpoints {
			s.Endpoints[i].DeprecatedTopology = nil
		}
	},
	changed: func(s, old *discoveryv1.EndpointSlice) bool {
		return !maps.Equal(s.Labels, old.Labels) || !equal(s.Endpoints, old.Endpoints) || !equal(s.Ports, old.Ports)
	},
	check: func(root spot, s, old *discoveryv1.EndpointSlice) {
		requiredOneOf(root.in("addressType"), s.AddressType, "FQDN", "IPv4", "IPv6")
		if old != nil {
			root.in("addressType").immutable(s.AddressType, old.AddressType)
		}
		if root.in("endpoints").maxItems(len(s.Endpoints), 1000) {
			for i := range s.Endpoints {
				checkEndpoint(root.in("endpoints").item(i), &s.Endpoints[i], s.AddressType)
			}
		}
		for i, port := range s.Ports {
			at := root.in("ports").item(i)
			at.in("name").isIfSet(dnsLabel, *port.Name)
			if repeats(s.Ports, i, func(p *discoveryv1.EndpointPort) string { return *p.Name }) {
				at.in("name").duplicate(*port.Name)
			}
			oneOf(at.in("protocol"), *port.Protocol, "SCTP", "TCP", "UDP")
			checkAppProtocol(at, port.AppProtocol)
		}
	},
}

func checkEndpoint(at spot, endpoint *discoveryv1.Endpoint, family discoveryv1.AddressType) {
	at.in("addresses").need(len(endpoint.Addresses) > 0)
	at.in("addresses").maxItems(len(endpoint.Addresses), 100)
	for i, address := range endpoint.Addresses {
		switch one := at.in("addresses").item(i); family {
		case discoveryv1.AddressTypeFQDN:
			at.add(utilvalidation.IsFullyQualifiedDomainName(one.path, address)...)
		case discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6:
			if found := netutils.IPFamilyOfString(address); found != netutils.IPFamilyUnknown && "IPv"+string(found) != string(family) {
				at.in("addresses").invalid(address, "must be an "+string(family)+" address")
			} else {
				one.routableIP(address)
			}
		}
	}
	if endpoint.NodeName != nil {
		at.in("nodeName").is(dnsSubdomain, *endpoint.NodeName)
	}
	if endpoint.Hostname != nil {
		at.in("hostname").is(dnsLabel, *endpoint.Hostname)
	}
}
