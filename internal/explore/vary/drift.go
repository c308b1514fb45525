package vary

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// drift deletes or edits what the controller made. The probes then ask whether it is repaired only by luck.
func (w *world) drift(s subject) {
	alive, gone := w.alive(s), w.deleting(s.Ref)
	for _, child := range w.childrenOf(s, w.lifespan(s)) {
		if !child.Made {
			continue
		}
		name, deleted := words.Shorten(child.Ref.String(), 80), w.deleting(child.Ref)
		after := w
		if child.Ref.Resource != "pods" { // Those are for podTroubles, which knows which must be replaced.
			after = w.endingAs(alive)
		}
		after.playing(alive, deleted, settle).offer(0, "%s was deleted", name)
		w.playing(alive, deleted, gone, settle).offer(2, "%s was deleted, and at once %s", name, s)
		w.playing(alive, deleted, settle, gone, settle).offer(3, "%s was deleted, and later %s", name, s)
		for rank, edit := range editsOf(child) {
			how := "taken out"
			if edit.value != nil {
				how = "changed to " + shown(edit.value)
			}
			step := scenarios.Fields{"op": "remove", "path": edit.at.pointer()}
			if edit.value != nil {
				step["op"], step["value"] = "replace", edit.value
			}
			w.playing(alive, w.patching(child.Ref, step), settle).offer(1+rank, "%s of %s was %s", edit.at, name, how)
		}
	}
}

// edit is another value for a field. nil takes the field out.
type edit struct {
	at    path
	value any
}

// editsOf returns what people change by hand in an object.
func editsOf(child Child) []edit {
	var edits []edit
	if replicas, ok := number(path{"spec", "replicas"}.get(child.Fields)); ok {
		edits = append(edits, edit{path{"spec", "replicas"}, replicas + 1})
	}
	image := path{"spec", "template", "spec", "containers", 0, "image"}
	if old, ok := image.get(child.Fields).(string); ok && child.Ref.Resource != "jobs.batch" {
		edits = append(edits, edit{image, otherImage(old)})
	}
	for _, at := range []path{{"data"}, {"spec", "selector"}, {"metadata", "labels"}} {
		fields, _ := at.get(child.Fields).(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if _, text := fields[key].(string); text {
				value := any("edit") // It is also base64, as a Secret's values must be.
				if at[0] == "metadata" {
					value = nil
				}
				edits = append(edits, edit{at.to(key), value})
				break
			}
		}
	}
	if kinds.Builtin().Named(child.Ref.Resource) == nil {
		spec, _ := child.Fields["spec"].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(spec)) {
			if others := valuesFor(path{"spec", key}, nil, spec[key]); len(others) > 0 && key != "replicas" {
				return append(edits, edit{path{"spec", key}, others[0]})
			}
		}
	}
	return edits
}

// number reads an integer, which may have been through JSON.
func number(value any) (int64, bool) {
	switch n := value.(type) {
	case int64:
		return n, true
	case int:
		return int64(n), true
	case float64:
		return int64(n), n == math.Trunc(n)
	}
	return 0, false
}

func shown(value any) string {
	text, _ := json.Marshal(value) // It came from JSON.
	return words.Shorten(string(text), 60)
}

// takenNames gives a child's name to someone else's object first.
func (w *world) takenNames(s subject) {
	const uid = "5e5e5e5e-0000-4000-8000-000000000000"
	owner := scenarios.Fields{
		"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": scenarios.Fields{"name": othersName, "uid": uid},
	}
	reference := scenarios.Fields{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": othersName, "uid": uid, "controller": true}
	for _, child := range w.childrenOf(s, w.lifespan(s)) {
		// A namespace is shared by its nature.
		if !child.Made || child.prefix() != "" || child.Ref.Resource == "namespaces" {
			continue
		}
		fields := named(path{"metadata"}.set(child.Fields, scenarios.Fields{"ownerReferences": []any{reference}}), child.Ref)
		for _, edit := range editsOf(child) {
			fields = edit.at.set(fields, edit.value)
		}
		for _, given := range []path{{"status"}, {"spec", "clusterIP"}, {"spec", "clusterIPs"}} {
			fields = given.set(fields, nil)
		}
		if child.Ref.Resource == "jobs.batch" { // The server gives these out.
			fields = path{"spec", "template", "metadata"}.set(path{"spec", "selector"}.set(fields, nil), nil)
		}
		taken, history := w.adding(owner), w.ownSteps(w.alive(s))
		if at := slices.IndexFunc(history, func(step scenarios.Step) bool { return w.applies(step, s.Ref) }); s.step >= 0 {
			history = slices.Insert(history, at, apply(fields)...)
		} else {
			taken = taken.adding(fields)
		}
		taken.playing(history, w.deleting(s.Ref), settle).offer(0, "someone else's %s was there first", words.Shorten(child.Ref.String(), 80))
	}
}

func (w *world) applies(step scenarios.Step, ref replay.Ref) bool {
	return slices.ContainsFunc(step.Apply, func(m scenarios.Manifest) bool { return w.targets.Manifest(m) == ref })
}
