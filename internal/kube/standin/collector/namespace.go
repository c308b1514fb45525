package collector

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// pause is how long the real controller lets news of a namespace's deletion spread before it acts.
const pause = 5 * time.Second

// Namespaces is the stand-in that empties deleted namespaces. Its keys are their names.
type Namespaces struct {
	actor.Client
	// begins says when the emptying of each deleted namespace begins.
	begins map[string]time.Time
}

// NewNamespaces returns the stand-in.
func NewNamespaces(client actor.Client) *Namespaces {
	return &Namespaces{client, map[string]time.Time{}}
}

// Observe implements [actor.Actor].
func (n *Namespaces) Observe(change apiserver.Change) {
	name := change.New.GetNamespace()
	if change.Kind.Resource == actor.Namespaces {
		name = change.New.GetName()
		if _, known := n.begins[name]; change.Deleted {
			delete(n.begins, name)
		} else if !known && change.New.GetDeletionTimestamp() != nil {
			n.begins[name] = n.Now().Add(pause)
		}
	}
	if _, ok := n.begins[name]; ok {
		n.WakeAfter(name, time.Second)
	}
}

// Turn implements [actor.Actor]. It deletes one resource's objects a turn, and nothing else while there are pods.
func (n *Namespaces) Turn(name string) error {
	namespace := actor.Get[*corev1.Namespace](n.Cluster, actor.Namespaces, "", name)
	if namespace == nil || namespace.DeletionTimestamp == nil || !slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes) ||
		!n.Due(name, n.begins[name]) {
		return nil
	}
	resources := []string{actor.Pods}
	for _, kind := range n.Store.Kinds().All() {
		if kind.Namespaced && !slices.Contains(resources, kind.Resource) {
			resources = append(resources, kind.Resource)
		}
	}
	var remaining, finalizers actor.Counts[string]
	for _, resource := range resources {
		objects := n.Store.List(resource, name)
		if slices.ContainsFunc(objects, func(obj kinds.Object) bool { return obj.GetDeletionTimestamp() == nil }) {
			err := n.Send(resource, apiserver.Request{
				Verb: apiserver.DeleteCollection, Namespace: name, Delete: metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)},
			})
			if err == nil {
				n.Wake(name)
			}
			return err
		}
		for _, obj := range objects {
			remaining.Add(resource, 1)
			for _, finalizer := range obj.GetFinalizers() {
				finalizers.Add(finalizer, 1)
			}
		}
		if remaining[actor.Pods] > 0 {
			break
		}
	}
	next := namespace.DeepCopy()
	if n.describe(next, remaining, finalizers) {
		return n.UpdateStatus(actor.Namespaces, next)
	}
	if len(remaining) > 0 {
		return nil
	}
	next.Spec.Finalizers = actor.Without(next.Spec.Finalizers, corev1.FinalizerKubernetes)
	return n.Put(actor.Namespaces, "finalize", next)
}

// describe sets the conditions that say what is left, and reports whether any changed.
func (n *Namespaces) describe(namespace *corev1.Namespace, remaining, finalizers actor.Counts[string]) (changed bool) {
	set := func(kind corev1.NamespaceConditionType, holds bool, reason, message string) {
		next := corev1.NamespaceCondition{Type: kind, Status: actor.Truth(holds), Reason: reason, Message: message, LastTransitionTime: n.Stamp()}
		conditions := &namespace.Status.Conditions
		i := slices.IndexFunc(*conditions, func(c corev1.NamespaceCondition) bool { return c.Type == kind })
		if i < 0 {
			*conditions, changed = append(*conditions, next), true
		} else if (*conditions)[i].Message != message {
			(*conditions)[i], changed = next, true
		}
	}
	set(corev1.NamespaceDeletionDiscoveryFailure, false, "ResourcesDiscovered", "All resources successfully discovered")
	set(corev1.NamespaceDeletionGVParsingFailure, false, "ParsedGroupVersions", "All legacy kube types successfully parsed")
	set(corev1.NamespaceDeletionContentFailure, false, "ContentDeleted", "All content successfully deleted, may be waiting on finalization")
	var left, held []string
	for _, resource := range actor.Sorted(remaining) {
		plural, group, _ := strings.Cut(resource, ".")
		left = append(left, fmt.Sprintf("%s.%s has %d resource instances", plural, group, remaining[resource]))
	}
	for _, finalizer := range actor.Sorted(finalizers) {
		held = append(held, fmt.Sprintf("%s in %d resource instances", finalizer, finalizers[finalizer]))
	}
	if len(left) == 0 {
		set(corev1.NamespaceContentRemaining, false, "ContentRemoved", "All content successfully removed")
	} else {
		set(corev1.NamespaceContentRemaining, true, "SomeResourcesRemain", "Some resources are remaining: "+strings.Join(left, ", "))
	}
	if len(held) == 0 {
		set(corev1.NamespaceFinalizersRemaining, false, "ContentHasNoFinalizers", "All content-preserving finalizers finished")
	} else {
		set(corev1.NamespaceFinalizersRemaining, true, "SomeFinalizersRemain", "Some content in the namespace has finalizers remaining: "+strings.Join(held, ", "))
	}
	return changed
}
