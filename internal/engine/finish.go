package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/bubble"
	"github.com/reconsim/reconsim/internal/judge"
	"github.com/reconsim/reconsim/replay"
)

// shutdownDecisions bounds the calls that controllers may make while they shut down.
const shutdownDecisions = 20_000

// shutDown ends the controllers: in good order if the run got to its end, and by crashing them if not.
func (e *engine) shutDown() {
	e.completed = !e.stopped && !e.DryRun
	if e.bubble.Stuck() {
		return
	}
	e.stopped, e.closing, e.faults.off = false, true, true
	e.limits.steps, e.limits.time = math.MaxInt, math.MaxInt64
	last := e.agenda.decisions + shutdownDecisions
	exhausted := func() bool { return e.agenda.decisions > last }

	e.bubble.StopTheUnstoppable()
	e.stir(cause{})
	for _, c := range e.controllers {
		c.process.shuttingDown.Store(true)
		if e.completed {
			c.process.cancel()
		} else {
			c.process.kill()
		}
	}
	e.runUntil(e.now()+shutdownTime, func() bool {
		return exhausted() || !slices.ContainsFunc(e.controllers, func(c *controller) bool { return !c.process.returned.Load() })
	})
	e.stir(cause{})
	for _, s := range e.openStreams() {
		s.Stop()
	}
	e.runUntil(e.now()+shutdownTime, exhausted)
}

// conclude logs the leaks and the verdict. It runs outside the bubble.
func (e *engine) conclude(leaked []bubble.Goroutine) {
	at := e.stats.VirtualTime
	if e.completed {
		for _, event := range e.leaks(leaked) {
			event.At = at
			e.appendEvent(event)
		}
	}
	e.countFaults()
	e.stats.Judged = e.panel.Judged()
	findings := slices.Concat(e.findings, judge.Conclude(e.panel, e.Invariants, e.Scenario.Generated || !e.completed))
	slices.SortStableFunc(findings, func(a, b replay.Finding) int { return cmp.Compare(a.Outcome.ExitCode(), b.Outcome.ExitCode()) })
	verdict := &replay.Verdict{Outcome: replay.Passed, Findings: findings, Stats: e.stats}
	if len(findings) > 0 {
		verdict.Outcome = findings[0].Outcome
	}
	finished := &replay.Event{Seq: len(e.events) + 1, At: at, Type: replay.Finished, Verdict: verdict}
	if e.events = append(e.events, finished); e.Logged != nil {
		e.Logged(finished)
	}
}

// maxLeaks bounds the different leaks that are logged.
const maxLeaks = 10

// leaks returns an event for each place at which goroutines of a controller that was shut down are left.
// What a crash leaves behind would have gone with the process, but finishing, and a probe's restart, count as shutdowns.
func (e *engine) leaks(leaked []bubble.Goroutine) []*replay.Event {
	var events []*replay.Event
	for _, g := range leaked {
		suspects := []*Process{e.processOf(g)}
		if suspects[0] == nil { // It was started by time.AfterFunc, so it could be anyone's.
			suspects = nil
			for _, c := range e.controllers {
				suspects = append(suspects, c.lives...)
			}
		}
		if len(suspects) == 0 || slices.ContainsFunc(suspects, (*Process).crashed) {
			continue
		}
		event := &replay.Event{Type: replay.Leaked, Note: g.State, Stack: g.Stack()}
		if first := suspects[0]; first.controller == suspects[len(suspects)-1].controller {
			event.Actor = first.Name()
		}
		events = append(events, event)
	}
	compare := func(a, b *replay.Event) int {
		return cmp.Or(compareOwnFirst(a.Stack, b.Stack), strings.Compare(a.Actor, b.Actor), slices.Compare(a.Stack, b.Stack))
	}
	slices.SortFunc(events, compare)
	events = slices.CompactFunc(events, func(a, b *replay.Event) bool { return compare(a, b) == 0 })
	return events[:min(len(events), maxLeaks)]
}

func (p *Process) crashed() bool { return p.dead.Load() && (!p.orderly || !p.returned.Load()) }

// compareOwnFirst puts stacks with the controller's own code before those with libraries' alone.
func compareOwnFirst(a, b []string) int {
	rank := func(stack []string) int {
		if slices.ContainsFunc(stack, isOwnFrame) {
			return 0
		}
		return 1
	}
	return rank(a) - rank(b)
}

func isOwnFrame(frame string) bool {
	frame = strings.TrimPrefix(frame, "created by ")
	return !slices.ContainsFunc([]string{"k8s.io/client-go/", "k8s.io/apimachinery/", "sigs.k8s.io/controller-runtime/", "golang.org/x/", "sync.", "time.", "context."},
		func(library string) bool { return strings.HasPrefix(frame, library) })
}

func (e *engine) processOf(g bubble.Goroutine) *Process {
	for _, c := range e.controllers {
		for _, p := range c.lives {
			if p.ownerName() == g.Owner {
				return p
			}
		}
	}
	return nil
}

// release lets go of the run's memory, which goroutines that it left behind would otherwise keep.
func (e *engine) release() {
	e.events, e.panel, e.standIns, e.applied, e.Invariants = nil, nil, nil, nil, nil
	e.agenda = agenda{}
}
