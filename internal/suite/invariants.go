package suite

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/checks/observers"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// judge shows events to the invariants that a suite has asked for. No check is on, since envtest has none.
type judge struct {
	*checks.Set
	promises []*promise
	inSpec   bool
	// found and warned count the set's findings and warnings that have been taken, and idle holds our own.
	found, warned int
	idle          []replay.Finding
}

// promise is an invariant that holds for a spec or, if it lasts, for each spec from then on.
type promise struct {
	invariants.Invariant
	lasts, needsRest bool
	// observe is nil while it judges nothing, and judgedBefore counts what others of its name have judged.
	observe      *invariants.Observer
	judgedBefore int
}

// Findings implements [engine.Judge]. A finding fails a spec, and must not end the run.
func (j *judge) Findings() []replay.Finding { return nil }

func (j *judge) add(invariant invariants.Invariant, needsRest bool) {
	p := &promise{Invariant: invariant, lasts: !j.inSpec, needsRest: needsRest}
	j.promises = append(j.promises, p)
	j.watch(p)
}

// watch gives a promise a new observer, since each fails only once.
func (j *judge) watch(p *promise) {
	observe := p.New()
	p.observe, p.judgedBefore = &observe, j.Judged()[p.Name]
	j.Add(p.Name, false, func(entry *observers.Entry, event *replay.Event) {
		if p.observe == &observe {
			observe((*invariants.Run)(entry), event)
		}
	})
}

func (j *judge) beginSpec() {
	j.inSpec = true
	for _, p := range j.promises {
		j.watch(p)
	}
}

func (j *judge) needsRest() bool {
	return slices.ContainsFunc(j.promises, func(p *promise) bool { return p.needsRest })
}

// conclude ends the spec's own promises. One that had nothing to judge has shown nothing.
func (j *judge) conclude() {
	for _, p := range j.promises {
		if !p.lasts && p.observe != nil && !p.AllowIdle && j.Judged()[p.Name] == p.judgedBefore {
			j.idle = append(j.idle, replay.Finding{
				Outcome: replay.Inconclusive, Name: p.Name, Event: len(j.Events()), Message: "it never had anything to judge.",
				Details: []string{"make the spec exercise it, or accept that with allowIdle"},
			})
		}
	}
	j.dropSpecs()
}

func (j *judge) dropSpecs() {
	j.promises = slices.DeleteFunc(j.promises, func(p *promise) bool {
		if !p.lasts {
			p.observe = nil
		}
		return !p.lasts
	})
}

func (j *judge) endSpec() {
	j.dropSpecs()
	j.take()
	j.inSpec = false
}

// take returns the findings that are new.
func (j *judge) take() []replay.Finding {
	findings := slices.Concat(j.Set.Findings()[j.found:], j.idle, j.Warnings()[j.warned:])
	j.found, j.warned, j.idle = len(j.Set.Findings()), len(j.Warnings()), nil
	return findings
}

// Check has the cluster judged by an invariant that is written in Go.
func (c *Cluster) Check(invariant invariants.Invariant) error {
	if invariant.Name == "" || invariant.New == nil {
		return errors.New("an invariant needs a Name and a New function")
	}
	c.suite.session.Do(func() { c.judge.add(invariant, true) })
	return nil
}

// Invariant has the cluster judged by an entry of a scenario's invariants, given as YAML.
func (c *Cluster) Invariant(text string) (err error) {
	c.suite.session.Do(func() { err = c.addInvariant(text) })
	return err
}

func (c *Cluster) addInvariant(text string) error {
	sc, err := c.parse("invariants", text)
	if err != nil {
		return err
	}
	for _, definition := range c.live.State().List("customresourcedefinitions.apiextensions.k8s.io") {
		sc.Objects = append(sc.Objects, scenarios.Manifest{Fields: definition.Fields()})
	}
	written := &sc.Invariants[0]
	written.At = ""
	list, err := checks.Invariants(sc, nil)
	if err != nil {
		return fmt.Errorf("%q: %w", text, err)
	}
	atOnce := written.Always != "" || written.Never != "" || written.Calls != nil && written.AtLeast == nil
	c.judge.add(list[0], !atOnce)
	return nil
}
