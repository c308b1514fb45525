package explore

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// site is one action of a run, at which another run can depart from it. One of its first five fields is set.
type site struct {
	Call      *scenarios.Call          `json:"call,omitempty"`
	Watch     *scenarios.WatchEvent    `json:"watch,omitempty"`
	Reconcile *scenarios.ReconcileTurn `json:"reconcile,omitempty"`
	StandIn   *scenarios.StandInTurn   `json:"standIn,omitempty"`
	List      *scenarios.Reorder       `json:"list,omitempty"`

	// Writes is set for a call that asks for a change, and Opens for the first such call of a pass.
	Writes bool `json:"writes,omitempty"`
	Opens  bool `json:"opens,omitempty"`
	// Guards is the object whose resourceVersion the call insists on.
	Guards *replay.Ref `json:"guards,omitempty"`
	// Source is where the controller makes the call.
	Source string `json:"source,omitempty"`
	// Echo is the watch event that tells a controller of its own write.
	Echo *scenarios.WatchEvent `json:"echo,omitempty"`
	// Lasts is how long the state that a watch event shows stays so, if it ever changes again.
	Lasts time.Duration `json:"lasts,omitempty"`
	// Spans are the times from here to the steps that follow with no settling between.
	Spans []time.Duration `json:"spans,omitempty"`
	// Pasts are the older states on which a controller might restart after a write.
	Pasts []past `json:"pasts,omitempty"`
	// Repeat counts the sites of the same shape since the last step.
	Repeat int `json:"repeat,omitempty"`

	event *replay.Event
}

const (
	// A controller that polls does the same thing thousands of times. These bound how many
	// repeats, on one object and between two steps, become sites.
	maxRepeats     = 12
	maxIdleRepeats = 2
	maxSpans       = 3
	// aftermathSize is how many sites a run with departures reports.
	aftermathSize = 16
)

func (s site) controller() string {
	switch {
	case s.Call != nil:
		return s.Call.Controller
	case s.Watch != nil:
		return s.Watch.Controller
	case s.Reconcile != nil:
		return s.Reconcile.Controller
	case s.List != nil:
		return s.List.Controller
	}
	return ""
}

func (s site) resource() string {
	switch {
	case s.Call != nil:
		return s.Call.Resource
	case s.Watch != nil:
		return s.Watch.Resource
	case s.List != nil:
		return s.List.Resource
	}
	return ""
}

// routine reports whether a site is mostly the simulator's or client-go's affair.
func (s site) routine() bool {
	return s.StandIn != nil || s.Call != nil && s.Call.Verb == "list" && s.Call.Reconciler == "" && s.Source == ""
}

// shape is equal for sites that are probably the same line of a controller.
func (s site) shape() string {
	parts := []string{s.controller(), s.resource()}
	switch {
	case s.Call != nil:
		parts = append(parts, s.Call.Reconciler, s.Call.Service, s.Call.Verb, s.Call.Subresource)
	case s.Reconcile != nil:
		parts = append(parts, s.Reconcile.Reconciler)
	case s.StandIn != nil:
		parts = append(parts, s.StandIn.Name)
	case s.List != nil:
		parts = append(parts, "cached list")
	}
	return strings.Join(parts, " ")
}

// surveyor counts a run's actions as the selectors of a schedule do.
type surveyor struct {
	events     []*replay.Event
	turns      map[int]int
	calls      map[scenarios.Call]int
	reconciles map[scenarios.ReconcileTurn]int
	others     map[[2]string]int
	lastCause  map[[2]string]int
	generated  map[string]bool
	wrote      map[int]bool
	// showing holds, for each watched object, the site that last showed it.
	showing map[[2]string]int
	// writing holds the site of each write, by its Seq.
	writing map[int]int
	sites   []site
}

// survey lists the sites of a run, up to its final settling. Those of stand-ins need the numbers of their turns.
func survey(events []*replay.Event, turns map[int]int) []site {
	s := &surveyor{
		events: events, turns: turns,
		calls: map[scenarios.Call]int{}, reconciles: map[scenarios.ReconcileTurn]int{}, others: map[[2]string]int{},
		lastCause: map[[2]string]int{}, generated: map[string]bool{}, wrote: map[int]bool{}, showing: map[[2]string]int{}, writing: map[int]int{},
	}
	shapes, repeats, sinceSettled := map[string]int{}, map[[2]string]int{}, 0
	for _, event := range events {
		for _, change := range event.Changes {
			if event.Type != replay.Loaded && change.Before == nil && change.Object.Meta().GetGenerateName() != "" {
				s.generated[change.Ref.Name] = true
			}
		}
		switch event.Type {
		case replay.Probed:
			return s.sites
		case replay.Settled:
			sinceSettled = len(s.sites)
		case replay.Stepped:
			if len(event.Changes) > 0 {
				clear(shapes)
				clear(repeats)
				s.span(sinceSettled, event.At)
			}
		}
		found, target, ok := s.siteOf(event)
		if !ok {
			continue
		}
		shape := found.shape()
		limit, key := maxRepeats, [2]string{shape, target}
		if s.idle(event) {
			limit, key[0] = maxIdleRepeats, "idle "+shape
		}
		if repeats[key]++; repeats[key] <= limit {
			found.event, found.Repeat = event, shapes[shape]
			shapes[shape]++
			s.add(found)
		}
	}
	return s.sites
}

func (s *surveyor) span(from int, step time.Duration) {
	for i := from; i < len(s.sites); i++ {
		site := &s.sites[i]
		if span := step - site.event.At; span > 0 && len(site.Spans) < maxSpans && !slices.Contains(site.Spans, span) {
			site.Spans = append(site.Spans, span)
		}
	}
}

func (s *surveyor) add(found site) {
	if found.Watch != nil {
		ref := found.event.Seen[0].Ref
		object := [2]string{found.Watch.Controller + " " + ref.Resource, ref.Namespace + "/" + ref.Name}
		if i, ok := s.showing[object]; ok {
			s.sites[i].Lasts = found.event.At - s.sites[i].event.At + time.Millisecond
		}
		s.showing[object] = len(s.sites)
		if i, ok := s.writing[found.event.Delivery.Cause]; ok && s.sites[i].controller() == found.controller() && s.sites[i].resource() == found.resource() {
			s.sites[i].Echo = found.Watch
		}
	}
	if found.Writes {
		s.writing[found.event.Seq] = len(s.sites)
	}
	s.sites = append(s.sites, found)
}

// idle reports whether an action changed nothing, in a reconcile that only a timer woke.
func (s *surveyor) idle(event *replay.Event) bool {
	began := event
	if event.Type != replay.Began && event.Pass != 0 {
		began = s.events[event.Pass-1]
	}
	if began.Reconcile == nil || len(began.Reconcile.Causes) == 0 || len(event.Changes) > 0 {
		return false
	}
	return !slices.ContainsFunc(began.Reconcile.Causes, func(c replay.Cause) bool { return c.By != replay.ByTimer })
}

// siteOf returns the site at an event, and what it acts on.
func (s *surveyor) siteOf(event *replay.Event) (found site, target string, ok bool) {
	switch {
	case event.Type == replay.Called && event.StandIn && s.turns[event.Seq] > 0:
		key := [2]string{event.Actor}
		s.others[key]++
		return site{StandIn: &scenarios.StandInTurn{Name: event.Actor, Nth: s.turns[event.Seq]}}, "", s.others[key] <= maxRepeats
	case event.Type == replay.Called && event.Hosted() && event.Call.Verb != "watch":
		return s.callSite(event), event.Call.Ref.Name, true
	case event.Type == replay.Read:
		return s.listSite(event)
	case event.Type == replay.Delivered:
		key := [2]string{event.Actor, event.Seen[0].Resource}
		if s.lastCause[key] == event.Delivery.Cause && s.repeatsDelivery(event) {
			return site{}, "", false
		}
		s.lastCause[key] = event.Delivery.Cause
		s.others[key]++
		return site{Watch: &scenarios.WatchEvent{Controller: key[0], Resource: key[1], Nth: s.others[key]}}, event.Seen[0].Name, true
	case event.Type == replay.Began && event.Reconciler != "":
		all := scenarios.ReconcileTurn{Controller: event.Actor, Reconciler: event.Reconciler}
		turn := all
		if key := event.Reconcile.Key; !s.generated[key[strings.LastIndex(key, "/")+1:]] && key != "" {
			turn.Key = key
			s.reconciles[all]++
		}
		s.reconciles[turn]++
		turn.Nth = s.reconciles[turn]
		return site{Reconcile: &turn}, event.Reconcile.Key, true
	}
	return site{}, "", false
}

// repeatsDelivery reports whether the change has already reached the controller by another of its watches.
func (s *surveyor) repeatsDelivery(event *replay.Event) bool {
	return slices.ContainsFunc(s.events[event.Delivery.Cause:event.Seq-1], func(earlier *replay.Event) bool {
		return earlier.Type == replay.Delivered && earlier.Actor == event.Actor && earlier.Seen[0] == event.Seen[0]
	})
}

// callSite selects a call by its name if that will be the same in another run.
func (s *surveyor) callSite(event *replay.Event) site {
	call := event.Call
	broad := scenarios.Call{Controller: event.Actor, Service: call.Service, Verb: call.Verb, Resource: call.Ref.Resource, Subresource: call.Subresource}
	if call.Service == "" && (call.Verb == "create" && call.Ref.Resource == "pods" || call.Verb == "update" || call.Verb == "patch" || call.Verb == "get") {
		broad.Subresource = cmp.Or(call.Subresource, "none")
	}
	name := call.Ref.Name
	if call.GenerateName != "" || s.generated[name] {
		name = ""
	}
	selector := broad
	for _, reconciler := range slices.Compact([]string{"", event.Reconciler}) {
		for _, name := range slices.Compact([]string{"", name}) {
			selector.Reconciler, selector.Name = reconciler, name
			s.calls[selector]++
		}
	}
	selector.Nth = s.calls[selector]
	found := site{Call: &selector, Source: call.Source, Writes: call.Writes() && !call.DryRun}
	if found.Writes && !kinds.Incidental(call.Ref.Resource) {
		found.Opens, s.wrote[event.Pass] = !s.wrote[event.Pass] || event.Pass == 0, true
	}
	hidden := call.Verb == "patch" && call.Patch == "" // a Secret's patch is not logged
	if call.Service == "" && call.Code != http.StatusNotFound && (call.IfVersion != "" || hidden || strings.Contains(call.Patch, `resourceVersion"`)) {
		found.Guards = &call.Ref
	}
	return found
}

// aftermath picks the sites that follow a run's departures, where a second fault meets the handling of the first.
func aftermath(events []*replay.Event) []site {
	last := 0
	for _, event := range events {
		if event.Type == replay.Faulted {
			last = event.Seq
		}
	}
	if last == 0 {
		return nil
	}
	sites := slices.DeleteFunc(survey(events, nil), func(s site) bool {
		return s.event.Seq <= last+1 || kinds.Incidental(s.resource())
	})
	// Half go to what happens at once, and the rest are spread over what is left of the run.
	picked := slices.Clone(sites[:min(len(sites), aftermathSize/2)])
	rest := sites[len(picked):]
	for i := range min(len(rest), aftermathSize/2) {
		picked = append(picked, rest[i*len(rest)/min(len(rest), aftermathSize/2)])
	}
	return picked
}
