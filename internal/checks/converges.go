package checks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/internal/settle"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const (
	// changesExamined bounds how far back from the end the cause of unrest is sought.
	changesExamined = 500
	eventsShown     = 4
)

type convergence struct{ rules }

func converges(rules rules) invariants.Observer { return convergence{rules}.observe }

func (c convergence) observe(run *invariants.Run, event *replay.Event) {
	switch {
	case event.Type == replay.Settled:
		run.Judged()
	case event.Type == replay.Unsettled && event.Pass != 0:
		run.Judged()
		run.Fail(c.repeatedCall(run, event))
	case event.Type == replay.Unsettled:
		run.Judged()
		run.Fail(c.unrest(run, event))
	}
}

// waived is the finding for a run that could not go on although its cause is accepted.
func waived(finding replay.Finding) replay.Finding {
	finding.Outcome, finding.Waiver = replay.Inconclusive, ""
	finding.Details = append(finding.Details, "that is waived, but the run cannot be judged unless the cluster settles")
	return finding
}

// repeatedCall blames the call that a reconcile spent its budget on.
func (c convergence) repeatedCall(run *invariants.Run, end *replay.Event) replay.Finding {
	type request struct {
		verb, subresource string
		ref               replay.Ref
	}
	made := map[request][]int{}
	var worst request
	for _, event := range run.Events()[end.Pass:] {
		if event.Type != replay.Called || event.Pass != end.Pass {
			continue
		}
		call := request{event.Call.Verb, event.Call.Subresource, event.Call.Ref}
		if event.Call.GenerateName != "" {
			call.ref.Name = event.Call.GenerateName + "*"
		}
		// A refused call explains a retry loop better than the read that goes with it.
		if made[call] = append(made[call], event.Seq); len(made[call]) > len(made[worst]) || event.Call.Failed() && len(made[call])+1 >= len(made[worst]) {
			worst = call
		}
	}
	actor, seqs := run.Event(end.Pass).Actor, made[worst]
	what := strings.TrimSpace(fmt.Sprint(worst.verb, " ", worst.ref, " ", worst.subresource))
	finding := replay.Finding{
		Message:  fmt.Sprintf("one reconcile of %s spent its call budget repeating itself: %s, %d times.", actor, what, len(seqs)),
		Evidence: append([]int{end.Pass, end.Seq}, lastFew(seqs)...),
		Cause:    strings.Join([]string{actor, "repeats", worst.verb, worst.ref.Resource, worst.subresource}, " "),
		Waiver:   waiversText(Converges, waiverOf(actor, worst.ref, "", "repeats "+worst.verb)),
	}
	if c.waivers.For("repeats "+worst.verb).Covers(actor, worst.ref, "") {
		return waived(finding)
	}
	return finding
}

func lastFew(seqs []int) []int { return seqs[max(0, len(seqs)-eventsShown):] }

// churn is one thing that keeps changing: a field of an object, or with no field, which objects exist.
type churn struct {
	ref   replay.Ref
	field string
	// seqs and values hold the latest change first.
	seqs             []int
	values           []string
	writers, hosted  []string
	timestamp        bool
	created, deleted bool
	waived           bool
}

// unrest blames what kept the cluster from settling.
func (c convergence) unrest(run *invariants.Run, end *replay.Event) replay.Finding {
	all := c.survey(run, end)
	if len(all) == 0 {
		return replay.Finding{Message: "the cluster never settled: " + end.Note, Evidence: []int{end.Seq}, Cause: "unsettled"}
	}
	most := len(slices.MaxFunc(all, func(a, b *churn) int { return len(a.seqs) - len(b.seqs) }).seqs)
	// Exact counts depend on where the survey was cut off, so they only tell the recurring from the rare.
	worst := slices.MinFunc(all, func(a, b *churn) int {
		rare := func(x *churn) bool { return len(x.seqs) < min(most, eventsShown) }
		return cmp.Or(falseFirst(rare(a), rare(b)), falseFirst(len(a.hosted) == 0, len(b.hosted) == 0), falseFirst(a.waived, b.waived),
			falseFirst(a.field != "", b.field != ""), falseFirst(!a.rollsOut(), !b.rollsOut()), falseFirst(a.timestamp, b.timestamp),
			cmp.Compare(a.ref.Resource, b.ref.Resource), cmp.Compare(a.field, b.field), cmp.Compare(a.ref.Namespace, b.ref.Namespace), cmp.Compare(a.ref.Name, b.ref.Name))
	})
	finding := worst.finding()
	if c.replacesStuckPods(run, worst) {
		finding.Outcome, finding.Waiver = replay.Inconclusive, ""
		finding.Details = append(finding.Details, "that may be right, since the scenario keeps pods from being ready")
		return finding
	}
	if worst.waived {
		return waived(finding)
	}
	return finding
}

// rollsOut reports whether the field is in a pod template. All else that changes then follows from it, even if it is a timestamp.
func (x *churn) rollsOut() bool { return objdiff.Under(x.field, "spec.template") }

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// patience is the least that a controller should give a pod before it replaces it for not being ready.
const patience = time.Minute

// replacesStuckPods reports whether objects come and go slowly, in a scenario whose pods do not come up.
func (c convergence) replacesStuckPods(run *invariants.Run, x *churn) bool {
	sticks := func(rule scenarios.PodRule) bool {
		return slices.Contains([]string{"neverReady", "fail", "imagePullBackOff"}, rule.Outcome) ||
			time.Duration(rule.StartAfter) > patience
	}
	if !x.created || !x.deleted || !slices.ContainsFunc(c.scenario.Pods, sticks) || c.scenario.Version < 2 && !c.scenario.Generated {
		return false
	}
	for _, seq := range x.seqs[:min(len(x.seqs), 4*eventsShown)] {
		for _, change := range run.Event(seq).Changes {
			if change.Ref.Resource != x.ref.Resource || change.Before == nil {
				continue
			}
			born, _ := lastChange(run.Event, seq, change.Ref, func(c *replay.Change) bool { return c.Before == nil })
			if born != nil && run.Event(seq).At-born.At < patience {
				return false
			}
		}
	}
	return true
}

// survey groups the last changes before the run gave up.
func (c convergence) survey(run *invariants.Run, end *replay.Event) []*churn {
	type key struct {
		ref   replay.Ref
		field string
	}
	found, timed := map[key]*churn{}, timerWoken(run.Events())
	note := func(event *replay.Event, change replay.Change, id key) *churn {
		name := stableRef(change.Ref, change.Object)
		x := found[id]
		if x == nil {
			x = &churn{ref: name, field: id.field, timestamp: true, waived: true}
			found[id] = x
		}
		if x.ref.Name != name.Name {
			x.ref.Name = commonPrefix(x.ref.Name, name.Name) + "*"
		}
		x.seqs, x.writers = append(x.seqs, event.Seq), append(x.writers, event.Actor)
		covered := c.waivers.Covers(event.Actor, change.Ref, id.field)
		if x.waived = x.waived && (covered || !event.Hosted() && len(c.waivers) > 0); event.Hosted() {
			x.hosted = append(x.hosted, event.Actor)
		}
		return x
	}
	// The first half of the wait holds the work that the last step rightly caused.
	for seq, examined := end.Seq, 0; seq > (end.Settling.Since+end.Seq)/2 && examined < changesExamined; seq-- {
		event := run.Event(seq)
		for _, change := range event.Changes {
			if kinds.Incidental(change.Ref.Resource) {
				continue
			}
			examined++
			if change.Before == nil || change.Deleted || terminating(change.Object) && !terminating(change.Before) {
				x := note(event, change, key{ref: replay.Ref{Resource: change.Ref.Resource, Namespace: change.Ref.Namespace}})
				x.created, x.deleted = x.created || change.Before == nil, x.deleted || change.Before != nil
				continue
			}
			fields := slices.DeleteFunc(objdiff.Fields(change.Before.Fields(), change.Object.Fields()), func(field objdiff.Field) bool {
				return c.heartbeats.Covers(change.Ref, field.Path)
			})
			if slices.Contains(timed[seq], change.Ref) && !slices.ContainsFunc(fields, func(field objdiff.Field) bool { return !field.Routine() }) {
				continue
			}
			for _, field := range fields {
				x := note(event, change, key{change.Ref, objdiff.WithoutIndexes(field.Path)})
				if x.timestamp = x.timestamp && field.Timestamp(); len(x.values) < eventsShown {
					x.values = append(x.values, fmt.Sprintf("#%d %s: %s → %s", seq, event.Actor, shown(change.Ref, field.Path, field.Old), shown(change.Ref, field.Path, field.New)))
				}
			}
		}
	}
	return slices.Collect(maps.Values(found))
}

// timerWoken returns, by Seq, the objects whose changes a timer woke.
func timerWoken(events []*replay.Event) map[int][]replay.Ref {
	var timers settle.Timers
	woken := map[int][]replay.Ref{}
	for _, event := range events {
		timers.Observe(event)
		for _, change := range event.Changes {
			if !kinds.Incidental(change.Ref.Resource) && timers.Woke(events, event, change.Ref) {
				woken[event.Seq] = append(woken[event.Seq], change.Ref)
			}
		}
	}
	return woken
}

func terminating(object *replay.Object) bool { return object.Meta().GetDeletionTimestamp() != nil }

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] && a[n] != '*' {
		n++
	}
	return a[:n]
}

func shown(ref replay.Ref, path string, value any) string {
	if value == nil {
		return "absent"
	}
	if ref.Resource == "secrets" {
		value = concealed(path, value)
	}
	text, _ := json.Marshal(value)
	return fmt.Sprintf("%.120s", text)
}

func (x *churn) finding() replay.Finding {
	writers := slices.Compact(slices.Sorted(slices.Values(x.writers)))
	hosted := slices.Compact(slices.Sorted(slices.Values(x.hosted)))
	who := strings.Join(writers, " and ") + " keep"
	if len(writers) == 1 {
		who += "s"
	}
	var what string
	switch {
	case x.field != "":
		what = fmt.Sprintf("changing %s of %s", x.field, x.ref)
	case x.created && x.deleted:
		what = fmt.Sprintf("creating and deleting %s", x.ref)
	case x.created:
		what = fmt.Sprintf("creating %s", x.ref)
	default:
		what = fmt.Sprintf("deleting %s", x.ref)
	}
	controller := ""
	if len(hosted) == 1 {
		controller = hosted[0]
	}
	slices.Reverse(x.values)
	return replay.Finding{
		Message:  fmt.Sprintf("the cluster never settles: %s %s.", who, what),
		Evidence: x.seqs[:min(len(x.seqs), eventsShown)],
		Details:  x.values,
		Cause:    strings.TrimSpace(strings.Join(hosted, ",") + " " + x.ref.Resource + " " + x.field),
		Waiver:   waiverText(Converges, controller, x.ref, x.field),
	}
}
