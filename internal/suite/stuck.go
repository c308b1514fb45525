package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/runtime/bubble"
)

// StuckError says that virtual time has stopped for good, so that no more of the suite can run.
type StuckError struct{ Reason, Stacks string }

func (e *StuckError) Error() string {
	return "reconsim: virtual time cannot go on. " + e.Reason + "\n" + e.Stacks
}

const (
	stacksShown = 3
	framesShown = 12
)

func (s *Suite) stuck() error {
	why, goroutines := s.session.Stuck()
	switch {
	case why == 0:
		return nil
	case why == engine.Stalled:
		return &StuckError{
			"A goroutine waits for a mutex whose holder sleeps. `simrun test` lets time pass meanwhile.",
			describe(goroutines, bubble.Goroutine.WaitsForLock),
		}
	case slices.ContainsFunc(goroutines, bubble.Goroutine.Running):
		return &StuckError{
			"A goroutine has run for half a minute with no call and no sleep; it may loop for ever.",
			describe(goroutines, bubble.Goroutine.Running),
		}
	}
	return &StuckError{
		"A goroutine waits for a real socket, a file, or a channel that was made outside the specs and their set-up. " +
			"Start servers with envtest.StartServer, make channels in BeforeSuite or later, " +
			"and make managers with ctrl.NewManager. Or leave this suite on the real clock.",
		describe(goroutines, bubble.Goroutine.StopsClock),
	}
}

func describe(goroutines []bubble.Goroutine, wanted func(bubble.Goroutine) bool) string {
	var stacks []string
	for _, g := range goroutines {
		if frames := g.Stack(); wanted(g) {
			frames = frames[max(0, len(frames)-framesShown):] // The outer ones say whose it is.
			stacks = append(stacks, fmt.Sprintf("\na goroutine in %s:\n  %s", g.State, strings.Join(frames, "\n  ")))
		}
	}
	slices.Sort(stacks)
	stacks = slices.Compact(stacks)
	return strings.Join(stacks[:min(len(stacks), stacksShown)], "\n")
}
