package host

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// NewQueue is called by the patched client-go in place of making a queue. It returns nil to have that go on.
func (p *pod) NewQueue(name string, limiter workqueue.TypedRateLimiter[any]) workqueue.TypedRateLimitingInterface[any] {
	const controllers = "sigs.k8s.io/controller-runtime/pkg/internal/controller.(*Controller[...])."
	if calledUnder(controllers+"startEventSources") || calledUnder("k8s.io/client-go/transport.") {
		return nil // A manager's controller logs its own reconciles.
	}
	unlock := p.lock()
	name = cmp.Or(name, "queue")
	if p.queues[name]++; p.queues[name] > 1 {
		name = fmt.Sprint(name, "-", p.queues[name])
	}
	unlock()
	options := engine.QueueOptions{Reconciler: name, Order: int(p.env.controllers.Add(1)), Legacy: true, GuessFor: true}
	return &workQueue{pod: p, inner: p.process.NewQueue(options), limiter: limiter, results: map[*engine.Pass]replay.Result{}}
}

// workQueue takes the place of client-go's. From Get to Done is a reconcile, and what it does with its key is its result.
type workQueue struct {
	pod     *pod
	inner   *engine.Queue
	limiter workqueue.TypedRateLimiter[any]
	// results is guarded by the pod's mutex.
	results map[*engine.Pass]replay.Result
}

// errNone holds a pass's place among the failures until it logs one.
var errNone = errors.New("none")

func itemKey(item any) engine.Key {
	switch item := item.(type) {
	case types.NamespacedName:
		return engine.Key{Value: item, Text: keyOf(reconcile.Request{NamespacedName: item}).Text}
	case toolscache.ObjectName, reconcile.Request:
		return keyOf[any](item)
	}
	key := keyOf(item)
	key.Text, key.OneOff = words.Shorten(key.Text, 300), reflect.ValueOf(item).Kind() != reflect.String
	return key
}

func (q *workQueue) Get() (item any, shutDown bool) {
	q.pod.process.SetUp()
	work, ok := q.inner.Get()
	if !ok {
		return nil, true
	}
	work.Pass.Enter(q.pod.ctx)
	defer q.pod.lock()()
	q.pod.failures[work.Pass], q.results[work.Pass] = errNone, engine.ErrorResult(nil)
	return work.Key.Value, false
}

func (q *workQueue) Done(item any) {
	key := itemKey(item)
	if pass := q.inner.Running(key); pass != nil {
		unlock := q.pod.lock()
		result, failure := q.results[pass], q.pod.failures[pass]
		delete(q.results, pass)
		delete(q.pod.failures, pass)
		unlock()
		if result.Label == "requeue" && !errors.Is(failure, errNone) {
			result = engine.ErrorResult(failure)
		}
		pass.End(result)
	}
	q.inner.Done(key)
}

// requeue adds a key, which is the result of its own reconcile if that is the caller.
func (q *workQueue) requeue(item any, after time.Duration, backoff bool, result replay.Result) {
	key := itemKey(item)
	if pass := q.inner.Running(key); pass != nil && pass == engine.CurrentPass() {
		unlock := q.pod.lock()
		q.results[pass] = result
		unlock()
	}
	q.inner.Add(key, after, 0, backoff)
}

func (q *workQueue) AddAfter(item any, after time.Duration) {
	q.requeue(item, after, false, replay.Result{Label: "requeue_after", RequeueAfter: max(after, 0)})
}

func (q *workQueue) AddRateLimited(item any) {
	q.requeue(item, q.limiter.When(item), true, replay.Result{Label: "requeue"})
}

func (q *workQueue) Add(item any)             { q.inner.Add(itemKey(item), 0, 0, false) }
func (q *workQueue) Forget(item any)          { q.limiter.Forget(item) }
func (q *workQueue) NumRequeues(item any) int { return q.limiter.NumRequeues(item) }
func (q *workQueue) Len() int                 { return q.inner.Len() }
func (q *workQueue) ShutDown()                { q.inner.ShutDown() }
func (q *workQueue) ShutDownWithDrain()       { q.inner.ShutDown() }
func (q *workQueue) ShuttingDown() bool       { return q.inner.ShuttingDown() }
