package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/judge"
	"github.com/reconsim/reconsim/internal/kube/kinds"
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
	// soon is how far ahead a stand-in's turn counts as about to happen.
	soon = time.Minute
)

// settling follows how long the cluster has been left alone.
type settling struct {
	changedAt time.Duration
	// timed holds the later changes that timers woke. Telling whether they count takes a diff, so it is put off.
	timed  []timedChange
	timers judge.Timers
	// disturbedAt is the last step that wrote, or the end of the last fault; since is its Seq.
	disturbedAt time.Duration
	since       int

	// rewrites counts controllers' writes since then, and live the objects that are not being deleted.
	rewrites       map[replay.Ref]rewrites
	live, mostLive int
	// looping names an object past idleRewrites. runaway is set past anyRewrites.
	looping string
	runaway bool
	// writes counts controllers' requests for changes, and waivers are those of converges.
	writes     int
	waivers    judge.Waivers
	heartbeats judge.Heartbeats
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

// disturb starts the quiet period again, once d has passed.
func (e *engine) disturb(d time.Duration) {
	s := &e.settling
	s.disturbedAt, s.since = max(s.disturbedAt, e.now()+d), len(e.events)
	s.forgetRewrites()
}

func (s *settling) forgetRewrites() {
	s.rewrites, s.mostLive, s.looping, s.runaway = nil, s.live, "", false
}

func (e *engine) noteChange(event *replay.Event, change replay.Change) {
	if kinds.Incidental(change.Ref.Resource) {
		return
	}
	s, now := &e.settling, e.now()
	if isLive(change.Before) {
		s.live--
	}
	if !change.Deleted && isLive(change.Object) {
		s.live++
	}
	s.mostLive = max(s.mostLive, s.live)
	if s.timers.Woke(e.events, event, change.Ref) {
		s.timed = append(s.timed, timedChange{event, change})
		return
	}
	if e.isHeartbeat(event, change, false) {
		return
	}
	s.changedAt, s.timed = now, s.timed[:0]
	if !event.Hosted() || now < s.disturbedAt {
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
	if turn, ok := e.agenda.turns.first(isSet); ok && turn.due < now+soon {
		count.idle = 0
	} else {
		count.idle++
	}
	repeats := count.repeats(change)
	s.rewrites[ref] = count
	allowed := rewritesPerObject * max(s.mostLive-count.made, 0)
	if s.runaway = s.runaway || count.all > anyRewrites+allowed; s.runaway || count.idle > idleRewrites+allowed || repeats > sameRewrites {
		s.looping = fmt.Sprintf("%s was written %d times with no pause", ref, count.all)
	}
}

func isLive(obj *replay.Object) bool { return obj != nil && obj.Meta().GetDeletionTimestamp() == nil }

// repeats counts how often this very update has been made. The first few are not worth comparing.
func (r *rewrites) repeats(change replay.Change) int {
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
	update := fmt.Sprint(fields)
	r.same[update]++
	return r.same[update]
}

func (e *engine) isHeartbeat(event *replay.Event, change replay.Change, byTimer bool) bool {
	s := &e.settling
	if s.waivers.Covers(event.Actor, change.Ref, "") {
		return true
	}
	if change.Before == nil || change.Deleted || !byTimer && len(s.heartbeats) == 0 && !e.waives(judge.Converges) {
		return false
	}
	return !slices.ContainsFunc(objdiff.Fields(change.Before.Fields(), change.Object.Fields()), func(field objdiff.Field) bool {
		return !s.heartbeats.Covers(change.Ref, field.Path) && (!byTimer || !field.Timestamp()) && !s.waivers.Covers(event.Actor, change.Ref, field.Path)
	})
}

func (e *engine) waives(check string) bool {
	return slices.ContainsFunc(e.Scenario.Checks, func(c scenarios.Check) bool { return c.Name == check && len(c.Waive) > 0 })
}

// lastChange returns when the last change that counts was made.
func (e *engine) lastChange() time.Duration {
	s := &e.settling
	for _, timed := range slices.Backward(s.timed) {
		if !e.isHeartbeat(timed.event, timed.change, true) {
			s.changedAt = timed.event.At
			break
		}
	}
	s.timed = s.timed[:0]
	return s.changedAt
}
