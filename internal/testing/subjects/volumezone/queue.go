package volumezone

import (
	"context"
	"sync"
	"time"
)

const (
	initialBackoff = time.Second
	maxBackoff     = 10 * time.Second
	// flushAfter is how long an unschedulable pod waits if nothing relevant happens.
	flushAfter = 5 * time.Minute
	// burst is how long the handlers get to go through a list. Choosing a pod sooner would race with them.
	burst = time.Millisecond
)

// queue holds the pending pods, and hands out the one that has been due the longest.
type queue struct {
	mu      sync.Mutex
	pods    map[string]*entry
	changed chan struct{}
}

type entry struct {
	due, backoffEnds time.Time
	backoff          time.Duration
	// stirred is set if something relevant has happened since the last attempt began.
	stirred bool
}

func newQueue() *queue { return &queue{pods: map[string]*entry{}, changed: make(chan struct{}, 1)} }

func (q *queue) edit(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	select {
	case q.changed <- struct{}{}:
	default:
	}
}

func (q *queue) add(key string)    { q.edit(func() { q.pods[key] = &entry{due: time.Now()} }) }
func (q *queue) remove(key string) { q.edit(func() { delete(q.pods, key) }) }

// stir makes the pods that an event concerns due as soon as their backoff allows.
func (q *queue) stir(concerns func(key string) bool) {
	q.edit(func() {
		for key, pod := range q.pods {
			if concerns(key) {
				pod.stirred, pod.due = true, pod.backoffEnds
			}
		}
	})
}

// retry puts a pod back after a failed attempt.
func (q *queue) retry(key string, waitForEvent bool) {
	q.edit(func() {
		pod := q.pods[key]
		if pod == nil {
			return
		}
		pod.backoff = min(max(2*pod.backoff, initialBackoff), maxBackoff)
		pod.backoffEnds = time.Now().Add(pod.backoff)
		if pod.due = pod.backoffEnds; waitForEvent && !pod.stirred {
			pod.due = time.Now().Add(flushAfter)
		}
	})
}

// next waits for a pod to be due. It returns "" once ctx has ended.
func (q *queue) next(ctx context.Context) string {
	for ctx.Err() == nil {
		key, wait := q.first()
		if wait <= 0 {
			return key
		}
		select {
		case <-ctx.Done():
		case <-q.changed:
			time.Sleep(burst)
		case <-time.After(wait):
		}
	}
	return ""
}

func (q *queue) first() (first string, wait time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	due := time.Now().Add(flushAfter)
	for key, pod := range q.pods {
		if pod.due.Before(due) || pod.due.Equal(due) && key < first {
			first, due = key, pod.due
		}
	}
	if wait = time.Until(due); wait <= 0 {
		q.pods[first].stirred = false
	}
	return first, wait
}
