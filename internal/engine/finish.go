package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/replay"
)

// shutdownDecisions bounds the calls that controllers may make while they shut down.
const shutdownDecisions = 20_000

// shutDown ends the controllers: in good order if the run got to its end, and by crashing them if not.
func (e *engine) shutDown() {
	e.completed, e.unused = !e.stopped && !e.DryRun, e.unusedPermissions()
	if e.bubble.Stuck() {
		return
	}
	e.stopped, e.closing, e.faults.off = false, true, true
	e.limits.steps, e.limits.time = math.MaxInt, math.MaxInt64
	last := e.agenda.decisions + shutdownDecisions
	exhausted := func() bool { return e.agenda.decisions > last }

	e.bubble.StopTheUnstoppable()
	e.willWake(cause{})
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
	e.willWake(cause{})
	e.hangUp(nil)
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
	e.stats.Judged = e.judge.Judged()
	findings := slices.Concat(e.findings, e.judge.Conclude(e.Scenario.Generated || !e.completed))
	slices.SortStableFunc(findings, func(a, b replay.Finding) int { return cmp.Compare(a.Outcome.ExitCode(), b.Outcome.ExitCode()) })
	verdict := &replay.Verdict{Outcome: replay.Passed, Findings: findings, Warnings: e.judge.Warnings(), Unused: e.unused, Stats: e.stats}
	if len(findings) > 0 {
		verdict.Outcome = findings[0].Outcome
	}
	finished := &replay.Event{Seq: len(e.events) + 1, At: at, Type: replay.Finished, Verdict: verdict}
	if e.events = append(e.events, finished); e.Logged != nil {
		e.Logged(finished)
	}
}

// release lets go of the run's memory, which goroutines that it left behind would otherwise keep.
func (e *engine) release() {
	e.events, e.state, e.standIns, e.settling = nil, nil, nil, nil
	e.judge, e.player, e.NewJudge = nil, nil, nil
	e.agenda, e.lastReads = agenda{}, nil
}
