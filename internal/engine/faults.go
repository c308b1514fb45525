package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// fault is a fault step or a departure, from the moment it is armed.
type fault struct {
	kind string
	origin
	// armedAt is the Seq before it.
	armedAt int
	// skip counts the matches still to let by, and times those still to hit.
	skip, times int
	fired       bool
	// met is set, on any goroutine, once an outage or a reorder has had an effect.
	met atomic.Bool

	call    *scenarios.Call
	matches func(*replay.Event) bool

	fail      *scenarios.Fail
	loseReply *scenarios.LoseReply
	outage    *scenarios.Outage
	crash     *scenarios.Crash
	steps     []scenarios.Step
	hold      *scenarios.Hold
	// controller, resource and until say what a lag, a held watch, an outage or a reorder acts on.
	controller, resource string
	until                time.Duration
}

// origin is where in the scenario something was asked for.
type origin struct {
	// step is 0 for a departure.
	step int
	text string
	at   scenarios.Position
}

type faults struct {
	armed []*fault
	// off is set once liveness has been judged.
	off bool

	// random, for a seed, draws up to allowance short holds, which are listed in drawn.
	random    *rand.Rand
	allowance int
	drawn     []scenarios.Departure
	// counts numbers the actions that the seed may hold, as a departure would.
	counts map[any]int
	// turns counts each stand-in's turns, and turnAt gives the number of the one that an event would open.
	turns  map[string]int
	turnAt map[int]int
}

// plan is what faults will do to one call.
type plan struct {
	refusal, loseReply, crash *fault
	interleaves, outages      []*fault
}

func (e *engine) arm(f *fault, nth, times int) *fault {
	f.armedAt, f.skip, f.times = len(e.events), max(nth, 1)-1, max(times, 1)
	if f.hold != nil && f.hold.Every {
		f.times = math.MaxInt
	}
	e.faults.armed = append(e.faults.armed, f)
	e.stirLeaders(nil)
	return f
}

func (e *engine) armOnCall(f *fault, call scenarios.Call, times int) (err error) {
	f.call = &call
	f.matches, err = match.Calls(call, e.kindNames())
	e.arm(f, call.Nth, times)
	return err
}

// hits counts a match, and reports whether the fault wants it.
func (f *fault) hits() bool {
	if f.skip > 0 {
		f.skip--
		return false
	}
	return f.times > 0
}

// matchFaults decides what faults do to a call, and returns how long it is held first.
func (e *engine) matchFaults(c *call) (hold time.Duration) {
	if e.faults.off || len(e.faults.armed) == 0 && e.faults.random == nil {
		return 0
	}
	asked := c.attribute(&replay.Event{Type: replay.Called, Call: c.logged})
	for _, f := range e.faults.armed {
		if f.matches == nil || f.kind == "loseReply" && !c.logged.Writes() || !f.matches(asked) || !f.hits() {
			continue
		}
		switch {
		case f.hold != nil:
			hold += e.holds(f, c.process, c.pass, callText(c.logged))
			c.delayed = c.delayed || f.kind == "delay"
		case f.fail != nil && c.plan.refusal == nil:
			c.plan.refusal = f
			f.times--
		case f.kind == "loseReply" && c.plan.loseReply == nil:
			c.plan.loseReply = f // It is spent only if the write succeeds.
		case f.crash != nil && c.plan.crash == nil:
			c.plan.crash = f
			f.times--
		case f.outage != nil:
			c.plan.outages = append(c.plan.outages, f)
			f.times--
		case f.kind == "interleave":
			c.plan.interleaves = append(c.plan.interleaves, f)
			f.times--
		}
	}
	if e.live != nil {
		e.live.drawRefusal(c)
	}
	return hold + e.drawCallHold(c)
}

// fired logs that a fault has taken effect on a process, if on any.
func (e *engine) fired(f *fault, p *Process, pass *Pass, lasts time.Duration, text string) {
	event := &replay.Event{Type: replay.Faulted, Fault: &replay.Fault{Kind: f.kind, Text: text, For: lasts}}
	if p != nil {
		p.attribute(event, pass)
	}
	e.logFault(f, event)
}

// shortHold is the longest hold that is an ordinary delay, after which settling need not start again.
const shortHold = 100 * time.Millisecond

func (e *engine) logFault(f *fault, event *replay.Event) {
	e.log(event)
	f.fired = f.fired || f.kind != "lag" && f.outage == nil
	if f.kind == "hold" && (f.hold.Every || event.Fault.For <= shortHold && !f.hold.Relist) {
		return
	}
	e.settling.Disturb(e.now() + event.Fault.For)
	for _, c := range e.controllers {
		switch {
		case e.departs():
			c.process.excusedUntil = longestTime
		case c.spec.Name == event.Actor && f.call != nil:
			c.process.excusedUntil = max(c.process.excusedUntil, e.now()+event.Fault.For+excuse)
		}
	}
}

// excuse is how long after a fault on its call a manager may exit because of it. Caches time out in 2 minutes.
const excuse = 3 * time.Minute

func (e *engine) refuse(c *call) {
	f := c.plan.refusal
	if how := f.fail.Connection; how != "" {
		e.fired(f, c.process, c.pass, 0, fmt.Sprintf("the connection for %s is %s", callText(c.logged), how))
		e.finish(c, &apiserver.Response{}, c.breakConnection(how))
		return
	}
	e.fired(f, c.process, c.pass, 0, fmt.Sprintf("%s is refused with %d", callText(c.logged), f.fail.Code))
	e.finish(c, &apiserver.Response{}, statusResponse(f.fail.Code, c.logged, time.Duration(f.fail.RetryAfter)))
}

func (e *engine) interleave(c *call) {
	for _, f := range c.plan.interleaves {
		e.fired(f, c.process, c.pass, 0, "other steps come before "+callText(c.logged))
		for _, step := range f.steps {
			e.runStep(f.step, step)
		}
	}
}

func (f *fault) victim(e *engine) *controller { return e.controller(f.crash.Controller) }

// crash kills a fault's victim, if it is running.
func (e *engine) crash(f *fault, when string) {
	c, downFor := f.victim(e), time.Duration(f.crash.DownFor)
	if c.process.running() {
		e.fired(f, c.process, nil, downFor, c.spec.Name+" crashes"+when)
		e.armStaleList(f)
		c.crash(downFor)
	}
}

// countFaults fills in the statistics, and returns the faults that never fired.
func (e *engine) countFaults() []*fault {
	idle := slices.DeleteFunc(slices.Clone(e.faults.armed), func(f *fault) bool { return f.fired || f.met.Load() })
	e.stats.FaultsFired, e.stats.FaultsIdle = len(e.faults.armed)-len(idle), len(idle)
	return idle
}
