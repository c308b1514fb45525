package vary

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/scenarios"
)

// drift deletes or edits what the controller made. The probes then ask whether it is repaired only by luck.
func (w *world) drift(s subject) {
	alive, gone := w.alive(s), w.deleting(s.Ref)
	for _, child := range w.childrenOf(s, w.lifespan(s)) {
		if !child.Made {
			continue
		}
		name, deleted := brief(child.Ref), w.deleting(child.Ref)
		after := w
		if child.Ref.Resource != "pods" { // Those are for podTroubles, which knows which must be replaced.
			after = w.endingAs(alive)
		}
		after.playing(alive, deleted, settle).offer(0, "%s was deleted", name)
		w.playing(alive, deleted, gone, settle).offer(2, "%s was deleted, and at once %s", name, s)
		w.playing(alive, deleted, settle, gone, settle).offer(3, "%s was deleted, and later %s", name, s)
		for rank, edit := range editsOf(child) {
			how, step := "taken out", scenarios.Fields{"op": "remove", "path": edit.at.pointer()}
			if edit.value != nil {
				how = "changed to " + shown(edit.value)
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
