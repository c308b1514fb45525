package invariants

import (
	"fmt"
	"time"

	"github.com/reconsim/reconsim/replay"
)

// AtMost promises that at most limit events match: in any span of length per, or over the
// whole run if per is 0.
func AtMost(name string, limit int, per time.Duration, match func(*replay.Event) bool) Invariant {
	return Invariant{Name: name, New: func() Observer {
		var recent []*replay.Event
		return func(run *Run, event *replay.Event) {
			if !match(event) {
				// With a limit of 0, each call that is not forbidden is evidence.
				if limit == 0 && event.Type == replay.Called && event.Hosted() {
					run.Judged()
				}
				return
			}
			run.Judged()
			for per > 0 && len(recent) > 0 && event.At-recent[0].At >= per {
				recent = recent[1:]
			}
			if recent = append(recent, event); len(recent) > limit {
				run.Fail(replay.Finding{
					Message:  fmt.Sprintf("%d matched in %v, and at most %d may%s.", len(recent), event.At-recent[0].At, limit, inAny(per)),
					Evidence: ends(recent),
					Cause:    "too many",
				})
			}
		}
	}}
}

// AtLeast promises that at least minimum events match: over the whole run if per is 0, or
// else in every span of length per that no fault disturbs.
func AtLeast(name string, minimum int, per time.Duration, match func(*replay.Event) bool) Invariant {
	return Invariant{Name: name, New: func() Observer {
		var recent []*replay.Event // the last minimum matches since the span began
		var from time.Duration
		return func(run *Run, event *replay.Event) {
			if minimum > 0 && len(recent) == minimum {
				from = max(from, recent[0].At)
			}
			found := recent
			if per > 0 && len(found) > 0 && found[0].At <= from {
				found = found[1:]
			}
			if over := per > 0 && event.At > from+per || per == 0 && finallySettled(event); over {
				run.Judged()
				if len(found) < minimum {
					run.Fail(replay.Finding{
						Message:  fmt.Sprintf("%d matched%s, and at least %d must%s.", len(found), since(from, per), minimum, inAny(per)),
						Evidence: append(ends(recent), event.Seq),
						Cause:    "too few",
					})
				}
			}
			if healed := healedAt(from, event); per > 0 && healed > from {
				from, recent = healed, nil
			}
			if match(event) && event.At >= from {
				if recent = append(recent, event); len(recent) > minimum {
					recent = recent[1:]
				}
				if per > 0 && event.At > per {
					run.Judged()
				}
			}
		}
	}}
}

func inAny(per time.Duration) string {
	if per == 0 {
		return ""
	}
	return fmt.Sprintf(" in any %v", per)
}

func since(from, per time.Duration) string {
	if per == 0 {
		return ""
	}
	return fmt.Sprintf(" between %v and %v", from, from+per)
}

// ends returns the first and the last few of some events.
func ends(events []*replay.Event) []int {
	var seqs []int
	for i, event := range events {
		if i == 0 || i >= len(events)-3 {
			seqs = append(seqs, event.Seq)
		}
	}
	return seqs
}
