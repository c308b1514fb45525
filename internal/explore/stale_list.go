package explore

import (
	"slices"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// kindStaleList is tried only on request, since many controllers knowingly trust their caches after a restart.
const kindStaleList = "staleList"

// maxPasts bounds the older states that are tried at one site.
const maxPasts = 4

// asksFor reports whether a scenario names a kind that is off by default.
func asksFor(explore scenarios.Explore, kind string) bool {
	return slices.Contains(explore.Only, kind) || slices.Contains(explore.Also, kind)
}

// past is an older state of one resource.
type past struct {
	Resource string `json:"resource"`
	Changes  int    `json:"changes"`
}

// staleLists kills a controller after a write, and restarts it on a state that it has already left behind.
func (s *space) staleLists(at site) []scenarios.Departure {
	return each(at.Pasts, func(p past) scenarios.Departure {
		stale := &scenarios.StaleList{Resource: p.Resource, Changes: p.Changes, For: scenarios.Duration(s.durations[0])}
		return scenarios.Departure{Crash: &scenarios.Crash{Controller: at.Call.Controller, After: at.Call, StaleList: stale}}
	})
}

// turningPoint is a change that a controller should not go back before: a step's, or a deletion.
type turningPoint struct {
	ref replay.Ref
	// before counts the resource's earlier changes.
	before  int
	deleted bool
}

// history is what a run has done up to some event.
type history struct {
	changes map[string]int
	// watched holds pairs of a controller and a resource.
	watched map[[2]string]bool
	points  []turningPoint
	// stepped holds the objects that a step has written, freed those that have gone, and remade those that came again.
	stepped, freed, remade map[replay.Ref]bool
}

// addPasts gives each write the older states that are worth a restart.
func addPasts(events []*replay.Event, sites []site) {
	h := history{
		changes: map[string]int{}, watched: map[[2]string]bool{},
		stepped: map[replay.Ref]bool{}, freed: map[replay.Ref]bool{}, remade: map[replay.Ref]bool{},
	}
	read := 0
	for i := range sites {
		at := &sites[i]
		for ; read < at.event.Seq; read++ {
			h.add(events[read])
		}
		if at.Writes {
			at.Pasts = h.pastsOf(at.Call.Controller)
		}
	}
}

func (h *history) add(event *replay.Event) {
	if event.Type == replay.Loaded {
		return
	}
	if event.Type == replay.Called && event.Hosted() && event.Call.Verb == "watch" {
		h.watched[[2]string{event.Actor, event.Call.Ref.Resource}] = true
	}
	for _, change := range event.Changes {
		ref, byStep := change.Ref, event.Type == replay.Stepped
		if (byStep || change.Deleted) && !kinds.Incidental(ref.Resource) {
			h.points = append(h.points, turningPoint{ref, h.changes[ref.Resource], change.Deleted})
		}
		h.changes[ref.Resource]++
		switch {
		case change.Deleted:
			h.freed[ref] = true
		case h.freed[ref]:
			h.remade[ref] = true
		}
		if byStep {
			h.stepped[ref] = true
		}
	}
}

// pastsOf puts first the last state of an object that has a successor, and otherwise the latest states.
func (h *history) pastsOf(controller string) []past {
	var succeeded, others []past
	for _, point := range slices.Backward(h.points) {
		resource := point.ref.Resource
		before := past{resource, h.changes[resource] - point.before}
		switch {
		case !h.watched[[2]string{controller, resource}]:
		case point.deleted && h.remade[point.ref]:
			succeeded = append(succeeded, before)
		case h.stepped[point.ref]:
			others = append(others, before)
		}
	}
	pasts := slices.Concat(succeeded[:min(len(succeeded), maxPasts-1)], others)
	return pasts[:min(len(pasts), maxPasts)]
}
