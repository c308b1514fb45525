package engine

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/scenarios"
)

// A seed holds about one action in holdOneIn for a few calls' time, which is enough to
// reorder it and too little to miss a deadline. Each step allows holdsPerStep more.
const (
	holdOneIn        = 4
	longestDrawnHold = 20
	holdsPerStep     = 100
)

func (e *engine) armSeed() {
	if seed := e.Scenario.Seed; seed != 0 {
		e.faults.random, e.faults.allowance = rand.New(rand.NewPCG(uint64(seed), 0)), holdsPerStep
		e.faults.counts = map[any]int{}
		e.faults.drawn = []scenarios.Departure{{Shuffle: e.seed}}
		for _, spec := range e.Scenario.Controllers {
			if e.Scenario.Version >= 2 {
				e.reorder(&fault{kind: "reorder", controller: spec.Name})
			}
		}
	}
}

// draw numbers an action among those with the same selector, and may hold it.
// The hold is kept as the departure that would do the same.
func draw[Selector comparable](e *engine, selector Selector, hold func(nth int) scenarios.Hold) *scenarios.Hold {
	f := &e.faults
	if f.random == nil {
		return nil
	}
	f.counts[selector]++
	if f.allowance == 0 || f.random.IntN(holdOneIn) != 0 {
		return nil
	}
	f.allowance--
	drawn := hold(f.counts[selector])
	drawn.For = scenarios.Duration(time.Duration(1+f.random.IntN(longestDrawnHold)) * callLatency)
	f.drawn = append(f.drawn, scenarios.Departure{Hold: &drawn})
	return &drawn
}

func (e *engine) drawCallHold(c *call) time.Duration {
	if c.logged.Verb == "watch" || c.isLease() || kinds.IsEvents(c.logged.Ref.Resource) {
		return 0
	}
	selector := scenarios.Call{
		Controller: c.process.Name(), Service: c.logged.Service, Verb: c.logged.Verb,
		Resource: c.logged.Ref.Resource, Subresource: cmp.Or(c.logged.Subresource, "none"),
	}
	drawn := draw(e, selector, func(nth int) scenarios.Hold {
		selector.Nth = nth
		return scenarios.Hold{Call: &selector}
	})
	if drawn == nil {
		return 0
	}
	return e.holds(&fault{kind: "hold", hold: drawn}, c.process, c.pass, callText(c.logged))
}

func (e *engine) drawReconcileHold(p *Process, reconciler, key string) *scenarios.Hold {
	if key == "" {
		return nil // As a selector, it would match every key.
	}
	selector := scenarios.ReconcileTurn{Controller: p.Name(), Reconciler: reconciler, Key: key}
	return draw(e, selector, func(nth int) scenarios.Hold {
		selector.Nth = nth
		return scenarios.Hold{Reconcile: &selector}
	})
}

func (e *engine) drawTurnHold(standIn string) *scenarios.Hold {
	return draw(e, scenarios.StandInTurn{Name: standIn}, func(nth int) scenarios.Hold {
		return scenarios.Hold{StandIn: &scenarios.StandInTurn{Name: standIn, Nth: nth}}
	})
}

func (e *engine) drawWatchHold(c *controller, resource string) *scenarios.Hold {
	selector := scenarios.WatchEvent{Controller: c.spec.Name, Resource: resource}
	return draw(e, selector, func(nth int) scenarios.Hold {
		selector.Nth = nth
		return scenarios.Hold{Watch: &selector}
	})
}
