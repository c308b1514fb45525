// Package reads is the one model of what a controller has read. An [Index] lists every time that
// a controller was shown an object, and says which of those a call rests on.
package reads

import (
	"cmp"
	"net/http"
	"sort"

	"github.com/reconsim/reconsim/replay"
)

// Events gives the event with a Seq, or nil past the end of the log so far.
type Events func(seq int) *replay.Event

// Read is one time that a controller was shown an object, or told that there is none.
type Read struct {
	Event *replay.Event
	// Version is empty for a miss.
	*replay.Version
}

// Index follows a growing log. It works only on the resources that it is asked about.
type Index struct {
	events    Events
	resources map[string]*resource
	bursts    map[string]*burst
	// timed is how much of the log the bursts cover.
	timed int
}

type resource struct {
	// indexed is how much of the log the maps cover.
	indexed int
	reads   map[objectKey][]Read
	objects map[objectKey]*replay.Object
}

// objectKey names an object, as one controller knows it or in one version.
type objectKey struct{ namespace, name, actorOrVersion string }

// NewIndex returns an index of a log.
func NewIndex(events Events) *Index {
	return &Index{events: events, resources: map[string]*resource{}, bursts: map[string]*burst{}}
}

var miss = &replay.Version{}

func (x *Index) resource(name string) *resource {
	r := x.resources[name]
	if r == nil {
		r = &resource{reads: map[objectKey][]Read{}, objects: map[objectKey]*replay.Object{}}
		x.resources[name] = r
	}
	for event := x.events(r.indexed + 1); event != nil; event = x.events(r.indexed + 1) {
		r.indexed++
		r.add(name, event)
	}
	return r
}

func (r *resource) add(name string, event *replay.Event) {
	for _, change := range event.Changes {
		for _, object := range []*replay.Object{change.Before, change.Object} {
			if object != nil && change.Ref.Resource == name {
				r.objects[objectKey{change.Ref.Namespace, change.Ref.Name, object.Meta().GetResourceVersion()}] = object
			}
		}
	}
	if !event.Hosted() {
		return
	}
	show := func(ref replay.Ref, version *replay.Version) {
		if key := (objectKey{ref.Namespace, ref.Name, event.Actor}); ref.Resource == name {
			r.reads[key] = append(r.reads[key], Read{event, version})
		}
	}
	for i := range event.Seen {
		show(event.Seen[i].Ref, &event.Seen[i])
	}
	if call := event.Call; call != nil && call.Verb == "get" && call.Code == http.StatusNotFound {
		show(call.Ref, miss)
	}
}

// Object returns a version of an object that has been stored, or nil.
func (x *Index) Object(ref replay.Ref, resourceVersion string) *replay.Object {
	return x.resource(ref.Resource).objects[objectKey{ref.Namespace, ref.Name, resourceVersion}]
}

// history returns the caller's reads of an object, in order: all so far, and those before it sent the call.
func (x *Index) history(call *replay.Event, ref replay.Ref) (all, beforeSent []Read) {
	all = x.resource(ref.Resource).reads[objectKey{ref.Namespace, ref.Name, call.Actor}]
	return all, all[:sort.Search(len(all), func(i int) bool { return all[i].Event.Seq > sentAfter(call) })]
}

// sentAfter returns the Seq of the last event before a request was made.
func sentAfter(event *replay.Event) int { return cmp.Or(event.Call.Sent, event.Seq-1) }
