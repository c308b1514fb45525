package reads

import (
	"net/http"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// MayRestOn returns the versions of an object that the log's latest call may have been decided on,
// the latest first, and the event that showed that one. It is one version where the log shows the
// read. It is for the invariants that excuse a call if any of them would.
func (x *Index) MayRestOn(call *replay.Event, ref replay.Ref) (versions []*replay.Object, shownAt int) {
	_, history := x.history(call, ref)
	since := x.Since(call)
	for i, read := range slices.Backward(history) {
		version := x.Object(ref, read.ResourceVersion)
		if read.Version == miss || version == nil || i > 0 && read.repeats(history[i-1]) {
			continue
		}
		asked := read.Event.Type != replay.Delivered && read.Event.Pass != 0 && read.Event.Pass == call.Pass
		if asked && (x.keyed(call) || len(versions) == 0) {
			return []*replay.Object{version}, read.Event.Seq
		}
		if versions = append(versions, version); shownAt == 0 {
			shownAt = read.Event.Seq
		}
		if read.Event.Seq <= since {
			break
		}
	}
	return versions, shownAt
}

func (r Read) repeats(earlier Read) bool {
	return r.ResourceVersion == earlier.ResourceVersion && r.Event.Pass == earlier.Event.Pass && r.Event.Type == earlier.Event.Type
}

// burst is a run of calls that a controller made without pausing. What it read from an
// informer of its own is not logged, but cannot be older than the start of the burst.
type burst struct {
	start int
	last  *replay.Event
}

// Since returns the Seq from which the log's latest call may rest on what its controller has been shown.
func (x *Index) Since(call *replay.Event) int {
	if x.keyed(call) {
		return call.Pass
	}
	for ; x.timed < call.Seq; x.timed++ {
		event := x.events(x.timed + 1)
		if event.Hosted() && event.Type == replay.Called && event.Call.Verb != "watch" && !kinds.Incidental(event.Call.Ref.Resource) {
			x.extendBurst(event)
		}
	}
	return x.bursts[call.Actor].start
}

func (x *Index) keyed(call *replay.Event) bool {
	began := x.events(call.Pass)
	return began != nil && began.Reconcile.Key != ""
}

func (x *Index) extendBurst(event *replay.Event) {
	sent := sentAfter(event)
	current := x.bursts[event.Actor]
	if current == nil {
		x.bursts[event.Actor] = &burst{sent, event}
		return
	}
	previous := current.last
	retried := previous.Call.Code >= http.StatusTooManyRequests && SameRequest(previous.Call, event.Call) && event.At-previous.At < time.Minute
	atOnce := x.events(sent).At <= previous.At && (sent < event.Seq-1 || event.At-previous.At < time.Second)
	if !retried && !atOnce {
		current.start = sent
	}
	current.last = event
}

// SameRequest reports whether one call may be a retry of the other.
func SameRequest(a, b *replay.Call) bool {
	return a.Service == b.Service && a.Verb == b.Verb && a.Ref == b.Ref && a.Subresource == b.Subresource
}
