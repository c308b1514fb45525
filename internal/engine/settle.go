package engine

import (
	"fmt"
	"time"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// awaitQuiet runs until the cluster has settled or done reports true. If it gives up instead, it says why.
func (e *engine) awaitQuiet(done func() bool) (unsettled string) {
	defer e.standIns.PauseSchedules()()
	s, begin := e.settling, e.now()
	quietAt := func() time.Duration { return max(begin, s.LastChange(), s.DisturbedAt()) + e.limits.quiet }
	tooLong := func() bool { return s.LastUntimedChange() > max(begin, s.DisturbedAt())+e.limits.settleWithin }
	for !e.stopped && !done() && e.now() < quietAt() {
		switch {
		case s.Looping() != "":
			return s.Looping()
		case tooLong():
			return fmt.Sprintf("objects were still changing after %s (settle.within)", scenarios.Duration(e.limits.settleWithin))
		}
		e.runUntil(quietAt(), func() bool { return done() || s.Looping() != "" || tooLong() })
	}
	return ""
}

// settle waits for the cluster to settle, and reports whether it did.
func (e *engine) settle(final bool) bool {
	if final {
		e.standIns.PauseSchedules() // For good: probes must find the cluster at rest.
	}
	number := e.settles.take()
	unsettled, over := e.awaitRest(final, number)
	if unsettled != "" {
		e.reportUnsettled(unsettled, final)
		return false
	}
	settled := &replay.Event{Type: replay.Settled, Settling: &replay.Settling{Since: e.settling.Since(), Final: final}}
	if over && !final {
		settled.Settling.Number, settled.Baseline = number, e.baselineAt(number)
	}
	if final {
		e.reportEndlessRetries()
		e.faults.off = true
		for _, reference := range e.References {
			e.log(&reference)
		}
		if baseline := e.baselineAt(0); over && baseline != nil {
			e.log(&replay.Event{Type: replay.Compared, Baseline: baseline})
		}
	}
	if final {
		settled.IdleWebhooks = e.idleHandlers()
	}
	e.log(settled)
	return !e.stopped
}

// reportUnsettled leaves the judgement to converges. If that is switched off, the rest of the run cannot be judged.
func (e *engine) reportUnsettled(why string, final bool) {
	e.log(&replay.Event{Type: replay.Unsettled, Note: why, Settling: &replay.Settling{Since: e.settling.Since(), Final: final}})
	e.settling.ForgetRewrites()
	if final {
		e.inconclusive("limit", "the cluster never settled: %s", why)
	}
}

func (e *engine) wait(d time.Duration) {
	e.runUntil(e.now()+min(d, longestTime), func() bool { return e.settling.Runaway() })
	if why := e.settling.Looping(); e.settling.Runaway() {
		e.reportUnsettled(why, false)
		e.inconclusive("limit", "gave up on a wait: %s", why)
	}
}

// await runs until met reports true, or for a time. A run that departs from the plain one cannot rely
// on the scenario's timing, so it then waits for the cluster to settle. late is set if the time
// ran out while an interleave kept the step waiting.
func (e *engine) await(within time.Duration, met func() bool) (late bool) {
	done := met()
	look := func() bool {
		done = done || met()
		return done
	}
	deadline, conditions := e.now()+min(within, longestTime), e.agenda.conditions
	e.agenda.conditions = append(conditions, func() { _ = e.now() <= deadline && look() })
	e.runUntil(deadline, func() bool { return done || e.settling.Runaway() })
	e.agenda.conditions = conditions
	switch {
	case done:
	case e.now() > deadline && !e.departs():
		return true
	case e.departs() || e.settling.Runaway():
		if unsettled := e.awaitQuiet(look); unsettled != "" {
			e.reportUnsettled(unsettled, false)
		}
	}
	return false
}

// stopSpin ends a run in which a loop that converges lets by would use up limits.calls before the
// cluster could settle. Getting there takes minutes. A format 1 file is given the chance that it ends.
func (e *engine) stopSpin() {
	spin, ok := e.settling.Spinning()
	if !ok || e.Scenario.Version < 2 && !e.Scenario.Generated {
		return
	}
	if lasted := spin.Until - spin.Since; float64(spin.Writes)*e.limits.quiet.Seconds() > float64(e.limits.calls)*lasted.Seconds() {
		e.inconclusive("limit", "%s was written %d times in %s, which would reach limits.calls before the cluster settles; fix the loop, or shorten settle.quiet",
			spin.Object, spin.Writes, lasted)
	}
}
