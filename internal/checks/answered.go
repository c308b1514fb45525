package checks

import (
	"fmt"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// callsAnswered names a dial or a request that nobody said how to answer. It was refused, so the
// run shows the controller only with that peer down.
func callsAnswered(rules rules) invariants.Observer {
	return func(run *invariants.Run, event *replay.Event) {
		call := event.Call
		if event.Type != replay.Called || call.Service != "http" && call.Reason != replay.Unanswered {
			return
		}
		run.Judged()
		if call.Reason != replay.Unanswered || rules.waivers.Covers(event.Actor, call.Ref, "") {
			return
		}
		run.Fail(replay.Finding{
			Message:  fmt.Sprintf("a call of %s was refused: %s.", event.Actor, call.Message),
			Evidence: []int{event.Pass, event.Seq},
			Details:  []string{"add it to the scenario's answers, or to a handler of sim.Network"},
			Cause:    fmt.Sprint(event.Actor, " ", call.Service, " ", call.Verb, " ", call.Ref.Resource),
			Waiver:   rules.waiver(event.Actor, call.Ref, ""),
		})
	}
}
