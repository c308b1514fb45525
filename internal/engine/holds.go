package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// armSchedule arms the scenario's departures, and its seed.
func (e *engine) armSchedule() error {
	for _, departure := range e.Scenario.Schedule {
		from := origin{text: departure.String(), at: departure.At}
		var err error
		switch {
		case departure.Hold != nil:
			err = e.armHold(&fault{kind: "hold", origin: from, hold: departure.Hold})
		case departure.Shuffle == 0:
			err = e.inject(from, departure.Step())
		}
		if err != nil {
			return at(departure.At, err)
		}
	}
	e.armSeed()
	return nil
}

func (e *engine) armHold(f *fault) error {
	switch hold := f.hold; {
	case hold.Call != nil:
		return e.armOnCall(f, *hold.Call, 1)
	case hold.Watch != nil:
		kind := e.kindNames().Named(hold.Watch.Resource)
		if kind == nil {
			return fmt.Errorf("there is no resource %q", hold.Watch.Resource)
		}
		f.controller, f.resource = hold.Watch.Controller, kind.Resource
		e.arm(f, hold.Watch.Nth, 1)
	case hold.Reconcile != nil:
		e.arm(f, hold.Reconcile.Nth, 1)
	default:
		e.arm(f, hold.StandIn.Nth, 1)
	}
	return nil
}

// holds spends one hit of a hold or a delay, and returns its length.
func (e *engine) holds(f *fault, p *Process, pass *Pass, what string) time.Duration {
	f.times--
	d := time.Duration(f.hold.For)
	e.fired(f, p, pass, d, fmt.Sprintf("%s is held for %s", what, f.hold.For))
	return d
}

// heldBy adds up the armed holds that want an action, and any that the seed draws for it.
func (e *engine) heldBy(selects func(*fault) bool, drawn *scenarios.Hold, apply func(*fault) time.Duration) (total time.Duration) {
	for _, f := range e.faults.armed {
		if f.kind == "hold" && selects(f) && f.hits() {
			total += apply(f)
		}
	}
	if drawn != nil {
		total += apply(&fault{kind: "hold", hold: drawn})
	}
	return total
}

func (e *engine) mayHold(checked bool) bool {
	return !checked && !e.faults.off && (len(e.Scenario.Schedule) > 0 || e.faults.random != nil)
}

func (e *engine) holdOfReconcile(p *Process, reconciler, key string, checked bool) time.Duration {
	if !e.mayHold(checked) {
		return 0
	}
	return e.heldBy(func(f *fault) bool {
		turn := f.hold.Reconcile
		return turn != nil && turn.Controller == p.Name() && cmp.Or(turn.Reconciler, reconciler) == reconciler && cmp.Or(turn.Key, key) == key
	}, e.drawReconcileHold(p, reconciler, key), func(f *fault) time.Duration {
		return e.holds(f, p, nil, "the reconcile of "+key)
	})
}

// numberTurn counts a stand-in's turns as a hold does. Most write nothing, so the log cannot tell their numbers.
func (e *engine) numberTurn(standIn string, checked bool) {
	f, next := &e.faults, len(e.events)+1
	if f.turns == nil {
		f.turns, f.turnAt = map[string]int{}, map[int]int{}
	}
	if checked { // It was counted before it was held.
		delete(f.turnAt, next)
		return
	}
	f.turns[standIn]++
	f.turnAt[next] = f.turns[standIn]
}

func (e *engine) holdOfTurn(standIn string, checked bool) time.Duration {
	e.numberTurn(standIn, checked)
	if !e.mayHold(checked) {
		return 0
	}
	return e.heldBy(func(f *fault) bool {
		return f.hold.StandIn != nil && strings.EqualFold(f.hold.StandIn.Name, standIn)
	}, e.drawTurnHold(standIn), func(f *fault) time.Duration {
		f.times--
		text := fmt.Sprintf("a turn of %s is held for %s", standIn, f.hold.For)
		e.logFault(f, &replay.Event{Type: replay.Faulted, Actor: standIn, StandIn: true, Fault: &replay.Fault{Kind: f.kind, Text: text, For: time.Duration(f.hold.For)}})
		return time.Duration(f.hold.For)
	})
}

// holdDelivery reports whether a departure holds back the next event of a watch.
func (e *engine) holdDelivery(s *stream) bool {
	next, c, resource := &s.pending[0], s.process.controller, s.kind.Resource
	if !e.mayHold(next.checked) || s.process.isTest() {
		return false
	}
	next.checked = true
	return e.heldBy(func(f *fault) bool {
		return f.hold.Watch != nil && f.controller == c.spec.Name && f.resource == resource
	}, e.drawWatchHold(c, resource), func(f *fault) time.Duration {
		d := e.holds(f, s.process, nil, fmt.Sprintf("the %s watch of %s", resource, c.spec.Name))
		if f.hold.Every {
			// Each event is late by that much. Holding them one after another would let the backlog grow for ever.
			d = max(0, next.sentAt+d-e.now())
		}
		e.holdWatches(c, resource, d, f.hold.Relist)
		return d
	}) > 0
}

func (e *engine) holdWatches(c *controller, resource string, d time.Duration, thenRelist bool) {
	if c.heldUntil == nil {
		c.heldUntil = map[string]time.Duration{}
	}
	// Deliveries go before timers, so the hold must outlast the timer that expires the watch.
	until := e.now() + d
	if thenRelist {
		e.after(d, func() { e.expireWatches(c, resource) })
		until++
	}
	c.heldUntil[resource] = max(c.heldUntil[resource], until)
	e.after(until-e.now(), func() {})
}

// cutLags lets all held watches go on. A shorter lag is as real, and the chase would cost a reconcile every few milliseconds.
func (e *engine) cutLags() {
	if !e.CutLags || !e.settling.TakeChase() {
		return
	}
	for _, c := range e.controllers {
		e.lagsCut, c.heldUntil = e.lagsCut || len(c.heldUntil) > 0, nil
	}
}

// lags reports whether a watch that has something to say is being held back.
func (e *engine) lags(s *stream, now time.Duration) bool {
	c := s.process.controller
	if e.closing || now >= c.heldUntil[""] && now >= c.heldUntil[s.kind.Resource] {
		return false
	}
	for _, f := range e.faults.armed {
		if f.kind == "lag" && f.controller == c.spec.Name && now < f.until && cmp.Or(f.resource, s.kind.Resource) == s.kind.Resource {
			f.fired = true
		}
	}
	return true
}

// expireWatches reports whether the controller had any watch of the resource, or of any if that is empty.
func (e *engine) expireWatches(c *controller, resource string) (found bool) {
	for _, s := range slices.Clone(e.openStreams()) {
		if s.process == c.process && cmp.Or(resource, s.kind.Resource) == s.kind.Resource {
			s.expire()
			e.rest() // One at a time, since each informer draws its backoff from the global source.
			found = true
		}
	}
	return found
}
