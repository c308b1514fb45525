package engine

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/replay"
)

// log records an event that changes no object.
func (e *engine) log(event *replay.Event) { e.record(event, nil) }

// judged appends an event and has it judged. A violation stops the run.
func (e *engine) judged(event *replay.Event) {
	if e.stopped || e.closing && (event.Type != replay.Panicked || !e.completed) {
		return
	}
	if event.At = e.now(); e.closing {
		event.At = e.stats.VirtualTime
	}
	e.appendEvent(event)
	e.stopped = len(e.judge.Findings()) > 0 && !e.closing
}

func (e *engine) appendEvent(event *replay.Event) {
	event.Seq = len(e.events) + 1
	e.events = append(e.events, event)
	if e.Logged != nil {
		e.Logged(event)
	}
	e.state.Apply(event)
	e.judge.Observe(event)
}

// record logs an event with what it did to the store, and passes the changes on to all who watch.
func (e *engine) record(event *replay.Event, changes []apiserver.Change) {
	for ; len(changes) > 0 && changes[0].Charge; changes = changes[1:] {
		// A real server charges a quota in a request of its own, which is not the caller's doing.
		charge := changes[0]
		charge.Charge = false
		update := &replay.Call{Verb: "update", Ref: match.RefOf(charge.Kind, charge.New), Subresource: "status", Code: http.StatusOK}
		e.record(&replay.Event{Type: replay.Called, Actor: standin.Quotas, StandIn: true, Call: update}, []apiserver.Change{charge})
	}
	if len(changes) > 0 {
		event.Changes = make([]replay.Change, len(changes))
	}
	var earlier map[replay.Ref]*replay.Object
	for i, change := range changes {
		logged := replay.Change{Ref: match.RefOf(change.Kind, change.New), Deleted: change.Deleted, Object: replay.NewObject(e.redact(change.New))}
		if change.Old != nil {
			logged.Before = cmp.Or(earlier[logged.Ref], e.state.Get(logged.Ref))
		}
		if len(changes) > 1 && event.Type != replay.Loaded {
			if earlier == nil {
				earlier = map[replay.Ref]*replay.Object{}
			}
			earlier[logged.Ref] = logged.Object
		}
		event.Changes[i] = logged
	}
	e.judged(event)
	e.stirLeaders(event)
	for _, change := range changes {
		e.publish(change, event.Seq)
		e.tellNetwork(change)
		if !e.closing {
			e.standIns.Observe(change)
		}
	}
	if event.Seq > 0 && !e.closing {
		e.settling.Observe(e.events)
	}
}

func versionOf(kind *kinds.Kind, obj kinds.Object) replay.Version {
	return replay.Version{Ref: match.RefOf(kind, obj), UID: string(obj.GetUID()), ResourceVersion: obj.GetResourceVersion()}
}

// latest returns the Seqs of the last few calls, results and steps.
func (e *engine) latest(count int) []int {
	var found []int
	for _, event := range slices.Backward(e.events) {
		if len(found) == count {
			break
		}
		if event.Type == replay.Called || event.Type == replay.Stepped || event.Type == replay.Began || event.Type == replay.Ended {
			found = append(found, event.Seq)
		}
	}
	slices.Reverse(found)
	return found
}

func compareRequests(a, b *replay.Call) int {
	return cmp.Or(
		strings.Compare(a.Service, b.Service),
		strings.Compare(a.Ref.Resource, b.Ref.Resource),
		strings.Compare(a.Ref.Namespace, b.Ref.Namespace),
		strings.Compare(a.Ref.Name, b.Ref.Name),
		strings.Compare(a.GenerateName, b.GenerateName),
		strings.Compare(a.Verb, b.Verb),
		strings.Compare(a.Subresource, b.Subresource),
		strings.Compare(a.Labels, b.Labels),
		strings.Compare(a.Fields, b.Fields),
		strings.Compare(a.Patch, b.Patch),
		strings.Compare(a.Command, b.Command),
	)
}
