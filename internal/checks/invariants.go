package checks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Invariants returns all that judges a run of the scenario: the invariants that it names or
// defines, the registered ones, and the checks that are on.
func Invariants(sc *scenarios.Scenario, registered []invariants.Invariant) ([]invariants.Invariant, error) {
	list := slices.Clone(registered)
	for i, invariant := range list {
		if invariant.Name == "" || invariant.New == nil {
			return nil, errors.New("a registered invariant needs a Name and a New function")
		}
		if indexOf(list, invariant.Name) < i {
			return nil, fmt.Errorf("two registered invariants are named %q", invariant.Name)
		}
	}
	var known *match.Names
	for _, spec := range sc.Invariants {
		if known == nil {
			known = match.NewNames(sc)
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
	on, err := enabled(sc)
	doubts, mistake := canFail(sc, list)
	return slices.Concat(list, on, doubts), cmp.Or(err, mistake)
}

func build(spec scenarios.Invariant, known *match.Names, registered []invariants.Invariant) (invariant invariants.Invariant, err error) {
	switch construct := builtIn[spec.Name]; {
	case isDefinition(spec):
		invariant, err = define(spec, known)
	case construct != nil:
		invariant, err = construct(spec.With, known)
	default:
		choices := InvariantNames()
		for _, other := range registered {
			choices = append(choices, other.Name)
		}
		if slices.Contains(Names(), spec.Name) {
			return invariant, fmt.Errorf("%q is a check, not an invariant; name it under checks", spec.Name)
		}
		return invariant, fmt.Errorf("unknown invariant %q; %s", spec.Name, words.Suggest(spec.Name, choices))
	}
	if err != nil {
		return invariant, fmt.Errorf("invariant %s: %w", spec.Name, err)
	}
	return invariant, nil
}

// InvariantNames returns the names of the built-in invariants.
func InvariantNames() []string { return slices.Sorted(maps.Keys(builtIn)) }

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
	known.Controllers, known.Steps, known.Pods = controllersIn(log), nil, nil
	known.Objects = slices.Concat(sc.Objects, definitionsIn(log))
	known.Checks = defaultEntries(sc)
	list, err := Invariants(known, registered)
	if err != nil {
		return nil, err
	}
	verdict := &replay.Verdict{Outcome: replay.Passed}
	state := &replay.State{}
	set := NewSet(known, log.Header.Start, state, list...)
	settled := false
	for _, event := range log.Events {
		if event.Type == replay.Finished {
			verdict.Stats = event.Verdict.Stats
			break
		}
		state.Apply(event)
		set.Observe(event)
		settled = settled || finallySettled(event)
	}
	verdict.Stats.Judged, verdict.Warnings = set.Judged(), set.Warnings()
	verdict.Findings = set.Conclude(sc.Generated || !settled)
	if len(verdict.Findings) == 0 && !settled {
		verdict.Findings = []replay.Finding{{
			Outcome: replay.Inconclusive, Name: "limit", Event: len(set.Events()),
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

// definitionsIn returns the CustomResourceDefinitions that a logged run had.
func definitionsIn(log *replay.Log) []scenarios.Manifest {
	var manifests []scenarios.Manifest
	for _, event := range log.Events {
		for _, change := range event.Changes {
			if change.Ref.Resource == definitionsResource && change.Before == nil {
				manifests = append(manifests, scenarios.Manifest{Fields: change.Object.Fields()})
			}
		}
	}
	return manifests
}

// controllersIn returns the controllers that a logged run started.
func controllersIn(log *replay.Log) []scenarios.Controller {
	var controllers []scenarios.Controller
	for _, event := range log.Events {
		if event.Type == replay.Started && !slices.ContainsFunc(controllers, func(c scenarios.Controller) bool { return c.Name == event.Actor }) {
			controllers = append(controllers, scenarios.Controller{Name: event.Actor})
		}
	}
	return controllers
}

const definitionsResource = "customresourcedefinitions.apiextensions.k8s.io"
