package explore

import (
	"context"
	"slices"

	"github.com/reconsim/reconsim/internal/explore/vary"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// A scenario may wait for a state that passes by itself, such as a job that is Running. Faults can outlast
// it, and then no controller could show it. Such a run is made again without that step, for the rest to judge.

// runCandidate makes a candidate's run, and notes in it the steps that were left out for that reason.
func (s *search) runCandidate(ctx context.Context, c *candidate, known []string) (*Reply, error) {
	for { // Each round leaves out another step.
		reply, err := s.patiently(ctx, Request{Trial: s.trialOf(*c), Steer: true, Known: known, CutLags: true})
		if err != nil || c.world != nil {
			return reply, err
		}
		missed, err := s.missedPassingState(ctx, c.outlasted, deciding(reply.Verdict))
		if err != nil || len(missed) == 0 {
			return reply, err
		}
		c.outlasted = append(c.outlasted, missed...)
	}
}

// missedPassingState returns the step of a failed expect, and the expects that speak of the same moment,
// if it fails just so once the plain run has settled. The run left out the steps in cut.
func (s *search) missedPassingState(ctx context.Context, cut []int, failed replay.Finding) ([]int, error) {
	if failed.Name != "expect" || failed.Step == nil {
		return nil, nil
	}
	all := make([]int, len(s.base.Steps))
	for i := range all {
		all[i] = i
	}
	at := without(all, cut)[failed.Step.Number-1]
	if expect := s.base.Steps[at].Expect; expect == nil || expect.Within == 0 {
		return nil, nil
	}
	settled, err := s.onceSettled(ctx, at)
	if err != nil || symptom(settled) != symptom(failed) || settled.Message != failed.Message || !slices.Equal(settled.Details, failed.Details) {
		return nil, err
	}
	end := at + 1
	for end < len(all) && s.base.Steps[end].Expect != nil && s.base.Steps[end].Expect.Within == 0 {
		end++
	}
	return all[at:end], nil
}

// onceSettled returns how a step fails in the plain run if the cluster first settles.
func (s *search) onceSettled(ctx context.Context, step int) (replay.Finding, error) {
	if known, ok := s.settledFindings.Load(step); ok {
		return known.(replay.Finding), nil
	}
	late := *s.base
	late.Steps = slices.Concat(s.base.Steps[:step], []scenarios.Step{{Settle: true}, s.base.Steps[step]})
	reply, err := s.patiently(ctx, Request{Trial: trial{World: vary.Diff(s.base, &late), Schedule: s.plain.Schedule}})
	if err != nil {
		return replay.Finding{}, err
	}
	s.settledFindings.Store(step, deciding(reply.Verdict))
	return deciding(reply.Verdict), nil
}
