package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/replay"
)

// timer is an action that is due at some time. Those due together run in the order they were set.
type timer struct {
	due       time.Duration
	serial    int
	run       func()
	cancelled bool
	// held keeps a turn that a departure has put off from being brought forward again.
	held bool
}

func isSet(t *timer) bool { return !t.cancelled }

// agenda is what is waiting to happen.
type agenda struct {
	// Stand-ins' turns are kept apart, since none may begin while one waits for a webhook.
	timers, turns minHeap[*timer]
	turnOf        map[turnKey]*timer
	serial        int
	inTurn        bool

	// parked holds the calls that wait for their timers, and streams the open watches, both oldest first.
	parked  []*call
	streams []*stream

	// conditions are called before each decision, also while an interleave keeps their step waiting.
	conditions []func()

	decisions int
	// woken is set when a goroutine may have been woken, and locked when some wait for a mutex.
	woken, locked bool
}

func (a *agenda) set(timers *minHeap[*timer], due time.Duration, run func()) *timer {
	timers.before = func(a, b *timer) bool {
		return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.serial, b.serial)) < 0
	}
	a.serial++
	t := &timer{due: due, serial: a.serial, run: run}
	timers.add(t)
	return t
}

func (e *engine) after(d time.Duration, run func()) *timer {
	return e.agenda.set(&e.agenda.timers, e.now()+d, run)
}

// nextTimer returns the heap whose first timer is the earliest, or nil.
func (a *agenda) nextTimer() *minHeap[*timer] {
	timer, hasTimer := a.timers.first(isSet)
	turn, hasTurn := a.turns.first(isSet)
	switch {
	case hasTurn && !a.inTurn && (!hasTimer || a.turns.before(turn, timer)):
		return &a.turns
	case hasTimer:
		return &a.timers
	}
	return nil
}

// runUntil makes decisions until the deadline, until done reports true, or until the run stops.
func (e *engine) runUntil(deadline time.Duration, done func() bool) {
	if e.live != nil {
		e.live.session.runUntil(deadline, done)
		return
	}
	for {
		e.rest()
		now := e.now()
		for _, look := range e.agenda.conditions {
			look()
		}
		switch {
		case e.stopped || done != nil && done() || now >= deadline:
			return
		case now >= e.limits.time:
			e.inconclusive("limit", "reached limits.time, %s of virtual time", e.limits.time)
		case e.agenda.decisions >= e.limits.steps:
			e.inconclusive("limit", "reached limits.steps, %d decisions of the scheduler", e.limits.steps)
		case e.decide(now):
		case e.agenda.locked:
			e.agenda.woken = true
			if e.bubble.Stalled() {
				e.reportStall()
			}
		default:
			e.agenda.woken = true
			e.bubble.Sleep(min(e.nextDue(deadline), e.limits.time) - now)
		}
	}
}

// decide takes the next action, if there is one to take now.
func (e *engine) decide(now time.Duration) bool {
	acted := e.deliver(now) || e.fire(now) || e.startReconcile(now) || e.hurry()
	if acted {
		e.agenda.decisions++
	}
	return acted
}

// rest waits until every goroutine is at rest, and takes up what they have left.
func (e *engine) rest() {
	if e.live != nil {
		e.live.session.rest()
		return
	}
	for e.agenda.woken && !e.stopped {
		e.agenda.woken = false
		rest := e.bubble.Quiet()
		e.agenda.locked = rest == bubble.Locked
		if e.takeUp(); rest == bubble.Hung {
			e.reportHang()
		}
	}
}

func (e *engine) takeUp() {
	e.mu.Lock()
	arrivals, notes, unmodelled, misuse := e.arrivals, e.notes, e.unmodelled, e.misuse
	e.arrivals, e.notes, e.unmodelled, e.misuse, e.cause = nil, nil, "", "", cause{}
	e.mu.Unlock()

	if misuse != "" {
		e.invalid(errors.New(misuse))
	}
	e.logNotes(notes)
	slices.SortStableFunc(arrivals, compareCalls)
	for _, c := range arrivals {
		e.admit(c)
	}
	if unmodelled != "" {
		e.notModelled(unmodelled)
	}
}

// willWake is called before a goroutine is woken, with the reason for any keys that it will queue.
func (e *engine) willWake(why cause) {
	e.agenda.woken = true
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cause, e.epoch = why, e.agenda.decisions
}

func (e *engine) fire(now time.Duration) bool {
	timers := e.agenda.nextTimer()
	if timers == nil || timers.items[0].due > now {
		return false
	}
	timers.take().run()
	return true
}

// hurry serves the next call early if the clock cannot move: its caller may hold the lock that others want.
func (e *engine) hurry() bool {
	if !e.agenda.locked {
		return false
	}
	calls := slices.DeleteFunc(slices.Clone(e.agenda.parked), func(c *call) bool { return c.delayed && !e.closing })
	if len(calls) == 0 {
		return false
	}
	next := slices.MinFunc(calls, func(a, b *call) int { return cmp.Compare(a.timer.due, b.timer.due) })
	if next.held && next.timer.due > e.now()+shortHold {
		text := "the wait of " + callText(next.logged) + " is cut short, since others wait for a mutex"
		e.log(next.attribute(&replay.Event{Type: replay.Faulted, Fault: &replay.Fault{Kind: "hold", Text: text}}))
	}
	next.timer.cancelled = true
	next.timer.run()
	return true
}

// nextDue returns the earliest time, up to deadline, at which the scheduler has something to do.
func (e *engine) nextDue(deadline time.Duration) time.Duration {
	if timers := e.agenda.nextTimer(); timers != nil {
		deadline = min(deadline, timers.items[0].due)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range e.controllers {
		for _, q := range c.process.queues {
			if wait, ok := q.nextWait(); ok {
				deadline = min(deadline, wait.due)
			}
		}
	}
	return deadline
}

// nextTurn says when a stand-in will next act, if any will.
func (a *agenda) nextTurn() (time.Duration, bool) {
	if turn, ok := a.turns.first(isSet); ok {
		return turn.due, true
	}
	return 0, false
}
