package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const (
	// Generations grow between these sizes: small ones report early, and large ones keep many workers busy.
	firstGeneration, largestGeneration = 16, 128
	// After headStart runs a sweep that is still going shares each generation with random runs.
	headStart = 640
	// maxSymptoms and maxHangs end a search of a controller so broken that going on would only cost time.
	maxSymptoms = 20
	maxHangs    = 3
)

type search struct {
	*dispatcher
	options Options
	began   time.Time
	result  *Result
	// plain is the scenario as written, with the exploring checks on.
	plain                  trial
	plainPassed, generated bool
	sweep                  [][]move
	mutator                *mutator
	symptoms               map[string]*Failure
	mustJudge              []string
	// departed counts the runs in which a departure took effect, and flawless those with no idle fault.
	departed, flawless, hangs int
	plainFaults               int
	progress                  sync.Mutex
}

// Search explores around a scenario. When ctx ends it saves and returns what it has found, for which
// it still needs the executor. An error means that a file could not be written or no worker could be had.
func Search(ctx context.Context, executor Executor, sc *scenarios.Scenario, options Options) (*Result, error) {
	options.Out = cmp.Or(options.Out, DefaultOut)
	if options.Runs == 0 {
		if options.Runs = DefaultRuns; options.Time > 0 {
			options.Runs = math.MaxInt
		}
	}
	s := &search{
		options: options, began: time.Now(), generated: sc.Generated, symptoms: map[string]*Failure{},
		plain:  trial{Schedule: sc.Schedule, Checks: exploringChecks(sc)},
		result: &Result{Scenario: sc.Name, Tried: map[string]int{}, Stats: replay.Stats{Judged: map[string]int{}}},
	}
	space, err := newSpace(sc)
	if err != nil {
		s.result.Outcome = replay.Invalid
		s.result.Findings = []replay.Finding{{Outcome: replay.Invalid, Name: string(replay.Invalid), Message: fmt.Sprintf("%s: %v", cmp.Or(sc.Path, sc.Name), err)}}
		return s.result, nil
	}
	base := sc.Clone()
	base.Generated, base.Seed, base.KnownFailure, base.Golden = true, 0, "", ""
	base.Explore = scenarios.Explore{}
	if s.dispatcher, err = newDispatcher(executor, base); err != nil {
		return nil, err
	}
	err = s.run(ctx, space)
	if s.result.Interrupted = ctx.Err() != nil; s.result.Interrupted && errors.Is(err, ctx.Err()) {
		err = nil
	}
	s.conclude()
	return s.result, err
}

func (s *search) run(ctx context.Context, space *space) error {
	reply, err := s.runPlain(ctx)
	if err != nil {
		return err
	}
	if reply.Verdict.Outcome == replay.Invalid {
		s.result.Findings = reply.Verdict.Findings
		return nil
	}
	s.plainPassed, s.plainFaults, s.mustJudge = reply.Verdict.Outcome == replay.Passed, reply.Verdict.Stats.FaultsFired, reply.MustJudge
	sites := slices.DeleteFunc(slices.Clone(reply.Sites), func(at site) bool { return !space.includes(at) })
	s.mutator = newMutator(space, sites, s.options.Seed, s.options.Shard)
	// If the plain run fails, every other would fail with it.
	if err := s.take(ctx, nil, reply); err != nil || !s.plainPassed {
		return err
	}
	for i, one := range space.sweep(sites) {
		s.mutator.made.add(fingerprint(scheduleOf(one)...))
		if s.options.Shard.owns(uint64(i)) {
			s.sweep = append(s.sweep, one)
		}
	}
	s.result.Sweep = len(s.sweep)
	for size := firstGeneration; !s.over(ctx); size = min(2*size, largestGeneration) {
		generation, swept := s.plan(min(size, s.options.Runs-s.result.Runs))
		if len(generation) == 0 {
			break
		}
		if err := s.play(ctx, generation, swept); err != nil {
			return err
		}
	}
	return nil
}

// runPlain runs the scenario as it is written, and only if that goes well adds the exploring
// checks, whose fault-free runs would all suffer from whatever is wrong.
func (s *search) runPlain(ctx context.Context) (*Reply, error) {
	written := trial{Schedule: s.plain.Schedule, Strict: !s.generated}
	reply, err := s.patiently(ctx, Request{Trial: written, Steer: true})
	if err != nil || !sound(reply.Verdict) {
		s.plain = written
		return reply, err
	}
	return s.patiently(ctx, Request{Trial: s.plain, Survey: true, Steer: true})
}

// patiently makes a run again if it seemed to hang, as any can on a starved machine.
func (s *search) patiently(ctx context.Context, req Request) (*Reply, error) {
	reply, err := s.do(ctx, req)
	if err == nil && deciding(reply.Verdict).Name == "hang" {
		return s.do(ctx, req)
	}
	return reply, err
}

func (s *search) outOfTime() bool { return s.options.Time > 0 && time.Since(s.began) >= s.options.Time }

func (s *search) over(ctx context.Context) bool {
	return ctx.Err() != nil || s.outOfTime() || s.result.Runs >= s.options.Runs || len(s.symptoms) >= maxSymptoms || s.hangs >= maxHangs ||
		s.options.FailFast && s.violated()
}

func (s *search) violated() bool {
	return slices.ContainsFunc(s.result.Failures, func(f *Failure) bool { return f.Finding.Outcome == replay.Violated })
}

// plan returns the next generation, of which the first swept runs are the sweep's.
func (s *search) plan(size int) (generation [][]move, swept int) {
	share := size
	if s.result.Runs > headStart {
		share = size - size/3
	}
	generation = slices.Clone(s.sweep[s.result.Swept:min(s.result.Swept+share, len(s.sweep))])
	swept = len(generation)
	for len(generation) < size {
		moves := s.mutator.next()
		if moves == nil {
			break
		}
		generation = append(generation, moves)
	}
	return generation, swept
}

func (s *search) trialOf(moves []move) trial {
	t := s.plain
	t.Schedule = slices.Concat(t.Schedule, scheduleOf(moves))
	return t
}

// play makes a generation's runs, and then takes in their replies in order.
func (s *search) play(ctx context.Context, generation [][]move, swept int) error {
	replies, known := make([]*Reply, len(generation)), slices.Sorted(maps.Keys(s.symptoms))
	phase, done, hangs := "random", 0, 0
	if swept > 0 {
		phase = "sweep"
	}
	failed := s.each(len(generation), func(i int) (more bool, err error) {
		if replies[i], err = s.patiently(ctx, Request{Trial: s.trialOf(generation[i]), Steer: true, Known: known}); err != nil {
			return false, err
		}
		s.progress.Lock()
		defer s.progress.Unlock()
		if done++; deciding(replies[i].Verdict).Name == "hang" {
			hangs++
		}
		s.report(phase, done)
		return ctx.Err() == nil && !s.outOfTime() && s.hangs+hangs < maxHangs, nil
	})
	for i, reply := range replies {
		if reply == nil || s.hangs >= maxHangs {
			continue
		}
		if i < swept {
			s.result.Swept++
		}
		if err := s.take(ctx, generation[i], reply); err != nil {
			return err
		}
	}
	return failed
}

func (s *search) report(phase string, pending int) {
	if s.options.Progress != nil {
		s.options.Progress(Progress{Phase: phase, Runs: s.result.Runs + pending, Sweep: s.result.Sweep, Failures: len(s.result.Failures)})
	}
}

// take counts one run, learns from it, and investigates it if it failed in a new way.
func (s *search) take(ctx context.Context, moves []move, reply *Reply) error {
	s.count(moves, reply.Verdict)
	s.mutator.learn(moves, reply, reply.Verdict.Outcome == replay.Passed)
	found := deciding(reply.Verdict)
	if found.Outcome == replay.Passed || s.unplayable(reply.Verdict) {
		return nil
	}
	failure := s.symptoms[symptom(found)]
	if failure == nil {
		if len(s.symptoms) >= maxSymptoms || s.options.FailFast && s.violated() {
			return nil
		}
		var err error
		if failure, err = s.investigate(ctx, s.trialOf(moves), reply); err != nil {
			return err
		}
		s.symptoms[symptom(found)] = failure
	}
	failure.Runs++
	return nil
}
