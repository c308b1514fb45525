package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/judge"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func (e *engine) expect(from origin, expect *scenarios.Expect) error {
	expectation, err := judge.NewExpectation(expect, e.kindNames())
	if err != nil {
		return err
	}
	judged, met := len(e.events), expectation.Holds(e.panel, time.Now())
	isMet := func() bool {
		if !met && slices.ContainsFunc(e.events[judged:], expectation.Concerns) {
			met = expectation.Holds(e.panel, time.Now())
		}
		judged = len(e.events)
		return met
	}
	failure := func() replay.Finding {
		finding := expectation.Failure(e.panel, time.Now())
		finding.Step = from.logged()
		return finding
	}
	deadline, onlookers := e.now()+min(time.Duration(expect.Within), longestTime), e.agenda.onlookers
	e.agenda.onlookers = append(onlookers, func() { _ = e.now() <= deadline && isMet() })
	e.runUntil(deadline, func() bool { return met || e.settling.runaway })
	e.agenda.onlookers = onlookers
	if !met && e.now() > deadline && !e.departs() {
		finding := failure()
		finding.Message = fmt.Sprintf("%s was not met by its deadline, which passed during an interleave.", expectation.Text())
		e.stop(finding)
	}
	if !met && (e.departs() || e.settling.runaway) {
		if unsettled := e.awaitQuiet(isMet); unsettled != "" {
			e.reportUnsettled(unsettled, false)
		}
	}
	if !met && !e.stopped && !expectation.Holds(e.panel, time.Now()) {
		e.stop(failure())
	}
	return nil
}
