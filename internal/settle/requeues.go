package settle

import (
	"time"

	"github.com/reconsim/reconsim/replay"
)

// Requeues follows the keys that wait to be reconciled again. The zero value is ready.
type Requeues struct {
	seen    int
	struck  map[int]bool
	waiting map[queueKey]Requeue
}

type queueKey struct{ actor, reconciler, key string }

// Requeue is a reconcile that asked to be run again, and has not been.
type Requeue struct {
	Ended *replay.Event
	// Retry is set if it had met an injected error or a conflict. A run is not over while one of those waits.
	Retry bool
}

// Observe takes in the events that the log has gained.
func (r *Requeues) Observe(events []*replay.Event) {
	if r.waiting == nil {
		r.struck, r.waiting = map[int]bool{}, map[queueKey]Requeue{}
	}
	for _, event := range events[r.seen:] {
		switch {
		case event.Type == replay.Started || event.Type == replay.Stopped:
			for key := range r.waiting {
				if key.actor == event.Actor {
					delete(r.waiting, key)
				}
			}
		case event.Reconciler == "":
		case event.Type == replay.Called && (event.Call.Fault != "" || event.Call.Reason == "Conflict"):
			r.struck[event.Pass] = true
		case event.Type == replay.Began:
			delete(r.waiting, queueKey{event.Actor, event.Reconciler, event.Reconcile.Key})
		case event.Type == replay.Ended:
			if result := event.Result; result.Label != "success" && result.Label != "crashed" && !result.Terminal {
				r.waiting[queueKey{event.Actor, event.Reconciler, event.Reconcile.Key}] = Requeue{event, r.struck[event.Pass]}
			}
			delete(r.struck, event.Pass)
		}
	}
	r.seen = len(events)
}

// Any reports whether a wanted requeue has been waiting since that time.
func (r *Requeues) Any(since time.Duration, wanted func(Requeue) bool) bool {
	for _, requeue := range r.waiting {
		if requeue.Ended.At <= since && wanted(requeue) {
			return true
		}
	}
	return false
}
