package invariants

import (
	"cmp"
	"net/http"
	"time"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// sightings knows which versions of one resource's objects each controller has been shown.
type sightings struct {
	resource string
	// replaced holds the versions that are no longer stored.
	replaced map[objectVersion]*replay.Object
	shown    map[viewer][]sighting
	bursts   map[string]*burst
}

type objectVersion struct{ namespace, name, version string }

type viewer struct{ actor, namespace, name string }

type sighting struct {
	event   *replay.Event
	version string
}

// burst is a run of calls that a controller made without pausing. What it read from an
// informer of its own is not logged, but cannot be older than the start of the burst.
type burst struct {
	start int
	last  *replay.Event
}

func newSightings(resource string) *sightings {
	return &sightings{resource, map[objectVersion]*replay.Object{}, map[viewer][]sighting{}, map[string]*burst{}}
}

func (s *sightings) observe(run *Run, event *replay.Event) {
	for _, change := range event.Changes {
		if change.Ref.Resource == s.resource && change.Before != nil {
			s.keep(change.Before)
			if change.Deleted {
				s.keep(change.Object)
			}
		}
	}
	if !event.Hosted() {
		return
	}
	if event.Type == replay.Called && event.Call.Verb != "watch" && !kinds.Incidental(event.Call.Ref.Resource) {
		s.extendBurst(run, event)
	}
	for _, seen := range event.Seen {
		if seen.Resource != s.resource {
			continue
		}
		who := viewer{event.Actor, seen.Namespace, seen.Name}
		history := s.shown[who]
		if last := len(history) - 1; last >= 0 && history[last].version == seen.ResourceVersion && history[last].event.Pass == event.Pass && history[last].event.Type == event.Type {
			continue
		}
		s.shown[who] = append(history, sighting{event, seen.ResourceVersion})
	}
}

func (s *sightings) keep(object *replay.Object) {
	meta := object.Meta()
	s.replaced[objectVersion{meta.GetNamespace(), meta.GetName(), meta.GetResourceVersion()}] = object
}

func (s *sightings) extendBurst(run *Run, event *replay.Event) {
	sent := sentAfter(event)
	current := s.bursts[event.Actor]
	if current == nil {
		s.bursts[event.Actor] = &burst{sent, event}
		return
	}
	previous := current.last
	retried := previous.Call.Code >= http.StatusTooManyRequests && sameRequest(previous.Call, event.Call) && event.At-previous.At < time.Minute
	atOnce := run.Event(sent).At <= previous.At && (sent < event.Seq-1 || event.At-previous.At < time.Second)
	if !retried && !atOnce {
		current.start = sent
	}
	current.last = event
}

// sentAfter returns the Seq of the last event before a request was made.
func sentAfter(event *replay.Event) int { return cmp.Or(event.Call.Sent, event.Seq-1) }

// since returns the Seq from which a call may rest on what its controller has been shown.
func (s *sightings) since(run *Run, call *replay.Event) int {
	if keyed(run, call.Pass) {
		return call.Pass
	}
	return s.bursts[call.Actor].start
}

// read returns the versions of an object that a call may have been decided on, the latest
// first, and the event that showed that one. It is one version where the log shows the read.
func (s *sightings) read(run *Run, call *replay.Event, ref replay.Ref) (versions []*replay.Object, shownAt int) {
	history := s.shown[viewer{call.Actor, ref.Namespace, ref.Name}]
	since, inPass := s.since(run, call), keyed(run, call.Pass)
	for i := len(history) - 1; i >= 0; i-- {
		seen := history[i]
		version := s.version(run, ref, seen.version)
		if version == nil || seen.event.Seq > sentAfter(call) {
			continue
		}
		asked := seen.event.Type != replay.Delivered && seen.event.Pass != 0 && seen.event.Pass == call.Pass
		if asked && (inPass || len(versions) == 0) {
			return []*replay.Object{version}, seen.event.Seq
		}
		if versions = append(versions, version); shownAt == 0 {
			shownAt = seen.event.Seq
		}
		if seen.event.Seq <= since {
			break
		}
	}
	return versions, shownAt
}

func (s *sightings) version(run *Run, ref replay.Ref, version string) *replay.Object {
	if stored := run.State().Get(ref); stored != nil && stored.Meta().GetResourceVersion() == version {
		return stored
	}
	return s.replaced[objectVersion{ref.Namespace, ref.Name, version}]
}

// storedBefore returns the target of a call as it was when the call arrived, or nil.
func storedBefore(run *Run, call *replay.Event) *replay.Object {
	for _, change := range call.Changes {
		if nameOf(change.Ref) == nameOf(call.Call.Ref) {
			return change.Before
		}
	}
	return run.State().Get(call.Call.Ref)
}
