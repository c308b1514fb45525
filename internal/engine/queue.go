package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconsim/reconsim/replay"
)

// QueueOptions describe one controller inside a manager.
type QueueOptions struct {
	Reconciler string
	// Order is its place in the manager's set-up. Controllers start concurrently, so queues are made in any order.
	Order int
	// For is the resource and kind that its keys name, if that is known.
	For replay.Ref
	// Legacy asks for client-go's queue, which has no priorities and keeps a key's timer when an
	// event comes. Otherwise it is controller-runtime's priority queue.
	Legacy bool
	// GuessFor is set if nothing says which kind the keys name.
	GuessFor bool
}

// Queue is a reconciler's work queue, whose ready keys the scheduler starts.
// All of its state is guarded by the engine's mutex.
type Queue struct {
	QueueOptions
	process *Process
	entries map[Key]*entry
	ready   minHeap[ticket]
	waiting minHeap[ticket]
	idle    []chan Work
	// hasWorkers is set once the controller has synced its caches.
	hasWorkers, shutDown bool
}

// Key is a request. Value must be comparable.
type Key struct {
	Text  string
	Value any
	// OneOff is set if it may stand for an event and not for an object, so that a probe must not queue it again.
	OneOff bool
}

// Work is a reconcile that the scheduler has started.
type Work struct {
	Key      Key
	Priority int
	Pass     *Pass
}

// cause is why a key was queued. A result's Seq is not known until it is logged, so pass stands for it.
type cause struct {
	by   replay.Wake
	seq  int
	pass *Pass
}

type entry struct {
	key      Key
	priority int
	// turn is its place among the ready keys, and alarm among the waiting ones; 0 is none.
	turn, alarm, tickets int
	due                  time.Duration
	causes               []cause
	alarmCause           cause
	running              *Pass
	// held is set while a departure keeps it from starting, and checked until it has started.
	held, checked bool
}

// ticket is an entry's place in a heap. It is void once the entry holds another.
type ticket struct {
	entry           *entry
	number          int
	priority, epoch int
	due             time.Duration
}

func (a ticket) before(b ticket) bool {
	// Entries are scattered in memory, so they are looked at only in a tie.
	if order := cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(b.priority, a.priority), cmp.Compare(a.epoch, b.epoch)); order != 0 {
		return order < 0
	}
	return a.entry.key.Text < b.entry.key.Text
}

// NewQueue returns an empty queue.
func (p *Process) NewQueue(options QueueOptions) *Queue {
	q := &Queue{QueueOptions: options, process: p, entries: map[Key]*entry{}}
	q.ready.before, q.waiting.before = ticket.before, ticket.before
	defer p.lock()()
	p.queues = append(p.queues, q)
	slices.SortFunc(p.queues, func(a, b *Queue) int { return cmp.Compare(a.Order, b.Order) })
	return q
}

func (p *Process) lock() (unlock func()) {
	p.engine.mu.Lock()
	return p.engine.mu.Unlock
}

// maxCauses bounds the reasons kept for one reconcile.
const maxCauses = 8

// Add queues a key, now or after a while. backoff says that a rate limiter chose the time.
func (q *Queue) Add(key Key, after time.Duration, priority int, backoff bool) {
	e := q.process.engine
	defer q.process.lock()()
	if q.shutDown {
		return
	}
	en := q.entries[key]
	if en == nil {
		en = &entry{key: key}
		q.entries[key] = en
	}

	why := e.cause
	switch {
	case why.by != "":
	case !q.hasWorkers:
		why.by = replay.ByList
	case backoff:
		why = cause{by: replay.ByBackoff, pass: en.running}
	case after > 0:
		why = cause{by: replay.ByTimer, pass: en.running}
	default:
		why.by = replay.BySource
	}
	if q.Legacy {
		priority = 0
	}
	raised := priority > en.priority || en.turn == 0 && en.alarm == 0
	if raised {
		en.priority = priority
	}
	switch due := e.now() + min(after, longestTime); {
	case after <= 0:
		q.makeReady(en, why, raised)
	case en.turn != 0 && !q.Legacy:
		if raised {
			q.enqueue(en)
		}
	case en.alarm == 0 || due < en.due:
		en.tickets++
		en.alarm, en.due, en.alarmCause = en.tickets, due, why
		q.waiting.add(ticket{entry: en, number: en.alarm, due: due})
	}
	e.bubble.Wake()
}

func (q *Queue) makeReady(en *entry, why cause, raised bool) {
	if !slices.Contains(en.causes, why) {
		en.causes = append(en.causes[:min(len(en.causes), maxCauses-1)], why)
	}
	if !q.Legacy {
		en.alarm = 0
	}
	if en.turn == 0 || raised {
		q.enqueue(en)
	}
}

func (q *Queue) enqueue(en *entry) {
	en.tickets++
	en.turn = en.tickets
	q.ready.add(ticket{entry: en, number: en.turn, priority: en.priority, epoch: q.process.engine.epoch})
}

// Get waits until the scheduler starts a reconcile. It returns false once the queue is shut down.
func (q *Queue) Get() (Work, bool) {
	next := make(chan Work, 1)
	unlock := q.process.lock()
	if q.shutDown {
		close(next)
	} else {
		q.idle, q.hasWorkers = append(q.idle, next), true
		q.process.engine.bubble.Wake()
	}
	unlock()
	work, ok := <-next
	return work, ok
}

// Running returns the key's reconcile, if one is under way.
func (q *Queue) Running(key Key) *Pass {
	defer q.process.lock()()
	if en := q.entries[key]; en != nil {
		return en.running
	}
	return nil
}

// Done lets a key run again.
func (q *Queue) Done(key Key) {
	defer q.process.lock()()
	if en := q.entries[key]; en != nil {
		if en.running = nil; en.turn != 0 {
			q.enqueue(en)
		}
	}
}

// Len counts the keys that are ready.
func (q *Queue) Len() int {
	defer q.process.lock()()
	ready := 0
	for _, en := range q.entries {
		if en.turn != 0 {
			ready++
		}
	}
	return ready
}

// ShutDown ends all Gets.
func (q *Queue) ShutDown() {
	defer q.process.lock()()
	for _, worker := range q.idle {
		close(worker)
	}
	q.idle, q.shutDown = nil, true
}

// ShuttingDown reports whether ShutDown has been called.
func (q *Queue) ShuttingDown() bool {
	defer q.process.lock()()
	return q.shutDown
}

func (q *Queue) nextWait() (ticket, bool) {
	return q.waiting.first(func(t ticket) bool { return t.entry.alarm == t.number && !q.shutDown })
}

// nextReady rings the alarms that are due, and returns the key that a free worker would take.
func (q *Queue) nextReady(now time.Duration) (ticket, bool) {
	for wait, ok := q.nextWait(); ok && wait.due <= now; wait, ok = q.nextWait() {
		wait.entry.alarm = 0
		q.makeReady(wait.entry, wait.entry.alarmCause, false)
	}
	if len(q.idle) == 0 {
		return ticket{}, false
	}
	return q.ready.first(func(t ticket) bool { return t.entry.turn == t.number && t.entry.running == nil && !t.entry.held })
}
