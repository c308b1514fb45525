// Package judge turns what a scenario promises into observers of its log: its invariants,
// its expectations and the checks that are always on.
package judge

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Invariants returns all that judges a run of the scenario, apart from the exploring checks:
// the invariants that it names or defines, the registered ones, and the always-on checks.
func Invariants(sc *scenarios.Scenario, registered []invariants.Invariant) ([]invariants.Invariant, error) {
	if err := checkExpectedControllers(sc, sc.Steps); err != nil {
		return nil, err
	}
	return invariantsOf(sc, registered)
}

func invariantsOf(sc *scenarios.Scenario, registered []invariants.Invariant) ([]invariants.Invariant, error) {
	list := slices.Clone(registered)
	for i, invariant := range list {
		if invariant.Name == "" || invariant.New == nil {
			return nil, errors.New("a registered invariant needs a Name and a New function")
		}
		if indexOf(list, invariant.Name) < i {
			return nil, fmt.Errorf("two registered invariants are named %q", invariant.Name)
		}
	}
	var known *resolver
	for _, spec := range sc.Invariants {
		if known == nil {
			known = newResolver(sc)
		}
		i := indexOf(registered, spec.Name)
		if i >= 0 && !isDefinition(spec) && spec.With == nil {
			list[i].AllowIdle = list[i].AllowIdle || spec.AllowIdle
			continue
		}
		if i >= 0 {
			return nil, at(spec.At, fmt.Errorf("invariant %q is registered in Go; give this one another name", spec.Name))
		}
		invariant, err := build(spec, known, registered)
		if err != nil {
			return nil, at(spec.At, err)
		}
		invariant.AllowIdle = spec.AllowIdle
		list = append(list, invariant)
	}
	always, err := checks(sc)
	return append(list, always...), err
}

func build(spec scenarios.Invariant, known *resolver, registered []invariants.Invariant) (invariant invariants.Invariant, err error) {
	switch construct := builtIn[spec.Name]; {
	case isDefinition(spec):
		invariant, err = define(spec, known)
	case construct != nil:
		invariant, err = construct(spec.With, known)
	default:
		choices := Names()
		for _, other := range registered {
			choices = append(choices, other.Name)
		}
		if slices.Contains(CheckNames(), spec.Name) {
			return invariant, fmt.Errorf("%q is a check, not an invariant; name it under checks", spec.Name)
		}
		return invariant, fmt.Errorf("unknown invariant %q; %s", spec.Name, words.Suggest(spec.Name, choices))
	}
	if err != nil {
		return invariant, fmt.Errorf("invariant %s: %w", spec.Name, err)
	}
	return invariant, nil
}

// Names returns the names of the built-in invariants.
func Names() []string { return slices.Sorted(maps.Keys(builtIn)) }

func indexOf(list []invariants.Invariant, name string) int {
	return slices.IndexFunc(list, func(invariant invariants.Invariant) bool { return invariant.Name == name })
}

func at(position scenarios.Position, err error) error {
	if position == "" {
		return err
	}
	return fmt.Errorf("%s: %w", position, err)
}

// Log judges a stored log against a scenario's invariants and the always-on checks.
func Log(log *replay.Log, sc *scenarios.Scenario, registered []invariants.Invariant) (*replay.Verdict, error) {
	known := sc.Clone()
	known.Controllers = controllersIn(log)
	known.Objects = slices.Concat(sc.Objects, definitionsIn(log))
	list, err := invariantsOf(known, registered)
	if err != nil {
		return nil, err
	}
	verdict := &replay.Verdict{Outcome: replay.Passed}
	panel := NewPanel(log.Header.Start, list...)
	settled := false
	for _, event := range log.Events {
		if event.Type == replay.Finished {
			verdict.Stats = event.Verdict.Stats
			break
		}
		panel.Observe(event)
		settled = settled || finallySettled(event)
	}
	verdict.Stats.Judged = panel.Judged()
	verdict.Findings = Conclude(panel, list, sc.Generated || !settled)
	if len(verdict.Findings) == 0 && !settled {
		verdict.Findings = []replay.Finding{{
			Outcome: replay.Inconclusive, Name: "limit", Event: len(panel.Events()),
			Message: "nothing failed, but the log ends before the cluster has settled, so the rest cannot be judged.",
		}}
	}
	if len(verdict.Findings) > 0 {
		verdict.Outcome = verdict.Findings[0].Outcome
	}
	return verdict, nil
}

func finallySettled(event *replay.Event) bool {
	return event.Type == replay.Settled && event.Settling.Final
}
