package explore

import (
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// endStates judge where a run ended up, so one bug can fail any of them, in several places.
var endStates = []string{checks.SameOutcome, checks.NoLostWakeup, checks.DeletionsFinish, checks.NoExtraChurn, "expect"}

// roots says what brought a wrong end state about: the places that its departures strike, and
// the injected errors that a reconciler dropped.
func roots(finding replay.Finding, schedule []scenarios.Departure, log *replay.Log) []string {
	if !slices.Contains(endStates, finding.Name) || len(schedule) == 0 {
		return nil
	}
	var places []string
	for _, d := range schedule {
		at := site{Call: callOf(d)}
		if d.Hold != nil {
			at = site{Call: d.Hold.Call, Watch: d.Hold.Watch, Reconcile: d.Hold.Reconcile, StandIn: d.Hold.StandIn}
		}
		places = append(places, at.shape())
	}
	slices.Sort(places)
	return append(droppedErrors(log), strings.Join(slices.Compact(places), ", "))
}

// droppedErrors names the reconcilers that met an injected error or conflict and asked for no retry.
// One line makes every error terminal, but one that swallows them mostly serves one resource, whatever the verb.
func droppedErrors(log *replay.Log) []string {
	var found []string
	struck, interleaved := map[int]*replay.Call{}, map[int]bool{}
	for _, event := range log.Events {
		switch call := struck[event.Pass]; {
		case event.Type == replay.Faulted && event.Fault.Kind == "interleave":
			interleaved[event.Pass] = true
		case event.Type == replay.Called && (event.Call.Fault != "" || interleaved[event.Pass] && event.Call.Reason == "Conflict"):
			struck[event.Pass] = event.Call
		case call == nil:
		case event.Type == replay.Called && !event.Call.Failed() && event.Call.Verb == call.Verb && event.Call.Ref == call.Ref && event.Call.Subresource == call.Subresource:
			delete(struck, event.Pass) // it was retried on the spot
		case event.Type == replay.Ended && event.Result.Terminal:
			found = append(found, strings.Join([]string{"terminal", event.Actor, event.Reconciler}, " "))
		case event.Type == replay.Ended && event.Result.Label == "success" && event.Reconcile.Key != "":
			found = append(found, strings.Join([]string{"swallowed", event.Actor, event.Reconciler, call.Service, call.Ref.Resource, call.Subresource}, " "))
		}
	}
	return found
}
