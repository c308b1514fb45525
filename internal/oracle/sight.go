package oracle

import (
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
// A reconcile knows what it read itself, or else what its controller last read and may have
// remembered. A process knows what was last returned and last delivered to it.
func sightings(events history, call *replay.Event, ref replay.Ref) []sighting {
	sent := call.Seq - 1
	reconciling := call.Reconciler != "" && call.Pass != 0
	var found []sighting
	for seq := sent; reconciling && seq > call.Pass; seq-- {
		if event := events(seq); event.Pass == call.Pass {
			if seen, ok := sightingIn(event, ref); ok {
				found = append(found, seen)
			}
		}
	}
	if len(found) > 0 {
		return found
	}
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
	missed := event.Call != nil && event.Call.Verb == "get" && event.Call.Code == 404 && sameObject(event.Call.Ref, ref)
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
