package engine

import (
	"fmt"
	"time"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// awaitQuiet runs until the cluster has settled or done reports true. If it gives up instead, it says why.
func (e *engine) awaitQuiet(done func() bool) (unsettled string) {
	s, begin := &e.settling, e.now()
	quietAt := func() time.Duration { return max(begin, e.lastChange(), s.disturbedAt) + e.limits.quiet }
	tooLong := func() bool { return s.changedAt > max(begin, s.disturbedAt)+e.limits.settleWithin }
	for !e.stopped && !done() && e.now() < quietAt() {
		switch {
		case s.looping != "":
			return s.looping
		case tooLong():
			return fmt.Sprintf("objects were still changing after %s (settle.within)", scenarios.Duration(e.limits.settleWithin))
		}
		e.runUntil(quietAt(), func() bool { return done() || s.looping != "" || tooLong() })
	}
	return ""
}

// settle waits for the cluster to settle, and reports whether it did.
func (e *engine) settle(final bool) bool {
	if unsettled := e.awaitQuiet(func() bool { return false }); unsettled != "" {
		e.reportUnsettled(unsettled, final)
		return false
	}
	if final {
		e.reportEndlessRetries()
		e.faults.off = true
		if e.Baseline != nil {
			e.log(&replay.Event{Type: replay.Compared, Baseline: e.Baseline})
		}
	}
	e.log(&replay.Event{Type: replay.Settled, Settling: &replay.Settling{Since: e.settling.since, Final: final}})
	return !e.stopped
}

// reportUnsettled leaves the judgement to converges. If that is switched off, the rest of the run cannot be judged.
func (e *engine) reportUnsettled(why string, final bool) {
	e.log(&replay.Event{Type: replay.Unsettled, Note: why, Settling: &replay.Settling{Since: e.settling.since, Final: final}})
	e.settling.forgetRewrites()
	if final {
		e.inconclusive("limit", "the cluster never settled: %s", why)
	}
}

func (e *engine) wait(d time.Duration) {
	e.runUntil(e.now()+min(d, longestTime), func() bool { return e.settling.runaway })
	if why := e.settling.looping; e.settling.runaway {
		e.reportUnsettled(why, false)
		e.inconclusive("limit", "gave up on a wait: %s", why)
	}
}
