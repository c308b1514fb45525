package network

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

type name = types.NamespacedName

//nolint:staticcheck // Deprecated, but served.
type endpoints = corev1.Endpoints

// directory is what the network knows of the cluster. It shares the store's objects, which never change.
type directory struct {
	pods       map[name]*corev1.Pod
	services   map[name]*corev1.Service
	endpoints  map[name]*endpoints
	secrets    map[name]*corev1.Secret
	namespaces map[string]bool
	// secretValues holds every value that a Secret has had, since a controller may remember one.
	secretValues map[string]bool
	// silent holds the nodes that nothing has been heard from.
	silent map[string]bool
	// podsAt and serviceAt say who has or had an address. Pods on a node's network share one.
	podsAt    map[string][]name
	serviceAt map[string]name
	// hostAt holds the addresses that look-ups have made up for outside hosts.
	hostAt   map[string]string
	handlers map[startKey]*startedServer
}

// podRun is one run of a pod's containers. What their handlers remember lasts as long as it does.
type podRun struct {
	uid      types.UID
	restarts int32
}

type startKey struct {
	podRun
	server int
}

type startedServer struct {
	once sync.Once
	Server
}

// peer is a pod, or an outside host.
type peer struct {
	pod  *corev1.Pod
	run  podRun
	host string
}

func newDirectory() directory {
	return directory{
		pods: map[name]*corev1.Pod{}, services: map[name]*corev1.Service{}, endpoints: map[name]*endpoints{},
		secrets: map[name]*corev1.Secret{}, namespaces: map[string]bool{}, silent: map[string]bool{},
		secretValues: map[string]bool{},
		podsAt:       map[string][]name{}, serviceAt: map[string]name{}, hostAt: map[string]string{},
		handlers: map[startKey]*startedServer{},
	}
}

func keep[T any](objects map[name]T, key name, obj T, deleted bool) {
	if objects[key] = obj; deleted {
		delete(objects, key)
	}
}

func (d *directory) observe(change apiserver.Change) {
	key := name{Namespace: change.New.GetNamespace(), Name: change.New.GetName()}
	switch obj := change.New.(type) {
	case *corev1.Pod:
		keep(d.pods, key, obj, change.Deleted)
		if ip := obj.Status.PodIP; ip != "" && !slices.Contains(d.podsAt[ip], key) {
			d.podsAt[ip] = append(d.podsAt[ip], key)
		}
	case *corev1.Service:
		keep(d.services, key, obj, change.Deleted)
		for _, ip := range addressesOf(obj) {
			d.serviceAt[ip] = key
		}
	case *endpoints:
		keep(d.endpoints, key, obj, change.Deleted)
	case *corev1.Secret:
		keep(d.secrets, key, obj, change.Deleted)
		for _, value := range obj.Data {
			d.secretValues[string(value)] = true
		}
	case *corev1.Namespace:
		d.namespaces[key.Name] = true
	case *corev1.Node:
		d.silent[key.Name] = change.Deleted || actor.NodeReadiness(obj) == corev1.ConditionUnknown
	}
}

func addressesOf(service *corev1.Service) []string {
	all := slices.Concat(service.Spec.ClusterIPs, service.Spec.ExternalIPs)
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		all = append(all, cmp.Or(ingress.IP, ingress.Hostname))
	}
	return actor.Without(all, corev1.ClusterIPNone)
}

func peerOf(pod *corev1.Pod) *peer {
	p := &peer{pod: pod, run: podRun{uid: pod.UID}}
	for i := range pod.Status.ContainerStatuses {
		p.run.restarts += pod.Status.ContainerStatuses[i].RestartCount
	}
	return p
}

// isUp reports whether a pod, which may be nil, has a running container on a node that is there.
func (d *directory) isUp(pod *corev1.Pod) bool {
	if pod == nil || d.silent[pod.Spec.NodeName] || kinds.PodFinished(pod) {
		return false
	}
	statuses := pod.Status.ContainerStatuses
	return len(statuses) == 0 && pod.Status.Phase == corev1.PodRunning ||
		slices.ContainsFunc(statuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil })
}

// runs reports whether a peer is still what it was.
func (d *directory) runs(p *peer) bool {
	if p.pod == nil {
		return true
	}
	now := d.pods[name{Namespace: p.pod.Namespace, Name: p.pod.Name}]
	return d.isUp(now) && peerOf(now).run == p.run
}

// backends returns the pods that a Service sends traffic to, by name.
func (d *directory) backends(service *corev1.Service) (pods []*corev1.Pod) {
	if len(service.Spec.Selector) == 0 {
		return nil
	}
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	for key, pod := range d.pods {
		if key.Namespace == service.Namespace && selector.Matches(labels.Set(pod.Labels)) && pod.Status.PodIP != "" &&
			!kinds.PodFinished(pod) && (service.Spec.PublishNotReadyAddresses || actor.Ready(pod) && actor.Active(pod)) {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return pods
}

func (n *Network) started(run podRun, server int) *startedServer {
	n.mu.Lock()
	defer n.mu.Unlock()
	key := startKey{run, server}
	if n.handlers[key] == nil {
		n.handlers[key] = &startedServer{}
	}
	return n.handlers[key]
}

// Shorter values turn up in other text by chance.
const shortestSecret, shortestSecretPart = 6, 16

// conceal takes Secrets' values out of a command or a path, which a log will hold.
func (n *Network) conceal(text string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	var values []string
	for value := range n.secretValues {
		if len(text) >= shortestSecretPart && strings.HasSuffix(value, text) {
			return "<secret>" // It is the end of a URL that is itself the secret.
		}
		if len(value) >= shortestSecret && strings.Contains(text, value) {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, value := range values {
		text = strings.ReplaceAll(text, value, "<secret>")
	}
	return text
}
