package host

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/replay"
)

// fields are the exported fields of controller-runtime's controller, whose type is internal.
type fields struct{ reflect.Value }

func controllerFields(runnable any) (fields, bool) {
	value := reflect.Indirect(reflect.ValueOf(runnable))
	isController := value.Kind() == reflect.Struct && value.Type().PkgPath() == "sigs.k8s.io/controller-runtime/pkg/internal/controller"
	return fields{value}, isController
}

func (f fields) name() string { return f.FieldByName("Name").String() }

func field[T any](f fields, name string) (*T, bool) {
	pointer, ok := f.FieldByName(name).Addr().Interface().(*T)
	return pointer, ok
}

func requestType(f fields) reflect.Type { return f.FieldByName("Do").Type().Method(0).Type.In(1) }

// Adopter takes over a controller if its requests are of one type. Reflection cannot make a generic queue.
type Adopter func(*hostedManager, fields) bool

type newQueueFunc[R comparable] = func(string, workqueue.TypedRateLimiter[R]) workqueue.TypedRateLimitingInterface[R]

// Adopt is the [Adopter] for requests of type R. The scheduler then picks among the ready keys;
// the controller keeps its workers, its rate limiter and its handling of results.
func Adopt[R comparable](m *hostedManager, f fields) bool {
	do, ok := field[reconcile.TypedReconciler[R]](f, "Do")
	if !ok {
		return false
	}
	newQueue, _ := field[newQueueFunc[R]](f, "NewQueue")
	recoverPanic, _ := field[*bool](f, "RecoverPanic")
	name, process, order := f.name(), m.env.process, int(m.env.controllers.Add(1))
	r := &reconciler[R]{inner: *do, process: process, name: name, recovers: *recoverPanic == nil || **recoverPanic}
	r.kind = func() replay.Ref { return m.forKind.of(name, process.Kinds()) }
	*do = r

	stock := *newQueue
	if !strings.HasPrefix(runtime.FuncForPC(reflect.ValueOf(stock).Pointer()).Name(), "sigs.k8s.io/controller-runtime/pkg/controller.") {
		return true // A queue of the user's own stays, since its order is part of the controller.
	}
	*newQueue = func(_ string, limiter workqueue.TypedRateLimiter[R]) workqueue.TypedRateLimitingInterface[R] {
		// Only a sample tells which kind the options ask for. With no name it has no metrics, and so no ticker.
		sample := stock("", limiter)
		sample.ShutDown()
		_, hasPriorities := sample.(priorityqueue.PriorityQueue[R])
		r.queue = process.NewQueue(engine.QueueOptions{Reconciler: name, Order: order, For: r.kind(), Legacy: !hasPriorities})
		return &queue[R]{inner: r.queue, limiter: limiter}
	}
	return true
}

// reconciler logs what the user's reconciler returns.
type reconciler[R comparable] struct {
	inner    reconcile.TypedReconciler[R]
	process  *engine.Process
	name     string
	kind     func() replay.Ref
	recovers bool
	queue    *engine.Queue
	// lastResult holds, by request, what a queue of the user's own was last asked to do.
	lastResult sync.Map
}

// isAdopted reports whether an [Adopter] has taken the controller over.
func (f fields) isAdopted() bool {
	_, adopted := f.FieldByName("Do").Interface().(interface{ adopted() })
	return adopted
}

func (*reconciler[R]) adopted() {}

func (r *reconciler[R]) Reconcile(ctx context.Context, request R) (result reconcile.Result, err error) {
	pass, err := r.begin(request)
	if err != nil {
		return result, err
	}
	returned := false
	defer func() {
		if value := recover(); value != nil {
			engine.NotePanic(value)
			result, err, returned = reconcile.Result{}, fmt.Errorf("panic: %v [recovered]", value), true
			if !r.recovers {
				defer r.process.Exit(engine.ErrPanicked)
			}
		}
		if !returned {
			err = errors.New("the reconcile ended its goroutine")
		}
		logged := resultOf(result, err)
		if r.queue == nil {
			r.lastResult.Store(request, logged)
		}
		pass.End(logged)
	}()
	result, err = r.inner.Reconcile(pass.Enter(ctx), request)
	returned = true
	return result, err
}

func (r *reconciler[R]) begin(request R) (*engine.Pass, error) {
	key := keyOf(request)
	if r.queue != nil {
		if pass := r.queue.Running(key); pass != nil {
			return pass, nil
		}
	}
	// The cause can only be inferred.
	why := replay.BySource
	if last, ok := r.lastResult.Load(request); ok {
		switch last := last.(replay.Result); {
		case last.Label == "requeue_after":
			why = replay.ByTimer
		case last.Label != "success" && !last.Terminal:
			why = replay.ByBackoff
		}
	}
	return r.process.Begin(r.name, &replay.Reconcile{Key: key.Text, Object: engine.ObjectOf(r.kind(), key.Text), Causes: []replay.Cause{{By: why}}})
}

// resultOf follows controller-runtime's own order of cases.
func resultOf(result reconcile.Result, err error) replay.Result {
	logged := engine.ErrorResult(err)
	switch {
	case err != nil:
		logged.Terminal = errors.Is(err, reconcile.TerminalError(nil))
	case result.RequeueAfter > 0:
		logged.Label, logged.RequeueAfter = "requeue_after", result.RequeueAfter
	case result.Requeue: //nolint:staticcheck // Controllers still return it.
		logged.Label = "requeue"
	}
	return logged
}
