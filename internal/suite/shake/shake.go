package shake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Options size a search.
type Options struct {
	// Seed is the first of Runs seeds. Parallel runs go on at once.
	Seed           int64
	Runs, Parallel int
	// Only, if set, is what every run meets. Otherwise they take turns at Lag and LagAndRefuse.
	Only Faults
}

// Kind says what a spec's failures amount to.
type Kind int

const (
	// Repeats is a failure that its trial brings about again.
	Repeats Kind = iota
	// Varies is one that it did not, so that something else is left to chance.
	Varies
	// Late is a spec that gave up while the controllers were catching up with injected delays.
	Late
	// Follows is a spec that failed only after another had.
	Follows
)

// Failure is a spec that failed in some runs.
type Failure struct {
	Result
	Kind  Kind
	Trial Trial
	// Times counts the runs in which it failed.
	Times int
}

// Blamed reports whether the suite or its controllers are at fault.
func (f Failure) Blamed() bool { return f.Kind == Repeats || f.Kind == Varies }

// Outcome is what a search found.
type Outcome struct {
	Runs, Specs, Injected int
	Failures              []Failure
}

// ErrNoSpecs is returned for a suite that reports no result.
var ErrNoSpecs = errors.New("no spec ran on virtual time: that needs envtest.VirtualTime or envtest.Test, and no real servers")

// sighting is one failure of a spec. first is set if none came before it in its run.
type sighting struct {
	Result
	trial Trial
	first bool
}

// Run runs a suite once as it is, and then under each seed.
func Run(ctx context.Context, s Suite, options Options) (*Outcome, error) {
	trials := []Trial{{Seed: options.Seed}}
	for i := range options.Runs {
		trials = append(trials, Trial{Seed: options.Seed + int64(i), Faults: cmp.Or(options.Only, []Faults{Lag, LagAndRefuse}[i%2])})
	}
	runs := make([][]Result, len(trials))
	var err error
	switch runs[0], err = s.run(ctx, trials[0]); {
	case err != nil:
		return nil, err
	case len(runs[0]) == 0:
		return nil, ErrNoSpecs
	case runs[0][0].Name == wholeSuite:
		return nil, fmt.Errorf("it fails before any spec, with no fault injected:\n%s", runs[0][0].Message)
	}
	if err := each(ctx, options.Parallel, len(trials)-1, func(ctx context.Context, i int) (err error) {
		runs[i+1], err = s.run(ctx, trials[i+1])
		return err
	}); err != nil {
		return nil, err
	}

	outcome := &Outcome{Runs: len(trials), Specs: len(runs[0])}
	var names []string
	sightings := map[string][]sighting{}
	for i, results := range runs {
		for j, result := range results {
			if outcome.Injected += result.Injected; !result.Failed {
				continue
			}
			if sightings[result.Name] == nil {
				names = append(names, result.Name)
			}
			sightings[result.Name] = append(sightings[result.Name], sighting{result, trials[i], firstFailure(results) == j})
		}
	}
	outcome.Failures = make([]Failure, len(names))
	err = each(ctx, options.Parallel, len(names), func(ctx context.Context, i int) (err error) {
		outcome.Failures[i], err = s.confirm(ctx, sightings[names[i]])
		return err
	})
	slices.SortStableFunc(outcome.Failures, func(a, b Failure) int { return cmp.Compare(a.Kind, b.Kind) })
	return outcome, err
}

func each(ctx context.Context, parallel, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(parallel, 1))
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

func firstFailure(results []Result) int {
	return slices.IndexFunc(results, func(r Result) bool { return r.Failed })
}

// sightingsTried bounds the failures of one spec that are run again.
const sightingsTried = 3

// confirm finds the smallest part of the suite in which a spec is the first to fail, for the same reason.
func (s Suite) confirm(ctx context.Context, seen []sighting) (Failure, error) {
	rank := func(one sighting) (rank int) {
		for _, worse := range []bool{one.Late, !one.first, one.trial.Faults != None, one.trial.Faults == LagAndRefuse} {
			if rank *= 2; worse {
				rank++
			}
		}
		return rank
	}
	slices.SortStableFunc(seen, func(a, b sighting) int { return cmp.Compare(rank(a), rank(b)) })
	failure := Failure{Result: seen[0].Result, Trial: seen[0].trial, Times: len(seen), Kind: Follows}
	if seen[0].Late {
		failure.Kind = Late
		return failure, nil
	} else if seen[0].first {
		failure.Kind = Varies
	}
	for _, one := range seen[:min(len(seen), sightingsTried)] {
		for i, selection := range one.Selections {
			whole := i == len(one.Selections)-1
			if one.Late || whole && !one.first {
				break
			}
			trial := Trial{one.trial.Seed, one.trial.Faults, selection}
			again, err := s.repeat(ctx, trial, one.Result)
			if err != nil {
				return failure, err
			} else if again == nil {
				continue
			}
			// A spec may need its neighbours, and then fails without them whatever is injected.
			// If it does so in the whole suite, the seed's order of specs is what breaks it.
			if trial.Faults != None {
				plain := Trial{trial.Seed, None, selection}
				anyway, err := s.repeat(ctx, plain, one.Result)
				switch {
				case err != nil:
					return failure, err
				case anyway != nil && !whole:
					continue
				case anyway != nil:
					trial, again = plain, anyway
				}
			}
			failure.Result, failure.Trial, failure.Kind = *again, trial, Repeats
			return failure, nil
		}
	}
	return failure, nil
}

// repeat returns the first failure of a trial, if that is the one wanted.
func (s Suite) repeat(ctx context.Context, trial Trial, wanted Result) (*Result, error) {
	results, err := s.run(ctx, trial)
	if i := firstFailure(results); i >= 0 && results[i].Name == wanted.Name && results[i].Place == wanted.Place && !results[i].Late {
		return &results[i], err
	}
	return nil, err
}
