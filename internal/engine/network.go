package engine

import (
	"context"
	"net/http"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/network"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/internal/runtime/callsite"
	"github.com/reconsim/reconsim/replay"
)

// hasNetwork is always true with a program's own main, whose dials could otherwise reach a real cluster.
func (e *engine) hasNetwork() bool {
	return network.On(e.Scenario, len(e.Servers) > 0) || slices.ContainsFunc(e.Programs, func(p Program) bool { return p.Main })
}

// openNetwork gives the run a network, if its scenario has one.
func (e *engine) openNetwork() (restore func()) {
	if !e.hasNetwork() {
		return func() {}
	}
	var err error
	if e.network, err = network.New(e.Scenario.Answers, e.Servers, e.seed); err != nil {
		e.invalid(err)
	}
	return e.network.Intercept(e.dialer)
}

// dialer returns the controller that the calling goroutine dials for, or nil outside the run.
func (e *engine) dialer() network.Caller {
	if pass := bubble.Marked[*Pass](); pass != nil {
		return pass.process
	}
	// The goroutines of time.AfterFunc inherit no owner. Theirs are taken for the first controller's.
	if bubble.Inside() && len(e.controllers) > 0 {
		return e.controllers[0].process
	}
	return nil
}

// hangUp ends a process's connections, or with nil everyone's.
func (e *engine) hangUp(caller network.Caller) {
	if e.network != nil {
		e.network.HangUp(caller)
	}
}

func (e *engine) tellNetwork(change apiserver.Change) {
	if e.network != nil {
		e.network.Observe(change, func() { e.willWake(cause{}) })
	}
}

// Connects implements [clients.Connector].
func (p *Process) Connects() bool { return p.engine.network != nil }

// WillConnect implements [clients.Connector].
func (p *Process) WillConnect() { callsite.HandOver() }

// Connect implements [clients.Connector].
func (p *Process) Connect(w http.ResponseWriter, r *http.Request, req *apiserver.Request) error {
	p.signRequest(req)
	return p.engine.network.Connect(p, describe(req), req, w, r)
}

// Crashed implements [network.Caller].
func (p *Process) Crashed() bool { return p.dead.Load() }

// Misused implements [network.Caller].
func (p *Process) Misused(what string) { p.complain(&p.engine.misuse, what) }

// Exchange implements [network.Caller]. It waits for the scheduler twice: for leave to call do, and to log the outcome.
func (p *Process) Exchange(
	ctx context.Context, logged *replay.Call, req *apiserver.Request, content string, do func() *network.Failure,
) (failure *network.Failure, own bool, err error) {
	logged.Source, logged.CalledFrom = callsite.OfRequest()
	request := p.newCall(p.passOf(ctx), logged)
	request.req, request.passedOn = req, true
	request.content = content + "\n" + logged.Source + " " + logged.CalledFrom
	if got := p.wait(ctx, request); got.err != nil {
		return nil, false, got.err
	} else if got.response != nil {
		return got.response.Err, false, nil
	}

	served := &apiserver.Response{Code: http.StatusOK, Err: do()}
	if served.Err != nil {
		served.Code = int(served.Err.ErrStatus.Code)
	}
	reply := p.newCall(request.pass, logged)
	reply.plan, reply.sent, reply.content = request.plan, request.sent, request.content
	reply.turn = func() { p.engine.finish(reply, served, nil) }
	got := p.wait(context.WithoutCancel(ctx), reply)
	if got.err != nil {
		return nil, false, got.err
	}
	return got.response.Err, got.response == served, nil
}
