package scheduler

import (
	"cmp"
	"hash/crc32"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/podresources"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// What a container that requests nothing counts for when nodes are compared.
const (
	nominalMilliCPU = 100
	nominalMemory   = 200 << 20
)

// amounts is a quantity of each resource, with cpu in thousandths.
type amounts struct {
	pods, cpu, memory int64
	other             actor.Counts[corev1.ResourceName]
}

func amountsOf(list corev1.ResourceList) (a amounts) {
	for name, quantity := range list {
		switch name {
		case corev1.ResourcePods:
			a.pods = quantity.Value()
		case corev1.ResourceCPU:
			a.cpu = quantity.MilliValue()
		case corev1.ResourceMemory:
			a.memory = quantity.Value()
		default:
			a.other.Add(name, int(quantity.Value()))
		}
	}
	return a
}

func (a *amounts) add(b amounts, n int64) {
	a.pods, a.cpu, a.memory = a.pods+n*b.pods, a.cpu+n*b.cpu, a.memory+n*b.memory
	for name, value := range b.other {
		a.other.Add(name, int(n)*value)
	}
}

// load is what a pod needs of a node, or the sum of that over a node's pods.
type load struct {
	requested, nominal amounts
	ports              actor.Counts[hostPort]
}

type hostPort struct {
	ip       string
	protocol corev1.Protocol
	port     int32
}

func (p hostPort) clashes(q hostPort) bool {
	return p.port == q.port && p.protocol == q.protocol && (p.ip == q.ip || p.ip == anyIP || q.ip == anyIP)
}

const anyIP = "0.0.0.0"

func loadOf(pod *corev1.Pod) (l load) {
	if spec := &pod.Spec; len(spec.Containers) == 1 && len(spec.InitContainers) == 0 && len(spec.Overhead) == 0 && spec.Resources == nil {
		l.requested = amountsOf(spec.Containers[0].Resources.Requests) // There is nothing to add up.
	} else {
		l.requested = amountsOf(podresources.Needs(pod))
	}
	l.requested.pods = 1
	containers := int64(len(pod.Spec.Containers))
	l.nominal = amounts{cpu: cmp.Or(l.requested.cpu, containers*nominalMilliCPU), memory: cmp.Or(l.requested.memory, containers*nominalMemory)}
	for i := range pod.Spec.Containers {
		l.takePorts(&pod.Spec.Containers[i])
	}
	for i := range pod.Spec.InitContainers {
		if c := &pod.Spec.InitContainers[i]; podresources.IsSidecar(c) {
			l.takePorts(c)
		}
	}
	return l
}

func (l *load) takePorts(container *corev1.Container) {
	for _, port := range container.Ports {
		if port.HostPort > 0 {
			l.ports.Add(hostPort{cmp.Or(port.HostIP, anyIP), cmp.Or(port.Protocol, corev1.ProtocolTCP), port.HostPort}, 1)
		}
	}
}

func (l *load) add(pod load, n int) {
	l.requested.add(pod.requested, int64(n))
	l.nominal.add(pod.nominal, int64(n))
	for port, count := range pod.ports {
		l.ports.Add(port, n*count)
	}
}

func (l *load) clone() load {
	c := *l
	c.requested.other, c.ports = maps.Clone(l.requested.other), maps.Clone(l.ports)
	return c
}

// host is a node and what is on it. Pods can be bound to a name whose node is nil.
type host struct {
	node        *corev1.Node
	allocatable amounts
	load
	place uint32
}

// nodes is the scheduler's view of the nodes.
type nodes struct {
	byName map[string]*host
	// ring holds those that exist, scattered, so that any stretch of it is a fair sample of the zones.
	ring []*host
	// cursor is where in the ring the next search begins.
	cursor     int
	priorities actor.Counts[int32]
}

func (ns *nodes) named(name string) *host {
	h := ns.byName[name]
	if h == nil {
		if ns.byName == nil {
			ns.byName = map[string]*host{}
		}
		h = &host{place: crc32.ChecksumIEEE([]byte(name))}
		ns.byName[name] = h
	}
	return h
}

// node returns the node as last observed, or nil.
func (ns *nodes) node(name string) *corev1.Node {
	if h := ns.byName[name]; h != nil {
		return h.node
	}
	return nil
}

func (ns *nodes) update(name string, node *corev1.Node) {
	h := ns.named(name)
	i, found := slices.BinarySearchFunc(ns.ring, h, func(other, h *host) int {
		return cmp.Or(cmp.Compare(other.place, h.place), cmp.Compare(other.node.Name, name))
	})
	h.node = node
	switch {
	case node == nil && found:
		ns.ring = slices.Delete(ns.ring, i, i+1)
	case node != nil && !found:
		ns.ring = slices.Insert(ns.ring, i, h)
	}
	if node != nil {
		h.allocatable = amountsOf(node.Status.Allocatable)
		if len(node.Status.Allocatable) == 0 { // A status written by hand that says nothing of room.
			h.allocatable = amountsOf(apiserver.NodeRoom())
		}
	}
}

func (ns *nodes) count(pod *corev1.Pod, n int) {
	ns.named(pod.Spec.NodeName).add(loadOf(pod), n)
	ns.priorities.Add(helpers.PodPriority(pod), n)
}
