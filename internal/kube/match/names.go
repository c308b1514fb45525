// Package match applies the names and selectors that a scenario uses to the kinds of a cluster and the events of a log.
package match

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

// Names resolves the names that a scenario uses.
type Names struct {
	kinds *kinds.Set
	// controllers is empty where any name is accepted.
	controllers []string
}

// NamesIn resolves resources among some kinds, and takes any controller.
func NamesIn(known *kinds.Set) *Names { return &Names{kinds: known} }

// NewNames resolves what a scenario defines and starts.
func NewNames(sc *scenarios.Scenario) *Names {
	names := &Names{kinds: Kinds(sc)}
	for _, controller := range sc.Controllers {
		names.controllers = append(names.controllers, controller.Name)
	}
	return names
}

// Kinds returns those that names are resolved among.
func (n *Names) Kinds() *kinds.Set { return n.kinds }

// Kind resolves a resource's name as kubectl would.
func (n *Names) Kind(name string) (*kinds.Kind, error) {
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

// Calls returns the matcher for a selector.
func (n *Names) Calls(call scenarios.Call) (func(*replay.Event) bool, error) {
	if err := n.CheckControllers(call.Controller); err != nil {
		return nil, err
	}
	if call.Verb != "" && call.Service == "" && !slices.Contains(words.Verbs, call.Verb) {
		return nil, fmt.Errorf("unknown verb %q; %s", call.Verb, words.Suggest(call.Verb, words.Verbs))
	}
	if call.Resource != "" && call.Service == "" {
		if _, err := n.Kind(call.Resource); err != nil {
			return nil, err
		}
	}
	return Calls(call, n.kinds)
}

// CheckControllers refuses a name that the scenario does not start.
func (n *Names) CheckControllers(names ...string) error {
	for _, name := range names {
		if name != "" && len(n.controllers) > 0 && !slices.Contains(n.controllers, name) {
			return fmt.Errorf("the scenario starts no controller %q; %s", name, words.Suggest(name, n.controllers))
		}
	}
	return nil
}

// RefOf names a stored object as the log does.
func RefOf(kind *kinds.Kind, obj kinds.Object) replay.Ref {
	return replay.Ref{Resource: kind.Resource, Kind: kind.GVK.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// Served resolves a resource's name among the kinds that a server has now.
func Served(served *kinds.Set, name string) (*kinds.Kind, error) {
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
