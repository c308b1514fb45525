package engine

import (
	"context"
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/rbac"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/internal/runtime/callsite"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// LiveAPI is the API server of a session's cluster. A test and its managers share configs and clients,
// so it tells them apart by a call's context, or else by its goroutine.
type LiveAPI struct{ live *Live }

// API returns the cluster's API server, which any goroutine of the session may use.
func (l *Live) API() LiveAPI { return LiveAPI{l} }

type processKey struct{}

// Claim returns a context whose calls are the process's, whoever's goroutine makes them.
func (p *Process) Claim(ctx context.Context) context.Context {
	return context.WithValue(ctx, processKey{}, p)
}

// Caller returns the controller of this cluster that makes a call, or nil.
func (a LiveAPI) Caller(ctx context.Context) *Process {
	p, _ := ctx.Value(processKey{}).(*Process)
	if p == nil {
		if pass := bubble.Marked[*Pass](); pass != nil {
			p = pass.process
		}
	}
	if p == nil || p.engine != a.live.e {
		return nil
	}
	return p
}

// Kinds implements [apiserver.Backend].
func (a LiveAPI) Kinds() *kinds.Set { return a.live.test.Kinds() }

// NotModelled implements [apiserver.Backend].
func (a LiveAPI) NotModelled(what string) { a.live.test.NotModelled(what) }

// Authorize is [apiserver.Server.Authorize].
func (a LiveAPI) Authorize(who apiserver.Credentials, action rbac.Action) (refusal *apiserver.Response) {
	a.live.session.Do(func() { refusal = a.live.e.server.Authorize(who, action) })
	return refusal
}

// Call implements [apiserver.Backend].
func (a LiveAPI) Call(ctx context.Context, req *apiserver.Request) (*apiserver.Response, error) {
	l := a.live
	p := a.Caller(ctx)
	switch {
	case l.closed.Load() || p == nil && l.test.dead.Load():
		time.Sleep(callLatency) // So that a client which tries again at once does not stop the clock.
		return nil, connectionError(words.Refused)
	case p != nil:
		return p.Call(ctx, req)
	}
	c := l.test.newCall(nil, describe(req))
	if c.req, c.yields = req, true; c.logged.Writes() {
		c.logged.Source, c.logged.CalledFrom = callsite.Here()
	}
	c.turn = func() { l.serveTest(c) }
	got := l.test.wait(ctx, c)
	return got.response, got.err
}

func (p *Process) isTest() bool { return p.controller.order < 0 }

// serveTest logs a write as a step. It logs no read, of which a test that polls makes thousands.
func (l *Live) serveTest(c *call) {
	e := l.e
	if c.recordsEvent() {
		e.avoidEventClash(c.req)
	}
	response := e.server.Do(c.req)
	if response.Watcher != nil {
		response.Stream = e.openStream(c, response.Watcher)
	}
	wait := response.Takes
	if c.logged.Writes() {
		l.shaking.noteWrite(&e.faults)
		describeAnswer(c.logged, response, response)
		event := stepped(replay.Step{Number: l.nextStep(), Text: callText(c.logged)})
		event.Call = c.logged
		e.record(event, response.Changes)
		for _, change := range response.Changes {
			wait = max(wait, e.travelTime(change))
		}
	}
	if response.NotModelled != "" {
		e.notModelled(response.NotModelled)
	}
	if wait == 0 && len(response.Changes) == 0 {
		e.answer(c, answer{response: response})
		return
	}
	// Deliveries go before timers, so a test that reads from a cache finds its own write there, unless that lags.
	e.park(c, wait, func() { e.answer(c, answer{response: response}) })
}

// travelTime is how long after a change its watch event arrives. A real server takes two writes to delete a pod,
// and suites rely on a reconcile between them.
func (e *engine) travelTime(change apiserver.Change) time.Duration {
	if e.live != nil && change.Deleted && change.Kind.Resource == "pods" {
		return callLatency
	}
	return 0
}
