package suite

import (
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/reconsim/reconsim/internal/suite/shake"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Spec is one spec or test. The faults and invariants that it adds end with it, and all others last.
type Spec struct {
	suite *Suite
	name  string
	// shaken is not set for a suite's own set-up.
	shaken bool
}

// Begin starts a spec, and ends the one before.
func (s *Suite) Begin(name string) *Spec {
	spec := &Spec{suite: s, name: name, shaken: s.Shake != shake.None}
	s.session.Do(func() {
		s.endSpec()
		s.spec = spec
		for _, c := range s.clusters {
			spec.enter(c)
		}
	})
	return spec
}

// Between ends the present spec, if there is one, and returns what stands for the code that runs outside any.
func (s *Suite) Between(name string) *Spec {
	s.session.Do(s.endSpec)
	return &Spec{suite: s, name: name}
}

func (s *Suite) endSpec() {
	s.clusters = slices.DeleteFunc(s.clusters, func(c *Cluster) bool { return c.closed })
	if s.spec == nil {
		return
	}
	s.spec = nil
	for _, c := range s.clusters {
		c.live.Shake(0, false)
		c.live.EndFaults()
		c.live.TakeFindings() // A spec that got no further than this has failed already.
		c.judge.endSpec()
		c.specStart = len(c.live.Events())
	}
}

func (spec *Spec) enter(c *Cluster) {
	c.specStart = len(c.live.Events())
	c.live.KeepFaults()
	c.judge.beginSpec()
	c.live.Mark("begin " + spec.name)
	if spec.shaken {
		// A spec draws the same faults whichever others run, so that a focus can repeat it.
		seed := fnv.New64a()
		fmt.Fprint(seed, spec.suite.Seed, spec.name)
		c.live.Shake(seed.Sum64(), spec.suite.Shake == shake.LagAndRefuse)
	}
}

// Conclude ends the spec's faults, and has its invariants give their verdicts. [Spec.Findings] returns those.
func (spec *Spec) Conclude() {
	spec.suite.session.Do(func() {
		for _, c := range slices.Clone(spec.suite.clusters) {
			c.live.EndFaults()
			if c.judge.needsRest() && !c.closed {
				c.live.SettleForVerdict()
			}
			c.judge.conclude()
		}
	})
}

// Findings returns the reports that are new: those that fail the spec, and those that it should only show.
func (spec *Spec) Findings() (failures, notes []string) {
	spec.suite.session.Do(func() {
		for _, c := range spec.suite.clusters {
			for _, finding := range append(c.live.TakeFindings(), c.judge.take()...) {
				if finding.Name == "not-modelled" { // Its caller has been refused, in those words.
					notes = append(notes, finding.Message)
				} else if text := c.report(spec.name, finding); finding.Outcome == replay.Warned {
					notes = append(notes, text)
				} else {
					failures = append(failures, text)
				}
			}
		}
	})
	return failures, notes
}

// Injected counts the faults that have struck in the spec.
func (spec *Spec) Injected() (faults int) {
	spec.suite.session.Do(func() {
		for _, c := range spec.suite.clusters {
			faults += len(c.inSpec(isFault))
		}
	})
	return faults
}

func isFault(event *replay.Event) bool { return event.Type == replay.Faulted }

// inSpec returns the present spec's events that are wanted.
func (c *Cluster) inSpec(wanted func(*replay.Event) bool) (events []*replay.Event) {
	for _, event := range c.live.Events()[c.specStart:] {
		if wanted(event) {
			events = append(events, event)
		}
	}
	return events
}

// Step carries out a scenario's step, given as YAML. An expectation that is not met is a finding.
func (c *Cluster) Step(text string) (err error) {
	c.suite.session.Do(func() {
		var sc *scenarios.Scenario
		if sc, err = c.parse("steps", text); err == nil {
			err = c.live.Play(sc.Steps[0])
		}
	})
	return err
}
