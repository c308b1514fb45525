package reads

import (
	"slices"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// Known returns what the caller knew of an object when it sent a call, the latest first. It is
// for the checks that ask whether a controller acted on something that it had never seen.
//
// A reconcile knows what it read itself, or else what was read by the one that set its timer or
// started its goroutine, or else what its controller last read and may have remembered.
// A process knows what was last returned and last delivered to it.
func (x *Index) Known(call *replay.Event, ref replay.Ref) []Read {
	all, history := x.history(call, ref)
	var found []Read
	for pass := reconcileBehind(x.events, call, all); pass != 0; pass = timerSetter(x.events, pass) {
		for i := len(history) - 1; i >= 0 && history[i].Event.Seq > pass; i-- {
			if history[i].Event.Pass == pass {
				found = append(found, history[i])
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	reconciling := call.Reconciler != "" && call.Pass != 0
	for _, read := range slices.Backward(history) {
		switch {
		case read.UID == "":
		case feedsCache(read.Event):
			if len(found) == 0 && !reconciling {
				found = append(found, read)
			}
		case read.Event.Type == replay.Read:
			// Reads from this cache are logged, so a delivery alone tells its controller nothing.
			return []Read{read}
		default:
			return append(found, read)
		}
	}
	return found
}

// reconcileBehind returns the reconcile whose reads a call rests on, or 0. A goroutine that has
// outlived its reconcile rests on it until it reads the object itself, or has done other work.
func reconcileBehind(events Events, call *replay.Event, history []Read) int {
	if call.Reconciler != "" {
		return call.Pass
	}
	origin := call.Call.Origin
	if origin == 0 || events(origin).Reconciler == "" {
		return 0
	}
	for seq := origin; seq < call.Seq; seq++ {
		event := events(seq)
		if event.Actor != call.Actor || event.Pass != 0 || event.Call == nil || feedsCache(event) {
			continue
		}
		call := event.Call
		worked := call.Origin == origin && call.Writes() && !call.Failed() && !kinds.Incidental(call.Ref.Resource)
		if worked || slices.ContainsFunc(history, func(r Read) bool { return r.Event == event }) {
			return 0
		}
	}
	return origin
}

// timerSetter returns the reconcile that asked for a given one, if nothing else woke that, or 0.
func timerSetter(events Events, pass int) int {
	causes := events(pass).Reconcile.Causes
	if len(causes) != 1 || causes[0].Event == 0 || causes[0].By != replay.ByTimer && causes[0].By != replay.ByBackoff {
		return 0
	}
	if setter := events(causes[0].Event).Pass; setter < pass {
		return setter
	}
	return 0
}

// feedsCache reports whether the event is an informer's, rather than something that was asked for.
func feedsCache(event *replay.Event) bool {
	if event.Type == replay.Called {
		return event.Call.Verb == "watch" || event.Call.Verb == "list" && event.Pass == 0
	}
	return event.Type == replay.Delivered
}
