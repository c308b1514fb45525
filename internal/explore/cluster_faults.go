package explore

import (
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const (
	// longestOutage outlasts a leader's Lease. Informers may take reconnectTime more to watch again.
	longestOutage = 90 * time.Second
	reconnectTime = time.Minute
)

// skipsAlso reports whether a kind would bring back an effect that the scenario skips. Naming it under only overrides that.
func (s *space) skipsAlso(kind string, effects ...string) bool {
	skipped := func(effect string) bool { return slices.Contains(s.Skip, effect) }
	return slices.ContainsFunc(effects, skipped) && !slices.Contains(s.Only, kind)
}

// disconnects refuses a call's connection, and resets a write's once it is stored.
func (s *space) disconnects(at site) []scenarios.Departure {
	var departures []scenarios.Departure
	if at.Call != nil && !s.skipsAlso("disconnect", "fail") {
		departures = append(departures, scenarios.Departure{Fail: &scenarios.Fail{Call: *at.Call, Connection: words.Refused}})
	}
	if at.Writes && !s.skipsAlso("disconnect", "loseReply") {
		lost := &scenarios.LoseReply{Call: *at.Call, Connection: words.Reset}
		departures = append(departures, scenarios.Departure{LoseReply: lost})
	}
	return departures
}

// outages takes the API server away just before a call: from all controllers, unless the search is for some.
func (s *space) outages(at site) []scenarios.Departure {
	if at.Call == nil || at.Call.Service != "" || s.skipsAlso("outage", "fail", "lag") {
		return nil
	}
	lengths, only := []time.Duration{longestOutage, 2 * time.Second}, ""
	if len(s.Durations) > 0 {
		lengths = s.durations
	}
	if len(s.Controllers) > 0 {
		only = at.Call.Controller
	}
	return each(lengths, func(length time.Duration) scenarios.Departure {
		return scenarios.Departure{Outage: &scenarios.Outage{Controller: only, Before: at.Call, For: scenarios.Duration(length)}}
	})
}

func (s *space) reorders(at site) []scenarios.Departure {
	if at.List == nil || s.skipsAlso("reorder", kindShuffle) {
		return nil
	}
	return []scenarios.Departure{{Reorder: at.List}}
}

// listSite returns the site at a controller's first cached list of a resource that has an order.
func (s *surveyor) listSite(event *replay.Event) (found site, target string, ok bool) {
	if event.Call.Verb != "list" || len(event.Seen) < 2 {
		return site{}, "", false
	}
	key := [2]string{"lists of " + event.Actor, event.Call.Ref.Resource}
	s.others[key]++
	return site{List: &scenarios.Reorder{Controller: event.Actor, Resource: key[1]}}, "", s.others[key] == 1
}
