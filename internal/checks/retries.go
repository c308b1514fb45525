package checks

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// persistent is how many failures in a row, with the cluster at rest, show that retrying does not help.
const persistent = 3

// retrying is what has become of one key's reconciles, or of one process's passes.
type retrying struct {
	began, ended *replay.Event
	// refused is the latest write that the server called invalid, if nothing has gone well since.
	refused          *replay.Event
	refusals, errors int
	// first is the Seq at which the trouble began.
	first int
}

// retries follows the keys that keep failing.
type retries struct {
	keys  map[queueKey]*retrying
	order []*retrying
}

// judgingRetries returns the observer of a check that judges each key whenever the cluster has settled.
func judgingRetries(judge func(run *invariants.Run, settled *replay.Event, one *retrying)) invariants.Observer {
	all := retries{keys: map[queueKey]*retrying{}}
	return func(run *invariants.Run, event *replay.Event) {
		if all.observe(run, event); event.Type != replay.Settled {
			return
		}
		run.Judged()
		for _, one := range all.order {
			judge(run, event, one)
		}
	}
}

func (r *retries) observe(run *invariants.Run, event *replay.Event) {
	if event.Pass == 0 || event.Type != replay.Called && event.Type != replay.Ended {
		return
	}
	began := run.Event(event.Pass)
	key := queueKey{event.Actor, event.Reconciler, began.Reconcile.Key}
	one := r.keys[key]
	if one == nil {
		one = &retrying{}
		r.keys[key], r.order = one, append(r.order, one)
	}
	if one.began = began; one.refusals+one.errors == 0 {
		one.first = began.Seq
	}
	switch call := event.Call; {
	case event.Type == replay.Ended:
		one.end(event)
	case call.Service != "" || call.Fault != "" || call.DryRun || !call.Writes() || kinds.Incidental(call.Ref.Resource):
	case call.Code == http.StatusUnprocessableEntity || call.Code == http.StatusBadRequest:
		one.refused = event
		one.refusals++
	case one.refused != nil && !call.Failed() && reads.SameRequest(call, one.refused.Call):
		one.refused, one.refusals = nil, 0
	}
}

func (r *retrying) end(event *replay.Event) {
	if r.ended = event; r.refused != nil && (r.refused.Pass != event.Pass || event.Reconciler != "" && !timerPending(event)) {
		r.refused, r.refusals = nil, 0
	}
	if r.errors++; event.Result.Label != "error" || event.Result.Terminal {
		r.errors = 0
	}
}

// resource returns what the key is for, as far as the log shows. The object is nil if it has gone.
func (r *retrying) resource(run *invariants.Run) (replay.Ref, *replay.Object) {
	ref := r.began.Reconcile.Object
	if ref.Name != "" {
		return ref, run.State().Get(ref)
	}
	key := r.began.Reconcile.Key
	namespace, name := "", key
	if before, after, namespaced := strings.Cut(key, "/"); namespaced {
		namespace, name = before, after
	}
	for _, event := range run.Events()[r.began.Seq:] {
		for _, seen := range event.Seen {
			if event.Pass == r.began.Seq && seen.Name == name && seen.Namespace == namespace {
				return seen.Ref, run.State().Get(seen.Ref)
			}
		}
	}
	return replay.Ref{}, nil
}

// noRefusedWrites says that a controller must not go on sending what the server calls invalid, and say nothing.
func noRefusedWrites(rules rules) invariants.Observer {
	return judgingRetries(func(run *invariants.Run, settled *replay.Event, one *retrying) {
		if one.refusals < persistent || one.refused.Seq < settled.Settling.Since {
			return
		}
		ref, resource := one.resource(run)
		call, actor := one.refused.Call, one.refused.Actor
		target := call.Ref
		if call.GenerateName != "" {
			target.Name = call.GenerateName + "*"
		}
		// A kind of Kubernetes' own has no status for another controller to write, so an Event must do.
		borrowed, warned := kinds.Builtin().Named(ref.Resource) != nil, warnedAbout(run.Event, one.first, ref)
		if resource != nil && (reportsFailure(resource) || borrowed && warned) ||
			resource == nil && anyReportsFailure(run, actor) || rules.waivers.For(call.Verb).Covers(actor, target, "") {
			return
		}
		silence := "nothing says so"
		if resource != nil {
			silence = fmt.Sprintf("the status of %s does not say so", shortRef(ref))
		}
		verb := call.Verb
		if call.Subresource == "exec" {
			verb = "exec in"
		}
		var outcome replay.Outcome
		if warned { // The user can find out why, though not where they look first.
			outcome, silence = replay.Warned, "only an Event says so"
		}
		run.Fail(replay.Finding{
			Outcome: outcome,
			Message: fmt.Sprintf("%s keeps trying to %s %s, which the server refuses as invalid, and %s.",
				authorOf(one.refused), verb, shortRef(target), silence),
			Evidence: []int{one.refused.Pass, one.refused.Seq},
			Details:  []string{fmt.Sprintf("refused %d times: %s", one.refusals, call.Message)},
			Cause:    strings.Join([]string{authorOf(one.refused), call.Verb, target.Resource, call.Subresource, string(outcome)}, " "),
			Waiver:   waiversText(rules.check, waiverOf(actor, target, "", call.Verb)),
		})
	})
}

var firstInvalidField = regexp.MustCompile(`^refused \d+ times: .*?" is invalid: \[?([^\s:]+): `)

// RefusedField is the first field that the server's refusal names, in a finding about a refused write.
// It is no part of the cause, since one bug can be refused in several ways.
func RefusedField(finding replay.Finding) string {
	for _, detail := range finding.Details {
		if found := firstInvalidField.FindStringSubmatch(detail); found != nil {
			return objdiff.WithoutIndexes(found[1])
		}
	}
	return ""
}

// anyReportsFailure reports whether any status that a controller has written tells of an error.
func anyReportsFailure(run *invariants.Run, actor string) bool {
	return slices.ContainsFunc(run.Events(), func(event *replay.Event) bool {
		return event.Actor == actor && slices.ContainsFunc(event.Changes, func(change replay.Change) bool {
			now := run.State().Get(change.Ref)
			return now == change.Object && reportsFailure(now)
		})
	})
}

// shortRef keeps a name that is as long as the server allows from filling a message.
func shortRef(ref replay.Ref) string { return words.Shorten(ref.String(), 80) }

// noErrorLoop says that a key which keeps failing must tell its user why.
func noErrorLoop(rules rules) invariants.Observer {
	return judgingRetries(func(run *invariants.Run, settled *replay.Event, one *retrying) {
		if one.errors < persistent || one.refused != nil || one.ended.Seq < settled.Settling.Since || struck(run, one.ended) {
			return
		}
		ref, resource := one.resource(run)
		if resource != nil && (complaintOf(resource) != "" || warnedAbout(run.Event, one.first, ref)) ||
			rules.waivers.Covers(one.ended.Actor, ref, "") {
			return
		}
		what, cause := words.Shorten(one.began.Reconcile.Key, 80), one.ended.Result.Errors
		if resource != nil {
			what = shortRef(ref)
		}
		last := cause[len(cause)-1]
		run.Fail(replay.Finding{
			Message: fmt.Sprintf("%s has failed on %s %d times in a row, and neither its status nor an Event says so.",
				authorOf(one.ended), what, one.errors),
			Evidence: []int{one.ended.Pass, one.ended.Seq},
			Cause:    strings.Join([]string{authorOf(one.ended), ref.Resource, last.Type, last.Reason}, " "),
			Waiver:   rules.waiver(one.ended.Actor, stableRef(ref, resource), ""),
		})
	})
}

// struck reports whether a fault hit the reconcile that ended so.
func struck(run *invariants.Run, ended *replay.Event) bool {
	return slices.ContainsFunc(run.Events()[ended.Pass:ended.Seq], func(event *replay.Event) bool {
		return event.Pass == ended.Pass && event.Call != nil && event.Call.Fault != ""
	})
}
