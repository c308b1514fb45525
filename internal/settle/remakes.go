package settle

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/replay"
)

// A controller that makes again what it, or the garbage collector, at once deletes keeps the stand-ins busy, so
// that the cluster never looks idle. The run gives up on that after sameRewrites times, and on a wait after
// anyRemakes. Both grow with the number of objects, since a controller may make a passing object for each.
const (
	anyRemakes       = 300
	remakesPerObject = 2
	// justMade is too soon for a pod to have done any work.
	justMade = time.Second
)

// remakes follows the objects of one name, or one prefix.
type remakes struct {
	last   types.UID
	madeAt time.Duration
	count  int
}

type remakeCounts map[replay.Ref]remakes

// note returns the name or prefix that a change falls under, and how often that has gone as soon as it was made.
func (c remakeCounts) note(now time.Duration, change replay.Change) (replay.Ref, int) {
	made, gone := change.Before == nil, isLive(change.Before) && (change.Deleted || !isLive(change.Object))
	if !made && !gone {
		return change.Ref, 0
	}
	ref, meta := change.Ref, change.Object.Meta()
	if prefix := meta.GetGenerateName(); prefix != "" {
		ref.Name = prefix + "*"
	}
	r := c[ref]
	if made {
		r.last, r.madeAt = meta.GetUID(), now
	} else if r.last == meta.GetUID() && now-r.madeAt < justMade {
		r.count++
	}
	c[ref] = r
	return ref, r.count
}

// noteRemake takes a controller's change or anyone's deletion, with no fault in force.
func (s *Tracker) noteRemake(now time.Duration, change replay.Change) {
	if s.remakes == nil {
		s.remakes = remakeCounts{}
	}
	ref, count := s.remakes.note(now, change)
	if excess := count - remakesPerObject*s.mostLive; excess > sameRewrites {
		s.looping, s.runaway = fmt.Sprintf("%s was created and at once deleted %d times", ref, count), s.runaway || excess > anyRemakes
	}
}
