package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/judge"
	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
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
	if !e.DryRun {
		return nil
	}
	return e.checkSteps(e.Scenario.Steps)
}

func (e *engine) checkSteps(steps []scenarios.Step) error {
	for _, step := range steps {
		if err := e.checkStep(step); err != nil {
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

func (e *engine) checkStep(step scenarios.Step) (err error) {
	switch {
	case step.Patch != nil:
		_, err = e.requestFor(apiserver.Patch, step.Patch.Object, "")
	case step.Delete != nil:
		_, err = e.requestFor(apiserver.Delete, step.Delete.Object+step.Delete.Objects, "")
	case step.Expect != nil:
		_, err = judge.NewExpectation(step.Expect, e.server.Kinds())
	case step.Lag != nil:
		_, _, err = e.watched(step.Lag.Resource)
	case step.ExpireWatch != nil:
		_, _, err = e.watched(step.ExpireWatch.Resource)
	default:
		_, err = e.armFault(origin{}, step)
	}
	for _, manifest := range step.Apply {
		kind, obj, decodeErr := e.server.Decode(manifest.Fields)
		if err = errors.Join(err, decodeErr); decodeErr == nil && kind.GVK.Kind == "CustomResourceDefinition" {
			e.server.Do(&apiserver.Request{Verb: apiserver.Create, Kind: kind, Body: obj}) // Later steps may use it.
		}
	}
	return err
}

// kindNames returns the kinds that are served now, and those that the scenario will define.
func (e *engine) kindNames() *kinds.Set {
	if e.scenarioKinds == nil {
		e.scenarioKinds = judge.Kinds(e.Scenario)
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

func (e *engine) kindNamed(name string) (*kinds.Kind, error) {
	served := e.server.Kinds()
	if kind := served.Named(name); kind != nil {
		return kind, nil
	}
	var names []string
	for _, kind := range served.All() {
		names = append(names, kind.Plural, kind.Singular)
	}
	if nearest := words.Nearest(name, names); nearest != "" {
		return nil, fmt.Errorf("there is no resource %q; try %q", name, nearest)
	}
	return nil, fmt.Errorf("there is no resource %q; a custom one needs its CRD among the objects", name)
}

// watched resolves a fault's resource, which may be empty for all.
func (e *engine) watched(name string) (resource, text string, err error) {
	if name == "" {
		return "", "every watch", nil
	}
	kind, err := e.kindNamed(name)
	if err != nil {
		return "", "", err
	}
	return kind.Resource, "the " + kind.Resource + " watch", nil
}
