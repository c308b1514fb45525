package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/scenarios"
)

// checkNames finds mistakes that only the cluster can see. A real run meets those in steps as it goes.
func (e *engine) checkNames() error {
	known := standin.Names()
	for _, name := range slices.Sorted(maps.Keys(e.Scenario.StandIns)) {
		if !slices.ContainsFunc(known, func(known string) bool { return strings.EqualFold(known, name) }) {
			return fmt.Errorf("standIns: there is no stand-in %q; %s", name, words.Suggest(name, known))
		}
	}
	if err := e.checkIdentities(); err != nil || !e.DryRun {
		return err
	}
	return e.checkSteps(e.Scenario.Steps)
}

func (e *engine) checkSteps(steps []scenarios.Step) error {
	for _, step := range steps {
		if err := e.player.Check(step); err != nil {
			return at(step.At, fmt.Errorf("%s: %w", step, err))
		}
		if step.Interleave != nil {
			if err := e.checkSteps(step.Interleave.Steps); err != nil {
				return err
			}
		}
	}
	return nil
}

// kindNames returns the kinds that are served now, and those that the scenario will define.
func (e *engine) kindNames() *kinds.Set {
	if e.scenarioKinds == nil {
		e.scenarioKinds = match.Kinds(e.Scenario)
	}
	var unforeseen []*kinds.Kind
	if served := e.server.Kinds(); served != kinds.Builtin() {
		unforeseen = slices.DeleteFunc(served.All(), func(kind *kinds.Kind) bool { return e.scenarioKinds.Named(kind.Resource) != nil })
	}
	if len(unforeseen) == 0 {
		return e.scenarioKinds
	}
	return e.scenarioKinds.With(unforeseen...)
}

// watched resolves a fault's resource, which may be empty for all.
func (e *engine) watched(name string) (resource, text string, err error) {
	if name == "" {
		return "", "every watch", nil
	}
	kind, err := match.Served(e.server.Kinds(), name)
	if err != nil {
		return "", "", err
	}
	return kind.Resource, "the " + kind.Resource + " watch", nil
}
