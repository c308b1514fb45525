package settle

import (
	"time"

	"github.com/reconsim/reconsim/replay"
)

// Spin is a controller's latest stretch of writes to one object that were let by, as a waiver or a heartbeat asked.
type Spin struct {
	Object replay.Ref
	Writes int
	// Since and Until are the times of the first and the last.
	Since, Until time.Duration
	// made counts the times that the object was created. What such a loop leaves behind buys it no more room.
	made int
}

// spinPause is the shortest gap between writes that ends a spin.
const spinPause = time.Second

func (s *Tracker) noteSpin(event *replay.Event, change replay.Change) {
	ref := change.Ref
	if s.spins == nil {
		s.spins = map[replay.Ref]Spin{}
	}
	spin := s.spins[ref]
	if spin.Writes == 0 || event.At-spin.Until >= spinPause || event.At < s.disturbedAt {
		spin = Spin{Object: ref, Since: event.At}
	}
	spin.Writes, spin.Until = spin.Writes+1, event.At
	if change.Before == nil {
		spin.made++
	}
	if s.spins[ref] = spin; spin.made > anyRemakes || spin.Writes > idleRewrites+rewritesPerObject*s.mostLive {
		s.spin = spin
	}
}

// Spinning returns a spin that has gone on for so long that it is not likely to end.
func (s *Tracker) Spinning() (Spin, bool) { return s.spin, s.spin.Writes > 0 }
