package workload

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// children connects owners with their few ReplicaSets or ControllerRevisions.
type children[T kinds.Object] struct {
	ownerResource, resource string
	byOwner                 actor.Groups[types.UID, string]
	// orphans holds, by namespace, the names of those that have no controller.
	orphans actor.Groups[string, string]
	// owners holds those that have had a turn.
	owners    map[types.UID]*parent
	selectors actor.Selectors[*parent]
}

type parent struct {
	key      string
	selector labels.Selector
	// seeking is set while there may be an orphan to adopt.
	seeking bool
}

// observe must be given every change.
func (cs *children[T]) observe(c actor.Client, change apiserver.Change) {
	switch resource := change.Kind.Resource; {
	case resource == cs.resource:
		cs.observeChild(c, change)
	case resource == cs.ownerResource && change.Deleted:
		uid := change.New.GetUID()
		cs.selectors.Remove(cs.owners[uid])
		delete(cs.owners, uid)
	}
}

func (cs *children[T]) observeChild(c actor.Client, change apiserver.Change) {
	namespace, name := change.New.GetNamespace(), change.New.GetName()
	from, to := controllers(change)
	cs.byOwner.Move(name, from, to)
	for _, uid := range []types.UID{from, to} {
		if p := cs.owners[uid]; p != nil {
			c.Wake(p.key)
		}
	}
	if change.Deleted || to != "" {
		cs.orphans.Remove(namespace, name)
		return
	}
	cs.orphans.Add(namespace, name)
	for _, p := range cs.selectors.Selecting(namespace, change.New.GetLabels()) {
		p.seeking = true
		c.Wake(p.key)
	}
}

// controllers returns the UID of the object's controller before and after a change, or "" for none.
func controllers(change apiserver.Change) (from, to types.UID) {
	if change.Old != nil {
		from = actor.ControllerUID(change.Old)
	}
	if !change.Deleted {
		to = actor.ControllerUID(change.New)
	}
	return from, to
}

// claim adopts and releases as the selector says, and returns the owner's children, oldest first.
func (cs *children[T]) claim(c actor.Client, owner kinds.Object, selector *metav1.LabelSelector) ([]T, error) {
	uid, namespace := owner.GetUID(), owner.GetNamespace()
	p := cs.owners[uid]
	if p == nil {
		if cs.owners == nil {
			cs.owners = map[types.UID]*parent{}
		}
		p = &parent{key: actor.Key(owner), selector: actor.Selector(selector), seeking: true}
		cs.owners[uid] = p
		cs.selectors.Add(p, namespace, p.selector)
	}
	names := actor.Sorted(cs.byOwner[uid])
	if p.seeking {
		names = append(names, actor.Sorted(cs.orphans[namespace])...)
	}
	var owned []T
	for _, name := range names {
		if obj := c.Store.Get(cs.resource, namespace, name); obj != nil {
			if _, err := settleOwnership(c, cs.resource, owner, obj, p.selector); err != nil {
				return nil, err
			}
		}
		if obj := c.Store.Get(cs.resource, namespace, name); obj != nil && actor.ControllerUID(obj) == uid {
			owned = append(owned, obj.(T))
		}
	}
	p.seeking = false
	slices.SortFunc(owned, func(a, b T) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
	})
	return owned, nil
}
