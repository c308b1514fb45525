package judge

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const definitionsResource = "customresourcedefinitions.apiextensions.k8s.io"

// Kinds returns the built-in kinds, and the names of those that the scenario defines at any point.
func Kinds(sc *scenarios.Scenario) *kinds.Set {
	custom := definedIn(sc.Objects, sc.Steps)
	if len(custom) == 0 {
		return kinds.Builtin()
	}
	return kinds.Builtin().With(custom...)
}

func definedIn(manifests []scenarios.Manifest, steps []scenarios.Step) []*kinds.Kind {
	var custom []*kinds.Kind
	for _, manifest := range manifests {
		if manifest.Fields["kind"] != "CustomResourceDefinition" {
			continue
		}
		spec := func(path ...string) string {
			text, _, _ := unstructured.NestedString(manifest.Fields, append([]string{"spec"}, path...)...)
			return text
		}
		shortNames, _, _ := unstructured.NestedStringSlice(manifest.Fields, "spec", "names", "shortNames")
		custom = append(custom, &kinds.Kind{
			GVK:    schema.GroupVersionKind{Group: spec("group"), Kind: spec("names", "kind")},
			Plural: spec("names", "plural"), Singular: spec("names", "singular"), ShortNames: shortNames,
			Resource: spec("names", "plural") + "." + spec("group"), Namespaced: spec("scope") != "Cluster", Custom: true,
		})
	}
	for _, step := range steps {
		var inner []scenarios.Step
		if step.Interleave != nil {
			inner = step.Interleave.Steps
		}
		custom = append(custom, definedIn(step.Apply, inner)...)
	}
	return custom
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

// resolver resolves the names that a scenario uses.
type resolver struct {
	kinds *kinds.Set
	// controllers is empty where any name is accepted.
	controllers []string
}

func newResolver(sc *scenarios.Scenario) *resolver {
	names := &resolver{kinds: Kinds(sc)}
	for _, controller := range sc.Controllers {
		names.controllers = append(names.controllers, controller.Name)
	}
	return names
}

// Kind resolves a resource's name as kubectl would.
func (n *resolver) Kind(name string) (*kinds.Kind, error) {
	if kind := n.kinds.Named(name); kind != nil {
		return kind, nil
	}
	var choices []string
	for _, kind := range n.kinds.All() {
		choices = append(choices, kind.Plural, kind.Resource)
	}
	if nearest := words.Nearest(name, choices); nearest != "" {
		return nil, fmt.Errorf("unknown resource %q; try %q", name, nearest)
	}
	return nil, fmt.Errorf("unknown resource %q; a custom one needs its CustomResourceDefinition in the scenario", name)
}

var verbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}

// Calls returns the matcher for a selector.
func (n *resolver) Calls(call scenarios.Call) (func(*replay.Event) bool, error) {
	if err := n.checkControllers(call.Controller); err != nil {
		return nil, err
	}
	if call.Verb != "" && call.Service == "" && !slices.Contains(verbs, call.Verb) {
		return nil, fmt.Errorf("unknown verb %q; %s", call.Verb, words.Suggest(call.Verb, verbs))
	}
	if call.Resource != "" && call.Service == "" {
		if _, err := n.Kind(call.Resource); err != nil {
			return nil, err
		}
	}
	return NewCallMatcher(call, n.kinds)
}

func (n *resolver) checkControllers(names ...string) error {
	for _, name := range names {
		if name != "" && len(n.controllers) > 0 && !slices.Contains(n.controllers, name) {
			return fmt.Errorf("the scenario starts no controller %q; %s", name, words.Suggest(name, n.controllers))
		}
	}
	return nil
}
