package settle

import (
	"slices"
	"time"

	"github.com/reconsim/reconsim/replay"
)

// reaction is how soon after a watch event a write outside any reconcile counts as woken by it.
const reaction = 100 * time.Millisecond

// Timers tells the writes that a timer woke from those that a watch event did. Settling and
// converges must agree on that: a timer's write of a timestamp is no unrest. The zero value is ready.
type Timers struct{ controllers map[string]*ticking }

type ticking struct {
	heardAt, wroteAt time.Duration
	// written holds the objects that the latest tick has written.
	written map[replay.Ref]bool
}

func (t *Timers) of(controller string) *ticking {
	if t.controllers == nil {
		t.controllers = map[string]*ticking{}
	}
	if t.controllers[controller] == nil {
		t.controllers[controller] = &ticking{}
	}
	return t.controllers[controller]
}

// Observe must be shown each event, in order.
func (t *Timers) Observe(event *replay.Event) {
	if event.Type == replay.Delivered {
		t.of(event.Actor).heardAt = event.At
	}
}

// Woke reports whether a timer woke a hosted controller to make a change. It must be asked once
// about each change that is not incidental, in order. events is the log so far.
func (t *Timers) Woke(events []*replay.Event, event *replay.Event, changed replay.Ref) bool {
	if !event.Hosted() {
		return false
	}
	if event.Pass > 0 && event.Pass <= len(events) {
		if causes := events[event.Pass-1].Reconcile.Causes; len(causes) > 0 {
			return !slices.ContainsFunc(causes, func(cause replay.Cause) bool { return cause.By == replay.ByWatch })
		}
	}
	// One tick may write several objects, and hear of the first before it writes the second.
	c := t.of(event.Actor)
	switch {
	case event.At-c.heardAt > reaction:
		c.written = map[replay.Ref]bool{}
	case event.At-c.wroteAt > reaction || c.written[changed] || c.written == nil:
		return false
	}
	c.written[changed], c.wroteAt = true, event.At
	return true
}
