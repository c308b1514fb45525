package explore

import (
	"context"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// maxShrinkTries bounds the variants tried for one failure, and maxPatience the runs of each.
const (
	maxShrinkTries = 400
	maxPatience    = 8
)

var roundLengths = []time.Duration{10 * time.Millisecond, time.Second, 10 * time.Second, time.Minute}

// shrinker cuts a failing trial down while it fails in the same way.
type shrinker struct {
	*dispatcher
	best    trial
	finding replay.Finding
	// needsDeparture is set if the scenario passes without departures, as every smaller one then must:
	// otherwise cutting the step that an expect waits for would look like a simpler way to fail it.
	needsDeparture bool
	// needsSound is set for a warning from a run that passed, as every smaller one then must.
	needsSound bool
	strict     bool
	// keepsFiles cuts the objects of one file together, so that the result can refer to the file.
	keepsFiles bool
	// byChance is set if equal runs differ. A variant then has patience runs in which to break the same check.
	byChance bool
	patience int
	tries    int
	// tried is called after each batch of variants.
	tried func()
}

// shrink leaves the smallest trial that it reached in best, even if it returns an error.
func (s *shrinker) shrink(ctx context.Context) error {
	// The other checks only cost time, and the file should switch on just the one that fails.
	only := s.best
	only.Checks = slices.DeleteFunc(slices.Clone(only.Checks), func(name string) bool { return name != s.finding.Name })
	if _, err := s.adoptFirst(ctx, []trial{only}); err != nil {
		return err
	}
	for progress := true; progress; {
		before := s.size()
		for _, pass := range []func(context.Context) error{s.cutDepartures, s.simplifyDepartures, s.cutScenario, s.simplifyWorld} {
			if err := pass(ctx); err != nil {
				return err
			}
		}
		progress = s.size() < before
	}
	return nil
}

func (s *shrinker) size() int {
	cut := s.best.Without
	return len(s.best.Schedule) - len(cut.Steps) - len(cut.Objects) - len(cut.Controllers) - len(cut.Invariants) - len(cut.PodRules)
}

// adoptFirst takes the first candidate that still fails, and returns its index or -1. Later ones may
// be running meanwhile, but they are neither taken nor counted, so the number of workers does not matter.
func (s *shrinker) adoptFirst(ctx context.Context, candidates []trial) (int, error) {
	candidates = candidates[:min(len(candidates), maxShrinkTries-s.tries)]
	fails := make([]bool, len(candidates))
	err := s.each(len(candidates), func(i int) (more bool, err error) {
		fails[i], err = s.stillFails(ctx, candidates[i])
		return !fails[i], err
	})
	defer s.tried()
	first := slices.Index(fails, true)
	if first < 0 {
		s.tries += len(candidates)
		return first, err
	}
	s.tries += first + 1
	s.best = candidates[first]
	return first, err
}

func (s *shrinker) stillFails(ctx context.Context, t trial) (bool, error) {
	if valid := t.applyTo(s.base).Validate() == nil; !valid {
		return false, nil // it names a controller that has been cut
	}
	for try := 1; ; try++ {
		reply, err := s.do(ctx, Request{Trial: t})
		if err != nil {
			return false, err
		}
		if _, shown := s.find(reply.Verdict); shown && (!s.needsSound || sound(reply.Verdict)) {
			break
		}
		if try >= s.patience {
			return false, nil
		}
	}
	if !s.needsDeparture {
		return true, nil
	}
	t.Schedule, t.Strict = nil, s.strict
	reply, err := s.do(ctx, Request{Trial: t})
	if err != nil {
		return false, err
	}
	_, shown := s.find(reply.Verdict)
	return sound(reply.Verdict) && !shown, nil
}

// find returns the verdict's form of the finding that is being shrunk.
func (s *shrinker) find(verdict replay.Verdict) (replay.Finding, bool) {
	for _, f := range slices.Concat(verdict.Findings, verdict.Warnings) {
		alike := symptom(f) == symptom(s.finding) && checks.RefusedField(f) == checks.RefusedField(s.finding)
		if f.Outcome == s.finding.Outcome && (alike || s.byChance && f.Name == s.finding.Name) {
			return f, true
		}
	}
	return replay.Finding{}, false
}

// untilStuck adopts candidates for as long as any still fails.
func (s *shrinker) untilStuck(ctx context.Context, candidates func() []trial) error {
	for {
		if first, err := s.adoptFirst(ctx, candidates()); first < 0 || err != nil {
			return err
		}
	}
}

func (s *shrinker) cutDepartures(ctx context.Context) error {
	return s.untilStuck(ctx, func() []trial {
		var candidates []trial
		for i := range s.best.Schedule {
			candidate := s.best
			candidate.Schedule = without(s.best.Schedule, []int{i})
			if len(candidate.Schedule) > 0 || !s.needsDeparture {
				candidates = append(candidates, candidate)
			}
		}
		return candidates
	})
}

func (s *shrinker) simplifyDepartures(ctx context.Context) error {
	for i := range s.best.Schedule {
		for _, simpler := range []func(scenarios.Departure) []scenarios.Departure{earlier, gentler, shorter} {
			var candidates []trial
			for _, departure := range simpler(s.best.Schedule[i]) {
				candidate := s.best
				candidate.Schedule = slices.Clone(s.best.Schedule)
				candidate.Schedule[i] = departure
				candidates = append(candidates, candidate)
			}
			if _, err := s.adoptFirst(ctx, candidates); err != nil {
				return err
			}
		}
	}
	return nil
}

// earlier moves a departure to one of the first actions of its kind, after which less of the history is needed.
func earlier(d scenarios.Departure) []scenarios.Departure {
	var simpler []scenarios.Departure
	for nth := 1; nth < min(*nthOf(d), 4); nth++ {
		simpler = append(simpler, withNth(d, nth))
	}
	return simpler
}

func gentler(d scenarios.Departure) []scenarios.Departure {
	switch {
	case d.Fail != nil && d.Fail.Times > 1:
		return []scenarios.Departure{withTimes(d, 0)}
	case d.Hold != nil && d.Hold.Relist:
		d = clone(d)
		d.Hold.Relist = false
		return []scenarios.Departure{d}
	case d.Shuffle%2 == 1 || d.Shuffle > 32:
		// Under the exact runtime an even seed gives one map order for the whole run, which survives cuts.
		var seeds []scenarios.Departure
		for seed := int64(2); seed <= 32; seed += 2 {
			seeds = append(seeds, scenarios.Departure{Shuffle: seed})
		}
		return seeds
	}
	return nil
}

func shorter(d scenarios.Departure) []scenarios.Departure {
	var simpler []scenarios.Departure
	if d.Crash != nil && d.Crash.DownFor > 0 {
		simpler = append(simpler, withLength(d, 0))
	}
	for _, length := range roundLengths {
		if scenarios.Duration(length) < *lengthOf(d) {
			simpler = append(simpler, withLength(d, scenarios.Duration(length)))
		}
	}
	return simpler
}

// cutScenario drops steps, objects, rules for pods, controllers and invariants.
func (s *shrinker) cutScenario(ctx context.Context) error {
	if !s.needsDeparture && !s.best.Varied && !s.builtIn() {
		return nil // an assertion that fails as written would also fail with its subject cut out
	}
	base := s.best.World.Apply(s.base)
	steps := len(base.Steps)
	if s.finding.Name == checks.SameEnd {
		steps = 0 // With one of two histories cut, their ends would differ for that reason.
	}
	for _, part := range []struct {
		total int
		cut   func(*cuts) *[]int
	}{
		{len(base.Invariants), func(c *cuts) *[]int { return &c.Invariants }},
		{steps, func(c *cuts) *[]int { return &c.Steps }},
		{len(base.Objects), func(c *cuts) *[]int { return &c.Objects }},
		{len(base.Pods), func(c *cuts) *[]int { return &c.PodRules }},
		{len(s.base.Controllers), func(c *cuts) *[]int { return &c.Controllers }},
	} {
		for chunk := part.total - len(*part.cut(&s.best.Without)); chunk > 0; chunk /= 2 {
			if err := s.cutChunks(ctx, part.total, chunk, part.cut); err != nil {
				return err
			}
		}
	}
	return nil
}

// builtIn reports whether the failure is of a rule about behaviour, which nothing missing can break.
func (s *shrinker) builtIn() bool {
	return slices.Contains(checks.Exploring(), s.finding.Name) || s.finding.Waiver != "" || slices.ContainsFunc(s.base.Invariants, func(v scenarios.Invariant) bool {
		return v.Name == s.finding.Name && v.Always+v.Never+v.Eventually+v.After == "" && v.Calls == nil
	})
}

// cutChunks tries to drop each stretch of what is left, from the end.
func (s *shrinker) cutChunks(ctx context.Context, total, size int, cut func(*cuts) *[]int) error {
	base, indexes := s.best.World.Apply(s.base), make([]int, total)
	for i := range indexes {
		indexes[i] = i
	}
	left := without(indexes, *cut(&s.best.Without))
	slices.Reverse(left)
	for chunks := slices.Collect(slices.Chunk(left, size)); len(chunks) > 0; {
		var candidates []trial
		var chunkOf []int
		for i, chunk := range chunks[:min(len(chunks), maxShrinkTries)] {
			candidate := s.best
			*cut(&candidate.Without) = slices.Concat(*cut(&s.best.Without), chunk)
			candidate.Without.Steps = keepingPauses(base.Steps, candidate.Without.Steps)
			if s.keepsFiles {
				candidate.Without.Objects = wholeFiles(base, candidate.Without.Objects)
			}
			repeated := len(candidates) > 0 && slices.Equal(*cut(&candidate.Without), *cut(&candidates[len(candidates)-1].Without))
			if len(*cut(&candidate.Without)) > len(*cut(&s.best.Without)) && !repeated {
				candidates, chunkOf = append(candidates, candidate), append(chunkOf, i)
			}
		}
		first, err := s.adoptFirst(ctx, candidates)
		if first < 0 || err != nil {
			return err
		}
		chunks = chunks[chunkOf[first]+1:]
	}
	return nil
}
