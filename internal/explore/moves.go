package explore

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/explore/vary"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/scenarios"
)

// kind is one way of departing from a run.
type kind struct {
	name string
	// at returns the departures of this kind at a site, the most telling first.
	at func(*space, site) []scenarios.Departure
}

// The kinds that no single site gives rise to.
const (
	kindSlow    = "slow"
	kindShuffle = "shuffle"
)

var siteKinds = []kind{
	{"fail", (*space).refusals},
	{"conflict", (*space).conflicts},
	{"loseReply", (*space).lostReplies},
	{"crash", (*space).crashes},
	{"lag", (*space).lags},
	{"unseen", (*space).unseen},
	{"swap", (*space).swaps},
	{"delay", (*space).delays},
	{kindStaleList, (*space).staleLists},
	{"disconnect", (*space).disconnects},
	{"outage", (*space).outages},
	{"reorder", (*space).reorders},
}

func kindNames() []string {
	var names []string
	for _, kind := range siteKinds {
		names = append(names, kind.name)
	}
	return slices.Concat(names, []string{kindSlow, kindShuffle}, vary.Kinds())
}

var (
	// Any call can get these from a busy or restarting server. A 404 or 409 says something about the
	// object, and a 403 or 422 may rightly be taken as final, so those come only if a scenario asks.
	transientCodes = []int{500, 429, 503, 504}
	// The longest stays under the five minutes after which Kubernetes' own controllers stop waiting for their caches.
	defaultDurations = []time.Duration{90 * time.Second, 10 * time.Millisecond, 2 * time.Second, longestHold}
)

const (
	longestHold = 4 * time.Minute
	// longestSpan is the furthest step that a hold is stretched to reach.
	longestSpan = 15 * time.Minute
	// A call takes a millisecond, so aTurn lets others finish a reconcile and aCall lets them make one or two calls.
	aTurn = 50 * time.Millisecond
	aCall = 2 * time.Millisecond
	// aTick is enough to change a timestamp that counts in seconds.
	aTick = 1100 * time.Millisecond
)

// space is the departures that a scenario allows.
type space struct {
	scenarios.Explore
	controllers []string
	resources   []string
	codes       []int
	durations   []time.Duration
}

func newSpace(sc *scenarios.Scenario) (*space, error) {
	s := &space{Explore: sc.Explore, controllers: sc.Explore.Controllers, codes: sc.Explore.Codes}
	for _, name := range slices.Concat(s.Only, s.Skip, s.Also) {
		if !slices.Contains(kindNames(), name) {
			return nil, fmt.Errorf("explore: unknown kind of departure or variation %q; %s", name, words.Suggest(name, kindNames()))
		}
	}
	if len(s.controllers) == 0 {
		for _, controller := range sc.Controllers {
			s.controllers = append(s.controllers, controller.Name)
		}
	}
	known := match.Kinds(sc)
	for _, name := range sc.Explore.Resources {
		// The name as it is written may be an outside service's, or one that a controller installs.
		if s.resources = append(s.resources, name); known.Named(name) != nil {
			s.resources = append(s.resources, known.Named(name).Resource)
		}
	}
	if len(s.codes) == 0 {
		s.codes = transientCodes
	}
	for _, duration := range s.Durations {
		s.durations = append(s.durations, max(time.Duration(duration), time.Millisecond))
	}
	if len(s.durations) == 0 {
		s.durations = defaultDurations
	}
	return s, nil
}

func (s *space) tries(kind string) bool {
	byDefault := len(s.Only) == 0 && kind != kindStaleList
	return (byDefault || asksFor(s.Explore, kind)) && !slices.Contains(s.Skip, kind)
}

// includes reports whether departures may be placed at a site. Events and Leases must be asked for.
func (s *space) includes(at site) bool {
	resource := at.resource()
	named := slices.ContainsFunc(s.resources, func(name string) bool { return name == resource || strings.HasPrefix(resource, name+".") })
	if at.StandIn != nil {
		return len(s.Resources)+len(s.Controllers) == 0
	}
	return slices.Contains(s.controllers, at.controller()) && (named || len(s.Resources) == 0 && !kinds.Incidental(resource))
}

// lengths gives the lengths of a hold at a site: the usual ones, and those that reach past each coming step.
func (s *space) lengths(at site) []time.Duration {
	lengths := slices.Clone(s.durations)
	if len(s.Durations) > 0 {
		return lengths
	}
	for i, span := range at.Spans {
		length := (span + 2*time.Second).Truncate(time.Second)
		if span < longestSpan && !slices.Contains(lengths, length) {
			lengths = slices.Insert(lengths, min(1+i, len(lengths)), length)
		}
	}
	return lengths
}

func each[T any](values []T, build func(T) scenarios.Departure) []scenarios.Departure {
	var departures []scenarios.Departure
	for _, value := range values {
		departures = append(departures, build(value))
	}
	return departures
}

func holds(at site, lengths ...time.Duration) []scenarios.Departure {
	return each(lengths, func(length time.Duration) scenarios.Departure {
		return scenarios.Departure{Hold: &scenarios.Hold{Call: at.Call, Watch: at.Watch, Reconcile: at.Reconcile, StandIn: at.StandIn, For: scenarios.Duration(length)}}
	})
}

func (s *space) refusals(at site) []scenarios.Departure {
	if at.Call == nil {
		return nil
	}
	return each(s.codes, func(code int) scenarios.Departure {
		return scenarios.Departure{Fail: &scenarios.Fail{Call: *at.Call, Code: code}}
	})
}

// conflicts has someone else write the object just before a guarded call. Unlike an injected 409
// this also sends the watch event on which a controller may rely to try again.
func (s *space) conflicts(at site) []scenarios.Departure {
	if at.Guards == nil {
		return nil
	}
	touch := func(value any) scenarios.Step {
		return scenarios.Step{Patch: &scenarios.Patch{
			Object: at.Guards.Resource + "/" + at.Guards.Name, Namespace: at.Guards.Namespace,
			Merge: scenarios.Fields{"metadata": map[string]any{"annotations": map[string]any{checks.TouchAnnotation: value}}},
		}}
	}
	return []scenarios.Departure{{Interleave: &scenarios.Interleave{Before: *at.Call, Steps: []scenarios.Step{touch("true"), touch(nil)}}}}
}

func (s *space) lostReplies(at site) []scenarios.Departure {
	if !at.Writes {
		return nil
	}
	return []scenarios.Departure{{LoseReply: &scenarios.LoseReply{Call: *at.Call}}}
}

// crashes kills a controller after a write, and also before the first write of a pass, when
// what it has learned from an event is only in its memory.
func (s *space) crashes(at site) []scenarios.Departure {
	if !at.Writes {
		return nil
	}
	lengths := s.lengths(at)
	if len(s.Durations) == 0 {
		lengths = slices.Insert(slices.DeleteFunc(lengths, func(d time.Duration) bool { return d < time.Second }), 0, 0)
	}
	departures := each(lengths, func(downFor time.Duration) scenarios.Departure {
		return scenarios.Departure{Crash: &scenarios.Crash{Controller: at.Call.Controller, After: at.Call, DownFor: scenarios.Duration(downFor)}}
	})
	if !at.Opens {
		return departures
	}
	crash := scenarios.Step{Crash: &scenarios.Crash{Controller: at.Call.Controller, DownFor: scenarios.Duration(lengths[0])}}
	return slices.Insert(departures, 1, scenarios.Departure{Interleave: &scenarios.Interleave{Before: *at.Call, Steps: []scenarios.Step{crash}}})
}

func (s *space) lags(at site) []scenarios.Departure {
	if at.Watch == nil {
		return nil
	}
	return holds(at, s.lengths(at)...)
}

// unseen holds a watch and then expires it, so that a state is never delivered and a deletion is only inferred.
func (s *space) unseen(at site) []scenarios.Departure {
	if at.Watch == nil {
		return nil
	}
	lengths := s.lengths(at)[:1]
	if at.Lasts > 0 && at.Lasts < longestSpan && len(s.Durations) == 0 {
		lengths = []time.Duration{lengths[0], at.Lasts.Round(time.Millisecond) + time.Millisecond}
	}
	departures := holds(at, slices.Compact(lengths)...)
	for _, departure := range departures {
		departure.Hold.Relist = true
	}
	return departures
}

func (s *space) swaps(at site) []scenarios.Departure {
	switch {
	case at.Call != nil:
		return holds(at, aTurn, aCall)
	case at.Reconcile != nil || at.StandIn != nil:
		return holds(at, aTurn)
	}
	return nil
}

// delays holds a write, or the start of a reconcile or a stand-in's turn, for long enough that the cluster moves on.
func (s *space) delays(at site) []scenarios.Departure {
	switch {
	case at.Writes:
		return holds(at, s.lengths(at)...)
	case at.StandIn != nil && len(s.Durations) == 0:
		return holds(at, 10*time.Second)
	case at.Watch == nil && at.List == nil:
		return holds(at, s.lengths(at)[0])
	}
	return nil
}

// slowdowns lets time pass at every reconcile, call or watch event of a controller.
func (s *space) slowdowns(sites []site) []scenarios.Departure {
	var departures []scenarios.Departure
	done := map[string]bool{}
	for _, at := range sites {
		controller, every := at.controller(), site{}
		switch {
		case at.Reconcile != nil:
			every.Reconcile = &scenarios.ReconcileTurn{Controller: controller}
		case at.Watch != nil:
			every.Watch = &scenarios.WatchEvent{Controller: controller, Resource: at.Watch.Resource}
		case at.Call != nil && at.Call.Verb != "list":
			every.Call = &scenarios.Call{Controller: controller, Service: at.Call.Service}
		default:
			continue
		}
		if !done[every.shape()] {
			done[every.shape()] = true
			departure := holds(every, aTick)[0]
			departure.Hold.Every = true
			departures = append(departures, departure)
		}
	}
	return departures
}
