// Package standin plays Kubernetes' built-in actors: the kubelet, the scheduler and the controller manager's controllers.
//
// Each is a level-triggered state machine. It observes every change, asks its [Host] for turns, and
// in a turn reads the store and makes a few writes. None has a goroutine, a clock or a random number of its own.
package standin

import (
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
	"github.com/reconsim/reconsim/internal/kube/standin/budget"
	"github.com/reconsim/reconsim/internal/kube/standin/collector"
	"github.com/reconsim/reconsim/internal/kube/standin/kubelet"
	"github.com/reconsim/reconsim/internal/kube/standin/lifecycle"
	"github.com/reconsim/reconsim/internal/kube/standin/scheduler"
	"github.com/reconsim/reconsim/internal/kube/standin/volumes"
	"github.com/reconsim/reconsim/internal/kube/standin/workload"
	"github.com/reconsim/reconsim/scenarios"
)

// Host is the run that the stand-ins act in.
type Host = actor.Host

// Options says which stand-ins act, and how.
type Options struct {
	// Off holds the names, in any case, of those that do not.
	Off  map[string]bool
	Pods []scenarios.PodRule
}

const controllerManager = "kube-controller-manager"

// cast lists the stand-ins, in the order that they observe a change.
var cast = []struct {
	name, manager string
	create        func(actor.Client, Options) actor.Actor
}{
	{"kubelet", "kubelet", func(c actor.Client, opts Options) actor.Actor { return kubelet.New(c, opts.Pods) }},
	{"scheduler", "kube-scheduler", plain(scheduler.New)},
	{"replicaSet", controllerManager, plain(workload.NewReplicaSets)},
	{"deployment", controllerManager, plain(workload.NewDeployments)},
	{"daemonSet", controllerManager, plain(workload.NewDaemonSets)},
	{"statefulSet", controllerManager, plain(workload.NewStatefulSets)},
	{"job", controllerManager, plain(workload.NewJobs)},
	{"disruptionBudget", controllerManager, plain(budget.New)},
	{"garbageCollector", controllerManager, plain(collector.NewGarbage)},
	{"namespace", controllerManager, plain(collector.NewNamespaces)},
	{"volumes", controllerManager, plain(volumes.New)},
	{"nodeLifecycle", controllerManager, plain(lifecycle.New)},
}

func plain[A actor.Actor](create func(actor.Client) A) func(actor.Client, Options) actor.Actor {
	return func(c actor.Client, _ Options) actor.Actor { return create(c) }
}

// Names returns the stand-ins' names.
func Names() []string {
	names := make([]string, len(cast))
	for i, role := range cast {
		names[i] = role.name
	}
	return names
}

// Set is the stand-ins of one run. It is not safe for concurrent use.
type Set struct {
	cluster *actor.Cluster
	actors  []named
	// failures counts each key's failed turns in a row.
	failures map[turn]int
}

type named struct {
	name string
	actor.Actor
}

type turn struct{ standIn, key string }

// New returns stand-ins for a server. They know nothing of it until they observe its changes.
func New(host Host, server actor.Store, opts Options) *Set {
	s := &Set{cluster: &actor.Cluster{Host: host, Store: server, Stopped: map[string]time.Time{}}, failures: map[turn]int{}}
	s.actors = make([]named, 0, len(cast))
	for _, role := range cast {
		off := false
		for name, isOff := range opts.Off {
			off = off || isOff && strings.EqualFold(name, role.name)
		}
		if !off {
			s.actors = append(s.actors, named{role.name, role.create(actor.Client{Cluster: s.cluster, Name: role.name, Manager: role.manager}, opts)})
		}
	}
	return s
}

// Observe must be given every change to the store, in order, from the first that loading makes. It writes nothing.
func (s *Set) Observe(change apiserver.Change) {
	switch change.Kind.Resource {
	case actor.Pods:
		s.cluster.Pods.Update(actor.Sides[*corev1.Pod](change))
	case actor.Volumes:
		_, after := actor.Sides[*corev1.PersistentVolume](change)
		s.cluster.Free.Update(change.New.GetName(), after)
	}
	for _, a := range s.actors {
		a.Observe(change)
	}
}

// Turn gives a stand-in a turn that it asked for. If a write is refused, it asks for another, later each time.
func (s *Set) Turn(standIn, key string) {
	for _, a := range s.actors {
		if a.name != standIn {
			continue
		}
		t := turn{standIn, key}
		if err := a.Turn(key); err == nil || errors.Is(err, actor.ErrNamespaceTerminating) {
			delete(s.failures, t)
			return
		}
		s.cluster.Schedule(standIn, key, s.cluster.Now().Add(actor.Doubled(actor.Latency, s.failures[t], 1000*time.Second)))
		s.failures[t]++
	}
}

// StopKubelet silences a node: its pods stay as they are, and in time it is found to be unreachable.
func (s *Set) StopKubelet(node string) {
	if _, stopped := s.cluster.Stopped[node]; !stopped {
		s.cluster.Stopped[node] = s.cluster.Now()
		s.announce(node)
	}
}

// StartKubelet undoes StopKubelet.
func (s *Set) StartKubelet(node string) {
	delete(s.cluster.Stopped, node)
	s.announce(node)
}

func (s *Set) announce(node string) {
	for _, a := range s.actors {
		if watcher, ok := a.Actor.(actor.KubeletWatcher); ok {
			watcher.KubeletChanged(node)
		}
	}
}
