package settle

import "github.com/reconsim/reconsim/replay"

// A controller whose cache still shows a deleted owner makes its children again as fast as the garbage
// collector deletes them. After longChase rounds of that, the rest of the fault holds nothing new.
const longChase = 10

// noteChase takes anyone's change, with a fault in force.
func (s *Tracker) noteChase(event *replay.Event, change replay.Change) {
	if made := change.Before == nil; made != event.Hosted() {
		return
	}
	if s.chases == nil {
		s.chases = remakeCounts{}
	}
	if _, count := s.chases.note(event.At, change); count >= longChase {
		s.chases, s.chased = nil, true
	}
}

// TakeChase reports, once, that a controller has kept making what others at once delete, while a fault was in force.
func (s *Tracker) TakeChase() (chased bool) {
	chased, s.chased = s.chased, false
	return chased
}
