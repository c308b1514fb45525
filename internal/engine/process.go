package engine

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/rbac"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/internal/runtime/callsite"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// controller is a hosted controller, across its crashes.
type controller struct {
	engine  *engine
	order   int
	spec    scenarios.Controller
	program Program
	// user is nil if every call is allowed.
	user *rbac.User
	// process is the latest of lives.
	process *Process
	lives   []*Process
	// heldUntil holds its watches back, by resource; "" is all.
	heldUntil map[string]time.Duration
}

// Process is one life of a controller, from a start to a crash or the end of the run.
type Process struct {
	engine     *engine
	controller *controller
	owner      *bubble.Owner
	life       int
	cancel     context.CancelFunc

	dead, returned, settingUp, shuttingDown atomic.Bool
	// exiting is set by the first Exit, and terminated if it asked klog to end the process.
	exiting, terminated atomic.Bool
	// syncing is set while a manager waits for its caches, and so cannot be asked to stop.
	syncing atomic.Bool
	// unready is set while a readiness check of its own fails.
	unready atomic.Bool
	// attached is the host's own record of a main.
	attached any
	// syncedAt is when a manager that a test has started may first reconcile.
	syncedAt time.Duration
	// excusedUntil is how long a fault may be the reason why it exits.
	excusedUntil time.Duration
	// orderly is set if it was cut off because it finished or for a probe.
	orderly bool
	// deadCalls counts its calls since it crashed, and cancelledCalls those with an ended context.
	deadCalls      int
	cancelledCalls atomic.Int64

	// whole is the pass that spans a process which marks none.
	whole *Pass
	open  []*Pass

	// These are guarded by the engine's mutex.
	queues   []*Queue
	handlers map[string]http.Handler
	// finders add the handlers that a server has been given without the engine being told.
	finders []func(found map[string]http.Handler)
	// unreachableUntil is the end of the last outage that has refused it.
	unreachableUntil time.Duration
}

func (p *Process) ownerName() string {
	return strconv.Itoa(p.controller.order) + "." + strconv.Itoa(p.life)
}

func (p *Process) running() bool { return !p.dead.Load() && !p.returned.Load() }

// Name returns the controller's name.
func (p *Process) Name() string { return p.controller.spec.Name }

// Life counts the controller's starts, from 1.
func (p *Process) Life() int { return p.life }

// Seed is what shuffles things that are left to chance. It is 0 in the plain schedule.
func (p *Process) Seed() int64 { return p.engine.seed }

// Settings returns the controller's config in the scenario.
func (p *Process) Settings() scenarios.Fields { return p.controller.spec.Config }

// Logger returns where the controller's own logging goes.
func (p *Process) Logger() logr.Logger { return p.engine.Logger.WithName(p.Name()) }

// SetUp says that the set-up of a manager or a main is over. Until then its calls are not held for the first step.
func (p *Process) SetUp() {
	if p.settingUp.Swap(false) && p.whole != nil {
		p.whole.End(ErrorResult(nil))
	}
}

// Kinds implements [apiserver.Backend].
func (p *Process) Kinds() *kinds.Set { return p.engine.server.Kinds() }

// NotModelled implements [apiserver.Backend].
func (p *Process) NotModelled(what string) { p.complain(&p.engine.unmodelled, what) }

// complain keeps the first in order of the complaints made between two decisions.
func (p *Process) complain(first *string, what string) {
	e := p.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if !p.dead.Load() && (*first == "" || what < *first) {
		*first = what
	}
	e.bubble.Wake()
}

// Shared returns the run's value of that name, which create makes the first time.
func (p *Process) Shared(name string, create func() any) any {
	e := p.engine
	e.mu.Lock()
	value, ok := e.shared[name]
	e.mu.Unlock()
	if ok {
		return value
	}
	value = create()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.shared == nil {
		e.shared = map[string]any{}
	}
	e.shared[name] = value
	return value
}

// NoteRead logs a read from a cache.
func (p *Process) NoteRead(ctx context.Context, call *replay.Call, seen []replay.Version) {
	call.Source, call.CalledFrom = callsite.Here()
	if l := p.engine.live; l != nil && l.API().Caller(ctx) == nil {
		l.session.later(func() { l.noteTestRead(p, call, seen) })
		return
	}
	p.note(note{pass: p.passOf(ctx), event: &replay.Event{Type: replay.Read, Call: call, Seen: seen}})
}

// NotePanic logs a panic of the calling goroutine's controller. It is called from the deferred function that recovered it.
func NotePanic(value any) {
	if pass := bubble.Marked[*Pass](); pass != nil {
		event := &replay.Event{Type: replay.Panicked, Note: fmt.Sprint(value), Stack: bubble.Frames(string(debug.Stack()))}
		if p := pass.process; bubble.PanickedOnNilReader(event.Stack) {
			p.complain(&p.engine.misuse, "controller "+p.Name()+": "+bubble.NilReader)
			return
		}
		pass.process.note(note{pass: pass, event: event})
	}
}

// attribute says whose an event is. What outlives its pass belongs to none.
func (p *Process) attribute(event *replay.Event, pass *Pass) *replay.Event {
	event.Actor = p.Name()
	if pass = p.current(pass); pass != nil {
		event.Pass, event.Reconciler = pass.seq(), pass.began.Reconciler
	}
	return event
}

func (p *Process) current(pass *Pass) *Pass {
	switch {
	case pass.isOpen():
		return pass
	case p.whole.isOpen():
		return p.whole
	}
	return nil
}
