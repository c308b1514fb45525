// Package settle tells from a run's log when its cluster is at rest, and when it never will be.
package settle

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// A loop that runs at the speed of calls would take millions of them to outlast settle.within.
// So the run gives up sooner on an object that controllers keep rewriting with no timer between:
// after idleRewrites while nothing else is about to happen, and after anyRewrites whatever is.
// Both grow with the number of objects, since a parent may count its children one by one.
// It also gives up when the very same change, times aside, has been made sameRewrites times.
const (
	idleRewrites      = 2_000
	anyRewrites       = 10_000
	sameRewrites      = 100
	rewritesPerObject = 20
	patienceInFaults  = 5
	// soon is how far ahead a stand-in's turn counts as about to happen.
	soon = time.Minute
)

// Tracker follows how long the cluster has been left alone. Beside the log it is told only of
// the future: when a fault will end, and when a stand-in will next act.
type Tracker struct {
	nextTurn func() (time.Duration, bool)
	// seen counts the events so far.
	seen int

	changedAt time.Duration
	// timed holds the later changes that timers woke. Telling whether they count takes a diff, so it is put off.
	timed  []timedChange
	timers Timers
	// disturbedAt is the last step that wrote, or the end of the last fault; since is its Seq.
	disturbedAt time.Duration
	since       int

	// rewrites counts controllers' writes since then, and live the objects that are not being deleted.
	rewrites       map[replay.Ref]rewrites
	remakes        remakeCounts
	live, mostLive int
	// looping names an object past idleRewrites. runaway is set past anyRewrites.
	looping string
	runaway bool
	spins   map[replay.Ref]Spin
	spin    Spin
	chases  remakeCounts
	chased  bool
	// waivers are those of converges.
	waivers    match.Waivers
	heartbeats match.Heartbeats
}

type timedChange struct {
	event  *replay.Event
	change replay.Change
}

type rewrites struct {
	idle, all int
	// made counts the objects made with this generateName, and pass is the last reconcile that made one.
	made, pass int
	same       map[string]int
}

// NewTracker returns a tracker for one run of the scenario.
func NewTracker(sc *scenarios.Scenario, nextTurn func() (time.Duration, bool)) *Tracker {
	return &Tracker{nextTurn: nextTurn, waivers: match.NewWaivers(sc, "converges"), heartbeats: match.NewHeartbeats(sc)}
}

// Observe takes in the events that the log has gained.
func (s *Tracker) Observe(events []*replay.Event) {
	for _, event := range events[s.seen:] {
		s.seen++
		s.timers.Observe(event)
		for _, change := range event.Changes {
			s.noteChange(events, event, change)
		}
		if event.Type == replay.Probed || event.Type == replay.Stepped && event.Call != nil {
			s.Disturb(event.At)
		}
	}
}

// Disturb starts the quiet period again at that time, which is now or the end of a fault.
func (s *Tracker) Disturb(until time.Duration) {
	s.disturbedAt, s.since = max(s.disturbedAt, until), s.seen
	s.ForgetRewrites()
}

// ForgetRewrites lets a run go on after a loop.
func (s *Tracker) ForgetRewrites() {
	s.rewrites, s.remakes, s.mostLive, s.looping, s.runaway = nil, nil, s.live, "", false
}

// DisturbedAt returns the time of the last step that wrote, or the end of the last fault.
func (s *Tracker) DisturbedAt() time.Duration { return s.disturbedAt }

// Since returns the Seq of that step or fault.
func (s *Tracker) Since() int { return s.since }

// Looping says why there is no use in waiting for the cluster to settle, or nothing.
func (s *Tracker) Looping() string { return s.looping }

// Runaway reports whether a loop is so fast that there is no use in waiting for anything.
func (s *Tracker) Runaway() bool { return s.runaway }

// LastUntimedChange is [Tracker.LastChange] without the changes that timers have woken since that was asked.
func (s *Tracker) LastUntimedChange() time.Duration { return s.changedAt }

func (s *Tracker) noteChange(events []*replay.Event, event *replay.Event, change replay.Change) {
	if kinds.Incidental(change.Ref.Resource) {
		return
	}
	now := event.At
	if isLive(change.Before) {
		s.live--
	}
	if !change.Deleted && isLive(change.Object) {
		s.live++
	}
	s.mostLive = max(s.mostLive, s.live)
	if s.timers.Woke(events, event, change.Ref) {
		s.timed = append(s.timed, timedChange{event, change})
		return
	}
	if s.isHeartbeat(event, change, false) {
		if event.Hosted() {
			s.noteSpin(event, change)
		}
		return
	}
	s.changedAt, s.timed = now, s.timed[:0]
	// While a fault is in force a loop may yet end with it, so it gets more room.
	calm := now >= s.disturbedAt
	if !calm {
		s.noteChase(event, change)
	} else if event.Hosted() || change.Before != nil {
		s.noteRemake(now, change)
	}
	if !event.Hosted() {
		return
	}

	ref := change.Ref
	if prefix := change.Object.Meta().GetGenerateName(); prefix != "" && (change.Before == nil || change.Deleted) {
		ref.Name = prefix + "*"
	}
	if s.rewrites == nil {
		s.rewrites = map[replay.Ref]rewrites{}
	}
	count := s.rewrites[ref]
	if change.Before == nil && ref.Name != change.Ref.Name {
		// A reconcile may make any number of objects at once, but what a loop makes buys it no more room.
		count.made++
		if event.Pass != 0 && event.Pass == count.pass {
			s.rewrites[ref] = count
			return
		}
		count.pass = event.Pass
	}
	count.all++
	if due, ok := s.nextTurn(); !calm || ok && due < now+soon {
		count.idle = 0
	} else {
		count.idle++
	}
	repeats := count.repeats(change, calm)
	if !calm {
		repeats /= patienceInFaults
	}
	s.rewrites[ref] = count
	allowed := rewritesPerObject * max(s.mostLive-count.made, 0)
	if s.runaway = s.runaway || count.all > anyRewrites+allowed; s.runaway || count.idle > idleRewrites+allowed || repeats > sameRewrites {
		s.looping = fmt.Sprintf("%s was written %d times with no pause", ref, count.all)
	}
}

func isLive(obj *replay.Object) bool { return obj != nil && obj.Meta().GetDeletionTimestamp() == nil }

// repeats counts how often this very update has been made. The first few are not worth comparing.
func (r *rewrites) repeats(change replay.Change, calm bool) int {
	if r.all <= rewritesPerObject || change.Before == nil || change.Deleted {
		return 0
	}
	if r.same == nil {
		r.same = map[string]int{}
	}
	fields := objdiff.Fields(change.Before.Fields(), change.Object.Fields())
	for i, field := range fields {
		if field.Timestamp() {
			fields[i].Old, fields[i].New = nil, nil
		}
	}
	update := fmt.Sprint(calm, fields)
	r.same[update]++
	return r.same[update]
}

func (s *Tracker) isHeartbeat(event *replay.Event, change replay.Change, byTimer bool) bool {
	if s.waivers.Covers(event.Actor, change.Ref, "") {
		return true
	}
	if change.Before == nil || change.Deleted || !byTimer && len(s.heartbeats) == 0 && len(s.waivers) == 0 {
		return false
	}
	return !slices.ContainsFunc(objdiff.Fields(change.Before.Fields(), change.Object.Fields()), func(field objdiff.Field) bool {
		return !s.heartbeats.Covers(change.Ref, field.Path) && (!byTimer || !field.Routine()) && !s.waivers.Covers(event.Actor, change.Ref, field.Path)
	})
}

// LastChange returns when the last change that counts was made.
func (s *Tracker) LastChange() time.Duration {
	for _, timed := range slices.Backward(s.timed) {
		if !s.isHeartbeat(timed.event, timed.change, true) {
			s.changedAt = timed.event.At
			break
		}
	}
	s.timed = s.timed[:0]
	return s.changedAt
}
