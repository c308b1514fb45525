// Package actor holds what all stand-ins share: the run that they act in, their way
// of writing, and the indexes that spare them from scanning the store.
package actor

import (
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Host is the run that the stand-ins act in. Everything happens on one goroutine.
type Host interface {
	Now() time.Time
	// Do sends a request in a stand-in's name. Its changes are observed before it returns.
	Do(standIn string, req *apiserver.Request) *apiserver.Response
	// Schedule asks for a turn on a key. Asking again before that turn keeps the earlier time.
	Schedule(standIn, key string, at time.Time)
	// NotModelled reports something that the real controller would act on and the stand-in cannot.
	NotModelled(what string)
}

// Actor is one stand-in.
type Actor interface {
	// Observe updates indexes and asks for turns. It never writes.
	Observe(change apiserver.Change)
	// Turn brings a key nearer to what it should be. An error has it tried again, with backoff.
	// An earlier turn replaces a later one, so each turn asks again for any timer that it needs.
	Turn(key string) error
}

// KubeletWatcher is an actor that needs to know when a node's kubelet is stopped or started.
type KubeletWatcher interface {
	KubeletChanged(node string)
}

// Furnisher is an actor that has made some objects before a run begins. That spares each run their turns.
type Furnisher interface {
	Furnish() []kinds.Object
}

// Completer is an actor that has added to some of the loaded objects before a run begins.
type Completer interface {
	Complete(obj kinds.Object)
}

// Scheduled is an actor that would act for ever, and so has to be paused for a cluster to settle.
type Scheduled interface {
	PauseSchedules(paused bool)
}

// Store is the API server's storage, read without a request. Its objects must not be changed.
type Store interface {
	Get(resource, namespace, name string) kinds.Object
	List(resource, namespace string) []kinds.Object
	Kinds() *kinds.Set
}

// Cluster is what the stand-ins of one run share.
type Cluster struct {
	Host
	Store Store
	// Pods and Free already reflect a change when an actor observes it.
	Pods PodIndex
	Free FreeVolumes
	// Stopped says since when a node's kubelet has been stopped.
	Stopped map[string]time.Time
}

// RootCA is the ConfigMap that a real cluster has in every namespace.
const RootCA = "kube-root-ca.crt"

// The resources that stand-ins read and write, as the log names them.
const (
	Budgets         = "poddisruptionbudgets.policy"
	Claims          = "persistentvolumeclaims"
	ConfigMaps      = "configmaps"
	CronJobs        = "cronjobs.batch"
	DaemonSets      = "daemonsets.apps"
	Deployments     = "deployments.apps"
	Endpoints       = "endpoints"
	EndpointSlices  = "endpointslices.discovery.k8s.io"
	Jobs            = "jobs.batch"
	Namespaces      = "namespaces"
	Nodes           = "nodes"
	Pods            = "pods"
	ReplicaSets     = "replicasets.apps"
	Revisions       = "controllerrevisions.apps"
	Secrets         = "secrets"
	ServiceAccounts = "serviceaccounts"
	Services        = "services"
	StatefulSets    = "statefulsets.apps"
	StorageClasses  = "storageclasses.storage.k8s.io"
	Volumes         = "persistentvolumes"
)
