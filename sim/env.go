package sim

import (
	"context"

	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/reconsim/reconsim/internal/host"
	"github.com/reconsim/reconsim/replay"
)

// Env is a controller's way into the simulated cluster. All of its clients share one store.
// It lasts until the controller crashes; the next start gets a new one.
type Env struct{ env *host.Env }

// EnvOf returns the Env of a manager that was given to a [Manager]'s setup. It panics for any other.
func EnvOf(mgr manager.Manager) Env {
	env := host.EnvOf(mgr)
	if env == nil {
		panic("sim.EnvOf: this manager was not made by sim.Manager")
	}
	return Env{env}
}

// Config returns a config whose transport is in memory.
func (e Env) Config() *rest.Config { return e.env.Config() }

// Clientset returns client-go's fake clientset, wired to the cluster. Reactors and Actions work.
func (e Env) Clientset() *fake.Clientset { return e.env.Clientset() }

// Client returns controller-runtime's fake client, wired to the cluster. It has no cache.
func (e Env) Client() client.WithWatch { return e.env.Client() }

// Settings decodes the controller's config in the scenario into a struct, by its JSON tags.
// A key that the struct lacks is an error, which makes the run invalid if it is returned.
func (e Env) Settings(into any) error { return e.env.Settings(into) }

// Pass runs one pass of a [Process], which invariants then treat as they treat a reconcile.
// key says what it is for, such as "namespace/name". Without it the whole process is one pass.
func (e Env) Pass(ctx context.Context, key string, run func(context.Context) error) error {
	return e.env.Pass(ctx, key, run)
}

// ServiceCall describes a call to something outside Kubernetes, such as a fake cloud.
type ServiceCall struct {
	Service string
	// Verb is any word.
	Verb string
	// Effect tells the checks what comes and goes. It may be left out if Verb starts with get, list,
	// watch, describe, create, update, patch or delete; for any other verb that makes the run invalid.
	Effect   replay.Effect
	Resource string
	Name     string
}

// Call puts a call to an outside service in the log, where faults can hit it. do carries it out.
// A refused call returns a StatusError and skips do; one whose reply is lost returns a 504 after do.
func (e Env) Call(ctx context.Context, call ServiceCall, do func() error) error {
	return e.env.CallService(ctx, &replay.Call{Service: call.Service, Verb: call.Verb, Effect: call.Effect, Ref: replay.Ref{Resource: call.Resource, Name: call.Name}}, do)
}

// Shared returns the run's value of that name, calling create the first time. It outlives
// crashes and is the same for all controllers, so it is the place for a fake service's state.
func Shared[T any](env Env, name string, create func() T) T {
	return env.env.Shared(name, func() any { return create() }).(T)
}
