package oracle

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// history gives the event with a Seq.
type history func(seq int) *replay.Event

// sighting is one time that a controller was shown an object, or told that there is none.
type sighting struct {
	event *replay.Event
	// version is empty for a miss.
	version replay.Version
}

// sightings returns what the caller knew of an object when it sent a call, the latest first.
// A reconcile knows what it read itself, or else what was read by the one that set its timer or
// started its goroutine, or else what its controller last read and may have remembered.
// A process knows what was last returned and last delivered to it.
func sightings(events history, call *replay.Event, ref replay.Ref) []sighting {
	sent := cmp.Or(call.Call.Sent, call.Seq-1)
	reconciling := call.Reconciler != "" && call.Pass != 0
	for pass := reconcileBehind(events, call, ref); pass != 0; pass = timerSetter(events, pass) {
		if found := sightingsOf(events, pass, sent, ref); len(found) > 0 {
			return found
		}
	}
	var found []sighting
	delivered := false
	for seq := sent; seq > 0; seq-- {
		event := events(seq)
		if event.Actor != call.Actor || feedsCache(event) && (delivered || reconciling) {
			continue
		}
		seen, ok := sightingIn(event, ref)
		switch {
		case !ok || seen.version.UID == "":
		case feedsCache(event):
			found, delivered = append(found, seen), true
		case event.Type == replay.Read:
			// Reads from this cache are logged, so a delivery alone tells its controller nothing.
			return []sighting{seen}
		default:
			return append(found, seen)
		}
	}
	return found
}

// reconcileBehind returns the reconcile whose reads a call rests on, or 0. A goroutine that has
// outlived its reconcile rests on it until it reads the object itself, or has done other work.
func reconcileBehind(events history, call *replay.Event, ref replay.Ref) int {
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
		if _, read := sightingIn(event, ref); read || event.Call.Origin == origin && event.Call.Writes() && !event.Call.Failed() && !kinds.Incidental(event.Call.Ref.Resource) {
			return 0
		}
	}
	return origin
}

// timerSetter returns the reconcile that asked for a given one, if nothing else woke that, or 0.
func timerSetter(events history, pass int) int {
	causes := events(pass).Reconcile.Causes
	if len(causes) != 1 || causes[0].Event == 0 || causes[0].By != replay.ByTimer && causes[0].By != replay.ByBackoff {
		return 0
	}
	if setter := events(causes[0].Event).Pass; setter < pass {
		return setter
	}
	return 0
}

// sightingsOf returns what one reconcile saw of an object up to a Seq, the latest first.
func sightingsOf(events history, pass, until int, ref replay.Ref) []sighting {
	var found []sighting
	for seq := pass + 1; seq <= until; seq++ {
		event := events(seq)
		if event.Pass != pass {
			continue
		}
		if event.Type == replay.Ended {
			break
		}
		if seen, ok := sightingIn(event, ref); ok {
			found = append(found, seen)
		}
	}
	slices.Reverse(found)
	return found
}

// feedsCache reports whether the event is an informer's, rather than something that was asked for.
func feedsCache(event *replay.Event) bool {
	if event.Type == replay.Called {
		return event.Call.Verb == "watch" || event.Call.Verb == "list" && event.Pass == 0
	}
	return event.Type == replay.Delivered
}

func sightingIn(event *replay.Event, ref replay.Ref) (sighting, bool) {
	for _, version := range event.Seen {
		if sameObject(version.Ref, ref) {
			return sighting{event, version}, true
		}
	}
	missed := event.Call != nil && event.Call.Verb == "get" && event.Call.Code == http.StatusNotFound && sameObject(event.Call.Ref, ref)
	return sighting{event: event}, missed
}

// lastChange finds the latest event before a Seq whose change to an object satisfies match.
func lastChange(events history, before int, ref replay.Ref, match func(*replay.Change) bool) (*replay.Event, *replay.Change) {
	for seq := before - 1; seq > 0; seq-- {
		if change := changeTo(events(seq), ref); change != nil && match(change) {
			return events(seq), change
		}
	}
	return nil, nil
}

// authorOf names whoever caused an event.
func authorOf(event *replay.Event) string {
	switch {
	case event.Actor == "" || event.Actor == replay.ScenarioActor:
		return "the scenario"
	case event.Reconciler != "" && event.Reconciler != event.Actor:
		return event.Actor + "/" + event.Reconciler
	default:
		return event.Actor
	}
}
