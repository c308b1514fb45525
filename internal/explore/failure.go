package explore

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// interruptedShrinking is how long shrinking may go on once the search has been interrupted.
// It is well inside the 30 s that Kubernetes gives a pod to stop.
const interruptedShrinking = 10 * time.Second

// equalRuns must agree before a failure is shrunk with one run for each variant. Two would often agree by luck.
const equalRuns = 5

// inquiry is a suspect that has been confirmed, and is a report of its own.
type inquiry struct {
	*suspect
	shrinker *shrinker
	repeats  gate.Repeats
}

// investigate confirms the suspects, folds those of one bug together, and shrinks and saves what is
// left. The worst goes first, so a lesser symptom is folded into a worse one and never the reverse.
func (s *search) investigate(ctx context.Context) error {
	saving := context.WithoutCancel(ctx)
	end := time.Now().Add(s.options.ShrinkTime)
	budget, cancel := context.WithDeadline(saving, end)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		select {
		case <-time.After(interruptedShrinking):
			cancel()
		case <-budget.Done():
		}
	})()

	slices.SortStableFunc(s.suspects, func(a, b *suspect) int { return worstFirst(a.Failure, b.Failure) })
	var open []*inquiry
	for _, one := range s.suspects {
		s.report("shrink")
		q, err := s.confirm(saving, one)
		if err == nil && q != nil {
			q, err = s.fold(budget, q, open)
		}
		if err != nil {
			return err
		}
		if q != nil {
			open = append(open, q)
		}
	}
	for i, q := range open {
		s.open, s.shrinking = open, i+1
		s.report("shrink")
		share, cancel := context.WithTimeout(budget, time.Until(end)/time.Duration(len(open)-i))
		err := q.shrink(share, (*shrinker).shrink)
		cancel()
		if err == nil {
			err = s.close(saving, q)
		}
		if err != nil {
			return err
		}
	}
	slices.SortStableFunc(s.result.Failures, worstFirst)
	return s.removeDrafts()
}

// confirm makes a suspect's run again. It returns nil for one that did not come again, which it saves.
func (s *search) confirm(ctx context.Context, one *suspect) (*inquiry, error) {
	q := &inquiry{suspect: one, shrinker: &shrinker{
		dispatcher: s.dispatcher, best: one.trial, finding: one.Finding, patience: 1,
		needsDeparture: one.departed, needsSound: one.sound, strict: !s.generated, keepsFiles: len(s.references()) > 0,
		tried: func() { s.report("shrink") },
	}}
	if !report.Blames(one.Finding) {
		return q, nil
	}
	again := func() (*replay.Log, error) { return s.logged(ctx, one.trial) }
	shows := func(log *replay.Log) bool { return gate.Breaks(*log.Verdict(), one.Finding.Name) }
	var first *replay.Log
	var err error
	if one.log == nil { // Its worker died, so a repeat has to stand in for it.
		first, q.repeats, err = untilShown(shows, again)
		q.repeats.Runs, q.repeats.Shown = q.repeats.Runs+1, q.repeats.Shown+1
	} else if first, err = replay.ReadLog(bytes.NewReader(one.log)); err == nil {
		q.repeats, err = gate.Repeats{Runs: 1, Shown: 1, Least: equalRuns}.Continue(first, shows, again)
	}
	if err != nil {
		return nil, err
	}
	if q.repeats.Shown < 2 {
		return nil, s.unconfirmed(one, first, q.repeats)
	}
	if q.repeats.Divergence != nil {
		q.shrinker.byChance, q.shrinker.patience = true, min(2*q.repeats.Runs/q.repeats.Shown, maxPatience)
	}
	return q, nil
}

// untilShown makes a run until it shows a failure, and returns the last log.
func untilShown(shows func(*replay.Log) bool, again gate.Again) (log *replay.Log, repeats gate.Repeats, err error) {
	for repeats.Shown == 0 && repeats.Runs < gate.MostRuns {
		last := log
		if log, err = again(); err != nil {
			return nil, repeats, err
		}
		if repeats.Runs++; shows(log) {
			repeats.Shown++
		}
		if repeats.Shown > 0 && last != nil {
			repeats.Divergence = report.Divergence(log, last)
		}
	}
	return log, repeats, nil
}

// shrink runs one of the shrinker's passes for as long as ctx allows.
func (q *inquiry) shrink(ctx context.Context, pass func(*shrinker, context.Context) error) error {
	// Each try at a hang would cost the watchdog's whole wait.
	if !report.Blames(q.Finding) && q.Finding.Name != "not-modelled" {
		return nil
	}
	err := pass(q.shrinker, ctx)
	if err != nil && ctx.Err() != nil {
		q.OutOfTime, err = true, nil
	}
	return err
}

// fold cuts an inquiry's departures, which tells where they strike. If an open one of the same
// level has the same root, it lists the inquiry there and returns nil.
func (s *search) fold(ctx context.Context, q *inquiry, open []*inquiry) (*inquiry, error) {
	if !slices.Contains(endStates, q.Finding.Name) || len(s.suspects) == 1 {
		return q, nil
	}
	// Departures that may be needless say nothing about the root.
	if err := q.shrink(ctx, (*shrinker).cutDepartures); err != nil || q.OutOfTime {
		return q, err
	}
	log, err := s.logged(context.WithoutCancel(ctx), q.shrinker.best)
	if err != nil {
		return nil, err
	}
	found, shown := q.shrinker.find(*log.Verdict())
	if !shown {
		return q, nil
	}
	q.roots = roots(found, q.shrinker.best.Schedule, log)
	for _, worse := range open {
		shared := slices.ContainsFunc(q.roots, func(root string) bool { return slices.Contains(worse.roots, root) })
		if shared && worse.Finding.Outcome == q.Finding.Outcome {
			worse.Also, worse.Runs = append(worse.Also, redacted(found, log)), worse.Runs+q.Runs
			return nil, nil
		}
	}
	return q, nil
}

// close saves an inquiry's smallest trial, once that has failed as it will from its file.
func (s *search) close(ctx context.Context, q *inquiry) error {
	shows := func(log *replay.Log) bool {
		_, shown := q.shrinker.find(*log.Verdict())
		return shown || !report.Blames(q.Finding)
	}
	var (
		sc      *scenarios.Scenario
		log     *replay.Log
		repeats gate.Repeats
	)
	// A failure that hangs on chance may have become too rare as it shrank.
	for _, t := range []trial{q.shrinker.best, q.trial} {
		var again gate.Again
		var err error
		if sc, again, err = s.rehearsal(ctx, t); err != nil {
			return err
		}
		if log, repeats, err = untilShown(shows, again); err != nil {
			return err
		}
		if repeats.Shown == 0 {
			continue
		}
		if repeats.Divergence != nil || q.shrinker.byChance {
			if repeats, err = repeats.Continue(log, shows, again); err != nil {
				return err
			}
		}
		if found, shown := q.shrinker.find(*log.Verdict()); shown {
			q.Finding = found
		}
		if repeats.Divergence == nil {
			repeats = q.repeats
		}
		q.Finding.Details, q.byChance = slices.Concat(q.Finding.Details, repeats.Account()), repeats.Divergence != nil
		if sizeOf(sc) != q.Found || t.World != q.trial.World {
			q.Changes = asFound(q.Changes)
		}
		var faultFree *replay.Log
		if t.Schedule, t.Checks = nil, nil; q.departed && report.Blames(q.Finding) {
			if faultFree, err = s.logged(ctx, t); err != nil {
				return err
			}
		}
		return s.save(q.Failure, sc, log, faultFree)
	}
	repeats.Runs++
	return s.unconfirmed(q.suspect, log, repeats)
}

const beforeShrinking = "before shrinking, "

// asFound marks changes as those of the run that was found. Which of them shrinking has undone cannot be told,
// since each variation rewrites the whole history. Each is marked, because a saved file gives each its own line.
func asFound(changes []string) (marked []string) {
	for _, change := range changes {
		marked = append(marked, beforeShrinking+change)
	}
	return marked
}

// unconfirmed saves the first run whose failure did not come again. Others are only listed with it.
// A warning stays one, since it must not fail the search.
func (s *search) unconfirmed(one *suspect, log *replay.Log, repeats gate.Repeats) error {
	sc := s.asFile(one.trial)
	if one.Finding.Outcome == replay.Warned {
		one.Finding.Details = slices.Concat(one.Finding.Details, []string{""}, repeats.Unconfirmed().Details)
		return s.save(one.Failure, sc, log, nil)
	}
	seen := redacted(one.Finding, log)
	for _, earlier := range s.result.Failures {
		if earlier.Finding.Outcome == replay.Nondeterministic {
			earlier.Also = append(earlier.Also, seen)
			return nil
		}
	}
	one.Finding, one.Also = repeats.Unconfirmed(), []replay.Finding{seen}
	return s.save(one.Failure, sc, log, nil)
}

// reportOf sets a finding beside its events, with Secrets' values taken out.
func reportOf(finding replay.Finding, log, faultFree *replay.Log) report.Result {
	verdict := &replay.Verdict{Outcome: finding.Outcome, Findings: []replay.Finding{finding}}
	return report.NewResult(log, report.Options{Verdict: verdict, FaultFree: faultFree})
}

func redacted(finding replay.Finding, log *replay.Log) replay.Finding {
	return reportOf(finding, log, nil).Findings[0].Finding
}

// asFile turns a trial into an ordinary scenario.
func (s *search) asFile(t trial) *scenarios.Scenario {
	sc := t.applyTo(s.base)
	sc.Generated = s.generated
	sc.Schedule = each(sc.Schedule, func(d scenarios.Departure) scenarios.Departure {
		if *nthOf(d) == 1 {
			return withNth(d, 0)
		}
		return d
	})
	return sc
}

// rehearsal returns a trial's scenario, and a way to run that as it will be read from its file.
func (s *search) rehearsal(ctx context.Context, t trial) (*scenarios.Scenario, gate.Again, error) {
	text, err := s.asFile(t).YAML()
	if err != nil {
		return nil, nil, err
	}
	sc, err := scenarios.Parse(text, s.base.Name+".yaml")
	if err != nil {
		return nil, nil, err
	}
	file, err := newDispatcher(s.executor, sc)
	return sc, func() (*replay.Log, error) {
		return file.logged(ctx, trial{Schedule: sc.Schedule, Checks: t.Checks, Varied: t.Varied})
	}, err
}
