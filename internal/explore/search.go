package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/reconsim/reconsim/internal/kube/match"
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
	// everyCheck also has the checks that compare with other histories, which only varied runs use.
	everyCheck []string
	sweep      []candidate
	worlds     *worlds
	reached    *reached
	mutator    *mutator
	// suspects are in the order that they were found. symptoms and accepted are keyed by symptom.
	suspects   []*suspect
	symptoms   map[string]*suspect
	accepted   map[string]*Accepted
	references func() []reference
	mustJudge  []string
	// departed counts the runs in which a departure took effect, and flawless those with no idle fault.
	departed, flawless int
	plainFaults        int
	taking             sync.Mutex
	// faulted is set once a run has had a departure, and not only a variation.
	faulted bool
	// compared counts how often same-outcome has judged a run that departed.
	compared int
	// open holds the inquiries to shrink, and shrinking says whose turn it is, from 1.
	open      []*inquiry
	shrinking int
	// settledFindings holds what onceSettled has found, by step.
	settledFindings sync.Map
}

// Search explores around a scenario. When ctx ends it saves and returns what it has found, for which
// it still needs the executor. An error means that a file could not be written or no worker could be had.
func Search(ctx context.Context, executor Executor, sc *scenarios.Scenario, options Options) (*Result, error) {
	options.Out = cmp.Or(options.Out, DefaultOut)
	options.Runs = cmp.Or(options.MostRuns(), math.MaxInt)
	if options.ShrinkTime == 0 {
		options.ShrinkTime = min(DefaultShrinkTime, max(cmp.Or(options.Time, DefaultShrinkTime), leastShrinkTime))
	}
	s := &search{
		options: options, began: time.Now(), generated: sc.Generated,
		symptoms: map[string]*suspect{}, accepted: map[string]*Accepted{},
		plain: trial{Schedule: sc.Schedule, Checks: faultChecks(sc)}, everyCheck: exploringChecks(sc), reached: newReached(nil),
		result: &Result{Scenario: sc.Name, Tried: map[string]int{}, Varied: map[string]int{}, Stats: replay.Stats{Judged: map[string]int{}}},
	}
	s.result.options = options
	space, err := newSpace(sc)
	if err != nil {
		s.result.Outcome = replay.Invalid
		s.result.Findings = []replay.Finding{{Outcome: replay.Invalid, Name: string(replay.Invalid), Message: fmt.Sprintf("%s: %v", cmp.Or(sc.Path, sc.Name), err)}}
		return s.result, nil
	}
	base := sc.Clone()
	base.Generated, base.Seed, base.KnownFailure, base.Golden = true, 0, "", ""
	base.Explore = scenarios.Explore{}
	match.JudgeEverySettle(base)
	if s.dispatcher, err = newDispatcher(executor, base); err != nil {
		return nil, err
	}
	s.references = sync.OnceValue(func() []reference {
		if options.SelfContained || sc.Path == "" {
			return nil
		}
		return referencesOf(sc.Path)
	})
	if err = s.runAccepted(ctx); err == nil {
		err = s.run(ctx, space)
	}
	if s.result.Interrupted = ctx.Err() != nil; s.result.Interrupted && errors.Is(err, ctx.Err()) {
		err = nil
	}
	if searched := time.Now(); err == nil && len(s.suspects) > 0 {
		err = s.investigate(ctx)
		s.result.Shrinking = time.Since(searched)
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
	s.worlds, s.reached = newWorlds(s.mutator), newReached(sites)
	// If the plain run fails, every other would fail with it.
	if err := s.take(candidate{}, reply); err != nil || !s.plainPassed {
		return err
	}
	var faults []candidate
	for _, moves := range space.sweep(sites) {
		s.mutator.made.add(fingerprint(scheduleOf(moves)...))
		faults = append(faults, candidate{moves: moves})
	}
	variations, err := s.variedSweep(ctx)
	if err != nil {
		return err
	}
	for i, one := range takingTurns(faults, variations) {
		if s.options.Shard.owns(uint64(i / 2)) {
			s.sweep = append(s.sweep, one)
		}
	}
	s.result.Sweep = len(s.sweep)
	s.reached.await(s.sweep)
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

func (s *search) keepsHanging() bool { return s.result.Unjudged["hang"].Runs >= maxHangs }

func (s *search) over(ctx context.Context) bool {
	failures, _ := s.suspected()
	return ctx.Err() != nil || s.outOfTime() || s.result.Runs >= s.options.Runs ||
		failures >= maxSymptoms || s.keepsHanging() || s.stoppedFast()
}

// plan returns the next generation, of which the first swept runs are the sweep's.
func (s *search) plan(size int) (generation []candidate, swept int) {
	share := size
	if s.result.Runs > headStart {
		share = size - size/3
	}
	generation = slices.Clone(s.sweep[s.result.Swept:min(s.result.Swept+share, len(s.sweep))])
	swept = len(generation)
	for len(generation) < size {
		before := len(generation)
		if moves := s.mutator.next(); moves != nil {
			generation = append(generation, candidate{moves: moves})
		}
		if len(generation) < size {
			if varied, ok := s.worlds.next(); ok {
				generation = append(generation, varied)
			}
		}
		if len(generation) == before {
			break
		}
	}
	return generation, swept
}

func (s *search) trialOf(c candidate) trial {
	if c.world != nil {
		return s.trialIn(c.world, c.moves)
	}
	t := s.plain
	t.Schedule, t.Without.Steps = slices.Concat(t.Schedule, scheduleOf(c.moves)), c.outlasted
	return t
}

// play makes a generation's runs, and takes in their replies in order, each as soon as those before it have come.
func (s *search) play(ctx context.Context, generation []candidate, swept int) error {
	replies, known, taken := make([]*Reply, len(generation)), s.known(), 0
	phase := "random"
	if swept > 0 {
		phase = "sweep"
	}
	ended := func() bool { return s.keepsHanging() || s.stoppedFast() }
	return s.each(len(generation), func(i int) (more bool, err error) {
		reply, err := s.runCandidate(ctx, &generation[i], known)
		if err != nil {
			return false, err
		}
		s.taking.Lock()
		defer s.taking.Unlock()
		for replies[i] = reply; taken < len(replies) && replies[taken] != nil && !ended() && err == nil; taken++ {
			if taken < swept {
				s.result.Swept++
			}
			err = s.take(generation[taken], replies[taken])
		}
		s.report(phase)
		return ctx.Err() == nil && !s.outOfTime() && !ended(), err
	})
}

func (s *search) report(phase string) {
	if s.options.Progress != nil {
		failures, warnings := s.suspected()
		at := Progress{Phase: phase, Runs: s.result.Runs, Sweep: s.result.Sweep, Failures: failures, Warnings: warnings}
		if s.shrinking > 0 {
			at.Shrinking, at.ToShrink, at.Tries = s.shrinking, len(s.open), s.open[s.shrinking-1].shrinker.tries
		}
		s.options.Progress(at)
	}
}

// take counts one run, learns from it, and keeps it if it failed or warned in a new way.
func (s *search) take(c candidate, reply *Reply) error {
	s.count(c, reply.Verdict)
	s.reached.note(s.result.Runs, c, reply)
	if c.world == nil {
		s.mutator.learn(c.moves, reply, reply.Verdict.Outcome == replay.Passed)
	} else if s.worlds.learn(c, reply); reply.Verdict.Outcome == replay.Inconclusive && deciding(reply.Verdict).Name != "hang" {
		return nil // The search chose that history, so it is no shortcoming of the scenario.
	}
	if s.unplayable(reply.Verdict) {
		return nil
	}
	return s.note(s.trialOf(c), reply, len(c.moves) > 0 && c.world == nil)
}
