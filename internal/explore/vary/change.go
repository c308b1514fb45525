package vary

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/scenarios"
)

// Change is a varied scenario told as a difference from the one under search, whose objects may be large.
type Change struct {
	// Objects is nil if they are the same.
	Objects    []Source              `json:"objects,omitzero"`
	Steps      []scenarios.Step      `json:"steps,omitempty"`
	SameEndAs  []scenarios.Step      `json:"sameEndAs,omitempty"`
	Pods       []scenarios.PodRule   `json:"pods,omitempty"`
	Invariants []scenarios.Invariant `json:"invariants,omitempty"`
}

// Source is a manifest, or else the index of one of the original's.
type Source struct {
	Index    int                 `json:"index,omitempty"`
	Manifest *scenarios.Manifest `json:"manifest,omitempty"`
}

// Diff returns what makes varied of base.
func Diff(base, varied *scenarios.Scenario) *Change {
	change := &Change{Steps: varied.Steps, SameEndAs: varied.SameEndAs, Pods: varied.Pods, Invariants: varied.Invariants}
	same := func(a, b scenarios.Manifest) bool { return identity(a) == identity(b) }
	if slices.EqualFunc(base.Objects, varied.Objects, same) {
		return change
	}
	indexes := map[uintptr]int{}
	for i, manifest := range base.Objects {
		indexes[identity(manifest)] = i
	}
	change.Objects = []Source{}
	for _, manifest := range varied.Objects {
		if i, ok := indexes[identity(manifest)]; ok {
			change.Objects = append(change.Objects, Source{Index: i})
		} else {
			change.Objects = append(change.Objects, Source{Manifest: &manifest})
		}
	}
	return change
}

// identity tells manifests apart without reading them: an edit always makes a new map.
func identity(m scenarios.Manifest) uintptr { return reflect.ValueOf(m.Fields).Pointer() }

// Apply returns the varied scenario. With no change, that is base.
func (c *Change) Apply(base *scenarios.Scenario) *scenarios.Scenario {
	if c == nil {
		return base
	}
	sc := *base
	sc.Steps, sc.SameEndAs, sc.Pods, sc.Invariants = c.Steps, c.SameEndAs, c.Pods, c.Invariants
	sc.Settle.Judge = "last" // A variation ends where it is to be judged, and each probe before that would cost a run.
	if c.Objects != nil {
		sc.Objects = make([]scenarios.Manifest, len(c.Objects))
	}
	for i, source := range c.Objects {
		if source.Manifest != nil {
			sc.Objects[i] = *source.Manifest
		} else {
			sc.Objects[i] = base.Objects[source.Index]
		}
	}
	return &sc
}

// Smaller returns the scenario with one field less in the spec of an object that steps apply, for each such field.
func Smaller(sc *scenarios.Scenario) []*scenarios.Scenario {
	var smaller []*scenarios.Scenario
	for i, step := range sc.Steps {
		for j, manifest := range step.Apply {
			spec, _ := manifest.Fields["spec"].(map[string]any)
			// A manifest that is as the user wrote it in a file of its own is shorter as a reference to that.
			if manifest.At != "" && !strings.HasPrefix(string(manifest.At), string(step.At)[:max(0, strings.LastIndex(string(step.At), ":"))]) {
				continue
			}
			for _, key := range slices.Sorted(maps.Keys(spec)) {
				cut := step
				cut.Apply = slices.Clone(step.Apply)
				cut.Apply[j] = scenarios.Manifest{Fields: path{"spec", key}.set(manifest.Fields, nil)}
				one := *sc
				one.Steps, one.SameEndAs = slices.Clone(sc.Steps), slices.Clone(sc.SameEndAs)
				one.Steps[i] = cut
				for k, other := range one.SameEndAs {
					if reflect.DeepEqual(other, step) {
						one.SameEndAs[k] = cut
					}
				}
				smaller = append(smaller, &one)
			}
		}
	}
	return smaller
}
