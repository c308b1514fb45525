package checks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// startingUp is how long after a restart a process's work is put down to it. Its timers cannot be seen.
const startingUp = 2 * time.Minute

type queueKey struct{ actor, reconciler, key string }

// lateWork is a change that only a probe brought about.
type lateWork struct {
	event  *replay.Event
	ref    replay.Ref
	object *replay.Object
	// verb is created, deleted or changed. Only a change has a path and values.
	verb          string
	path          string
	before, after []string
}

// wakeups is no-lost-wakeup: a settled cluster must have no work left that nothing would start.
// A probe that writes is made twice, and what changes both times is a counter, not work.
type wakeups struct {
	rules
	// results holds how each key's last reconcile before the probes ended.
	results map[queueKey]*replay.Event
	// probed holds the keys that were forced. The others had a timer that their last result may not show.
	probed  map[queueKey]bool
	stopped map[string]bool
	// outside holds the calls that have taken effect in outside services.
	outside map[string]bool

	firstProbe, probe *replay.Event
	repeating         bool
	// moved holds the objects that changed during the probes for reasons of their own.
	moved       map[string]bool
	work, again []lateWork
}

func noLostWakeup(rules rules) invariants.Observer {
	w := &wakeups{
		rules: rules, results: map[queueKey]*replay.Event{}, probed: map[queueKey]bool{},
		stopped: map[string]bool{}, outside: map[string]bool{}, moved: map[string]bool{},
	}
	return w.observe
}

func (w *wakeups) observe(run *invariants.Run, event *replay.Event) {
	switch {
	case event.Type == replay.Probed:
		w.begin(event)
	case w.probe == nil:
		w.remember(event)
	case event.Type == replay.Settled || event.Type == replay.Unsettled:
		run.Judged()
		if w.repeating || event.Type == replay.Unsettled {
			w.conclude(run)
		}
	case event.Type == replay.Began && slices.Contains(event.Reconcile.Causes, replay.Cause{By: replay.ByProbe}):
		w.probed[queueKey{event.Actor, event.Reconciler, event.Reconcile.Key}] = true
	case event.Type == replay.Called:
		w.collect(run.Event, event)
	}
}

func (w *wakeups) remember(event *replay.Event) {
	switch event.Type {
	case replay.Ended:
		w.results[queueKey{event.Actor, event.Reconciler, event.Reconcile.Key}] = event
	case replay.Started, replay.Stopped:
		w.stopped[event.Actor] = event.Type == replay.Stopped
	case replay.Called:
		w.outsideWork(event)
	}
}

func (w *wakeups) begin(probe *replay.Event) {
	w.repeating = w.probe != nil && !w.repeating && probe.Note == w.probe.Note && probe.Actor == w.probe.Actor
	if !w.repeating {
		w.work, w.again = nil, nil
	}
	if w.probe == nil {
		w.firstProbe = probe
	}
	w.probe = probe
}

func (w *wakeups) collect(events reads.Events, event *replay.Event) {
	work := w.outsideWork(event)
	for _, change := range event.Changes {
		work = append(work, workIn(event, change)...)
	}
	work = slices.DeleteFunc(work, func(one lateWork) bool { return w.heartbeats.Covers(one.ref, one.path) })
	switch {
	case len(work) == 0:
	case w.repeating:
		w.again = append(w.again, work...)
	case w.forced(events, event):
		w.work = append(w.work, work...)
	default:
		for _, one := range work {
			w.moved[objectKey(one.ref)] = true
		}
	}
}

// outsideWork counts a create or delete in an outside service once, since a repeat may change nothing.
func (w *wakeups) outsideWork(event *replay.Event) []lateWork {
	created, deleted := outsideEffect(event.Call)
	if !created && !deleted {
		return nil
	}
	work := lateWork{event: event, ref: outsideRef(event.Call), verb: "deleted"}
	if created {
		work.verb = "created"
	}
	key := work.verb + objectKey(work.ref)
	if w.outside[key] {
		return nil
	}
	w.outside[key] = true
	return []lateWork{work}
}

func workIn(event *replay.Event, change replay.Change) []lateWork {
	work := lateWork{event: event, ref: change.Ref, object: change.Object, verb: "changed"}
	switch {
	case kinds.Incidental(change.Ref.Resource):
		return nil
	case change.Before == nil:
		work.verb = "created"
		return []lateWork{work}
	case change.Deleted || removalBy(event) != nil:
		work.verb = "deleted"
		return []lateWork{work}
	}
	if reordersTemplate(change) {
		work.path, work.before, work.after = "spec.template", []string{"in one order"}, []string{"the same in another"}
		return []lateWork{work}
	}
	var found []lateWork
	before, after := leavesOf(change.Ref, change.Before), leavesOf(change.Ref, change.Object)
	for _, path := range differing(before, after) {
		if !strings.HasSuffix(path, "bservedGeneration") || catchesUp(change, path, after[path]) {
			work.path, work.before, work.after = path, before[path], after[path]
			found = append(found, work)
		}
	}
	return found
}

// forced reports whether a call would not have been made without the probe.
func (w *wakeups) forced(events reads.Events, event *replay.Event) bool {
	if !event.Hosted() || w.stopped[event.Actor] {
		return false
	}
	if event.Reconciler == "" || event.Pass == 0 {
		return w.probe.Note == "restart" && w.probe.Actor == event.Actor && len(w.moved) == 0 && event.At < w.probe.At+startingUp
	}
	began := events(event.Pass).Reconcile
	key := queueKey{event.Actor, event.Reconciler, began.Key}
	if last := w.results[key]; last != nil && (timerPending(last) || !w.probed[key] && last.Result.Label != "crashed") {
		return false
	}
	for seq := event.Pass; seq < event.Seq; seq++ {
		if read := events(seq); read.Pass == event.Pass && slices.ContainsFunc(read.Seen, func(v replay.Version) bool { return w.moved[objectKey(v.Ref)] }) {
			return false
		}
	}
	return slices.ContainsFunc(began.Causes, func(cause replay.Cause) bool {
		retried := (cause.By == replay.ByTimer || cause.By == replay.ByBackoff) && cause.Event > w.probe.Seq
		return cause.By == replay.ByProbe || cause.By == replay.ByList || retried
	})
}

func timerPending(ended *replay.Event) bool {
	return ended.Result.Label != "success" && ended.Result.Label != "crashed" && !ended.Result.Terminal
}

func (w *wakeups) conclude(run *invariants.Run) {
	left := slices.DeleteFunc(slices.Clone(w.work), func(work lateWork) bool {
		return w.waivers.For(work.cause()).Covers(work.event.Actor, work.ref, work.path) || slices.ContainsFunc(w.again, work.ticksWith)
	})
	if len(left) == 0 {
		return
	}
	slices.SortStableFunc(left, func(a, b lateWork) int { return falseFirst(isStatus(a.path), isStatus(b.path)) })
	finding := w.finding(run.Event, left[0])
	var waivers []scenarios.Waiver
	for i, work := range left {
		waivers = append(waivers, waiverOf(work.event.Actor, stableRef(work.ref, work.object), work.path, work.cause()))
		if line := "also, it " + work.String(); i > maxStatusShown {
			finding.More = append(finding.More, line)
		} else if i > 0 {
			finding.Details = append(finding.Details, line)
		}
	}
	finding.Waiver = waiversText(w.check, waivers...)
	run.Fail(finding)
}

// cause is what a waiver must name beside the object. For a change, the field says enough.
func (a lateWork) cause() string {
	if a.path != "" {
		return ""
	}
	return a.verb
}

func (a lateWork) String() string {
	if a.path == "" {
		return a.verb + " " + a.ref.String()
	}
	return a.verb + " " + a.path + " of " + a.ref.String()
}

// smallNumber is too small to be a time or a token.
var smallNumber = regexp.MustCompile(`^\d{1,4}$`)

// ticksWith reports whether two changes show a field that moves on every reconcile: a number, a
// token or a history. A phase that moves on by one word each time is real work, and so is a spec or a
// number of replicas that grows: those are orders, not notes.
func (a lateWork) ticksWith(b lateWork) bool {
	if a.path == "" || !sameObject(a.ref, b.ref) || a.undoneBy(b) {
		return false
	}
	if strings.HasPrefix(a.path, "spec.") || strings.Contains(strings.ToLower(lastName(a.path)), "replicas") {
		if len(a.before) != 1 || len(a.after) != 1 || smallNumber.MatchString(a.after[0]) {
			return false
		}
	}
	if list, _, keyed := strings.Cut(a.path, "["); keyed && (a.before == nil || a.after == nil) {
		return strings.HasPrefix(b.path, list+"[") && (b.before == nil || b.after == nil)
	}
	values := strings.Join(slices.Concat(a.before, a.after, b.after), "")
	sameLength := len(a.after) == 1 && len(b.after) == 1 && len(a.after[0]) == len(b.after[0]) && len(values) == 3*len(a.after[0])
	return a.path == b.path && (strings.ContainsAny(values, "0123456789") || sameLength || len(b.after) > 1)
}

func (w *wakeups) finding(events reads.Events, work lateWork) replay.Finding {
	event, probe := work.event, "a forced reconcile"
	if w.probe.Note == "restart" {
		probe = "a restart"
	}
	evidence := append(faultEvidence(events, w.firstProbe.Seq), event.Seq)
	for seq := event.Seq; seq >= w.firstProbe.Seq; seq-- {
		if events(seq).Type == replay.Probed {
			evidence = append(evidence, seq)
			break
		}
	}
	var details []string
	cause := fmt.Sprintf("%s leaves %s", authorOf(event), work.ref.Resource)
	if isStatus(work.path) {
		cause += " status"
	}
	if work.path != "" {
		details = append(details, fmt.Sprintf("%s was %s and became %s", work.path, quoted(work.before), quoted(work.after)))
	}
	if last := w.results[queueKey{event.Actor, event.Reconciler, keyOf(events, event)}]; last != nil && event.Reconciler != "" {
		evidence = append(evidence, last.Seq)
		if missed, resource := missedChange(events, last, w.firstProbe.Seq, event); missed != nil {
			evidence = append(evidence, missed.Seq)
			details = append(details, fmt.Sprintf("#%d changed what this reconcile reads, and did not wake it", missed.Seq))
			details = append(details, unwatched(events, last, resource)...)
		}
	}
	return replay.Finding{
		Message:  fmt.Sprintf("%s had work left with nothing to wake it: once the cluster had settled, %s %s.", authorOf(event), probe, work),
		Evidence: evidence,
		Details:  details,
		Cause:    cause,
	}
}
