package match

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Settled returns a history without its faults and assertions. An expect that waited becomes a settle.
func Settled(steps []scenarios.Step) []scenarios.Step {
	var history []scenarios.Step
	for _, step := range steps {
		if step.Expect != nil && step.Expect.Within > 0 {
			step = scenarios.Step{Settle: true}
		}
		_, role := StepKind(step)
		repeated := step.Settle && len(history) > 0 && history[len(history)-1].Settle
		if role != Fault && step.Expect == nil && !repeated {
			history = append(history, step)
		}
	}
	return history
}

// Targets names the objects that a scenario's manifests and steps are about.
type Targets struct{ kinds *kinds.Set }

// NewTargets resolves names among the scenario's kinds.
func NewTargets(sc *scenarios.Scenario) Targets { return Targets{Kinds(sc)} }

// Manifest returns the object that a manifest describes. Its Name is empty if that is not known.
func (t Targets) Manifest(m scenarios.Manifest) replay.Ref {
	object := unstructured.Unstructured{Object: m.Fields}
	gvk := object.GroupVersionKind()
	for _, name := range []string{gvk.Kind + "." + gvk.Group, gvk.Kind} {
		if kind := t.kinds.Named(name); kind != nil && kind.GVK.Group == gvk.Group {
			return refIn(kind, object.GetNamespace(), object.GetName())
		}
	}
	return replay.Ref{}
}

// Step returns the one object that a patch or a delete names. Its Name is empty for any other step.
func (t Targets) Step(step scenarios.Step) replay.Ref {
	var object, namespace string
	switch {
	case step.Patch != nil:
		object, namespace = step.Patch.Object, step.Patch.Namespace
	case step.Delete != nil:
		object, namespace = step.Delete.Object, step.Delete.Namespace
	}
	if resource, name, _ := strings.Cut(object, "/"); name != "" && t.kinds.Named(resource) != nil {
		return refIn(t.kinds.Named(resource), namespace, name)
	}
	return replay.Ref{}
}

// mayDelete reports whether a step can take the object away: by name, by a selector, or with its namespace.
func (t Targets) mayDelete(step *scenarios.Delete, object replay.Ref) bool {
	resource, name, _ := strings.Cut(cmp.Or(step.Object, step.Objects), "/")
	kind := t.kinds.Named(resource)
	if kind == nil {
		return false
	}
	return object == refIn(kind, step.Namespace, cmp.Or(name, object.Name)) ||
		kind.Resource == "namespaces" && object.Namespace != "" && Accepts(name, object.Namespace)
}

func refIn(kind *kinds.Kind, namespace, name string) replay.Ref {
	ref := replay.Ref{Resource: kind.Resource, Kind: kind.GVK.Kind, Name: name}
	if kind.Namespaced {
		ref.Namespace = cmp.Or(namespace, metav1.NamespaceDefault)
	}
	return ref
}

// Folded returns the scenario with each of its objects created as its patches and later applies leave it.
// changed is false if there are none, or if one cannot be worked out without a server.
func Folded(sc *scenarios.Scenario) (folded *scenarios.Scenario, changed bool) {
	folded, targets := sc.Clone(), NewTargets(sc)
	sources := map[replay.Ref]*scenarios.Manifest{}
	for i, manifest := range folded.Objects {
		sources[targets.Manifest(manifest)] = &folded.Objects[i]
	}
	steps := folded.Steps
	folded.Steps = nil
	for _, step := range steps {
		delete(sources, replay.Ref{})
		switch ref := targets.Step(step); {
		case step.Delete != nil:
			maps.DeleteFunc(sources, func(source replay.Ref, _ *scenarios.Manifest) bool {
				return targets.mayDelete(step.Delete, source)
			})
		case step.Patch != nil && step.Patch.Subresource == "" && sources[ref] != nil:
			fields, err := Patched(sources[ref].Fields, step.Patch)
			if err != nil {
				return nil, false
			}
			*sources[ref], changed = scenarios.Manifest{Fields: fields}, true
			continue
		case len(step.Apply) > 0:
			first := make([]scenarios.Manifest, 0, len(step.Apply))
			for _, manifest := range step.Apply {
				if ref := targets.Manifest(manifest); ref.Name != "" && sources[ref] != nil {
					*sources[ref], changed = manifest, true
				} else {
					first = append(first, manifest)
					sources[ref] = &first[len(first)-1]
				}
			}
			if step.Apply = first; len(first) == 0 {
				continue
			}
		}
		folded.Steps = append(folded.Steps, step)
	}
	folded.Steps = Settled(folded.Steps)
	return folded, changed
}

// Patched returns a manifest as a patch leaves it.
func Patched(fields scenarios.Fields, patch *scenarios.Patch) (patched scenarios.Fields, err error) {
	document, documentErr := json.Marshal(fields)
	merge, mergeErr := json.Marshal(patch.Merge)
	operations, operationsErr := json.Marshal(patch.JSON)
	if err := errors.Join(documentErr, mergeErr, operationsErr); err != nil {
		return nil, err
	}
	if patch.JSON == nil {
		document, err = jsonpatch.MergePatch(document, merge)
	} else if decoded, decodeErr := jsonpatch.DecodePatch(operations); decodeErr != nil {
		err = decodeErr
	} else {
		document, err = decoded.Apply(document)
	}
	if err != nil {
		return nil, err
	}
	err = utiljson.Unmarshal(document, &patched)
	return patched, err
}

// Orderly returns the scenario with its objects only made, left to settle, and then deleted one at a time
// where it deletes them for good. It returns nil if it deletes none.
func Orderly(sc *scenarios.Scenario) *scenarios.Scenario {
	orderly, targets, settle := sc.Clone(), NewTargets(sc), scenarios.Step{Settle: true}
	var supplied []replay.Ref
	var deletions []scenarios.Step
	supply := func(manifest *scenarios.Manifest) (first bool) {
		ref := targets.Manifest(*manifest)
		deletions = slices.DeleteFunc(deletions, func(step scenarios.Step) bool { return targets.Step(step) == ref })
		if slices.Contains(supplied, ref) {
			return false
		}
		supplied = append(supplied, ref)
		if metadata, _ := manifest.Fields["metadata"].(scenarios.Fields); metadata["finalizers"] != nil {
			// Nobody would take them off.
			manifest.Fields, metadata = maps.Clone(manifest.Fields), maps.Clone(metadata)
			delete(metadata, "finalizers")
			manifest.Fields["metadata"] = metadata
		}
		return true
	}
	if !slices.ContainsFunc(sc.Steps, func(step scenarios.Step) bool { return step.Delete != nil }) {
		return nil
	}
	for i := range orderly.Objects {
		supply(&orderly.Objects[i])
	}
	steps := orderly.Steps
	orderly.Steps = []scenarios.Step{settle}
	for _, step := range steps {
		for i := range step.Apply {
			if supply(&step.Apply[i]) {
				orderly.Steps = append(orderly.Steps, scenarios.Step{Apply: step.Apply[i : i+1]}, settle)
			}
		}
		if step.Delete != nil {
			deletions = append(deletions, orderlyDeletions(targets.Step(step), step.Delete, supplied)...)
		}
	}
	for _, deletion := range deletions {
		orderly.Steps = append(orderly.Steps, deletion, settle)
	}
	if len(deletions) == 0 {
		return nil
	}
	return orderly
}

// orderlyDeletions deletes what a step does, if the scenario supplied it: a namespace's objects first, the latest first.
func orderlyDeletions(target replay.Ref, how *scenarios.Delete, supplied []replay.Ref) []scenarios.Step {
	var steps []scenarios.Step
	for _, ref := range slices.Backward(supplied) {
		if ref.Name != "" && (ref == target || target.Resource == "namespaces" && ref.Namespace == target.Name) {
			deletion := &scenarios.Delete{Object: ref.Resource + "/" + ref.Name, Namespace: ref.Namespace}
			if how.Propagation == string(metav1.DeletePropagationOrphan) {
				deletion.Propagation = how.Propagation
			}
			steps = append(steps, scenarios.Step{Delete: deletion})
		}
	}
	return steps
}
