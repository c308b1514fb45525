package checks

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

func noPanic(rules rules) invariants.Observer {
	return func(run *invariants.Run, event *replay.Event) {
		if event.Type == replay.Ended {
			run.Judged()
		}
		if event.Type != replay.Panicked {
			return
		}
		var object replay.Ref
		var during string
		if began := run.Event(event.Pass); began != nil && began.Reconcile.Key != "" {
			object, during = began.Reconcile.Object, " while reconciling "+began.Reconcile.Key
		}
		if rules.waivers.For(functionIn(event.Stack)).Covers(event.Actor, object, "") {
			return
		}
		run.Judged()
		value, _, _ := strings.Cut(event.Note, "\n")
		run.Fail(replay.Finding{
			Message:  fmt.Sprintf("%s panicked%s: %s", event.Actor, during, value),
			Evidence: []int{event.Pass, event.Seq},
			Details:  event.Stack,
			Cause:    event.Actor + " " + place(event.Stack),
			Waiver:   waiversText(NoPanic, waiverOf(event.Actor, replay.Ref{}, "", functionIn(event.Stack))),
		})
	}
}

func noGoroutineLeak(rules rules) invariants.Observer {
	return func(run *invariants.Run, event *replay.Event) {
		if event.Type == replay.Started {
			run.Judged()
		}
		if event.Type != replay.Leaked || rules.waivers.For(functionIn(event.Stack)).Covers(event.Actor, replay.Ref{}, "") {
			return
		}
		finding := replay.Finding{
			Message:  fmt.Sprintf("a goroutine of %s outlived its shutdown, in state %q.", event.Actor, event.Note),
			Evidence: []int{event.Seq},
			Details:  event.Stack,
			Cause:    event.Actor + " " + place(event.Stack),
			Waiver:   waiversText(NoGoroutineLeak, waiverOf(event.Actor, replay.Ref{}, "", functionIn(event.Stack))),
		}
		if event.Actor == "" {
			finding.Message = fmt.Sprintf("a goroutine outlived the controllers' shutdown, in state %q.", event.Note)
		}
		run.Fail(finding)
	}
}

var (
	runtimeFrame = regexp.MustCompile(`^(runtime|sync|time|internal/[\w/]+)\.|^panic\b|^goroutine |^\s`)
	addresses    = regexp.MustCompile(`\(.?0x[^()]*\)|\+?0x[0-9a-f]+`)
)

// place returns the innermost frame outside Go's runtime, without addresses.
func place(stack []string) string {
	for _, frame := range stack {
		if !runtimeFrame.MatchString(frame) {
			return strings.TrimSpace(addresses.ReplaceAllString(frame, ""))
		}
	}
	return ""
}

// functionIn is [place] without the package's path and the line, so that a waiver outlasts an edit.
func functionIn(stack []string) string {
	function, _, _ := strings.Cut(place(stack), " (")
	return cmp.Or(function[strings.LastIndex(function, "/")+1:], "unknown")
}
