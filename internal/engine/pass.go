package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/replay"
)

// Pass is one reconcile, or one pass of a process. With no began, it only says whose a goroutine is.
type Pass struct {
	process *Process
	began   *replay.Event
	// ended is set by the reconcile's goroutine, and closed by the scheduler once that is logged.
	ended  *replay.Event
	closed bool
	// calls counts its calls since it last paused. From halfway through the budget, distinct holds the different ones.
	calls                 int
	answeredAt, halfwayAt time.Duration
	// refusals counts its writes that the server has refused in a row since the last fault or step.
	refusals  int
	refusedAt time.Duration
	distinct  map[replay.Call]struct{}
}

func (pass *Pass) isOpen() bool { return pass != nil && pass.began != nil && !pass.closed }

func (pass *Pass) seq() int {
	if pass == nil || pass.began == nil {
		return 0
	}
	return pass.began.Seq
}

func (p *Process) begin(reconciler string, reconcile *replay.Reconcile) *Pass {
	e := p.engine
	pass := &Pass{process: p, began: &replay.Event{Type: replay.Began, Actor: p.Name(), Reconciler: reconciler, Reconcile: reconcile}}
	e.log(pass.began)
	if !e.closing {
		e.stats.Reconciles++
	}
	p.open = append(p.open, pass)
	return pass
}

type passKey struct{}

// Enter makes the calling goroutine's calls, and those made with the returned context, part of the pass.
func (pass *Pass) Enter(ctx context.Context) context.Context {
	pass.process.owner.Mark(pass)
	return context.WithValue(ctx, passKey{}, pass)
}

func (p *Process) passOf(ctx context.Context) *Pass {
	pass, ok := ctx.Value(passKey{}).(*Pass)
	if !ok {
		pass = bubble.Marked[*Pass]()
	}
	if pass == nil || pass.process != p {
		return nil
	}
	return pass
}

// End logs the pass's result, unless it has been closed already.
func (pass *Pass) End(result replay.Result) {
	pass.ended = pass.endEvent(result)
	pass.process.note(note{pass: pass, event: pass.ended, then: pass.close})
}

func (pass *Pass) endEvent(result replay.Result) *replay.Event {
	return &replay.Event{Type: replay.Ended, Reconcile: pass.began.Reconcile, Result: &result}
}

func (pass *Pass) close() {
	pass.closed, pass.distinct = true, nil
	pass.process.open = slices.DeleteFunc(pass.process.open, func(open *Pass) bool { return open == pass })
}

// Begin waits for the scheduler to start a pass that no [Queue] of ours has asked for.
func (p *Process) Begin(reconciler string, reconcile *replay.Reconcile) (*Pass, error) {
	c := p.newCall(nil, &replay.Call{Verb: "reconcile", Subresource: reconciler, Ref: replay.Ref{Name: reconcile.Key}})
	var pass *Pass
	c.turn = func() {
		if hold := p.engine.holdOfReconcile(p, reconciler, reconcile.Key, c.checked); hold > 0 {
			c.checked = true
			p.engine.park(c, hold, c.turn)
			return
		}
		if whole := p.whole; whole.isOpen() {
			p.engine.log(p.attribute(whole.endEvent(replay.Result{Label: "success"}), whole))
			whole.close()
		}
		pass = p.begin(reconciler, reconcile)
		p.engine.answer(c, answer{})
	}
	if got := p.wait(context.Background(), c); got.err != nil {
		return nil, got.err
	}
	return pass, nil
}

// Yield waits for as long as a call takes, if ctx belongs to a pass. Unlike a sleep, it ends even while the clock cannot move.
func (p *Process) Yield(ctx context.Context) bool {
	c := p.newCall(p.passOf(ctx), &replay.Call{Verb: "yield"})
	c.turn, c.yields = func() { p.engine.answer(c, answer{}) }, true
	return c.pass.seq() != 0 && ctx.Err() == nil && p.wait(context.WithoutCancel(ctx), c).err == nil
}

// maxErrorChain bounds the links kept of an error, which may be a tree or even a loop.
const maxErrorChain = 32

// ErrorResult returns the result of a pass that returned err, which may be nil.
func ErrorResult(err error) replay.Result {
	if err == nil {
		return replay.Result{Label: "success"}
	}
	result := replay.Result{Label: "error"}
	for pending := []error{err}; len(pending) > 0 && len(result.Errors) < maxErrorChain; {
		link := pending[0]
		logged := replay.Error{Type: fmt.Sprintf("%T", link), Message: fmt.Sprint(link)}
		if status, ok := link.(apierrors.APIStatus); ok {
			logged.Code, logged.Reason = int(status.Status().Code), string(status.Status().Reason)
		}
		result.Errors = append(result.Errors, logged)
		pending = slices.Concat(slices.DeleteFunc(wrappedBy(link), func(err error) bool { return err == nil }), pending[1:])
	}
	return result
}

func wrappedBy(err error) []error {
	switch err := err.(type) { //nolint:errorlint // Each link is looked at alone.
	case interface{ Unwrap() []error }:
		return slices.Clone(err.Unwrap())
	case utilerrors.Aggregate:
		return slices.Clone(err.Errors())
	}
	return []error{errors.Unwrap(err)}
}
