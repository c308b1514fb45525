package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/runtime/bubble"
	"github.com/reconsim/reconsim/replay"
)

// maxLeaks bounds the different leaks that are logged.
const maxLeaks = 10

// leaks returns an event for each place at which goroutines of a controller that was shut down are left.
// What a crash leaves behind would have gone with the process, but finishing, and a probe's restart, count as shutdowns.
func (e *engine) leaks(leaked []bubble.Goroutine) []*replay.Event {
	var events []*replay.Event
	for _, g := range leaked {
		suspects := []*Process{e.processOf(g)}
		if suspects[0] == nil { // It was started by time.AfterFunc, so it could be anyone's.
			suspects = nil
			for _, c := range e.controllers {
				suspects = append(suspects, c.lives...)
			}
		}
		if len(suspects) == 0 || slices.ContainsFunc(suspects, (*Process).crashed) {
			continue
		}
		event := &replay.Event{Type: replay.Leaked, Note: g.State, Stack: g.Stack()}
		if first := suspects[0]; first.controller == suspects[len(suspects)-1].controller {
			event.Actor = first.Name()
		}
		events = append(events, event)
	}
	compare := func(a, b *replay.Event) int {
		return cmp.Or(compareOwnFirst(a.Stack, b.Stack), strings.Compare(a.Actor, b.Actor), slices.Compare(a.Stack, b.Stack))
	}
	slices.SortFunc(events, compare)
	events = slices.CompactFunc(events, func(a, b *replay.Event) bool { return compare(a, b) == 0 })
	return events[:min(len(events), maxLeaks)]
}

// mayHaveLeaked reports whether any controller was shut down, and so could be blamed for a goroutine.
func (e *engine) mayHaveLeaked() bool {
	return e.completed && slices.ContainsFunc(e.controllers, func(c *controller) bool {
		return slices.ContainsFunc(c.lives, func(p *Process) bool { return !p.crashed() })
	})
}

// Syncing says whether the process is a manager that waits for its caches. If it ends so, it was never shut down.
func (p *Process) Syncing(waits bool) { p.syncing.Store(waits) }

func (p *Process) crashed() bool {
	if p.controller.program.Main {
		return true // Its goroutines end with its process.
	}
	return p.terminated.Load() || p.syncing.Load() || p.dead.Load() && (!p.orderly || !p.returned.Load())
}

// compareOwnFirst puts stacks with the controller's own code before those with libraries' alone.
func compareOwnFirst(a, b []string) int {
	rank := func(stack []string) int {
		if slices.ContainsFunc(stack, isOwnFrame) {
			return 0
		}
		return 1
	}
	return rank(a) - rank(b)
}

func isOwnFrame(frame string) bool {
	frame = strings.TrimPrefix(frame, "created by ")
	return !slices.ContainsFunc([]string{"k8s.io/client-go/", "k8s.io/apimachinery/", "sigs.k8s.io/controller-runtime/", "golang.org/x/", "reflect.", "sync.", "time.", "context."},
		func(library string) bool { return strings.HasPrefix(frame, library) })
}

func (e *engine) processOf(g bubble.Goroutine) *Process {
	for _, c := range e.controllers {
		for _, p := range c.lives {
			if p.ownerName() == g.Owner {
				return p
			}
		}
	}
	return nil
}
