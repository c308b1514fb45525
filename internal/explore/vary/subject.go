package vary

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// subject is an object that the scenario supplies and a controller looks at.
type subject struct {
	Supplied
	manifest scenarios.Fields
	// step is the index of the step that first applies it, or -1 if it is there from the start.
	step int
}

func (s subject) String() string { return brief(s.Ref) }

// brief keeps a long name or step from filling a variation's text.
func brief(what fmt.Stringer) string { return words.Shorten(what.String(), 80) }

// supplied finds the manifests of the objects that controllers look at.
func (w *world) supplied() []subject {
	var all []subject
	note := func(manifests []scenarios.Manifest, step int) {
		for _, manifest := range manifests {
			ref := w.targets.Manifest(manifest)
			i := slices.IndexFunc(w.facts.Supplied, func(s Supplied) bool { return s.Ref == ref })
			if i >= 0 && !slices.ContainsFunc(all, func(s subject) bool { return s.Ref == ref }) {
				all = append(all, subject{w.facts.Supplied[i], manifest.Fields, step})
			}
		}
	}
	note(w.Objects, -1)
	for i, step := range w.Steps {
		note(step.Apply, i)
	}
	return all
}

// subjects returns the resources, which controllers work on: those that steps apply first.
func (w *world) subjects() []subject {
	all := slices.DeleteFunc(w.supplied(), func(s subject) bool { return !s.Resource })
	slices.SortStableFunc(all, func(a, b subject) int { return cmp.Compare(min(b.step, 0), min(a.step, 0)) })
	return all
}

// first reports whether the subject is the one for which variations of the whole history are made.
func (w *world) first() bool { return w.offset == 0 }

var settle = []scenarios.Step{{Settle: true}}

func wait(d time.Duration) []scenarios.Step {
	return []scenarios.Step{{Wait: new(scenarios.Duration(d))}}
}

func apply(manifest scenarios.Fields) []scenarios.Step {
	return []scenarios.Step{{Apply: []scenarios.Manifest{{Fields: manifest}}}}
}

// nameOf gives a name that kubectl would take, with a group only where one is needed.
func (w *world) nameOf(ref replay.Ref) (object, namespace string) {
	if namespace = ref.Namespace; namespace == metav1.NamespaceDefault {
		namespace = ""
	}
	if short := (scenarios.Step{Delete: &scenarios.Delete{Object: ref.String(), Namespace: namespace}}); w.targets.Step(short) == ref {
		return ref.String(), namespace
	}
	return ref.Resource + "/" + ref.Name, namespace
}

func (w *world) deleting(ref replay.Ref) []scenarios.Step {
	object, namespace := w.nameOf(ref)
	return []scenarios.Step{{Delete: &scenarios.Delete{Object: object, Namespace: namespace}}}
}

func (w *world) merging(ref replay.Ref, merge scenarios.Fields) []scenarios.Step {
	object, namespace := w.nameOf(ref)
	return []scenarios.Step{{Patch: &scenarios.Patch{Object: object, Namespace: namespace, Merge: merge}}}
}

func (w *world) patching(ref replay.Ref, operations ...scenarios.Fields) []scenarios.Step {
	steps := w.merging(ref, nil)
	steps[0].Patch.JSON = operations
	return steps
}

func (w *world) applies(step scenarios.Step, ref replay.Ref) bool {
	return slices.ContainsFunc(step.Apply, func(m scenarios.Manifest) bool { return w.targets.Manifest(m) == ref })
}

// lifespan counts the steps before the one that deletes the subject.
func (w *world) lifespan(s subject) int {
	namespace := replay.Ref{Resource: "namespaces", Kind: "Namespace", Name: s.Ref.Namespace}
	for i := s.step + 1; i < len(w.Steps); i++ {
		if step := w.Steps[i]; step.Delete != nil && (w.targets.Step(step) == s.Ref || w.targets.Step(step) == namespace) {
			return i
		}
	}
	return len(w.Steps)
}

// alive returns the history up to the subject's deletion, at rest.
func (w *world) alive(s subject) []scenarios.Step {
	return slices.Concat(w.Steps[:w.lifespan(s)], settle)
}

// born returns the history up to when the subject, and what is applied with it, is first at rest.
func (w *world) born(s subject) []scenarios.Step {
	end := s.step + 1
	for end < len(w.Steps) && len(w.Steps[end].Apply) > 0 && !w.applies(w.Steps[end], s.Ref) {
		end++
	}
	return slices.Concat(w.Steps[:end], settle)
}

// ownSteps leaves out the steps on what controllers make, which another input may rename or do without.
func (w *world) ownSteps(steps []scenarios.Step) []scenarios.Step {
	own := map[replay.Ref]bool{}
	for _, manifest := range w.Objects {
		own[w.targets.Manifest(manifest)] = true
	}
	return slices.DeleteFunc(slices.Clone(steps), func(step scenarios.Step) bool {
		for _, manifest := range step.Apply {
			own[w.targets.Manifest(manifest)] = true
		}
		return (step.Patch != nil || step.Delete != nil) && !own[w.targets.Step(step)]
	})
}

// editing returns the world with each manifest changed as edit says. It returns nil for one that stays.
func (w *world) editing(edit func(replay.Ref, scenarios.Fields) scenarios.Fields) *world {
	edited := func(manifests []scenarios.Manifest) []scenarios.Manifest {
		all := manifests
		for i, manifest := range manifests {
			if fields := edit(w.targets.Manifest(manifest), manifest.Fields); fields != nil {
				if &all[0] == &manifests[0] {
					all = slices.Clone(manifests)
				}
				all[i] = scenarios.Manifest{Fields: fields}
			}
		}
		return all
	}
	w = w.copy()
	w.Objects, w.Steps = edited(w.Objects), slices.Clone(w.Steps)
	for i := range w.Steps {
		w.Steps[i].Apply = edited(w.Steps[i].Apply)
	}
	return w
}

// setting returns the world with a value in each manifest of one object. nil takes it out.
func (w *world) setting(object replay.Ref, at path, value any) *world {
	return w.editing(func(ref replay.Ref, fields scenarios.Fields) scenarios.Fields {
		if ref != object {
			return nil
		}
		return at.set(fields, value)
	})
}

// moving returns the world with objects under other names, in its manifests and in its steps.
func (w *world) moving(move func(replay.Ref) replay.Ref) *world {
	w = w.editing(func(ref replay.Ref, fields scenarios.Fields) scenarios.Fields {
		if to := move(ref); to != ref {
			return named(fields, to)
		}
		return nil
	})
	for i, step := range w.Steps {
		switch ref := w.targets.Step(step); {
		case ref.Name == "" || move(ref) == ref:
		case step.Patch != nil:
			w.Steps[i].Patch = new(*step.Patch)
			w.Steps[i].Patch.Object, w.Steps[i].Patch.Namespace = w.nameOf(move(ref))
		default:
			w.Steps[i].Delete = new(*step.Delete)
			w.Steps[i].Delete.Object, w.Steps[i].Delete.Namespace = w.nameOf(move(ref))
		}
	}
	return w
}

// named returns a manifest for a new object of that name.
func named(manifest scenarios.Fields, ref replay.Ref) scenarios.Fields {
	manifest = path{"metadata", "uid"}.set(path{"metadata", "name"}.set(manifest, ref.Name), nil)
	if ref.Namespace != metav1.NamespaceDefault && ref.Namespace != "" {
		return path{"metadata", "namespace"}.set(manifest, ref.Namespace)
	}
	return manifest
}

// latest returns an object's manifest as a history leaves it, as far as that can be worked out without a server.
func (w *world) latest(s subject, history []scenarios.Step) scenarios.Fields {
	manifest := s.manifest
	for _, step := range history {
		for _, applied := range step.Apply {
			if w.targets.Manifest(applied) == s.Ref {
				manifest = applied.Fields
			}
		}
		if step.Patch != nil && w.targets.Step(step) == s.Ref {
			if patched, err := match.Patched(manifest, step.Patch); err == nil {
				manifest = patched
			}
		}
	}
	return manifest
}
