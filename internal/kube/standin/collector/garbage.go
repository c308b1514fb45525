// Package collector stands in for the controllers that clear up: the garbage collector,
// the collector of pods whose nodes are gone, and namespace deletion.
package collector

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// Garbage is the stand-in for the garbage collector. Its keys are "resource/namespace/name", and "node" for a node's pods.
type Garbage struct {
	actor.Client
	// dependents holds keys by owner, and blockers those of them that hold up a foreground deletion.
	dependents, blockers actor.Groups[types.UID, string]
	// waiting holds the keys of owners whose deletion waits for their dependents.
	waiting map[types.UID]string
	// gone holds deleted owners, whose kind may since have gone too.
	gone     map[types.UID]departed
	stranded stranded
	pace     pace
}

// departed is a deleted owner's kind, and what was served when it went.
type departed struct {
	kind   schema.GroupVersionKind
	served *kinds.Set
}

// knownAs reports whether a reference could be followed to the owner. If not, its dependent is never collected.
func (d departed) knownAs(ref *metav1.OwnerReference) bool {
	named := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	return d.served != nil && (named == d.kind || d.served.ByGVK(named) != nil)
}

// NewGarbage returns the stand-in.
func NewGarbage(client actor.Client) *Garbage {
	return &Garbage{Client: client, waiting: map[types.UID]string{}, gone: map[types.UID]departed{}, stranded: newStranded(client)}
}

func deleting(obj metav1.Object, finalizer string) bool {
	return obj != nil && obj.GetDeletionTimestamp() != nil && slices.Contains(obj.GetFinalizers(), finalizer)
}

func blocks(ref metav1.OwnerReference) bool { return ptr.Deref(ref.BlockOwnerDeletion, false) }

// Observe implements [actor.Actor].
func (g *Garbage) Observe(change apiserver.Change) {
	g.stranded.observe(change)
	obj, uid := change.New, change.New.GetUID()
	key := func() string { return change.Kind.Resource + "/" + obj.GetNamespace() + "/" + obj.GetName() }
	var was, is []metav1.OwnerReference
	if change.Old != nil {
		was = change.Old.GetOwnerReferences()
	}
	if !change.Deleted {
		is = obj.GetOwnerReferences()
	}
	if !slices.EqualFunc(was, is, func(a, b metav1.OwnerReference) bool {
		return a.UID == b.UID && a.Name == b.Name && a.Kind == b.Kind && a.APIVersion == b.APIVersion &&
			blocks(a) == blocks(b)
	}) {
		g.relink(key(), obj.GetNamespace(), was, is)
	}
	switch foreground := deleting(obj, metav1.FinalizerDeleteDependents); {
	case change.Deleted:
		delete(g.waiting, uid)
		if len(g.dependents[uid]) > 0 {
			g.gone[uid] = departed{change.Kind.GVK, g.Store.Kinds()}
			g.wakeDependents(uid)
		}
	case foreground || deleting(obj, metav1.FinalizerOrphanDependents):
		if foreground && !deleting(change.Old, metav1.FinalizerDeleteDependents) {
			g.wakeDependents(uid)
		}
		g.waiting[uid] = key()
		g.Wake(key())
	}
}

func (g *Garbage) relink(key, namespace string, was, is []metav1.OwnerReference) {
	for _, ref := range was {
		g.dependents.Remove(ref.UID, key)
		g.blockers.Remove(ref.UID, key)
		if owner, ok := g.waiting[ref.UID]; ok {
			g.Wake(owner)
		}
	}
	for _, ref := range is {
		if g.dependents.Add(ref.UID, key); blocks(ref) {
			g.blockers.Add(ref.UID, key)
		}
		if g.standing(namespace, &ref) != present {
			g.Wake(key)
		}
	}
}

func (g *Garbage) wakeDependents(uid types.UID) {
	for _, key := range actor.Sorted(g.dependents[uid]) {
		g.Wake(key)
	}
}

// standing is what has become of an owner.
type standing int

const (
	present standing = iota
	absent
	// leaving owners wait for their dependents to go first.
	leaving
	// unknowable owners are of a kind that is not served, or in a namespace that the dependent lacks.
	unknowable
)

func (g *Garbage) standing(namespace string, ref *metav1.OwnerReference) standing {
	if owner := g.Owner(namespace, ref); owner != nil {
		if deleting(owner, metav1.FinalizerDeleteDependents) {
			return leaving
		}
		return present
	}
	if kind := g.OwnerKind(ref); kind == nil && !g.gone[ref.UID].knownAs(ref) ||
		kind != nil && kind.Namespaced && namespace == "" {
		return unknowable
	}
	return absent
}

// item is an object with its resource.
type item struct {
	resource string
	kinds.Object
}

func (g *Garbage) find(key string) (item, bool) {
	resource, rest, _ := strings.Cut(key, "/")
	obj := actor.ByKey[kinds.Object](g.Cluster, resource, rest)
	return item{resource, obj}, obj != nil
}

// Turn implements [actor.Actor].
func (g *Garbage) Turn(key string) error {
	if !strings.Contains(key, "/") {
		return g.stranded.turn(key)
	}
	return g.pace.inTurn(g.Client, key, g.tend)
}

func (g *Garbage) tend(key string) error {
	it, ok := g.find(key)
	switch {
	case !ok:
		return nil
	case deleting(it, metav1.FinalizerOrphanDependents):
		return g.orphanDependents(it)
	case deleting(it, metav1.FinalizerDeleteDependents) && len(g.blockers[it.GetUID()]) == 0:
		return g.patch(it, metadata{Finalizers: ptr.To(actor.Without(it.GetFinalizers(), metav1.FinalizerDeleteDependents))})
	case it.GetDeletionTimestamp() != nil || len(it.GetOwnerReferences()) == 0:
		return nil
	}
	return g.collect(it)
}

func (g *Garbage) orphanDependents(owner item) error {
	keys := actor.Sorted(g.dependents[owner.GetUID()])
	if len(keys) == 0 {
		return g.patch(owner, metadata{Finalizers: ptr.To(actor.Without(owner.GetFinalizers(), metav1.FinalizerOrphanDependents))})
	}
	for _, key := range keys[:min(len(keys), actor.BurstAmong(len(keys)))] {
		if it, ok := g.find(key); ok {
			refs := slices.DeleteFunc(slices.Clone(it.GetOwnerReferences()), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
			if err := g.patch(it, metadata{OwnerReferences: &refs}); err != nil {
				return err
			}
		}
	}
	return nil
}

// collect deletes an object that no owner is left to keep, or drops the references that no longer keep it.
func (g *Garbage) collect(it item) error {
	var kept []metav1.OwnerReference
	awaited := false
	for _, ref := range it.GetOwnerReferences() {
		switch g.standing(it.GetNamespace(), &ref) {
		case unknowable:
			return nil
		case present:
			kept = append(kept, ref)
		case leaving:
			awaited = true
		}
	}
	if len(kept) == len(it.GetOwnerReferences()) {
		return nil
	}
	if len(kept) > 0 {
		return g.patch(it, metadata{OwnerReferences: &kept})
	}
	policy := metav1.DeletePropagationBackground
	switch finalizers := it.GetFinalizers(); {
	case awaited && len(g.dependents[it.GetUID()]) > 0:
		policy = metav1.DeletePropagationForeground
		if err := g.breakCycle(it); err != nil {
			return err
		}
	case slices.Contains(finalizers, metav1.FinalizerOrphanDependents):
		policy = metav1.DeletePropagationOrphan
	case slices.Contains(finalizers, metav1.FinalizerDeleteDependents):
		policy = metav1.DeletePropagationForeground
	}
	g.pace.spend(g.Now())
	return g.Delete(it.resource, it, metav1.DeleteOptions{PropagationPolicy: &policy})
}

// breakCycle stops an object from holding up its owners if one of its own dependents is waiting already, perhaps for it.
func (g *Garbage) breakCycle(it item) error {
	for key := range g.dependents[it.GetUID()] {
		if dependent, ok := g.find(key); ok && deleting(dependent, metav1.FinalizerDeleteDependents) {
			refs := slices.Clone(it.GetOwnerReferences())
			for i := range refs {
				refs[i].BlockOwnerDeletion = ptr.To(false)
			}
			return g.patch(it, metadata{OwnerReferences: &refs})
		}
	}
	return nil
}

// metadata is a merge patch of the lists that are not nil.
type metadata struct {
	Finalizers      *[]string                `json:"finalizers,omitempty"`
	OwnerReferences *[]metav1.OwnerReference `json:"ownerReferences,omitempty"`
}

func (g *Garbage) patch(it item, change metadata) error {
	data, err := json.Marshal(map[string]metadata{"metadata": change})
	if err != nil {
		return err
	}
	g.pace.spend(g.Now())
	return g.Send(it.resource, apiserver.Request{
		Verb: apiserver.Patch, Namespace: it.GetNamespace(), Name: it.GetName(), PatchType: types.MergePatchType, Patch: data,
	})
}
