package invariants

import (
	"maps"
	"net/http"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// worker is a reconciler inside a controller.
type worker struct{ actor, reconciler string }

// ruleHistory is what the log says of one rule.
type ruleHistory struct {
	ref replay.Ref
	// workers have read rules of its kind, and those that map to true have written one.
	workers map[worker]bool
	// listed and firstListed hold the last and first events that added each subject to its failures.
	listed, firstListed map[replay.Ref]*replay.Event
}

// evaluation holds a subject's latest success and failure under a rule.
type evaluation struct{ success, failure *replay.Event }

// evaluatingPass is what one pass did with the subjects.
type evaluatingPass struct {
	// decided holds each subject's last successful write, or else the event that first showed it.
	decided     map[replay.Ref]*replay.Event
	failed      failures
	touchedRule bool
}

// evaluations finds the latest evaluations of some subjects.
func (h *ruleHistory) evaluations(run *Run, resource string, subjects []replay.Ref) map[replay.Ref]evaluation {
	latest := map[replay.Ref]evaluation{}
	for _, subject := range subjects {
		latest[subject] = evaluation{}
	}
	writers := map[string]bool{}
	for who, writes := range h.workers {
		writers[who.actor] = writers[who.actor] || writes
	}
	open := map[actorPass]*evaluatingPass{}
	for _, event := range run.Events() {
		if _, works := h.workers[worker{event.Actor, event.Reconciler}]; !works || !writers[event.Actor] {
			continue
		}
		key := actorPass{event.Actor, event.Pass}
		if open[key] == nil {
			open[key] = &evaluatingPass{decided: map[replay.Ref]*replay.Event{}}
		}
		switch pass := open[key]; {
		case event.Call == nil || kinds.Incidental(event.Call.Ref.Resource) || event.Call.Verb == "watch":
			if event.Type == replay.Ended && event.Reconcile.Key != "" {
				pass.conclude(h.ref, resource, event, latest)
				delete(open, key)
			}
		case keyed(run, event.Pass):
			pass.note(h.ref, event, latest)
		default:
			// Outside marked passes, only a write shows that a subject was evaluated.
			subject := nameOf(event.Call.Ref)
			if known, wanted := latest[subject]; wanted && event.Call.Failed() {
				latest[subject] = evaluation{known.success, event}
			} else if wanted && event.Call.Writes() {
				latest[subject] = evaluation{event, known.failure}
			}
		}
	}
	return latest
}

func (p *evaluatingPass) note(rule replay.Ref, event *replay.Event, wanted map[replay.Ref]evaluation) {
	call, target := event.Call, nameOf(event.Call.Ref)
	p.touchedRule = p.touchedRule || target == nameOf(rule)
	_, isSubject := wanted[target]
	if event.Type == replay.Called && (call.Code != http.StatusNotFound || call.Fault != "" || isSubject) {
		p.failed.note(event)
	}
	for _, seen := range event.Seen {
		if _, isSubject := wanted[nameOf(seen.Ref)]; isSubject && p.decided[nameOf(seen.Ref)] == nil {
			p.decided[nameOf(seen.Ref)] = event
		}
	}
	if isSubject && call.Writes() && !call.Failed() {
		p.decided[target] = event
	}
}

// conclude records the pass's evaluations in latest.
func (p *evaluatingPass) conclude(rule replay.Ref, resource string, ended *replay.Event, latest map[replay.Ref]evaluation) {
	touched := maps.Clone(p.decided)
	for _, failed := range p.failed {
		if _, wanted := latest[nameOf(failed.Call.Ref)]; wanted {
			touched[nameOf(failed.Call.Ref)] = failed
		}
	}
	reconcile, label := ended.Reconcile, ended.Result.Label
	statusFailed := slices.ContainsFunc(p.failed, func(failed *replay.Event) bool { return failed.Call.Ref.Resource == rule.Resource })
	for subject, decided := range touched {
		if !isAbout(reconcile, rule) && !isAbout(reconcile, subject) && (reconcile.Object.Resource != "" || !p.touchedRule) {
			continue
		}
		// A failed call that is about neither a rule nor another subject may have been part of this evaluation.
		failure := slices.IndexFunc(p.failed, func(failed *replay.Event) bool {
			ref := failed.Call.Ref
			return nameOf(ref) == subject || ref.Resource != rule.Resource && ref.Resource != resource
		})
		known := latest[subject]
		switch {
		case failure >= 0:
			known.failure = later(known.failure, p.failed[failure])
		case label == crashed || label == "error" && (statusFailed || len(p.failed) == 0) || statusFailed && label != "success":
			// Its status write is still to come, or it failed in a way that the log does not show.
			known.success = nil
		case label != "error":
			known.success = later(known.success, decided)
		}
		latest[subject] = known
	}
}

func later(a, b *replay.Event) *replay.Event {
	if a == nil || b.Seq > a.Seq {
		return b
	}
	return a
}
