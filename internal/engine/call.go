package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/apiserver"
	"github.com/reconsim/reconsim/internal/kinds"
	"github.com/reconsim/reconsim/replay"
)

// call is a goroutine that waits for the scheduler.
type call struct {
	process *Process
	pass    *Pass
	logged  *replay.Call
	// req is nil unless the call is to the API server. turn, if set, is all that the scheduler has to do.
	req  *apiserver.Request
	turn func()
	// yields makes a turn take as long as a call.
	yields bool

	reply    chan answer
	deadline time.Time
	timer    *timer
	// checked is set once faults have been matched, which put what they will do in plan.
	checked bool
	plan    plan
	// sent is the Seq of the last event before it was made, and origin that of an ended pass that it comes from.
	sent, origin int
	// delayed is set if a step asked for its hold, which may then not be cut short.
	delayed bool
	// held keeps it from counting as a reconcile at work, and awaitsSteps says that it is held for the first step.
	held, awaitsSteps bool
}

type answer struct {
	response *apiserver.Response
	err      error
	exit     bool
}

var errCutOff = errors.New("connection refused: the controller has crashed")

func (p *Process) newCall(pass *Pass, logged *replay.Call) *call {
	return &call{process: p, pass: pass, logged: logged, reply: make(chan answer, 1)}
}

// Call implements [apiserver.Backend].
func (p *Process) Call(ctx context.Context, req *apiserver.Request) (*apiserver.Response, error) {
	c := p.newCall(p.passOf(ctx), describe(req))
	c.req = req
	got := p.wait(ctx, c)
	return got.response, got.err
}

// isBackground is true for informers and recorders, which a reconcile may start but which do not work for it.
func (c *call) isBackground() bool { return c.fillsCache() || c.recordsEvent() }

func (c *call) attribute(event *replay.Event) *replay.Event {
	if c.isBackground() {
		event.Actor = c.process.Name()
		return event
	}
	return c.process.attribute(event, c.pass)
}

func (c *call) fillsCache() bool {
	return c.req != nil && (c.req.Verb == apiserver.Watch || c.req.Verb == apiserver.List && c.req.List.ResourceVersion == "0")
}

func (c *call) recordsEvent() bool {
	return c.req != nil && kinds.IsEvents(c.req.Kind.Resource) && c.logged.Writes()
}
func (c *call) isLease() bool { return c.req != nil && c.req.Kind.Resource == kinds.Leases }

// wait hands a call to the scheduler, and blocks until it is answered or ctx ends.
func (p *Process) wait(ctx context.Context, c *call) answer {
	if err := ctx.Err(); err != nil && !p.dead.Load() {
		p.spinGuard()
		return answer{err: err}
	}
	c.deadline, _ = ctx.Deadline()
	p.submit(c)
	var got answer
	select {
	case got = <-c.reply:
	case <-ctx.Done():
		if !p.dead.Load() {
			p.note(note{pass: c.pass, event: gaveUp(c, ctx.Err()), then: func() { p.engine.unpark(c) }})
			return answer{err: ctx.Err()}
		}
		got = <-c.reply
	}
	if got.exit {
		runtime.Goexit()
	}
	return got
}

// maxCancelledCalls is how many calls with an ended context a program may make before each costs time.
const maxCancelledCalls = 100

// spinGuard slows a program that retries a cancelled call for ever, so that it is seen as a leak and not as a hang.
func (p *Process) spinGuard() {
	if p.cancelledCalls.Add(1) > maxCancelledCalls && p.shuttingDown.Load() {
		time.Sleep(time.Second)
	}
}

func (p *Process) submit(c *call) {
	e := p.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	e.arrivals = append(e.arrivals, c)
	e.bubble.Wake()
}

// statusGaveUp is the code that proxies log for a client that went away.
const statusGaveUp = 499

func gaveUp(c *call, err error) *replay.Event {
	logged := *c.logged
	logged.Code, logged.Reason, logged.Message = statusGaveUp, "Cancelled", "the caller gave up: "+err.Error()
	return &replay.Event{Type: replay.Called, Call: &logged}
}

func compareCalls(a, b *call) int {
	if order := cmp.Or(
		cmp.Compare(a.process.controller.order, b.process.controller.order),
		cmp.Compare(a.process.life, b.process.life),
		cmp.Compare(a.pass.seq(), b.pass.seq()),
		compareRequests(a.logged, b.logged),
	); order != 0 {
		return order
	}
	return strings.Compare(a.body(), b.body())
}

func (c *call) body() string {
	if c.req == nil {
		return ""
	}
	data, _ := json.Marshal([]any{c.req.Body, c.req.List.ResourceVersion}) // What cannot be encoded is refused later.
	return string(data)
}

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
	e.stir(why)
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
		c.checked = true
		if hold := e.matchFaults(c); hold > 0 {
			c.held = true
			e.park(c, hold, func() { e.serve(c) })
			return
		}
	}
	e.interleave(c)
	switch {
	case c.process.dead.Load():
		e.serveDead(c)
	case c.plan.refusal != nil:
		e.refuse(c)
	case c.req == nil:
		e.answer(c, answer{})
	default:
		e.execute(c)
	}
}

func (e *engine) execute(c *call) {
	if c.recordsEvent() {
		e.avoidEventClash(c.req)
	}
	response := e.server.Do(c.req)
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
		e.park(c, served.Takes, func() { e.answer(c, answer{response: response}) })
	default:
		e.answer(c, answer{response: response})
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
	if logged.Writes() && !kinds.Incidental(logged.Ref.Resource) {
		e.settling.writes++
	}
	pass, budget := c.pass, e.limits.callsPerReconcile
	if !pass.isOpen() {
		return
	}
	pass.answeredAt = e.now()
	switch {
	case !logged.Writes():
	case !logged.Failed() || logged.Code == http.StatusTooManyRequests || e.settling.disturbedAt >= pass.refusedAt:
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
