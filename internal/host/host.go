// Package host runs controller-runtime managers and client-go programs inside the engine.
package host

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	goruntime "runtime"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/clients"
	"github.com/reconsim/reconsim/scenarios"
)

// Registration is a controller that scenarios can name. One of Setup, Run and Main is set.
type Registration struct {
	Name  string
	Setup func(manager.Manager) error
	Run   func(context.Context, *Env) error
	Main  func()
	// Own is the user's function, if Run only wraps that.
	Own any

	ManagerOptions []func(*manager.Options)
	AddToScheme    []func(*runtime.Scheme) error
	// Adopters take over the controllers of a manager, one for each request type.
	Adopters []Adopter

	// scheme is worked out once and kept for later runs, which take turns.
	scheme *runtime.Scheme
	// past is what earlier starts of Main have left in this process.
	past past
}

// Program returns the registration in the engine's terms, as one of a scenario's controllers.
func (r *Registration) Program(sc *scenarios.Scenario, spec scenarios.Controller) (engine.Program, error) {
	if r.Main != nil {
		return r.mainProgram(sc, spec)
	}
	if spec.Deployment != "" || len(spec.Args)+len(spec.Env)+len(spec.Files) > 0 {
		return engine.Program{}, errors.New("deployment, args, env and files are for a sim.Main; others read config")
	}
	return r.program(), nil
}

func (r *Registration) program() engine.Program {
	return engine.Program{Manager: r.Setup != nil, Run: func(ctx context.Context, p *engine.Process) error {
		if err := r.buildScheme(); err != nil {
			return engine.Invalid(err)
		}
		if r.Setup == nil && len(r.ManagerOptions)+len(r.Adopters) > 0 {
			return engine.Invalid(errors.New("sim.ManagerOptions and sim.Requests are for a sim.Manager, not a sim.Process"))
		}
		forgetControllerNames()
		env := &Env{process: p, backend: namedBackend{p}, scheme: r.scheme}
		if r.Setup != nil {
			return r.runManager(ctx, env)
		}
		return r.Run(ctx, env)
	}}
}

// SourceFile returns the path that the registered function's file had when it was compiled.
func (r *Registration) SourceFile() string {
	for _, function := range []reflect.Value{reflect.ValueOf(r.Main), reflect.ValueOf(r.Setup), reflect.ValueOf(r.Own)} {
		if function.IsValid() && !function.IsNil() {
			file, _ := goruntime.FuncForPC(function.Pointer()).FileLine(function.Pointer())
			return file
		}
	}
	return ""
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
	if req.UserAgent == "" || req.UserAgent == clients.UserAgent {
		req.UserAgent = b.Name()
	}
	return b.Process.Call(ctx, req)
}
