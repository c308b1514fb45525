package sim

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/reconsim/reconsim/internal/host"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/invariants"
)

// Option links a controller or an invariant into a run. One value can serve any number of runs.
type Option func(*runner.Program)

// ControllerOption changes how one controller is hosted.
type ControllerOption func(*host.Registration)

// Manager registers a controller-runtime manager, which starts in the scenarios that name it.
// setup is called with a new manager at each start, so again after a crash. It may add to
// mgr.GetScheme(), which holds the built-in kinds. If it returns an error the run is invalid.
func Manager(name string, setup func(manager.Manager) error, options ...ControllerOption) Option {
	return register(&host.Registration{Name: name, Setup: setup}, options)
}

// Process registers any client-go program. Returning nil finishes it; returning an error
// before ctx ends fails the run. It is called again after a crash.
func Process(name string, run func(context.Context, Env) error, options ...ControllerOption) Option {
	return register(&host.Registration{Name: name, Own: run, Run: func(ctx context.Context, env *host.Env) error {
		return run(ctx, Env{env})
	}}, options)
}

// Main registers a program's own func main, which is called at each start as if in a new container: with the
// scenario's args, env and files, and with the simulator as its cluster. Ending the run, or a crash, sends it SIGTERM.
//
// It changes the whole process's os.Args and flags during a run, so do not use it in a parallel test. On stock Go it
// hosts a main that uses ctrl.NewManager or a kubeconfig; os.Exit, listeners and the rest need the exact runtime.
func Main(name string, main func(), options ...ControllerOption) Option {
	return register(&host.Registration{Name: name, Main: main}, options)
}

func register(registration *host.Registration, options []ControllerOption) Option {
	for _, apply := range options {
		apply(registration)
	}
	return func(p *runner.Program) { p.Controllers = append(p.Controllers, registration) }
}

// Invariant has every run judged by an invariant written in Go.
func Invariant(invariant invariants.Invariant) Option {
	return func(p *runner.Program) { p.Invariants = append(p.Invariants, invariant) }
}

// ManagerOptions changes the options of a [Manager], or of a [Main]'s manager, before each start: its cache, its client,
// leader election and so on. Servers for metrics, probes and profiles stay off.
func ManagerOptions(change func(*manager.Options)) ControllerOption {
	return func(r *host.Registration) { r.ManagerOptions = append(r.ManagerOptions, change) }
}

// Scheme adds kinds to a controller's scheme before it starts. [Env.Client] in a [Process]
// needs it for custom kinds, and so do cache options that name them.
func Scheme(addToScheme ...func(*runtime.Scheme) error) ControllerOption {
	return func(r *host.Registration) { r.AddToScheme = append(r.AddToScheme, addToScheme...) }
}

// Requests lets a [Manager] or a [Main] have typed controllers whose requests are of type R, not reconcile.Request.
func Requests[R comparable]() ControllerOption {
	return func(r *host.Registration) { r.Adopters = append(r.Adopters, host.Adopt[R]) }
}
