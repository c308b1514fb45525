package vary

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

var finalizers = path{"metadata", "finalizers"}

const (
	// othersPrefix starts the labels, finalizers and entries of someone else.
	othersPrefix = "example.com/"
	othersName   = "someone-else"
	// maxMoved bounds the objects that are moved to a namespace which can be deleted.
	maxMoved = 50
)

// deletions deletes the resource at each point of its life, and in each way that users do.
func (w *world) deletions(s subject) {
	alive, gone := w.alive(s), w.deleting(s.Ref)
	w.playing(alive, gone, settle).offer(1, "%s was deleted", s)
	for step := s.step; step < w.lifespan(s); step++ {
		if step >= 0 && !writes(w.Steps[step]) {
			continue
		}
		before, after := w.Steps[:step+1], "the start"
		if step >= 0 {
			after = brief(w.Steps[step])
		}
		w.playing(before, gone, settle).offer(2, "%s was deleted straight after %s", s, after)
		for rank, moment := range spread(w.facts.Moments[step]) {
			w.playing(before, wait(moment), gone, settle).offer(rank, "%s was deleted %s after %s", s, moment, after)
		}
	}

	foreground := w.deleting(s.Ref)
	foreground[0].Delete.Propagation = string(metav1.DeletePropagationForeground)
	w.playing(alive, foreground, settle).offer(0, "%s was deleted in the foreground", s)

	finalizer := othersPrefix + othersName
	others, _ := finalizers.get(s.manifest).([]any)
	held := w.setting(s.Ref, finalizers, slices.Concat([]any{finalizer}, others))
	held.playing(held.alive(s), gone, settle, w.patching(s.Ref, removing(finalizers.to(0), finalizer)...), settle).
		offer(0, "%s was deleted while someone else's finalizer held it for a time", s)

	patient, again := w.deleting(s.Ref), apply(path{"status"}.set(named(s.manifest, s.Ref), nil))
	patient[0].Delete.Wait = true
	w.playing(alive, patient, again, settle).endingAs(alive, gone, settle, again, settle).offer(0, "%s was deleted and made again at once", s)

	w.deleteNamespace(s)
}

// leavesHeld reports whether the history deletes an object that it gave a finalizer, and never lets it go.
// Such an object keeps whichever children it had by then.
func (w *world) leavesHeld() bool {
	finalized, held := map[replay.Ref]bool{}, map[replay.Ref]bool{}
	for _, step := range slices.Concat([]scenarios.Step{{Apply: w.Objects}}, w.Steps) {
		for _, manifest := range step.Apply {
			finalized[w.targets.Manifest(manifest)] = finalizers.get(manifest.Fields) != nil
		}
		if ref := w.targets.Step(step); step.Delete != nil && finalized[ref] {
			held[ref] = true
		} else if step.Patch != nil {
			delete(held, ref)
		}
	}
	return len(held) > 0
}

func writes(step scenarios.Step) bool {
	return len(step.Apply) > 0 || step.Patch != nil || step.Delete != nil
}

// removing takes a value out of a list, and fails if another has taken its place.
func removing(at path, value any) []scenarios.Fields {
	return []scenarios.Fields{{"op": "test", "path": at.pointer(), "value": value}, {"op": "remove", "path": at.pointer()}}
}

// spread orders moments so that the first few cover the whole span: the middle, then the quarters, and so on.
func spread(moments []time.Duration) []time.Duration {
	var order []time.Duration
	for spans := [][]time.Duration{moments}; len(spans) > 0; spans = spans[1:] {
		if span := spans[0]; len(span) > 0 {
			middle := len(span) / 2
			order, spans = append(order, span[middle]), append(spans, span[:middle], span[middle+1:])
		}
	}
	return order
}

// deleteNamespace first moves the resource and its neighbours out of a namespace that the server will not delete.
func (w *world) deleteNamespace(s subject) {
	from, to, moved := s.Ref.Namespace, s.Ref.Namespace, 0
	if from == metav1.NamespaceDefault {
		to = "tenant"
	}
	ownRights := false
	inside := w.playing(w.ownSteps(w.alive(s))).moving(func(ref replay.Ref) replay.Ref {
		if ref.Namespace == from {
			moved++
			ownRights = ownRights || ref.Kind == "RoleBinding"
			ref.Namespace = to
		}
		return ref
	})
	// A controller that loses its rights with the namespace cannot be blamed.
	if from == "" || strings.HasPrefix(from, "kube-") || moved > maxMoved || ownRights {
		return
	}
	if to != from {
		inside = inside.adding(scenarios.Fields{"apiVersion": "v1", "kind": "Namespace", "metadata": scenarios.Fields{"name": to}})
	}
	namespace := replay.Ref{Resource: "namespaces", Kind: "Namespace", Name: to}
	inside.playing(inside.Steps, w.deleting(namespace), settle).offer(0, "%s was deleted with its namespace", s)
}
