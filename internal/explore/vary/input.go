package vary

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// choice is another value for one field of a resource.
type choice struct {
	edit
	// manifest is the resource with that value.
	manifest scenarios.Fields
	rank     int
}

const (
	// maxChoices bounds the values tried for one resource. A pod template alone has thousands of fields.
	maxChoices = 400
	// maxUnset is how deep the search looks into objects that the scenario leaves out.
	maxUnset = 2
	maxDepth = 12
	// wide is the number of fields from which a part is probably one of Kubernetes' own, passed on whole.
	wide = 16
)

// inputs gives each field other values: at creation, as a later change, and as what the resource is changed from.
func (w *world) inputs(s subject) {
	born, gone := w.born(s), w.deleting(s.Ref)
	for end := len(born); end <= w.lifespan(s); end++ {
		if step := w.Steps[end-1]; w.applies(step, s.Ref) || step.Patch != nil && w.targets.Step(step) == s.Ref {
			w.playing(w.Steps[:end], settle).offer(0, "the history ended after %s", brief(step))
		}
	}
	w.playing(born, gone, settle).offer(-1, "%s was made and deleted", s).Field = Unchanged + s.Ref.Kind
	for _, c := range w.choices(s) {
		field, around := s.Ref.Kind+" "+objdiff.WithoutIndexes(c.at.String()), w.withNamesakes(s, c)
		was, becomes := fmt.Sprintf("%s was left out", c.at), fmt.Sprintf("%s was taken out", c.at)
		if c.value != nil {
			was, becomes = fmt.Sprintf("%s was %s", c.at, shown(c.value)), fmt.Sprintf("%s was changed to %s", c.at, shown(c.value))
		}
		created := around.editing(func(ref replay.Ref, fields scenarios.Fields) scenarios.Fields {
			switch {
			case ref != s.Ref:
				return nil
			case reflect.DeepEqual(fields, s.manifest):
				return c.manifest
			}
			return c.at.set(fields, c.value)
		})
		created.playing(created.born(s), gone, settle).offer(c.rank, "%s", was).Field = field
		forth, back := w.merging(s.Ref, mergePatch(s.manifest, c.manifest)), w.merging(s.Ref, mergePatch(c.manifest, s.manifest))
		around.playing(born, forth, settle).offer(c.rank, "%s", becomes)
		undone := "put back"
		if c.value == true && c.at.get(s.manifest) == nil { // Only false says that what a switch has made must go.
			back, undone = w.merging(s.Ref, mergePatch(c.manifest, c.at.set(c.manifest, false))), "made false"
		}
		created.playing(created.born(s), back, settle).offer(c.rank+1, "%s at first, and was then %s", was, undone)
		around.playing(born, forth, settle, gone, settle).offer(c.rank+3, "%s, and then %s was deleted", becomes, s)
		if whole := created.ownSteps(created.alive(s)); len(whole) > len(born) {
			created.playing(whole).offer(c.rank+4, "%s", was)
		}
	}
}

// Unchanged starts the Field of the variation with which those of a resource's fields are compared.
const Unchanged = "unchanged "

// withNamesakes adds a copy of an object that the old value named, so that the new one does not only dangle.
func (w *world) withNamesakes(s subject, c choice) *world {
	name, _ := c.value.(string)
	for _, other := range w.supplied() {
		if ref := other.Ref; ref != s.Ref && !other.Resource && name == ref.Name+otherSuffix && c.at.get(s.manifest) == ref.Name {
			ref.Name = name
			return w.adding(named(other.manifest, ref))
		}
	}
	return w
}

func (w *world) pinned(at path) bool {
	return slices.ContainsFunc(w.fields, func(f scenarios.ExploreField) bool { return f.Pin && objdiff.Under(at.String(), f.Path) })
}

// choices returns the values to try for a resource, the most telling first.
func (w *world) choices(s subject) []choice {
	c := &chooser{world: w, original: s.manifest}
	root := w.schemaOf(s)
	for _, key := range slices.Sorted(maps.Keys(s.manifest)) {
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status", "spec"}, key) {
			c.walk(path{key}, property(root, key), s.manifest, 0, 0)
		}
	}
	c.walk(path{"spec"}, property(root, "spec"), s.manifest, 0, 0)
	for _, key := range []string{"annotations", "labels"} {
		fields, _ := path{"metadata", key}.get(s.manifest).(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if name != corev1.LastAppliedConfigAnnotation {
				c.add(path{"metadata", key, name}, s.manifest, 1, nil)
				c.walk(path{"metadata", key, name}, nil, s.manifest, 2, 0)
			}
		}
	}
	slices.SortStableFunc(c.found, func(a, b choice) int { return cmp.Compare(a.rank, b.rank) })
	return c.found[:min(len(c.found), maxChoices)]
}

type chooser struct {
	*world
	original scenarios.Fields
	found    []choice
}

// supplies returns the values that the scenario gives for a field, which are then the only ones tried.
func (c *chooser) supplies(at path) []any {
	for _, field := range c.fields {
		if field.Path == objdiff.WithoutIndexes(at.String()) {
			return field.Values
		}
	}
	return nil
}

func (c *chooser) add(at path, manifest scenarios.Fields, rank int, value any) {
	// Taking out or replacing a part would also change what is pinned inside it.
	holdsPin := slices.ContainsFunc(c.fields, func(f scenarios.ExploreField) bool { return f.Pin && objdiff.Under(f.Path, at.String()) })
	if !c.pinned(at) && !holdsPin && !reflect.DeepEqual(value, at.get(c.original)) {
		c.found = append(c.found, choice{edit{at, value}, at.set(manifest, value), rank})
	}
}

// walk adds the choices at and under a path. In manifest, the parts that lead there are filled in; unset counts those.
func (c *chooser) walk(at path, schema *props, manifest scenarios.Fields, rank, unset int) {
	if len(at) > maxDepth || len(c.found) > 8*maxChoices {
		return
	}
	value := at.get(manifest)
	if values := c.supplies(at); values != nil {
		for _, given := range values {
			c.add(at, manifest, 0, given)
		}
		return
	}
	for i, other := range slices.Concat(c.elsewhere(at), valuesFor(at, schema, value)) {
		c.add(at, manifest, rank+i, other)
	}
	switch value := value.(type) {
	case map[string]any:
		c.walkFields(at, schema, manifest, rank, unset)
	case []any:
		c.walkItems(at, schema, manifest, rank, unset, value)
	case nil:
		if least := leastValue(at, schema, 0); unset < maxUnset && schema != nil && schema.Type == "object" && least != nil {
			c.walkFields(at, schema, at.set(manifest, least), rank+1, unset+1)
		}
	}
}

func (c *chooser) walkFields(at path, schema *props, manifest scenarios.Fields, rank, unset int) {
	fields, _ := at.get(manifest).(map[string]any)
	keys := slices.Collect(maps.Keys(fields))
	if schema != nil {
		keys = slices.AppendSeq(keys, maps.Keys(schema.Properties))
	}
	if schema == nil || len(schema.Properties) == 0 { // Then only the scenario can name a field that is left out.
		for _, field := range c.fields {
			if key, ok := strings.CutPrefix(field.Path, objdiff.WithoutIndexes(at.String())+"."); ok && !strings.ContainsAny(key, ".[") {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for _, key := range keys {
		inner := rank + min(len(at)-1, 1)
		switch {
		case fields[key] != nil && unset == 0 && (schema == nil || !slices.Contains(schema.Required, key)):
			if c.supplies(at.to(key)) == nil {
				c.add(at.to(key), manifest, inner, nil)
			}
		case fields[key] == nil && len(keys) >= wide && len(at) > 1:
			inner += 6
		}
		c.walk(at.to(key), property(schema, key), manifest, inner, unset)
	}
	if schema != nil && schema.AdditionalProperties != nil && len(fields) > 0 {
		if entry := leastValue(at.to(otherName), schema.AdditionalProperties.Schema, 0); entry != nil && !sizeField.MatchString(at.name()) {
			c.add(at.to(otherName), manifest, rank+1, entry)
		}
	}
}

func (c *chooser) walkItems(at path, schema *props, manifest scenarios.Fields, rank, unset int, items []any) {
	if len(items) == 0 {
		return
	}
	var each *props
	if schema != nil && schema.Items != nil {
		each = schema.Items.Schema
	}
	last := len(items) - 1
	c.add(at.to(last), manifest, rank, nil)
	if another := anotherItem(at, each, items[last]); another != nil {
		c.add(at.to(last+1), manifest, rank, another)
	}
	if last > 0 {
		c.add(at.to(0), manifest, rank+1, nil)
		reversed := slices.Clone(items)
		slices.Reverse(reversed)
		c.add(at, manifest, rank+2, reversed)
	}
	c.walk(at.to(0), each, manifest, rank, unset)
}

// elsewhere returns the plain values that the scenario gives the field in other resources of the kind.
func (c *chooser) elsewhere(at path) []any {
	var values []any
	for _, manifest := range c.Objects[:min(len(c.Objects), maxMoved)] {
		value := at.get(manifest.Fields)
		switch value.(type) {
		case string, int64:
			if manifest.Fields["kind"] == c.original["kind"] && value != at.get(c.original) && len(values) == 0 {
				values = append(values, value)
			}
		}
	}
	return values
}
