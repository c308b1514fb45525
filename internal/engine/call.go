package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/runtime/callsite"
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
	// passedOn is set if the API server only has to let req through, to a pod.
	passedOn bool
	// content tells apart calls over the network that are logged alike.
	content string

	reply    chan answer
	deadline time.Time
	timer    *timer
	// checked is set once faults have been matched, which put what they will do in plan.
	checked bool
	plan    plan
	// broken is the error that its caller gets in place of an answer.
	broken error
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

var errCutOff = errors.New("connection refused: the controller has been stopped")

func (p *Process) newCall(pass *Pass, logged *replay.Call) *call {
	return &call{process: p, pass: pass, logged: logged, reply: make(chan answer, 1)}
}

// Call implements [apiserver.Backend].
func (p *Process) Call(ctx context.Context, req *apiserver.Request) (*apiserver.Response, error) {
	p.signRequest(req)
	c := p.newCall(p.passOf(ctx), describe(req))
	if c.req = req; !c.isBackground() {
		c.logged.Source, c.logged.CalledFrom = callsite.Here()
	}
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

func gaveUp(c *call, err error) *replay.Event {
	logged := *c.logged
	logged.Code, logged.Reason, logged.Message = replay.CodeGaveUp, "Cancelled", "the caller gave up: "+err.Error()
	return &replay.Event{Type: replay.Called, Call: &logged}
}

func compareCalls(a, b *call) int {
	if order := cmp.Or(
		cmp.Compare(a.process.controller.order, b.process.controller.order),
		cmp.Compare(a.process.life, b.process.life),
		cmp.Compare(a.pass.seq(), b.pass.seq()),
		compareRequests(a.logged, b.logged),
		cmp.Compare(a.content, b.content),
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
