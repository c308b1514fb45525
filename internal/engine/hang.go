package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/replay"
)

const (
	goroutinesShown = 4
	framesShown     = 8
)

// reportStall ends a run whose clock cannot move because goroutines wait for a mutex.
func (e *engine) reportStall() {
	goroutines := e.bubble.Goroutines()
	details := e.describeGoroutines("waits for the lock", goroutines, bubble.Goroutine.WaitsForLock)
	details = append(details, e.describeGoroutines("may hold it", goroutines, func(g bubble.Goroutine) bool {
		return !g.WaitsForLock() && slices.ContainsFunc(g.Stack(), isOwnFrame)
	})...)
	e.reportStuck("the clock cannot move: a goroutine waits for a mutex whose holder is asleep, delayed or gone. "+
		"If the holder only sleeps, run this under `simrun test`, whose runtime lets time pass meanwhile.", details)
}

// reportHang ends a run in which a goroutine neither finishes nor waits for anything simulated.
func (e *engine) reportHang() {
	goroutines := e.bubble.Goroutines()
	if spinning := e.describeGoroutines("is running", goroutines, bubble.Goroutine.Running); len(spinning) > 0 {
		e.reportStuck("a goroutine has run for seconds of real time with no call and no sleep; it may loop for ever.", spinning)
		return
	}
	e.reportStuck("a goroutine waits for something outside the simulation, which stops the clock: a socket, a file, or a channel "+
		"made before the run. Make channels inside the controller's set-up, and fake what is outside.",
		e.describeGoroutines("waits", goroutines, bubble.Goroutine.StopsClock))
}

func (e *engine) reportStuck(message string, details []string) {
	e.stop(replay.Finding{Outcome: replay.Inconclusive, Name: "hang", Message: message, Details: details, Evidence: e.latest(3)})
}

func (e *engine) describeGoroutines(role string, goroutines []bubble.Goroutine, selects func(bubble.Goroutine) bool) []string {
	var descriptions [][]string
	for _, g := range goroutines {
		if p := e.processOf(g); p != nil && selects(g) {
			lines := []string{fmt.Sprintf("a goroutine of %s %s (%s):", p.Name(), role, g.State)}
			stack := g.Stack()
			// Start just inside the controller's own code, which is where the reader will look.
			stack = stack[max(0, slices.IndexFunc(stack, isOwnFrame)-1):]
			for _, frame := range stack[:min(len(stack), framesShown)] {
				lines = append(lines, "  "+frame)
			}
			descriptions = append(descriptions, lines)
		}
	}
	slices.SortFunc(descriptions, func(a, b []string) int {
		// A sleeper is the likeliest holder.
		if aSleeps, bSleeps := strings.Contains(a[0], "(sleep)"), strings.Contains(b[0], "(sleep)"); aSleeps != bSleeps {
			if aSleeps {
				return -1
			}
			return 1
		}
		return slices.Compare(a, b)
	})
	descriptions = slices.CompactFunc(descriptions, slices.Equal)
	return slices.Concat(descriptions[:min(len(descriptions), goroutinesShown)]...)
}
