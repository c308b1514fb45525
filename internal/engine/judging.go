package engine

import (
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/settle"
	"github.com/reconsim/reconsim/replay"
)

// Settles says what happens where the cluster is judged. Settle steps are numbered from 1, and 0 is the final settling.
type Settles struct {
	// Baseline, if set, gives what to log at each, or nil. late is set once the run has waited for a retry.
	Baseline func(number int, late bool) *replay.Baseline
	// AwaitRetries makes each wait for the reconciles that met a fault, however late they come again.
	AwaitRetries bool
	// Last, if set, is the settle step that stands for the final settling: the later steps are not run.
	Last int
	// Linger makes the final settling wait once for every requeue, to show what time alone changes.
	Linger bool
}

const (
	// A settling waits so often, and so long each time, for requeues that come after the quiet period.
	maxRequeueWaits = 5
	longestRequeue  = 48 * time.Hour
)

type settleCount struct {
	// reached counts the scenario's own settle steps, and next is the number of one that is about to be judged.
	reached, next int
	late          bool
	requeues      settle.Requeues
}

// take gives the number out once: a settle step inside an interleave has a call waiting, and is not judged.
func (s *settleCount) take() (number int) {
	number, s.next = s.next, 0
	return number
}

// reachSettle counts a settle step, and reports whether the steps go on.
func (e *engine) reachSettle() bool {
	if e.settles.reached++; e.settles.reached == e.Settles.Last {
		return false
	}
	if match.JudgesEverySettle(e.Scenario) {
		e.settles.next = e.settles.reached
	}
	return true
}

// awaitRest waits for the cluster to settle, or says why it gave up. over is set if it can then be judged.
func (e *engine) awaitRest(final bool, number int) (unsettled string, over bool) {
	never := func() bool { return false }
	if unsettled = e.awaitQuiet(never); unsettled != "" || !final && number == 0 {
		return unsettled, false
	}
	if final && e.Settles.Linger && e.awaitRequeues(func(settle.Requeue) bool { return true }) {
		unsettled = e.awaitQuiet(never)
	}
	for i := 0; i < maxRequeueWaits && unsettled == "" && e.Settles.AwaitRetries && e.awaitRequeues(isRetry); i++ {
		e.settles.late = true
		unsettled = e.awaitQuiet(never)
	}
	return unsettled, !e.retryPending()
}

func isRetry(r settle.Requeue) bool { return r.Retry }

// retryPending leaves out a key that had its turn in the quiet period, and so may be failing for good.
func (e *engine) retryPending() bool { return e.requeueWaits(e.now()-e.limits.quiet, isRetry) }

func (e *engine) requeueWaits(since time.Duration, wanted func(settle.Requeue) bool) bool {
	e.settles.requeues.Observe(e.events)
	return e.settles.requeues.Any(since, wanted)
}

// awaitRequeues runs until the wanted requeues that have outlasted the quiet period begin. It reports whether there were any.
func (e *engine) awaitRequeues(wanted func(settle.Requeue) bool) bool {
	since, deadline := e.now()-e.limits.quiet, min(e.now()+longestRequeue, e.limits.time-2*e.limits.quiet)
	waits := func() bool {
		return e.requeueWaits(since, func(r settle.Requeue) bool { return wanted(r) && r.Ended.Result.RequeueAfter < deadline-r.Ended.At })
	}
	if e.stopped || deadline <= e.now() || !waits() {
		return false
	}
	e.runUntil(deadline, func() bool { return !waits() || e.settling.Looping() != "" })
	return true
}

func (e *engine) baselineAt(number int) *replay.Baseline {
	if e.Settles.Baseline == nil {
		return nil
	}
	return e.Settles.Baseline(number, e.settles.late)
}

// compareIfMissing logs the baseline before a step whose object a departure may have kept from being made.
func (e *engine) compareIfMissing(req *apiserver.Request) {
	baseline := e.baselineAt(0)
	if baseline == nil || len(e.Scenario.Schedule) == 0 || req.Verb == apiserver.Create {
		return
	}
	if e.server.Get(req.Kind.Resource, req.Namespace, req.Name) == nil && !e.retryPending() {
		e.log(&replay.Event{Type: replay.Compared, Baseline: baseline})
	}
}
