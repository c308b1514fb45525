package invariants

import (
	"fmt"
	"time"

	"github.com/reconsim/reconsim/replay"
)

// Condition is a question about a run, asked at an event.
type Condition func(run *Run, event *replay.Event) Answer

// Answer is what a [Condition] says. The zero value means that there was nothing to judge.
type Answer struct {
	// Applies is set if there was something to judge, and Holds is then the answer.
	Applies, Holds bool
	// Momentary is set if the answer is about this event alone, not about a state that
	// lasts. [After] is then triggered even if the event before triggered it too.
	Momentary bool
	// Undecided is set if the question could not be answered. That is never a pass.
	Undecided bool
	// Explain gives the message, details and evidence. It is called only for a failure, at once.
	Explain func() replay.Finding
}

// Is answers a condition. The text describes what was found, and becomes the message of a failure.
func Is(holds bool, format string, args ...any) Answer {
	return Answer{Applies: true, Holds: holds, Explain: func() replay.Finding {
		return replay.Finding{Message: fmt.Sprintf(format, args...)}
	}}
}

func (a Answer) is(want bool) bool { return a.Applies && !a.Undecided && a.Holds == want }

func (a Answer) finding(cause string, evidence ...int) replay.Finding {
	finding := replay.Finding{Message: fmt.Sprintf("the condition is %t.", a.Holds)}
	if a.Explain != nil {
		finding = a.Explain()
	}
	if finding.Cause == "" {
		finding.Cause = cause
	}
	finding.Evidence = append(finding.Evidence, evidence...)
	return finding
}

func refuse(run *Run, event *replay.Event, answer Answer) {
	finding := answer.finding("undecided", event.Seq)
	finding.Outcome = replay.Invalid
	run.Fail(finding)
}

// Always promises that the condition holds after every event to which it applies.
func Always(name string, condition Condition) Invariant { return safety(name, condition, true) }

// Never promises that the condition is false after every event to which it applies.
func Never(name string, condition Condition) Invariant { return safety(name, condition, false) }

func safety(name string, condition Condition, want bool) Invariant {
	observe := func(run *Run, event *replay.Event) {
		switch answer := condition(run, event); {
		case answer.Undecided:
			refuse(run, event, answer)
		case answer.Applies:
			run.Judged()
			if answer.Holds != want {
				run.Fail(answer.finding("safety", event.Pass, event.Seq))
			}
		}
	}
	return Invariant{Name: name, New: func() Observer { return observe }}
}

// Eventually promises that the condition holds once the cluster has settled after the last
// step and fault. It is asked only then.
func Eventually(name string, condition Condition) Invariant {
	observe := func(run *Run, event *replay.Event) {
		if !finallySettled(event) {
			return
		}
		if answer := condition(run, event); answer.Applies || answer.Undecided {
			run.Judged()
			if !answer.is(true) {
				run.Fail(answer.finding("liveness", event.Seq))
			}
		}
	}
	return Invariant{Name: name, New: func() Observer { return observe }}
}

func finallySettled(event *replay.Event) bool {
	return event.Type == replay.Settled && event.Settling.Final
}

// atRest also holds at an earlier settle step, if the scenario is judged at each.
func atRest(event *replay.Event) bool {
	return event.Type == replay.Settled && (event.Settling.Final || event.Settling.Number > 0)
}

// After promises that each time trigger becomes true, the condition that then makes for
// that event holds within the given time. A fault starts the time again when it ends.
func After(name string, trigger Condition, then func(trigger *replay.Event) Condition, within time.Duration) Invariant {
	return Invariant{Name: name, New: func() Observer {
		return (&responses{trigger: trigger, then: then, within: within}).observe
	}}
}

type responses struct {
	trigger   Condition
	then      func(*replay.Event) Condition
	within    time.Duration
	triggered bool
	healedAt  time.Duration
	owed      []response
}

type response struct {
	trigger   *replay.Event
	condition Condition
}

func (r *responses) observe(run *Run, event *replay.Event) {
	if len(r.owed) > 0 {
		if due := max(r.owed[0].trigger.At, r.healedAt) + r.within; event.At > due {
			r.fail(run, event, due)
			return
		}
	}
	r.healedAt = healedAt(r.healedAt, event)

	answer := r.trigger(run, event)
	if answer.Undecided {
		refuse(run, event, answer)
		return
	}
	if answer.is(true) && !r.triggered {
		run.Judged()
		r.owed = append(r.owed, response{event, r.then(event)})
	}
	r.triggered = answer.is(true) && !answer.Momentary

	still := r.owed[:0]
	for _, owed := range r.owed {
		if !owed.condition(run, event).is(true) {
			still = append(still, owed)
		}
	}
	if r.owed = still; len(still) > 0 && finallySettled(event) {
		run.Fail(replay.Finding{
			Outcome:  replay.Inconclusive,
			Message:  fmt.Sprintf("the run ended before the %v that were allowed had passed; end it with a longer wait.", r.within),
			Evidence: []int{still[0].trigger.Seq},
		})
	}
}

func (r *responses) fail(run *Run, event *replay.Event, due time.Duration) {
	late := r.owed[0]
	finding := replay.Finding{
		Message:  fmt.Sprintf("what had to follow event #%d within %v had not happened by %v.", late.trigger.Seq, r.within, due),
		Evidence: []int{late.trigger.Seq},
		Cause:    "deadline",
	}
	switch answer := late.condition(run, event); {
	case answer.is(true):
		finding.Details = []string{fmt.Sprintf("it happened %v too late", event.At-due)}
		finding.Evidence = append(finding.Evidence, event.Seq)
	case answer.Explain != nil:
		why := answer.Explain()
		finding.Details = append([]string{why.Message}, why.Details...)
		finding.Evidence = append(finding.Evidence, why.Evidence...)
	}
	run.Fail(finding)
}

// healedAt returns when the faults so far end, given when those before the event do.
func healedAt(before time.Duration, event *replay.Event) time.Duration {
	if event.Type != replay.Faulted {
		return before
	}
	return max(before, event.At+event.Fault.For)
}
