package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// NeverWorked names the finding for a run that broke no rule only because a controller did nothing right.
const NeverWorked = "never-worked"

// asserts reports whether the scenario itself promised something that then held, in a run that has no findings.
func (s *Set) asserts() bool {
	judged := s.Judged()
	for _, invariant := range s.list {
		if judged[invariant.Name] > 0 && !slices.Contains(Names(), invariant.Name) {
			return true
		}
	}
	return s.scenario.Golden != "" || expects(s.scenario.Steps)
}

func expects(steps []scenarios.Step) bool {
	return slices.ContainsFunc(steps, func(step scenarios.Step) bool {
		return step.Expect != nil || step.Interleave != nil && expects(step.Interleave.Steps)
	})
}

// neverWorked returns a finding for each controller that never worked.
func neverWorked(events []*replay.Event) (findings []replay.Finding) {
	s := effortsIn(events)
	if s == nil {
		return nil
	}
	anyBusy := slices.ContainsFunc(s.all, func(e *effort) bool { return e.reconciled || e.asked || e.process })
	for _, e := range s.all {
		t, found := s.whyNot(e)
		// A panic in a run with no findings has been waived, and one of several controllers may have nothing to do.
		if !found || e.panicked || t.cause == idle && anyBusy {
			continue
		}
		findings = append(findings, replay.Finding{
			Outcome: replay.Inconclusive, Name: NeverWorked, Cause: e.name + " " + t.cause, Event: s.end.Seq, Evidence: t.evidence,
			Message: fmt.Sprintf("%s never worked, so the checks had nothing to judge: %s.", e.name, strings.TrimSuffix(t.text, ".")),
			Details: []string{"if that is what the scenario is about, say what should hold with an expect step or an invariant"},
		})
	}
	return findings
}

func (s *efforts) whyNot(e *effort) (t trouble, found bool) {
	if e.invalid != nil && !e.created {
		return trouble{"invalid", "all its creates were refused as invalid: " + e.invalid.Call.Message, []int{e.invalid.Seq}}, true
	}
	if e.worked {
		return t, false
	}
	if a := e.failure; a != nil {
		if a.ended.Result.Terminal && !s.stepped {
			return t, false // Giving up is an answer, and no step asked for another.
		}
		text := fmt.Sprintf("it kept failing on %s: %s", a.subject(), a.errorText())
		return trouble{"failing", text, []int{a.began.Seq, a.ended.Seq}}, true
	}
	left := s.left(e)
	if len(left) == 0 {
		return t, false
	}
	t = left[0]
	_, t.text, _ = strings.Cut(t.text, ": ")
	if rest, ok := strings.CutPrefix(t.text, e.name+" "); ok {
		t.text = "it " + rest
	}
	return t, true
}
