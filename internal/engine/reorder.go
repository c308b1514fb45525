package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// A real cache lists in map order, which is drawn anew on each call and so often repeats. Here each list is the
// reverse of the one before. That swaps every pair, whichever of the objects the controller goes on to use.

// listOrders is guarded by the engine's mutex.
type listOrders struct {
	faults []*fault
	last   map[lister]listOrder
}

// lister is one list, as the reconciles of one key ask for it.
type lister struct {
	controller, reconciler, key string
	readKey
}

// listOrder says whether a list was reversed on the first call of its latest turn, and on the last.
// A turn is a reconcile or, outside any, an instant.
type listOrder struct {
	pass          int
	at            time.Duration
	first, latest bool
}

func (e *engine) armReorder(from origin, step scenarios.Step) error {
	f := &fault{kind: "reorder", origin: from, controller: step.Reorder.Controller}
	if name := step.Reorder.Resource; name != "" {
		kind, err := match.Served(e.kindNames(), name)
		if err != nil {
			return err
		}
		f.resource = kind.Resource
	}
	e.reorder(e.arm(f, 1, 1))
	return nil
}

func (e *engine) reorder(f *fault) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.listOrders.faults = append(e.listOrders.faults, f)
}

// ReversesList reports whether a cached list of two or more objects is to be reversed this time.
func (p *Process) ReversesList(ctx context.Context, list *replay.Call) bool {
	e, pass, reordered := p.engine, p.passOf(ctx), false
	e.mu.Lock()
	defer e.mu.Unlock()
	orders := &e.listOrders
	for _, f := range orders.faults {
		if f.controller == p.Name() && cmp.Or(f.resource, list.Ref.Resource) == list.Ref.Resource && !p.dead.Load() {
			f.met.Store(true)
			reordered = true
		}
	}
	if !reordered {
		return false
	}

	who := lister{controller: p.Name(), readKey: readKey{list.Ref, list.Labels, list.Fields}}
	turn := listOrder{pass: pass.seq(), at: e.now()}
	if turn.pass != 0 {
		who.reconciler, who.key, turn.at = pass.began.Reconciler, pass.began.Reconcile.Key, 0
	}
	order, known := orders.last[who]
	switch {
	case !known || order.pass != turn.pass || order.at != turn.at:
		// Only alternating would give a reconcile that lists twice the same two orders every time.
		turn.first, turn.latest = !order.first, !order.first
		order = turn
	case turn.pass != 0: // Event handlers run side by side, so counting their calls would leave the order to chance.
		order.latest = !order.latest
	}
	if orders.last == nil {
		orders.last = map[lister]listOrder{}
	}
	orders.last[who] = order
	return order.latest
}

// logReorders logs each reorder that has just met its first list.
func (e *engine) logReorders() {
	for _, f := range e.listOrders.faults { // Only the scheduler changes it.
		if f.fired || !f.met.Load() || e.closing {
			continue
		}
		f.fired = true
		text := "from now on its cached lists of " + cmp.Or(f.resource, "every kind") + " come in another order each time"
		e.log(&replay.Event{Type: replay.Faulted, Actor: f.controller, Fault: &replay.Fault{Kind: f.kind, Text: text}})
		if f.origin == (origin{}) {
			e.faults.drawn = append(e.faults.drawn, scenarios.Departure{Reorder: &scenarios.Reorder{Controller: f.controller}})
		}
	}
}
