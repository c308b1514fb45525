package invariants_test

import (
	"strings"
	"testing"
	"time"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// judge shows an invariant a log written as "1s:a 2s:fault 3s:end", where a fault lasts 10 s.
// It returns "pass", "idle" or the outcome.
func judge(invariant invariants.Invariant, log string) string {
	var events []*replay.Event
	for i, word := range strings.Fields(log) {
		at, note, _ := strings.Cut(word, ":")
		event := &replay.Event{Seq: i + 1, Type: replay.Called, Actor: "c", Note: note}
		event.At, _ = time.ParseDuration(at)
		switch note {
		case "fault":
			event.Type, event.Fault = replay.Faulted, &replay.Fault{For: 10 * time.Second}
		case "end":
			event.Type, event.Settling = replay.Settled, &replay.Settling{Final: true}
		}
		events = append(events, event)
	}
	switch failure, judged := invariants.Try(invariant, &replay.Log{Events: events}); {
	case failure != nil:
		return string(failure.Outcome)
	case judged == 0:
		return "idle"
	}
	return "pass"
}

func noted(note string) invariants.Condition {
	return func(_ *invariants.Run, event *replay.Event) invariants.Answer {
		if event.Note == "skip" {
			return invariants.Answer{}
		}
		answer := invariants.Is(event.Note == note, "the note is %q", event.Note)
		answer.Undecided = event.Note == "broken"
		return answer
	}
}

func TestConditionsAndCounts(t *testing.T) {
	isA := func(event *replay.Event) bool { return event.Note == "a" }
	always, never := invariants.Always("x", noted("a")), invariants.Never("x", noted("a"))
	after := invariants.After("x", noted("a"), func(*replay.Event) invariants.Condition { return noted("b") }, 5*time.Second)
	twice, twicePer := invariants.AtMost("x", 2, 0, isA), invariants.AtMost("x", 2, 5*time.Second, isA)
	atLeast, atLeastPer := invariants.AtLeast("x", 2, 0, isA), invariants.AtLeast("x", 2, 5*time.Second, isA)
	for _, test := range []struct {
		invariant invariants.Invariant
		log, want string
	}{
		{always, "1s:a 2s:skip 3s:a", "pass"},
		{always, "1s:a 2s:b 3s:a", "violated"},
		{always, "1s:skip", "idle"},
		{never, "1s:b", "pass"},
		{never, "1s:b 2s:a", "violated"},
		{never, "1s:broken", "invalid"},
		{invariants.Eventually("x", noted("end")), "1s:a 2s:end", "pass"},
		{invariants.Eventually("x", noted("a")), "1s:a 2s:end", "violated"},
		{invariants.Eventually("x", noted("a")), "1s:a", "idle"},
		{after, "1s:a 6s:b 9s:end", "pass"},
		{after, "1s:a 7s:b 9s:end", "violated"},
		{after, "1s:a 2s:b 3s:a 9s:end", "violated"},
		{after, "1s:a 4s:a 7s:b", "violated"},
		{after, "1s:a 2s:fault 17s:b", "pass"},
		{after, "1s:a 2s:fault 18s:b", "violated"},
		{after, "1s:a 7s:fault 8s:b", "violated"},
		{after, "1s:a 2s:end", "inconclusive"},
		{after, "1s:b 9s:end", "idle"},
		{twice, "1s:a 1h:a 2h:b", "pass"},
		{twice, "1s:a 1h:a 2h:a", "violated"},
		{twice, "1s:b", "idle"},
		{invariants.AtMost("x", 0, 0, isA), "1s:b", "pass"},
		{twicePer, "1s:a 2s:a 6s:a 7s:a", "pass"},
		{twicePer, "1s:a 4s:a 6s:a 7s:a", "violated"},
		{atLeast, "1s:a 2s:a 3s:a 1h:end", "pass"},
		{atLeast, "1s:a 1h:end", "violated"},
		{atLeastPer, "1s:a 3s:a 5s:a 7s:a 9s:end", "pass"},
		{atLeastPer, "1s:a 3s:a 7s:a 8s:end", "violated"},
		{atLeastPer, "1s:a 6s:end", "violated"},
		{atLeastPer, "1s:a 3s:a 4s:fault 15s:a 17s:a 19s:a 21s:end", "pass"},
		{atLeastPer, "1s:a 3s:a 4s:fault 15s:a 21s:end", "violated"},
		{invariants.CordonAlwaysPatched(invariants.Cordon{UnlessError: "("}), "1s:end", "invalid"},
	} {
		if got := judge(test.invariant, test.log); got != test.want {
			t.Errorf("%s: got %s, want %s", test.log, got, test.want)
		}
	}
}
