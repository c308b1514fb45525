package vary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// names gives the resource a name that the server allows and a child may not: a label's value and
// a Service's name end at 63 characters, and a Service's name has no dot and starts with a letter.
func (w *world) names(s subject) {
	if w.pinned(path{"metadata", "name"}) {
		return
	}
	padded := func(length int) string {
		return strings.TrimRight((s.Ref.Name + strings.Repeat("-long", length))[:length-1], ".") + "x"
	}
	names := []string{padded(64), padded(63), s.Ref.Name + ".v2", padded(253), "1" + s.Ref.Name, padded(53)}
	for rank, name := range names {
		to := s.Ref
		to.Name = name
		renamed := w.playing(w.ownSteps(w.alive(s)), w.deleting(s.Ref), settle).moving(func(ref replay.Ref) replay.Ref {
			if ref == s.Ref {
				return to
			}
			return ref
		})
		how := fmt.Sprintf("was named %q", name)
		if len(name) > 52 {
			how = fmt.Sprintf("was given a name of %d characters", len(name))
		}
		renamed.offer(rank, "%s %s", s, how)
	}
}

// takenNames gives a child's name to someone else's object first.
func (w *world) takenNames(s subject) {
	const uid = "5e5e5e5e-0000-4000-8000-000000000000"
	owner := scenarios.Fields{
		"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
		"metadata": scenarios.Fields{"name": othersName, "uid": uid},
	}
	reference := scenarios.Fields{
		"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": othersName, "uid": uid, "controller": true,
	}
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
		taken.playing(history, w.deleting(s.Ref), settle).offer(0, "someone else's %s was there first", brief(child.Ref))
	}
}
