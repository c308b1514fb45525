package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/replay"
)

func (c *controller) start() {
	e := c.engine
	ctx, cancel := context.WithCancel(context.Background())
	p := &Process{engine: e, controller: c, life: len(c.lives) + 1, cancel: cancel}
	p.owner = bubble.NewOwner(p.ownerName(), e.seed)
	p.settingUp.Store(c.program.Manager || c.program.Main)
	c.process, c.lives = p, append(c.lives, p)

	started := &replay.Event{Type: replay.Started, Actor: p.Name()}
	if c.user != nil {
		started.User = c.user.Name
	}
	e.log(started)
	if !c.program.Manager {
		p.whole = p.begin("", &replay.Reconcile{})
	}
	e.willWake(cause{})
	go p.main(logr.NewContext(ctx, p.Logger()))
}

func (p *Process) main(ctx context.Context) {
	p.owner.Mark(&Pass{process: p})
	err := errors.New("it ended its goroutine")
	defer func() {
		if value := recover(); value != nil {
			NotePanic(value)
			err = fmt.Errorf("panic: %v", value)
		}
		p.returned.Store(true)
		p.Exit(err)
	}()
	err = p.controller.program.Run(ctx, p)
}

// Exit reports that the program has ended, or would have.
func (p *Process) Exit(err error) {
	if p.exiting.Swap(true) {
		return
	}
	stopped := &replay.Event{Type: replay.Stopped}
	if err != nil {
		stopped.Note = err.Error()
	}
	if whole := p.whole; whole != nil {
		whole.End(ErrorResult(err))
	}
	p.note(note{event: stopped, then: func() { p.exited(err, stopped) }})
}

func (p *Process) exited(err error, stopped *replay.Event) {
	e, c := p.engine, p.controller
	_, invalid := errors.AsType[InvalidError](err)
	switch {
	case e.closing:
	case c.program.Main && p.excused(): // Whatever its status.
		c.crash(restartDelay)
	case err == nil:
		p.orderly = true
		p.kill()
	case p.excused() && (c.program.Manager || p.terminated.Load() || e.departs()), errors.Is(err, ErrPanicked):
		// Exiting is a fair answer to a fault, and a cluster would start it again.
		c.crash(restartDelay)
	case invalid:
		e.invalid(at(c.spec.At, fmt.Errorf("controller %s: %w", p.Name(), err)))
	default:
		e.stop(replay.Finding{
			Outcome: replay.Violated, Name: "controller-error", Cause: p.Name(),
			Message:  fmt.Sprintf("%s returned an error: %v", p.Name(), err),
			Evidence: append(e.latest(4), stopped.Seq),
		})
	}
}

// noteExit ends the calling goroutine's controller, if it has one, as klog.Fatal and its kin would.
func noteExit(status int) bool {
	pass := bubble.Marked[*Pass]()
	if pass == nil {
		return false
	}
	var err error
	if status != 0 {
		stack := bubble.Frames(string(debug.Stack()))
		caller := slices.IndexFunc(stack, func(frame string) bool { return !strings.HasPrefix(frame, "k8s.io/klog/") })
		err = fmt.Errorf("it exited through klog with status %d, in %s", status, stack[max(caller, 0)])
	}
	pass.process.terminated.Store(true)
	pass.process.Exit(err)
	return true
}

// ErrPanicked is given to Exit when a panic, already noted, would have killed the program.
var ErrPanicked = errors.New("it panicked")

// crash cuts the controller off, and starts it anew after a while.
func (c *controller) crash(downFor time.Duration) {
	e, p := c.engine, c.process
	for _, pass := range slices.Clone(p.open) {
		e.log(p.attribute(pass.endEvent(replay.Result{Label: "crashed"}), pass))
		pass.close()
	}
	p.kill()
	e.settling.Disturb(e.now() + downFor)
	e.after(downFor, func() {
		if !e.closing {
			e.bubble.Reseed(e.seed + int64(len(e.events)))
			c.start()
		}
	})
}

func (p *Process) kill() {
	e := p.engine
	p.dead.Store(true)
	e.willWake(cause{})
	p.cancel()
	e.hangUp(p)
	for _, s := range e.agenda.streams {
		if s.process == p {
			s.drop()
			s.Stop()
		}
	}
	for _, c := range slices.Clone(e.agenda.parked) {
		if c.process == p {
			e.unpark(c)
			e.serveDead(c)
		}
	}
}
