package host

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/reconsim/reconsim/internal/engine"
)

// hostedManager is the manager that a controller's set-up sees.
type hostedManager struct {
	manager.Manager
	registration *Registration
	env          *Env
	forKind      forKind
	// names holds its controllers' names, unless the user has switched that check off.
	names *sync.Map
}

// EnvOf returns the Env of a hosted manager, or nil.
func EnvOf(mgr manager.Manager) *Env {
	// Asking the cache works through any wrapper that the caller has put around the manager.
	if hosted, ok := mgr.GetCache().(*observedCache); ok {
		return hosted.env
	}
	return nil
}

func (r *Registration) runManager(ctx context.Context, env *Env) error {
	hosted, err := r.newManager(ctx, env, env.Config(), manager.Options{Scheme: env.scheme})
	if err != nil {
		return engine.Invalid(err)
	}
	if err := r.Setup(hosted); err != nil {
		return engine.Invalid(fmt.Errorf("set-up failed: %w", err))
	}
	return hosted.Start(ctx)
}

// newManager returns a manager with the given options, and then the registration's, that reaches only the simulation.
func (r *Registration) newManager(
	ctx context.Context, env *Env, config *rest.Config, given manager.Options,
) (*hostedManager, error) {
	options, err := r.options(ctx, env, config, given)
	if err != nil {
		return nil, err
	}
	// controller-runtime checks names for the whole process, which would refuse a second run.
	checkNames := !ptr.Deref(options.Controller.SkipNameValidation, false)
	options.Controller.SkipNameValidation = new(true)
	inner, err := manager.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("making its manager: %w", err)
	}
	hosted := &hostedManager{Manager: inner, registration: r, env: env}
	if checkNames {
		hosted.names = &sync.Map{}
	}
	if lock, ok := options.LeaderElectionResourceLockInterface.(*restingLock); ok {
		err = inner.Add(lock)
	}
	return hosted, err
}

// Start ends the set-up, and runs the manager.
func (m *hostedManager) Start(ctx context.Context) error {
	inner, process := m.Manager, m.env.process
	process.SetUp()

	// A manager that is cancelled before its caches sync spins for ever, so the cancel waits for them.
	synced := make(chan struct{})
	process.Syncing(true)
	if err := inner.Add(guarded{process: process, Runnable: manager.RunnableFunc(func(context.Context) error {
		process.Syncing(false)
		close(synced)
		return nil
	})}); err != nil {
		return err
	}
	managerCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		select {
		case <-synced:
			cancel()
		case <-managerCtx.Done():
		}
	})()
	return inner.GetCache().(*observedCache).awaited.explain(inner.Start(managerCtx))
}

// Add takes over controllers' queues, and keeps a runnable's panic from killing the test.
func (m *hostedManager) Add(runnable manager.Runnable) error {
	if fields, isController := controllerFields(runnable); isController {
		if m.names != nil {
			if _, taken := m.names.LoadOrStore(fields.name(), true); taken {
				return fmt.Errorf("controller with name %s already exists: give it another with Named, or set Controller.SkipNameValidation in sim.ManagerOptions", fields.name())
			}
		}
		if err := m.adopt(fields); err != nil {
			return err
		}
		return m.Manager.Add(runnable)
	}
	switch special := runnable.(type) {
	case *manager.Server:
		return nil // It would listen on a real socket.
	case interface{ GetCache() cache.Cache }, webhook.Server, interface{ Warmup(context.Context) error }:
		return m.Manager.Add(runnable)
	case manager.LeaderElectionRunnable:
		return m.Manager.Add(guarded{runnable, m.env.process, special.NeedLeaderElection()})
	}
	return m.Manager.Add(guarded{runnable, m.env.process, true})
}

func (m *hostedManager) adopt(controller fields) error {
	for _, adopt := range append([]Adopter{Adopt[reconcile.Request]}, m.registration.Adopters...) {
		if adopt(m, controller) {
			return nil
		}
	}
	request := requestType(controller)
	return fmt.Errorf("the controller %q takes requests of type %s: add sim.Requests[%s]() to its sim.Manager or sim.Main",
		controller.name(), request, request)
}

type guarded struct {
	manager.Runnable
	process    *engine.Process
	needsLease bool
}

func (g guarded) NeedLeaderElection() bool { return g.needsLease }

func (g guarded) Start(ctx context.Context) error {
	defer func() {
		if value := recover(); value != nil {
			engine.NotePanic(value)
			g.process.Exit(engine.ErrPanicked)
		}
	}()
	return g.Runnable.Start(ctx)
}

// webhookServer hands its handlers to the simulated API server, and listens on nothing.
type webhookServer struct {
	webhook.Server
	process *engine.Process
}

func (s *webhookServer) Register(path string, handler http.Handler) {
	s.Server.Register(path, handler)
	s.process.Handle(path, handler)
}

func (s *webhookServer) Start(ctx context.Context) error {
	<-ctx.Done()
	return nil
}
