package explore

import (
	"cmp"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/replay"
)

// suspect is the first run that showed a symptom. It is investigated once the search has ended.
type suspect struct {
	*Failure
	trial trial
	// log is empty if the run's worker died.
	log []byte
	// departed is set if the plain run does not show it, and sound if its own run has no other fault.
	departed, sound bool
	// draft is the file that holds it until it has been shrunk.
	draft string
}

// notable returns what a search reports of a run: its failures, the deciding one first, or else its warnings.
// The warnings of a run that fails are mostly that failure's wake.
func notable(v replay.Verdict) []replay.Finding {
	if v.Outcome == replay.Passed {
		return v.Warnings
	}
	return v.Findings
}

// note keeps a run that fails or warns in a new way, and counts one that does so in a known way.
func (s *search) note(t trial, reply *Reply, departed bool) error {
	for _, found := range notable(reply.Verdict) {
		if found.Outcome != replay.Warned && found.Outcome != reply.Verdict.Outcome {
			break
		}
		if accepted := s.acceptedAs(found); accepted != nil {
			accepted.Runs++
			continue
		}
		if err := s.suspect(found, t, reply, departed); err != nil || found.Outcome != replay.Warned {
			return err
		}
	}
	return nil
}

func (s *search) suspect(found replay.Finding, t trial, reply *Reply, departed bool) error {
	if known := s.symptoms[symptom(found)]; known != nil {
		known.Runs++
		return nil
	}
	warning := found.Outcome == replay.Warned
	if failures, warnings := s.suspected(); warning && warnings >= maxSymptoms || !warning && failures >= maxSymptoms {
		return nil
	}
	one := &suspect{
		Failure: &Failure{Finding: found, Changes: t.changes, FirstRun: s.result.Runs, After: time.Since(s.began), Runs: 1, Found: sizeOf(t.applyTo(s.base))},
		trial:   t, log: reply.Log, departed: departed, sound: sound(reply.Verdict),
	}
	s.symptoms[symptom(found)], s.suspects = one, append(s.suspects, one)
	return s.announce(one)
}

func (s *search) suspected() (failures, warnings int) {
	for _, one := range s.suspects {
		if one.Finding.Outcome == replay.Warned {
			warnings++
		}
	}
	return len(s.suspects) - warnings, warnings
}

// fails reports whether a finding keeps the search from passing.
func (s *search) fails(found replay.Finding) bool {
	return found.Outcome != replay.Warned || s.options.Strict
}

// stoppedFast reports whether a search that ends at its first failure has met it.
func (s *search) stoppedFast() bool {
	return s.options.FailFast && slices.ContainsFunc(s.suspects, func(one *suspect) bool { return s.fails(one.Finding) })
}

// known lists the symptoms for which no log is needed.
func (s *search) known() []string {
	var known []string
	for symptom := range s.symptoms {
		known = append(known, symptom)
	}
	for symptom := range s.accepted {
		known = append(known, symptom)
	}
	slices.Sort(known)
	return known
}

var byUrgency = []replay.Outcome{replay.Violated, replay.Nondeterministic, replay.Inconclusive, replay.Warned}

// worstFirst orders failures by their outcome, then by their harm, then as they were found.
func worstFirst(a, b *Failure) int {
	return cmp.Or(
		cmp.Compare(slices.Index(byUrgency, a.Finding.Outcome), slices.Index(byUrgency, b.Finding.Outcome)),
		cmp.Compare(checks.Harm(a.Finding), checks.Harm(b.Finding)),
		cmp.Compare(a.FirstRun, b.FirstRun),
	)
}
