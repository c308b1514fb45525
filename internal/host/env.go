package host

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/clients"
	"github.com/reconsim/reconsim/replay"
)

// Env is what one life of a controller has of the simulation.
type Env struct {
	process *engine.Process
	backend apiserver.Backend
	scheme  *runtime.Scheme
	// namespace is that of a main's pod.
	namespace string
	// ownClients is set if a manager's config does something to requests, which the short cuts would skip.
	ownClients bool
	// controllers counts the controllers and queues made so far.
	controllers atomic.Int32

	makeClientset, makeClient sync.Once
	clientset                 *fake.Clientset
	client                    client.WithWatch
}

// Config returns a new config whose transport is in memory.
func (e *Env) Config() *rest.Config { return clients.Config(e.backend) }

// Clientset returns the controller's fake clientset.
func (e *Env) Clientset() *fake.Clientset {
	e.makeClientset.Do(func() { e.clientset = clients.Clientset(e.backend) })
	return e.clientset
}

// Client returns the controller's fake client.
func (e *Env) Client() client.WithWatch {
	e.makeClient.Do(func() { e.client = clients.Client(e.backend, e.scheme) })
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
