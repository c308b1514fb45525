package explore

import (
	"github.com/reconsim/reconsim/scenarios"
)

// Departures share their parts, so these return changed copies. One that does not apply returns the departure as it is.

func clone(d scenarios.Departure) scenarios.Departure {
	return (&scenarios.Scenario{Schedule: []scenarios.Departure{d}}).Clone().Schedule[0]
}

// callOf returns the selector of the call at which a departure strikes, or nil.
func callOf(d scenarios.Departure) *scenarios.Call {
	switch {
	case d.Hold != nil:
		return d.Hold.Call
	case d.Fail != nil:
		return &d.Fail.Call
	case d.LoseReply != nil:
		return &d.LoseReply.Call
	case d.Crash != nil:
		return d.Crash.After
	case d.Interleave != nil:
		return &d.Interleave.Before
	case d.Outage != nil:
		return d.Outage.Before
	}
	return nil
}

// nthOf returns where a departure keeps its count. For one that has none, it points at a zero.
func nthOf(d scenarios.Departure) *int {
	switch {
	case callOf(d) != nil:
		return &callOf(d).Nth
	case d.Hold == nil:
		return new(int)
	case d.Hold.Watch != nil:
		return &d.Hold.Watch.Nth
	case d.Hold.Reconcile != nil:
		return &d.Hold.Reconcile.Nth
	}
	return &d.Hold.StandIn.Nth
}

// lengthOf does the same for how long it lasts.
func lengthOf(d scenarios.Departure) *scenarios.Duration {
	switch {
	case d.Hold != nil:
		return &d.Hold.For
	case d.Crash != nil:
		return &d.Crash.DownFor
	case d.Outage != nil:
		return &d.Outage.For
	}
	return new(scenarios.Duration)
}

func withNth(d scenarios.Departure, nth int) scenarios.Departure {
	d = clone(d)
	*nthOf(d) = nth
	return d
}

func withLength(d scenarios.Departure, length scenarios.Duration) scenarios.Departure {
	d = clone(d)
	*lengthOf(d) = length
	return d
}

func withTimes(d scenarios.Departure, times int) scenarios.Departure {
	if d = clone(d); d.Fail != nil {
		d.Fail.Times = times
	}
	return d
}
