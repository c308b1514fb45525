package checks

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// blockedAfter is how long a reconcile must have been open at the end to be called blocked.
const blockedAfter = time.Minute

// effort is what one controller did up to the final settling.
type effort struct {
	name string
	// worked is set if it ever left an object, or a pass, without an error until the next step or settling.
	worked bool
	// failure is the last reconcile that was left with an error until then.
	failure *attempt
	// asked is set if it made any request that no cache and no election made for it.
	process, reconciled, asked, wrote, panicked bool

	// open holds the reconciles that have begun, and last how each key's latest ended while its object was there.
	open map[int]*attempt
	last map[queueKey]*attempt
	// invalid is its last create, while all have been refused as invalid. created is set once one was not.
	invalid *replay.Event
	created bool
	// unlisted holds each resource's last failed list, while none has succeeded, and nil after that.
	unlisted map[string]*replay.Event
	// lease is its last call about a Lease.
	lease *replay.Event
}

type attempt struct {
	began, ended *replay.Event
	// live is set unless its object was gone or going.
	live bool
	// found is the last change to its object when it began. outrun is set if it then lost a race for that.
	found  *replay.Change
	outrun bool
}

func (a *attempt) failed() bool { return a.ended.Result.Label == "error" && !a.outrun }

// efforts is what a run's controllers did up to its final settling.
type efforts struct {
	all []*effort
	end *replay.Event
	// stepped is set if a step changed something, and hooked if the cluster has webhooks.
	stepped, hooked bool
	// held holds the Leases that hosted controllers have written.
	held map[string]bool
	// stored holds the objects of the resources that were reconciled or are custom, and seen those that were reconciled.
	stored map[string]*replay.Change
	seen   map[string]bool
}

// effortsIn returns nil for a run that did not reach its final settling.
func effortsIn(events []*replay.Event) *efforts {
	s := &efforts{held: map[string]bool{}, stored: map[string]*replay.Change{}, seen: map[string]bool{}}
	byName := map[string]*effort{}
	for _, event := range events {
		if event.Type == replay.Settled || event.Type == replay.Stepped && len(event.Changes) > 0 {
			s.stepped = s.stepped || event.Type == replay.Stepped
			for _, e := range s.all {
				e.takeStock()
			}
		}
		if finallySettled(event) {
			s.end = event
			return s
		}
		for i := range event.Changes {
			change := &event.Changes[i]
			if s.stored[objectKey(change.Ref)] = change; change.Deleted {
				delete(s.stored, objectKey(change.Ref))
			}
			s.hooked = s.hooked || strings.HasSuffix(change.Ref.Resource, "webhookconfigurations.admissionregistration.k8s.io")
		}
		if event.Type == replay.Started && byName[event.Actor] == nil {
			e := &effort{name: event.Actor, open: map[int]*attempt{}, last: map[queueKey]*attempt{}, unlisted: map[string]*replay.Event{}}
			s.all, byName[event.Actor] = append(s.all, e), e
		}
		if e := byName[event.Actor]; e != nil && event.Hosted() {
			s.note(e, event)
		}
	}
	return nil
}

func (s *efforts) note(e *effort, event *replay.Event) {
	switch event.Type {
	case replay.Began:
		if event.Reconcile.Key == "" {
			e.process = true
			return
		}
		object := event.Reconcile.Object
		stored := s.stored[objectKey(object)]
		e.reconciled, s.seen[objectKey(object)], s.seen[object.Resource] = true, true, true
		e.open[event.Seq] = &attempt{began: event, found: stored, live: object.Resource == "" || stored != nil && !terminating(stored.Object)}
	case replay.Ended:
		a := e.open[event.Pass]
		if delete(e.open, event.Pass); a == nil || event.Result.Label == "crashed" {
			return
		}
		a.ended = event
		a.outrun = a.found != s.stored[objectKey(event.Reconcile.Object)] &&
			slices.ContainsFunc(event.Result.Errors, func(err replay.Error) bool { return err.Reason == "Conflict" })
		e.last[queueKey{event.Actor, event.Reconciler, event.Reconcile.Key}] = a
	case replay.Panicked:
		e.panicked = true
	case replay.Read:
		e.asked = true
	case replay.Called:
		s.noteCall(e, event)
	}
}

func (s *efforts) noteCall(e *effort, event *replay.Event) {
	switch call := event.Call; {
	case call.Ref.Resource == "leases.coordination.k8s.io" && call.Verb != "list" && call.Verb != "watch":
		if e.lease = event; call.Writes() && !call.Failed() {
			s.held[objectKey(call.Ref)] = true
		}
	case call.Verb == "list" && !call.Failed():
		e.unlisted[call.Ref.Resource], e.asked = nil, e.asked || event.Pass != 0
	case call.Verb == "list":
		if last, tried := e.unlisted[call.Ref.Resource]; last != nil || !tried {
			e.unlisted[call.Ref.Resource] = event
		}
	case call.Verb != "watch" && !kinds.Incidental(call.Ref.Resource):
		e.asked, e.wrote = true, e.wrote || call.Writes() && !call.Failed()
		if call.Verb == "create" && call.Subresource == "" && call.Fault == "" {
			e.created = e.created || call.Code != http.StatusUnprocessableEntity && call.Code != http.StatusBadRequest
			e.invalid = event
		}
	}
}

// takeStock is called where the scenario moves on, since a first reconcile that only adds a finalizer is no work done.
func (e *effort) takeStock() {
	if e.worked {
		return
	}
	busy := map[queueKey]bool{}
	for _, a := range e.open {
		busy[queueKey{a.began.Actor, a.began.Reconciler, a.began.Reconcile.Key}] = true
	}
	for key, a := range e.last {
		e.worked = e.worked || a.live && !a.failed() && !busy[key]
		if a.live && a.failed() && (e.failure == nil || a.began.Seq > e.failure.began.Seq) {
			e.failure = a
		}
	}
}

// trouble is one thing that was not right with a controller.
type trouble struct {
	cause, text string
	evidence    []int
}

func (a *attempt) subject() string {
	if object := a.began.Reconcile.Object; object.Resource != "" {
		return object.String()
	}
	return a.began.Reconcile.Key
}

func (a *attempt) errorText() string {
	if len(a.ended.Result.Errors) == 0 {
		return "an error"
	}
	text, _, _ := strings.Cut(a.ended.Result.Errors[0].Message, "\n")
	return text
}

func inOrder[K comparable](attempts map[K]*attempt) []*attempt {
	return slices.SortedFunc(maps.Values(attempts), func(a, b *attempt) int { return a.began.Seq - b.began.Seq })
}

// left returns what was still blocked, failing or waiting to start at the end.
func (s *efforts) left(e *effort) (troubles []trouble) {
	for _, a := range inOrder(e.open) {
		if open := s.end.At - a.began.At; open >= blockedAfter {
			text := fmt.Sprintf("blocked: %s has been reconciling %s for %v", authorOf(a.began), a.subject(), open.Round(time.Second))
			troubles = append(troubles, trouble{"blocked", text, []int{a.began.Seq}})
		}
	}
	for _, a := range inOrder(e.last) {
		if a.failed() {
			text := fmt.Sprintf("still failing: %s on %s: %s", authorOf(a.began), a.subject(), a.errorText())
			troubles = append(troubles, trouble{"failing", text, []int{a.began.Seq, a.ended.Seq}})
		}
	}
	if e.reconciled || e.wrote {
		return troubles
	}
	never := "never reconciled: " + e.name
	for _, resource := range slices.Sorted(maps.Keys(e.unlisted)) {
		if failed := e.unlisted[resource]; failed != nil {
			text := fmt.Sprintf("%s cannot list %s, so its cache never synced: %s", never, resource, failed.Call.Message)
			return []trouble{{"unsynced", text, []int{failed.Seq}}}
		}
	}
	switch {
	case e.lease != nil && !s.held[objectKey(e.lease.Call.Ref)]:
		text := fmt.Sprintf("%s never won the election for %s: %s", never, e.lease.Call.Ref, cmp.Or(e.lease.Call.Message, "someone else holds it"))
		return []trouble{{"election", text, []int{e.lease.Seq}}}
	case !e.process && !e.asked && !s.hooked && s.stepped:
		return []trouble{{idle, never + " was woken by nothing; check what it watches, and that its caches can sync", nil}}
	}
	return nil
}

// idle is the cause for a controller that did nothing, and perhaps had nothing to do.
const idle = "idle"

// maxUnfinished bounds the lines of a summary.
const maxUnfinished = 8

// Unfinished names what was still failing, blocked or never reconciled when a run finally settled.
func Unfinished(events []*replay.Event) []string {
	s := effortsIn(events)
	if s == nil {
		return nil
	}
	var lines []string
	for _, e := range s.all {
		for _, t := range s.left(e) {
			lines = append(lines, t.text)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.stored)) {
		change := s.stored[key]
		if _, custom := change.Object.Meta().(runtime.Unstructured); custom && s.seen[change.Ref.Resource] && !s.seen[key] {
			lines = append(lines, "never reconciled: "+change.Ref.String())
		}
	}
	if len(lines) > maxUnfinished+1 {
		lines = append(lines[:maxUnfinished], "and "+words.Count(len(lines)-maxUnfinished, "other"))
	}
	return lines
}
