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

func finallySettled(event *replay.Event) bool {
	return event.Type == replay.Settled && event.Settling.Final
}
