package engine

import (
	"cmp"
	"time"

	"github.com/reconsim/reconsim/scenarios"
)

const (
	// warmUp is when the steps begin. Caches sync by polling, so reconciles before it would race with them.
	warmUp      = time.Second
	callLatency = time.Millisecond
	// restartDelay is how long a controller that exits stays down, as a container would.
	restartDelay = 10 * time.Second
	// shutdownTime outlasts a manager's graceful shutdown and client-go's retries of Events.
	shutdownTime = 5 * time.Minute

	defaultQuiet        = 20 * time.Minute
	defaultSettleWithin = 6 * time.Hour
	defaultTime         = 90 * 24 * time.Hour
	// longestTime keeps the clock well inside what a time.Duration can hold.
	longestTime = 100 * 365 * 24 * time.Hour

	// maxNotes bounds the cached reads between two decisions.
	maxNotes = 1_000_000
)

type limits struct {
	steps, calls, callsPerReconcile int
	time, quiet, settleWithin       time.Duration
}

// newLimits fills in defaults, which grow with the cluster and the history.
func newLimits(sc *scenarios.Scenario) limits {
	objects, span := len(sc.Objects), defaultTime
	for _, step := range sc.Steps {
		objects += len(step.Apply)
		if step.Wait != nil {
			span = min(span+min(time.Duration(*step.Wait), longestTime), longestTime)
		}
	}
	quiet := cmp.Or(time.Duration(sc.Settle.Quiet), defaultQuiet)
	return limits{
		steps:             cmp.Or(sc.Limits.Steps, 2_000_000+200*objects),
		calls:             cmp.Or(sc.Limits.Calls, 500_000+50*objects),
		callsPerReconcile: cmp.Or(sc.Limits.CallsPerReconcile, 5_000+10*objects),
		time:              min(cmp.Or(time.Duration(sc.Limits.Time), span), longestTime),
		quiet:             quiet,
		settleWithin:      cmp.Or(time.Duration(sc.Settle.Within), max(defaultSettleWithin, 3*quiet)),
	}
}
