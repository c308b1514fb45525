// Package host runs controller-runtime managers and client-go programs inside the engine.
package host

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/reconsim/reconsim/internal/apiserver"
	"github.com/reconsim/reconsim/internal/door"
	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/replay"
)

// Registration is a controller that scenarios can name. Either Setup or Run is set.
type Registration struct {
	Name  string
	Setup func(manager.Manager) error
	Run   func(context.Context, *Env) error

	ManagerOptions []func(*manager.Options)
	AddToScheme    []func(*runtime.Scheme) error
	// Adopters take over the controllers of a manager, one for each request type.
	Adopters []Adopter

	// What follows is worked out once and kept for later runs, which take turns.
	scheme *runtime.Scheme
	// legacyQueue says, by controller name, whether its stock queue is client-go's.
	legacyQueue sync.Map
}

// Program returns the registration in the engine's terms.
func (r *Registration) Program() engine.Program {
	return engine.Program{Manager: r.Setup != nil, Run: func(ctx context.Context, p *engine.Process) error {
		if err := r.buildScheme(); err != nil {
			return engine.Invalid(err)
		}
		env := &Env{process: p, backend: namedBackend{p}, scheme: r.scheme}
		if r.Setup != nil {
			return r.runManager(ctx, env)
		}
		return r.Run(ctx, env)
	}}
}

func (r *Registration) buildScheme() error {
	if r.scheme != nil {
		return nil
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme)
	builder.Register(r.AddToScheme...)
	if err := builder.AddToScheme(scheme); err != nil {
		return fmt.Errorf("building its scheme: %w", err)
	}
	r.scheme = scheme
	return nil
}

// namedBackend names a controller's writes after it, as its own binary's name would.
type namedBackend struct{ *engine.Process }

func (b namedBackend) Call(ctx context.Context, req *apiserver.Request) (*apiserver.Response, error) {
	if req.UserAgent == "" || req.UserAgent == door.UserAgent {
		req.UserAgent = b.Name()
	}
	return b.Process.Call(ctx, req)
}

// Env is what one life of a controller has of the simulation.
type Env struct {
	process *engine.Process
	backend apiserver.Backend
	scheme  *runtime.Scheme

	makeClientset, makeClient sync.Once
	clientset                 *fake.Clientset
	client                    client.WithWatch
}

// Config returns a new config whose transport is in memory.
func (e *Env) Config() *rest.Config { return door.Config(e.backend) }

// Clientset returns the controller's fake clientset.
func (e *Env) Clientset() *fake.Clientset {
	e.makeClientset.Do(func() { e.clientset = door.Clientset(e.backend) })
	return e.clientset
}

// Client returns the controller's fake client.
func (e *Env) Client() client.WithWatch {
	e.makeClient.Do(func() { e.client = door.Client(e.backend, e.scheme) })
	return e.client
}

// Settings decodes the controller's config, refusing keys that into lacks.
func (e *Env) Settings(into any) error {
	if len(e.process.Settings()) == 0 {
		return nil
	}
	data, err := json.Marshal(e.process.Settings())
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(into)
	}
	if err != nil {
		return engine.Invalid(fmt.Errorf("config: %w", err))
	}
	return nil
}

// Pass runs one pass of a process.
func (e *Env) Pass(ctx context.Context, key string, run func(context.Context) error) error {
	pass, err := e.process.Begin("", &replay.Reconcile{Key: key})
	if err != nil {
		return err
	}
	err = run(pass.Enter(ctx))
	pass.End(engine.ErrorResult(err))
	return err
}

// CallService makes a call to an outside service.
func (e *Env) CallService(ctx context.Context, call *replay.Call, do func() error) error {
	return e.process.CallService(ctx, call, do)
}

// Shared returns the run's value of that name.
func (e *Env) Shared(name string, create func() any) any { return e.process.Shared(name, create) }
