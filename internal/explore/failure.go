package explore

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// investigate confirms, shrinks and saves a run that failed in a new way. Once ctx has ended it
// saves what it has. It returns the failure that the run belongs to.
func (s *search) investigate(ctx context.Context, t trial, reply *Reply) (*Failure, error) {
	found := deciding(reply.Verdict)
	failure := &Failure{Finding: found, FirstRun: s.result.Runs, After: time.Since(s.began), Found: sizeOf(t.applyTo(s.base))}
	s.report("shrink", 0)
	saving := context.WithoutCancel(ctx)
	if found.Outcome == replay.Violated {
		divergence, err := s.confirm(saving, t, reply)
		if err != nil {
			return nil, err
		}
		if divergence != nil {
			return s.nondeterministic(saving, failure, t, *divergence)
		}
	}
	// Each try at a hang would cost the watchdog's whole wait.
	if found.Outcome == replay.Violated || found.Name == "not-modelled" {
		shrinker := &shrinker{dispatcher: s.dispatcher, best: t, finding: found, needsDeparture: s.plainPassed, strict: !s.generated}
		if err := shrinker.shrink(ctx); err != nil && ctx.Err() == nil {
			return nil, err
		}
		t = shrinker.best
	}
	sc, log, err := s.rehearse(saving, t)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(log.Verdict().Findings, func(f replay.Finding) bool { return symptom(f) == symptom(found) })
	if i < 0 && found.Outcome == replay.Violated {
		return s.nondeterministic(saving, failure, t, unrepeatable(found))
	}
	if i >= 0 {
		failure.Finding = log.Verdict().Findings[i]
	}
	failure.roots = roots(failure.Finding, sc.Schedule, log)
	for _, earlier := range s.result.Failures {
		if slices.ContainsFunc(failure.roots, func(root string) bool { return slices.Contains(earlier.roots, root) }) {
			earlier.Also = append(earlier.Also, reportOf(failure.Finding, log).Findings[0].Finding)
			return earlier, nil
		}
	}
	return failure, s.save(failure, sc, log)
}

// confirm makes the run again, and returns how it differed, if it did.
func (s *search) confirm(ctx context.Context, t trial, first *Reply) (*replay.Finding, error) {
	again := func() (*replay.Log, error) { return s.logged(ctx, t) }
	log, err := replay.ReadLog(bytes.NewReader(first.Log))
	if first.Log == nil { // Its worker died, so a repeat has to stand in for it.
		if log, err = again(); err == nil && symptom(deciding(*log.Verdict())) != symptom(deciding(first.Verdict)) {
			return new(unrepeatable(deciding(first.Verdict))), nil
		}
		return nil, err
	}
	if err != nil {
		return nil, err
	}
	return gate.Confirm(log, 1, again)
}

func unrepeatable(found replay.Finding) replay.Finding {
	return replay.Finding{
		Outcome: replay.Nondeterministic, Name: string(replay.Nondeterministic),
		Message: fmt.Sprintf("a run failed %s, and the same run made again did not.", found.Name),
		Details: []string{"if the controller ranges over a map or races on a select, simrun test makes that repeatable"},
	}
}

// nondeterministic saves the first run that could not be repeated. Others are only listed with it.
func (s *search) nondeterministic(ctx context.Context, failure *Failure, t trial, divergence replay.Finding) (*Failure, error) {
	sc, log, err := s.rehearse(ctx, t)
	if err != nil {
		return nil, err
	}
	unconfirmed := reportOf(failure.Finding, log).Findings[0].Finding
	for _, earlier := range s.result.Failures {
		if earlier.Finding.Outcome == replay.Nondeterministic {
			earlier.Also = append(earlier.Also, unconfirmed)
			return earlier, nil
		}
	}
	failure.Finding, failure.Also = divergence, []replay.Finding{unconfirmed}
	return failure, s.save(failure, sc, log)
}

// reportOf sets a finding beside its events, with Secrets' values taken out.
func reportOf(finding replay.Finding, log *replay.Log) report.Result {
	return report.NewResult(log, report.Options{Verdict: &replay.Verdict{Outcome: finding.Outcome, Findings: []replay.Finding{finding}}})
}

// rehearse turns a trial into an ordinary scenario, and runs that as it will be read from its file.
func (s *search) rehearse(ctx context.Context, t trial) (*scenarios.Scenario, *replay.Log, error) {
	sc := t.applyTo(s.base)
	sc.Generated = s.generated
	sc.Schedule = each(sc.Schedule, func(d scenarios.Departure) scenarios.Departure {
		if *nthOf(d) == 1 {
			return withNth(d, 0)
		}
		return d
	})
	text, err := sc.YAML()
	if err == nil {
		sc, err = scenarios.Parse(text, sc.Name+".yaml")
	}
	if err != nil {
		return nil, nil, err
	}
	file, err := newDispatcher(s.executor, sc)
	if err != nil {
		return nil, nil, err
	}
	log, err := file.logged(ctx, trial{Schedule: sc.Schedule, Checks: t.Checks})
	return sc, log, err
}
