package suite

import (
	"slices"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// wasLate reports whether a spec that has just failed might have passed, had it waited for longer.
//
// Its assertion cannot be asked again, so the cluster goes on without new faults. If the controllers then have
// nothing left to do, the spec saw their last word. One that went on from a stale read did not wait at all.
func (spec *Spec) wasLate() (late bool) {
	clusters := slices.Clone(spec.suite.clusters)
	for _, c := range clusters {
		if c.live.JustReadStale() {
			return false
		}
		c.live.Shake(0, false)
	}
	return slices.ContainsFunc(clusters, (*Cluster).catchesUp)
}

func (c *Cluster) catchesUp() (does bool) {
	faults := c.inSpec(isFault)
	switch {
	case len(faults) == 0:
		return false
	case c.closed || len(c.inSpec(func(e *replay.Event) bool { return e.Type == replay.Stopped && e.Seq > faults[0].Seq })) > 0:
		return true // A manager that has been stopped cannot show what it had left to do.
	}
	failedAt := len(c.live.Events())
	struck := func(pass int) bool {
		return pass != 0 && slices.ContainsFunc(faults, func(fault *replay.Event) bool { return fault.Pass == pass })
	}
	isWork := func(event *replay.Event) bool {
		switch event.Type {
		case replay.Delivered:
			return !kinds.Incidental(event.Seen[0].Resource)
		case replay.Called:
			return len(event.Changes) > 0 && !kinds.Incidental(event.Call.Ref.Resource)
		case replay.Ended:
			return event.Pass <= failedAt
		case replay.Began: // A periodic reconcile is no sign of work, unless it is the retry of one that was struck.
			return slices.ContainsFunc(event.Reconcile.Causes, func(cause replay.Cause) bool {
				return cause.By == replay.ByWatch || cause.Event > 0 && struck(c.live.Events()[cause.Event-1].Pass)
			})
		}
		return false
	}
	seen := failedAt
	c.live.SettleUnless(func() bool {
		events := c.live.Events()
		does, seen = does || slices.ContainsFunc(events[seen:], isWork), len(events)
		return does
	})
	return does
}
