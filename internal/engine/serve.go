package engine

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// admit gives a new call its place in time.
func (e *engine) admit(c *call) {
	p := c.process
	if c.timer != nil { // Its caller gave up at once.
		return
	}
	if !c.pass.isOpen() {
		c.origin = c.pass.seq()
	}
	if c.pass = p.current(c.pass); c.isBackground() {
		c.pass, c.origin = nil, 0
	}
	c.sent = cmp.Or(c.sent, len(e.events))
	if c.pass != nil && e.now() > c.pass.answeredAt {
		c.pass.calls, c.pass.distinct = 0, nil
	}
	wait := c.latency()
	if c.isLease() && e.renewBefore(c) {
		wait += callLatency
	}
	if now := e.now(); !e.stepping && !e.closing && !c.fillsCache() && !c.isLease() && !p.settingUp.Load() {
		c.awaitsSteps = true
		wait += warmUp - now
	}
	switch {
	case p.dead.Load():
		e.serveDead(c)
	case c.turn != nil:
		e.park(c, wait, c.turn)
	default:
		e.park(c, wait, func() { e.serve(c) })
	}
}

func (c *call) latency() time.Duration {
	if c.turn != nil && !c.yields || c.recordsEvent() {
		return 0
	}
	return callLatency
}

func (e *engine) park(c *call, wait time.Duration, then func()) {
	e.agenda.parked = append(e.agenda.parked, c)
	c.timer = e.after(wait, func() {
		e.unpark(c)
		then()
	})
}

func (e *engine) unpark(c *call) {
	if c.timer == nil {
		c.timer = &timer{}
	}
	c.timer.cancelled = true
	e.agenda.parked = slices.DeleteFunc(e.agenda.parked, func(parked *call) bool { return parked == c })
}

func (e *engine) answer(c *call, with answer) {
	var why cause
	if c.req != nil && c.req.Verb == apiserver.List && c.req.List.ResourceVersion != "" {
		why.by = replay.ByList
	}
	e.willWake(why)
	c.reply <- with
}

// maxDeadCalls bounds the errors that a crashed controller gets before its goroutines are ended.
// Ending them at once would strand any lock whose unlock is not deferred, and so stop the clock.
const maxDeadCalls = 200

// serveDead answers a crashed controller. Nothing that it does is stored or logged.
func (e *engine) serveDead(c *call) {
	p := c.process
	p.deadCalls++
	switch {
	case p.deadCalls > maxDeadCalls && p.orderly && p.returned.Load(): // It is left waiting, to be found as a leak.
	case p.deadCalls > maxDeadCalls:
		p.orderly = false
		e.answer(c, answer{exit: true})
	case c.fillsCache() && c.req.Verb == apiserver.List:
		// A manager that is cancelled before its caches sync spins for ever.
		e.answer(c, answer{response: e.server.Do(c.req)})
	default:
		e.answer(c, answer{err: errCutOff})
	}
}

// serve lets faults have their way with a call, and then has it carried out.
func (e *engine) serve(c *call) {
	if !c.checked {
		if e.redirectSeries(c) {
			return
		}
		c.checked = true
		if hold := e.matchFaults(c); hold > 0 {
			c.held = true
			e.park(c, hold, func() { e.serve(c) })
			return
		}
	}
	e.interleave(c)
	for _, f := range c.plan.outages {
		e.beginOutage(f)
	}
	switch {
	case c.process.dead.Load():
		e.serveDead(c)
	case c.req != nil && c.process.Dial() != nil:
		e.refuseConnection(c)
	case c.plan.refusal != nil:
		e.refuse(c)
	case c.req == nil:
		e.answer(c, answer{})
	case e.putsOffSeries(c):
	default:
		e.execute(c)
	}
}

func (e *engine) execute(c *call) {
	if c.recordsEvent() {
		e.avoidEventClash(c.req)
	}
	response := e.do(c)
	if c.passedOn && response.NotModelled != "" {
		e.answer(c, answer{})
		return
	}
	if response.Watcher != nil {
		response.Stream = e.openStream(c, response.Watcher)
	}
	e.finish(c, response, nil)
}

// finish logs a call that was served or refused, and sends the answer on its way.
func (e *engine) finish(c *call, served *apiserver.Response, refusal *apiserver.Response) {
	p, response := c.process, served
	logged := *c.logged
	logged.Sent, logged.Origin = c.sent, c.origin
	switch {
	case refusal != nil:
		response, logged.Fault = refusal, "fail"
	case c.plan.loseReply != nil && c.plan.loseReply.times > 0 && served.Err == nil:
		c.plan.loseReply.times--
		e.fired(c.plan.loseReply, p, c.pass, 0, "the reply to "+callText(c.logged)+" is lost")
		response, logged.Fault = statusResponse(http.StatusGatewayTimeout, c.logged, 0), "loseReply"
		if how := c.plan.loseReply.loseReply.Connection; how != "" {
			response = c.breakConnection(how)
		}
	}
	describeAnswer(&logged, served, response)
	event := c.attribute(&replay.Event{Type: replay.Called, Call: &logged})
	if c.req != nil {
		event.Seen = seenIn(c.req, response)
	}
	e.record(event, served.Changes)
	if served.NotModelled != "" {
		e.notModelled(served.NotModelled)
	}
	e.count(c, &logged)

	if c.plan.crash != nil && !e.closing {
		e.crash(c.plan.crash, " after "+callText(&logged))
	}
	switch {
	case p.dead.Load():
		e.serveDead(c)
	case served.Takes > 0:
		c.held = true
		e.park(c, served.Takes, func() { e.answer(c, answer{response: response, err: c.broken}) })
	default:
		e.answer(c, answer{response: response, err: c.broken})
	}
}

// count charges a call to the run's limit and to its reconcile's budget.
func (e *engine) count(c *call, logged *replay.Call) {
	if e.closing {
		return
	}
	if e.stats.Calls++; e.stats.Calls > e.limits.calls {
		e.inconclusive("limit", "reached limits.calls, %d calls", e.limits.calls)
	}
	e.stopSpin()
	e.cutLags()
	if logged.Writes() && !kinds.Incidental(logged.Ref.Resource) {
		e.writes++
	}
	pass, budget := c.pass, e.limits.callsPerReconcile
	if !pass.isOpen() {
		return
	}
	pass.answeredAt = e.now()
	switch {
	case !logged.Writes():
	case !logged.Failed() || logged.Code == http.StatusTooManyRequests || e.settling.DisturbedAt() >= pass.refusedAt:
		pass.refusals, pass.refusedAt = 0, e.now()
	default:
		pass.refusals, pass.refusedAt = pass.refusals+1, e.now()
	}
	if pass.calls++; pass.calls > budget/2 {
		if pass.distinct == nil {
			pass.distinct, pass.halfwayAt = map[replay.Call]struct{}{}, e.now()
		}
		pass.distinct[replay.Call{Verb: logged.Verb, Ref: c.logged.Ref, Subresource: logged.Subresource, Code: logged.Code}] = struct{}{}
	}
	if pass.calls > budget {
		e.overBudget(pass)
	}
}
