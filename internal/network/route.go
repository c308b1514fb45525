package network

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
	services "github.com/reconsim/reconsim/internal/kube/standin/network"
	"github.com/reconsim/reconsim/replay"
)

// The reasons why a connection fails as it would in a real cluster.
const (
	refused    = "ConnectionRefused"
	noSuchHost = "NoSuchHost"
)

// maxAliases bounds a chain of ExternalNames and hand-made Endpoints.
const maxAliases = 8

// route is where a connection leads.
type route struct {
	// ref is what the caller addressed. Its resource is in the singular, so that it is never taken for an API call's.
	ref replay.Ref
	// Either to and port are set, or failure.
	to      *peer
	port    int
	failure *Failure
}

func refOf(kind string, key name) replay.Ref {
	return replay.Ref{Resource: strings.ToLower(kind), Kind: kind, Namespace: key.Namespace, Name: key.Name}
}

func (r route) failing(reason, format string, args ...any) route {
	r.to, r.failure = nil, failed(http.StatusBadGateway, reason, format, args...)
	return r
}

// place is what a name or an address stands for. At most one of its fields is set, but for known.
type place struct {
	host    string
	pods    []*corev1.Pod
	service *corev1.Service
	// known is set for the cluster's own names and addresses, whether or not anything has them now.
	known bool
}

func (n *Network) find(host string) place {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if host = cmp.Or(n.hostAt[host], host); n.answersAt(host) {
		return place{host: host}
	}
	if keys := n.podsAt[host]; keys != nil {
		found := place{known: true}
		for _, key := range keys {
			if pod := n.pods[key]; pod != nil && pod.Status.PodIP == host {
				found.pods = append(found.pods, pod)
			}
		}
		return found
	}
	if key, ok := n.serviceAt[host]; ok {
		if service := n.services[key]; service != nil && slices.Contains(addressesOf(service), host) {
			return place{service: service, known: true}
		}
		return place{known: true}
	}
	return n.findInDNS(host)
}

// findInDNS knows the names of Services, and of pods under a headless one or by their addresses.
func (n *Network) findInDNS(host string) place {
	short := strings.TrimSuffix(host, ".cluster.local")
	if rest, ok := strings.CutSuffix(short, ".pod"); ok {
		dashed, _, _ := strings.Cut(rest, ".")
		if ip := strings.ReplaceAll(dashed, "-", "."); isAddress(ip) {
			return place{pods: n.find(ip).pods, known: true}
		}
	}
	short, qualified := strings.CutSuffix(short, ".svc")
	parts := strings.Split(short, ".")
	last := len(parts) - 1
	switch {
	case qualified && last == 0 || last > 2:
		return place{known: qualified}
	case !qualified && (last == 0 || !n.namespaces[parts[last]]):
		// It is relative to the controller's own namespace, which could be any.
		if last < 2 {
			for _, namespace := range append([]string{metav1.NamespaceDefault}, actor.Sorted(n.namespaces)...) {
				if n.services[name{Namespace: namespace, Name: parts[last]}] != nil {
					return n.findInDNS(short + "." + namespace + ".svc")
				}
			}
		}
		return place{}
	}
	service := n.services[name{Namespace: parts[last], Name: parts[last-1]}]
	if service == nil || last == 1 {
		return place{service: service, known: true}
	}
	return place{known: true, pods: slices.DeleteFunc(n.backends(service), func(pod *corev1.Pod) bool {
		named := pod.Spec.Subdomain == service.Name && pod.Spec.Hostname == parts[0]
		return !named && strings.ReplaceAll(pod.Status.PodIP, ".", "-") != parts[0]
	})}
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// route must be called with the lock held.
func (n *Network) route(host string, port, aliases int) route {
	r := route{ref: refOf("Host", name{Name: host}), port: port}
	switch found := n.find(host); {
	case found.host != "":
		r.ref.Name, r.to = found.host, &peer{host: found.host}
		return r
	case found.service != nil && aliases < maxAliases:
		return n.routeThrough(found.service, port, aliases)
	case len(found.pods) > 0:
		return n.routeTo(n.listening(found.pods, port), port)
	case !found.known:
		return r.failing(replay.Unanswered, "nothing answers at %s:%d", host, port)
	case isAddress(host):
		return r.failing(refused, "nothing has the address %s now", host)
	}
	return r.failing(noSuchHost, "nothing has the name %s", host)
}

// listening chooses among pods that share their node's address.
func (n *Network) listening(pods []*corev1.Pod, port int) *corev1.Pod {
	declares := func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return int(p.ContainerPort) == port })
	}
	for _, pod := range pods {
		if n.isUp(pod) && slices.ContainsFunc(pod.Spec.Containers, declares) {
			return pod
		}
	}
	return pods[max(slices.IndexFunc(pods, n.isUp), 0)]
}

func (n *Network) routeTo(pod *corev1.Pod, port int) route {
	r := route{ref: refOf("Pod", name{Namespace: pod.Namespace, Name: pod.Name}), to: peerOf(pod), port: port}
	if !n.isUp(pod) {
		return r.failing(refused, "%s is not running", r.ref)
	}
	return r
}

func (n *Network) routeThrough(service *corev1.Service, port, aliases int) route {
	key := name{Namespace: service.Namespace, Name: service.Name}
	r := n.behind(service, port, aliases)
	r.ref = refOf("Service", key)
	return r
}

func (n *Network) behind(service *corev1.Service, port, aliases int) (r route) {
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		return n.route(service.Spec.ExternalName, port, aliases+1)
	}
	// A headless Service's name stands for its pods' addresses, so nothing translates the port.
	headless, declared := service.Spec.ClusterIP == corev1.ClusterIPNone, corev1.ServicePort{}
	if i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool {
		return int(p.Port) == port && p.Protocol == corev1.ProtocolTCP
	}); i >= 0 {
		declared = service.Spec.Ports[i]
	} else if !headless {
		return r.failing(refused, "service/%s has no port %d", service.Name, port)
	}
	pods := slices.DeleteFunc(n.backends(service), func(pod *corev1.Pod) bool {
		return !headless && services.TargetPort(pod, &declared) == 0
	})
	if len(pods) > 0 {
		pod := pods[uint64(n.seed)%uint64(len(pods))] // The choice is chance's in a cluster.
		if !headless {
			port = int(services.TargetPort(pod, &declared))
		}
		return n.routeTo(pod, port)
	}
	own := n.endpoints[name{Namespace: service.Namespace, Name: service.Name}]
	if own != nil && len(service.Spec.Selector) == 0 {
		for _, subset := range own.Subsets {
			for _, target := range subset.Ports {
				if len(subset.Addresses) > 0 && headless {
					return n.route(subset.Addresses[0].IP, port, aliases+1)
				} else if len(subset.Addresses) > 0 && target.Name == declared.Name {
					return n.route(subset.Addresses[0].IP, int(target.Port), aliases+1)
				}
			}
		}
	}
	if headless {
		return r.failing(noSuchHost, "service/%s has no ready pod", service.Name)
	}
	return r.failing(refused, "service/%s has no ready pod", service.Name)
}

// addresses returns what a name resolves to. It must be called with the lock held.
func (n *Network) addresses(host string, aliases int) (ips []string, known bool) {
	found := n.find(host)
	switch service := found.service; {
	case found.host != "":
		return []string{n.addressFor(found.host)}, true
	case service == nil || aliases == maxAliases:
	case service.Spec.Type == corev1.ServiceTypeExternalName:
		return n.addresses(service.Spec.ExternalName, aliases+1)
	case service.Spec.ClusterIP != corev1.ClusterIPNone:
		return slices.Clone(service.Spec.ClusterIPs), true
	default:
		found.pods = n.backends(service)
	}
	for _, pod := range found.pods {
		ips = append(ips, pod.Status.PodIP)
	}
	return ips, found.known
}

// addressFor makes up an address in 100.64.0.0/10, which is not routed, for an outside host.
func (n *Network) addressFor(host string) (ip string) {
	sum := crc32.ChecksumIEEE([]byte(host))
	for range len(n.hostAt) + 1 {
		if ip = fmt.Sprintf("100.%d.%d.%d", 64+sum>>16&63, sum>>8&255, sum&255); cmp.Or(n.hostAt[ip], host) == host {
			break
		}
		sum++
	}
	n.hostAt[ip] = host
	return ip
}
