package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// The checks that are always on.
const (
	Converges       = "converges"
	DeletionsFinish = "deletions-finish"
	NoPanic         = "no-panic"
	NoGoroutineLeak = "no-goroutine-leak"
)

// The exploring checks, which package oracle makes.
const (
	NoLostWakeup = "no-lost-wakeup"
	SameOutcome  = "same-outcome"
	NoLostUpdate = "no-lost-update"
	NoWrongUID   = "no-wrong-uid"
)

// CheckNames returns the checks that are always on, and then the exploring ones.
func CheckNames() []string {
	return []string{Converges, DeletionsFinish, NoPanic, NoGoroutineLeak, NoLostWakeup, SameOutcome, NoLostUpdate, NoWrongUID}
}

// isOn reports whether the scenario leaves an always-on check on.
func isOn(sc *scenarios.Scenario, check string) bool {
	return !slices.ContainsFunc(sc.Checks, func(entry scenarios.Check) bool { return entry.Name == check && entry.Off })
}

func checks(sc *scenarios.Scenario) ([]invariants.Invariant, error) {
	for _, entry := range sc.Checks {
		if builtIn[entry.Name] != nil {
			return nil, at(entry.At, fmt.Errorf("%q is an invariant, not a check; name it under invariants", entry.Name))
		}
		if !slices.Contains(CheckNames(), entry.Name) {
			return nil, at(entry.At, fmt.Errorf("unknown check %q; %s", entry.Name, words.Suggest(entry.Name, CheckNames())))
		}
	}
	var list []invariants.Invariant
	add := func(name string, probes bool, observer func(Waivers) invariants.Observer) {
		if isOn(sc, name) {
			waivers := NewWaivers(sc, name)
			list = append(list, invariants.Invariant{Name: name, AllowIdle: true, Probes: probes, New: func() invariants.Observer { return observer(waivers) }})
		}
	}
	add(Converges, true, func(waivers Waivers) invariants.Observer { return convergence{NewHeartbeats(sc), waivers}.observe })
	add(DeletionsFinish, false, deletionsFinish)
	add(NoPanic, true, noPanic)
	add(NoGoroutineLeak, true, noGoroutineLeak)
	return list, nil
}

func noPanic(waivers Waivers) invariants.Observer {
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
		if waivers.Covers(event.Actor, object, "") {
			return
		}
		run.Judged()
		value, _, _ := strings.Cut(event.Note, "\n")
		run.Fail(replay.Finding{
			Message:  fmt.Sprintf("%s panicked%s: %s", event.Actor, during, value),
			Evidence: []int{event.Pass, event.Seq},
			Details:  event.Stack,
			Cause:    event.Actor + " " + place(event.Stack),
			Waiver:   WaiverText(NoPanic, event.Actor, replay.Ref{}, ""),
		})
	}
}

func noGoroutineLeak(waivers Waivers) invariants.Observer {
	return func(run *invariants.Run, event *replay.Event) {
		if event.Type == replay.Started {
			run.Judged()
		}
		if event.Type != replay.Leaked || waivers.Covers(event.Actor, replay.Ref{}, "") {
			return
		}
		finding := replay.Finding{
			Message:  fmt.Sprintf("a goroutine of %s outlived its shutdown, in state %q.", event.Actor, event.Note),
			Evidence: []int{event.Seq},
			Details:  event.Stack,
			Cause:    event.Actor + " " + place(event.Stack),
			Waiver:   WaiverText(NoGoroutineLeak, event.Actor, replay.Ref{}, ""),
		}
		if event.Actor == "" {
			finding.Message = fmt.Sprintf("a goroutine outlived the controllers' shutdown, in state %q.", event.Note)
			finding.Waiver = "checks:\n  - {name: " + NoGoroutineLeak + ", off: true}"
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
