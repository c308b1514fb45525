package explore

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/replay"
)

// unplayable reports whether a run's departures kept the scenario's own steps from being carried out.
func (s *search) unplayable(verdict replay.Verdict) bool {
	return s.plainPassed && (verdict.Outcome == replay.Invalid || deciding(verdict).Name == "step-refused")
}

// Unjudged is the runs that were inconclusive under one name.
type Unjudged struct {
	Runs  int    `json:"runs"`
	First string `json:"first"`
}

// reason is the message that gave a verdict its outcome, without the values of Secrets.
func (s *search) reason(verdict replay.Verdict) string {
	return redacted(deciding(verdict), &replay.Log{Header: replay.Header{Scenario: s.text}}).Message
}

func (s *search) countUnjudged(verdict replay.Verdict) {
	r, name := s.result, deciding(verdict).Name
	r.Inconclusive++
	if r.Unjudged == nil {
		r.Unjudged = map[string]Unjudged{}
	}
	alike := r.Unjudged[name]
	if alike.Runs++; alike.Runs == 1 {
		alike.First = s.reason(verdict)
	}
	r.Unjudged[name] = alike
}

func (s *search) count(c candidate, verdict replay.Verdict) {
	r, stats := s.result, verdict.Stats
	r.Runs++
	r.narrowUnused(verdict)
	for _, one := range c.moves {
		r.Tried[one.kind]++
	}
	if c.world != nil {
		for _, variation := range c.world.variations {
			r.Varied[variation.Kind]++
		}
	}
	switch {
	case s.unplayable(verdict) && c.world != nil:
		r.Refused++
		return
	case s.unplayable(verdict):
		if r.Unplayable++; r.Unplayable == 1 {
			r.FirstUnplayable = s.reason(verdict)
		}
		return
	case verdict.Outcome == replay.Inconclusive:
		s.countUnjudged(verdict)
	}
	if stats.FaultsIdle > 0 {
		r.IdleRuns++
	} else {
		s.flawless++
	}
	if c.world != nil {
		s.departed++
	}
	if len(c.moves) > 0 && (stats.FaultsFired > s.plainFaults || stats.FaultsIdle == 0) {
		s.departed, s.faulted = s.departed+1, true
		s.compared += stats.Judged[checks.SameOutcome]
	}
	r.Stats.Reconciles += stats.Reconciles
	r.Stats.Calls += stats.Calls
	r.Stats.FaultsFired += stats.FaultsFired
	r.Stats.FaultsIdle += stats.FaultsIdle
	// Many long runs could overflow a Duration.
	r.Stats.VirtualTime = max(r.Stats.VirtualTime, r.Stats.VirtualTime+stats.VirtualTime)
	for name, times := range stats.Judged {
		r.Stats.Judged[name] += times
	}
}

// conclude gives the search its outcome. What would make one run inconclusive does so here only
// if it held for all of them.
func (s *search) conclude() {
	r := s.result
	r.Elapsed, r.Reach = time.Since(s.began), s.reached.result()
	unjudged := func(name, format string, args ...any) {
		r.Findings = append(r.Findings, replay.Finding{Outcome: replay.Inconclusive, Name: name, Message: fmt.Sprintf(format, args...)})
	}
	if s.options.Strict {
		s.raiseWarnings()
	}
	if len(r.Failures)+len(r.Findings) == 0 {
		for _, name := range s.mustJudge {
			if r.Stats.Judged[name] == 0 {
				unjudged(name, "the invariant had nothing to judge in any run; change the history, or set allowIdle.")
			}
		}
		switch {
		case r.Interrupted:
			unjudged("interrupted", "the search was stopped before its end.")
		case !s.plainPassed && len(s.accepted) > 0:
			unjudged("nothing-explored", "the plain run shows an accepted failure, so nothing can be searched around it; fix or waive that.")
		case s.flawless == 0:
			unjudged("fault-never-fired", "a fault of the scenario never fired in any run; run the file by itself to see which.")
		case s.departed == 0:
			unjudged("nothing-explored", "no run departed from the plain one; allow more runs, name a controller that makes calls, or widen explore in the scenario.")
		case s.faulted && s.compared == 0 && slices.Contains(s.plain.Checks, checks.SameOutcome):
			unjudged(checks.SameOutcome, "no run with a fault could be compared with fault-free ones: a retry was still days away, "+
				"or those did not settle. To accept that, add {name: same-outcome, off: true} to checks.")
		}
	}
	outcomes := []replay.Outcome{replay.Passed}
	for _, failure := range r.Failures {
		outcomes = append(outcomes, failure.Finding.Outcome)
	}
	for _, finding := range r.Findings {
		outcomes = append(outcomes, finding.Outcome)
	}
	gravity := []replay.Outcome{replay.Passed, replay.Inconclusive, replay.Nondeterministic, replay.Violated, replay.Invalid}
	r.Outcome = slices.MaxFunc(outcomes, func(a, b replay.Outcome) int { return slices.Index(gravity, a) - slices.Index(gravity, b) })
	if r.Outcome != replay.Passed {
		r.Unused = nil // Runs that ended early have not shown all that the controllers do.
	}
}

// raiseWarnings makes each warning a violation, which follows those that were ones already.
func (s *search) raiseWarnings() {
	r := s.result
	for _, warning := range r.Warnings {
		warning.Finding.Outcome, warning.report.Outcome, warning.report.Findings[0].Outcome = replay.Violated, replay.Violated, replay.Violated
		warning.raised = true
	}
	r.Failures, r.Warnings = append(r.Failures, r.Warnings...), nil
}
