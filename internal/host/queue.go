package host

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/engine"
)

// queue gives the engine's queue the shape that controller-runtime wants.
type queue[R comparable] struct {
	inner   *engine.Queue
	limiter workqueue.TypedRateLimiter[R]
}

var _ priorityqueue.PriorityQueue[reconcile.Request] = (*queue[reconcile.Request])(nil)

func keyOf[R comparable](request R) engine.Key {
	key := engine.Key{Value: request}
	switch request := key.Value.(type) {
	case reconcile.Request:
		key.Text = strings.TrimPrefix(request.String(), "/")
	case string, fmt.Stringer:
		key.Text = fmt.Sprint(request)
	default:
		// JSON follows pointers, whose addresses would differ from run to run.
		if data, err := json.Marshal(request); err == nil && string(data) != "{}" {
			key.Text = string(data)
		} else {
			key.Text = fmt.Sprintf("%+v", request)
		}
	}
	return key
}

func (q *queue[R]) AddWithOpts(options priorityqueue.AddOpts, requests ...R) {
	for _, request := range requests {
		after := options.After
		if options.RateLimited {
			if backoff := q.limiter.When(request); after == 0 || backoff < after || q.inner.Legacy {
				after = backoff
			}
		}
		q.inner.Add(keyOf(request), after, ptr.Deref(options.Priority, 0), options.RateLimited)
	}
}

func (q *queue[R]) GetWithPriority() (request R, priority int, shutDown bool) {
	work, ok := q.inner.Get()
	if !ok {
		return request, 0, true
	}
	return work.Key.Value.(R), work.Priority, false
}

func (q *queue[R]) Get() (request R, shutDown bool) {
	request, _, shutDown = q.GetWithPriority()
	return request, shutDown
}

func (q *queue[R]) Add(request R) { q.AddWithOpts(priorityqueue.AddOpts{}, request) }

func (q *queue[R]) AddAfter(request R, after time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: after}, request)
}

func (q *queue[R]) AddRateLimited(request R) {
	q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, request)
}

func (q *queue[R]) Forget(request R)          { q.limiter.Forget(request) }
func (q *queue[R]) NumRequeues(request R) int { return q.limiter.NumRequeues(request) }
func (q *queue[R]) Done(request R)            { q.inner.Done(keyOf(request)) }
func (q *queue[R]) Len() int                  { return q.inner.Len() }
func (q *queue[R]) ShutDown()                 { q.inner.ShutDown() }
func (q *queue[R]) ShutDownWithDrain()        { q.inner.ShutDown() }
func (q *queue[R]) ShuttingDown() bool        { return q.inner.ShuttingDown() }
