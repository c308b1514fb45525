package engine

import (
	"github.com/reconsim/reconsim/replay"
)

// probe asks the settled cluster whether anything was left undone: it forces a reconcile of
// each key, and then restarts each controller.
func (e *engine) probe() {
	if !e.Probe {
		return
	}
	e.runProbe("reconcile", "", e.forceReconciles)
	for _, c := range e.controllers {
		if c.process.running() {
			e.runProbe("restart", c.spec.Name, func() {
				c.process.orderly = true
				c.crash(0)
			})
		}
	}
}

// runProbe repeats a probe that led to writes, which tells a counter of attempts from work that was waiting.
func (e *engine) runProbe(name, actor string, provoke func()) {
	for range 2 {
		if e.stopped {
			return
		}
		writes := e.writes
		e.log(&replay.Event{Type: replay.Probed, Actor: actor, Note: name})
		provoke()
		if !e.settle(false) || e.writes == writes {
			return
		}
	}
}

func (e *engine) forceReconciles() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range e.controllers {
		for _, q := range c.process.queues {
			for _, en := range q.entries { // The order does not matter: keys queued together start by name.
				if en.alarm == 0 && en.turn == 0 && en.running == nil && !en.key.OneOff {
					q.makeReady(en, cause{by: replay.ByProbe}, false)
				}
			}
		}
	}
}
