package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/replay"
)

// patientCalls is how many calls a reconcile may make before others stop waiting for it: it may be waiting for them.
const patientCalls = 50

// startReconcile starts the reconcile that has waited longest, unless one is at work.
func (e *engine) startReconcile(now time.Duration) bool {
	q, en := e.nextReconcile(now)
	if en == nil || now < warmUp || e.closing || slices.ContainsFunc(e.agenda.parked, (*call).keepsOthersWaiting) {
		return false
	}
	p := q.process
	if hold := e.holdOfReconcile(p, q.Reconciler, en.key.Text, en.checked); hold > 0 {
		q.hold(en, hold)
		return true
	}

	unlock := p.lock()
	worker, priority, causes := q.idle[0], en.priority, en.causes
	q.idle, en.turn, en.causes, en.checked = q.idle[1:], 0, nil, false
	unlock()

	reconcile := &replay.Reconcile{Key: en.key.Text, Object: q.objectOf(en.key.Text)}
	for _, why := range causes {
		if why.pass != nil && why.pass.ended != nil {
			why.seq = why.pass.ended.Seq
		}
		reconcile.Causes = append(reconcile.Causes, replay.Cause{By: why.by, Event: why.seq})
	}
	pass := p.begin(q.Reconciler, reconcile)

	unlock = p.lock()
	en.running = pass
	unlock()
	e.willWake(cause{})
	worker <- Work{Key: en.key, Priority: priority, Pass: pass}
	return true
}

func (c *call) keepsOthersWaiting() bool {
	return !c.held && c.pass.isOpen() && c.pass.began.Reconciler != "" && c.pass.calls < patientCalls
}

func (e *engine) nextReconcile(now time.Duration) (*Queue, *entry) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.epoch = e.agenda.decisions
	var best ticket
	var bestQueue *Queue
	for _, c := range e.controllers {
		for _, q := range c.process.queues {
			if t, ok := q.nextReady(now); ok && c.process.running() && now >= c.process.syncedAt &&
				(bestQueue == nil || t.epoch < best.epoch) {
				best, bestQueue = t, q
			}
		}
	}
	return bestQueue, best.entry
}

func (q *Queue) hold(en *entry, d time.Duration) {
	defer q.process.lock()()
	en.held, en.checked = true, true
	q.process.engine.after(d, func() {
		defer q.process.lock()()
		en.held = false
		q.enqueue(en)
	})
}

// ObjectOf returns the object that a key of a reconciler for that kind names.
func ObjectOf(kind replay.Ref, key string) replay.Ref {
	if kind.Resource == "" {
		return kind
	}
	if namespace, name, namespaced := strings.Cut(key, "/"); namespaced {
		kind.Namespace, kind.Name = namespace, name
	} else {
		kind.Name = key
	}
	return kind
}

func (q *Queue) objectOf(key string) replay.Ref {
	if q.GuessFor {
		q.guessFor(key)
	}
	return ObjectOf(q.For, key)
}

// repetitive is how many times, on average, a reconcile must have made each call to be called a loop.
const repetitive = 10

// overBudget ends the run because a reconcile has made too many calls.
func (e *engine) overBudget(pass *Pass) {
	budget := e.limits.callsPerReconcile
	if len(pass.distinct)*repetitive <= budget/2 && e.settling.DisturbedAt() < pass.halfwayAt {
		e.logLoop(pass, fmt.Sprintf("one reconcile made %d calls, repeating itself", budget))
	}
	e.inconclusive("limit", "a reconcile of %s reached limits.callsPerReconcile, %d calls", pass.process.Name(), budget)
}

func (e *engine) logLoop(pass *Pass, note string) {
	e.log(pass.process.attribute(&replay.Event{Type: replay.Unsettled, Note: note, Settling: &replay.Settling{Since: pass.seq()}}, pass))
}

// reportEndlessRetries finds a reconcile that has slept and retried a refused write through the whole quiet period.
func (e *engine) reportEndlessRetries() {
	for _, c := range e.controllers {
		for _, pass := range c.process.open {
			if pass.began.Reconciler != "" && pass.refusals >= repetitive && pass.began.At <= e.now()-e.limits.quiet {
				e.logLoop(pass, fmt.Sprintf("one reconcile has had %d writes refused in a row, and has not returned", pass.refusals))
			}
		}
	}
}
