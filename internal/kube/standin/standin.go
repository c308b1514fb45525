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
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/access"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
	"github.com/reconsim/reconsim/internal/kube/standin/budget"
	"github.com/reconsim/reconsim/internal/kube/standin/collector"
	"github.com/reconsim/reconsim/internal/kube/standin/defaults"
	"github.com/reconsim/reconsim/internal/kube/standin/kubelet"
	"github.com/reconsim/reconsim/internal/kube/standin/lifecycle"
	"github.com/reconsim/reconsim/internal/kube/standin/network"
	"github.com/reconsim/reconsim/internal/kube/standin/scheduler"
	"github.com/reconsim/reconsim/internal/kube/standin/volumes"
	"github.com/reconsim/reconsim/internal/kube/standin/workload"
	"github.com/reconsim/reconsim/scenarios"
)

// Host is the run that the stand-ins act in.
type Host = actor.Host

// Options says which stand-ins act, and how.
type Options struct {
	// Format is the scenario's. A stand-in is on by default from the format that it came with.
	Format int
	// Switches turns stand-ins on or off by their names, in any case.
	Switches map[string]bool
	Pods     []scenarios.PodRule
}

// switched returns what the scenario says of a stand-in, if it says anything.
func (o Options) switched(name string) (on, given bool) {
	on = true
	for key, value := range o.Switches {
		if strings.EqualFold(key, name) {
			on, given = on && value, true
		}
	}
	return on && given, given
}

// On reports whether the stand-in of that name acts.
func (o Options) On(name string) bool {
	on, given := o.switched(name)
	for _, role := range cast {
		on = on || role.name == name && !given && max(o.Format, 1) >= role.format
	}
	return on
}

// Quotas is the name of the stand-in that counts what ResourceQuotas limit.
const Quotas = "resourceQuota"

const controllerManager = "kube-controller-manager"

// cast lists the stand-ins, in the order that they observe a change.
var cast = []struct {
	name, manager string
	format        int
	create        func(actor.Client, Options) actor.Actor
}{
	{"kubelet", "kubelet", 1, newKubelet},
	{"scheduler", "kube-scheduler", 1, plain(scheduler.New)},
	{"replicaSet", controllerManager, 1, plain(workload.NewReplicaSets)},
	{"deployment", controllerManager, 1, plain(workload.NewDeployments)},
	{"daemonSet", controllerManager, 1, plain(workload.NewDaemonSets)},
	{"statefulSet", controllerManager, 1, plain(workload.NewStatefulSets)},
	{"job", controllerManager, 1, newJobs},
	{"disruptionBudget", controllerManager, 1, plain(budget.New)},
	{"garbageCollector", controllerManager, 1, plain(collector.NewGarbage)},
	{"namespace", controllerManager, 1, plain(collector.NewNamespaces)},
	{"volumes", controllerManager, 1, plain(volumes.New)},
	{"nodeLifecycle", controllerManager, 1, plain(lifecycle.New)},
	{"nodeRegistration", "kubelet", 2, plain(kubelet.NewRegistration)},
	{"cronJob", controllerManager, 2, plain(workload.NewCronJobs)},
	{"serviceAccount", controllerManager, 2, plain(defaults.NewServiceAccounts)},
	{"rootCA", controllerManager, 2, plain(defaults.NewRootCA)},
	{"endpoints", controllerManager, 2, plain(network.NewEndpoints)},
	{"endpointSlice", controllerManager, 2, plain(network.NewSlices)},
	{"loadBalancer", "cloud-controller-manager", 2, plain(network.NewBalancers)},
	{Quotas, controllerManager, 2, plain(access.NewQuotas)},
	{"clusterRoleAggregation", controllerManager, 2, plain(access.NewAggregation)},
}

func newKubelet(c actor.Client, opts Options) actor.Actor {
	return kubelet.New(c, opts.Pods, opts.Format >= 2)
}

func newJobs(c actor.Client, opts Options) actor.Actor {
	jobs := workload.NewJobs(c)
	_, decided := opts.switched("cronJob")
	jobs.ReportCronJobs = opts.Format < 2 && !decided
	return jobs
}

func plain[A actor.Actor](create func(actor.Client) A) func(actor.Client, Options) actor.Actor {
	return func(c actor.Client, _ Options) actor.Actor { return create(c) }
}

// Network is switched like a stand-in, although it plays pods and hosts and takes no turns.
const Network = "network"

// Names returns the stand-ins' names.
func Names() []string {
	names := make([]string, len(cast))
	for i, role := range cast {
		names[i] = role.name
	}
	return append(names, Network)
}

// Set is the stand-ins of one run. It is not safe for concurrent use.
type Set struct {
	server  *apiserver.Server
	cluster *actor.Cluster
	actors  []named
	// failures counts each key's failed turns in a row.
	failures map[turn]int
	pauses   int
}

type named struct {
	name, manager string
	actor.Actor
}

type turn struct{ standIn, key string }

// New returns stand-ins and the server that they act on, which is to be loaded with [Set.Load].
func New(host Host, serverOptions apiserver.Options, opts Options) (*Set, *apiserver.Server) {
	s := &Set{failures: map[turn]int{}, actors: make([]named, 0, len(cast))}
	serverOptions.Complete = s.complete
	s.server = apiserver.New(serverOptions)
	s.cluster = &actor.Cluster{Host: host, Store: s.server, Stopped: map[string]time.Time{}}
	for _, role := range cast {
		if opts.On(role.name) {
			client := actor.Client{Cluster: s.cluster, Name: role.name, Manager: role.manager}
			s.actors = append(s.actors, named{role.name, role.manager, role.create(client, opts)})
		}
	}
	return s, s.server
}

// Load is [apiserver.Server.Load], with what the stand-ins would have added long ago, such as default ServiceAccounts.
func (s *Set) Load(manifests []map[string]any) ([]apiserver.Change, error) {
	changes, err := s.server.Load(manifests)
	for _, a := range s.actors {
		if furnisher, ok := a.Actor.(actor.Furnisher); ok && err == nil {
			var more []apiserver.Change
			more, err = s.server.Furnish(a.manager, furnisher.Furnish())
			changes = append(changes, more...)
		}
	}
	return changes, err
}

func (s *Set) complete(obj kinds.Object) {
	for _, a := range s.actors {
		if completer, ok := a.Actor.(actor.Completer); ok {
			completer.Complete(obj)
		}
	}
}

// PauseSchedules keeps CronJobs that have run once from running again, so that the cluster can settle.
// Pauses may overlap.
func (s *Set) PauseSchedules() (resume func()) {
	s.countPause(1)
	return func() { s.countPause(-1) }
}

func (s *Set) countPause(n int) {
	s.pauses += n
	for _, a := range s.actors {
		if scheduled, ok := a.Actor.(actor.Scheduled); ok {
			scheduled.PauseSchedules(s.pauses > 0)
		}
	}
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
