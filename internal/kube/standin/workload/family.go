// Package workload stands in for the controllers of ReplicaSets, Deployments, DaemonSets, StatefulSets and Jobs.
// Their keys are "namespace/name".
package workload

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// family is one owner of pods, with its controller's memory of it.
type family[S any] struct {
	key      string
	selector labels.Selector
	// disputed names the pods that the owner may have to adopt or release.
	disputed actor.Queue
	state    S
}

// families connects the owners of one kind with their pods. An owner joins at its first turn.
type families[S any] struct {
	actor.Client
	byUID     map[types.UID]*family[S]
	selectors actor.Selectors[*family[S]]
}

func newFamilies[S any](client actor.Client) families[S] {
	return families[S]{Client: client, byUID: map[types.UID]*family[S]{}}
}

func (fs *families[S]) observeOwner(change apiserver.Change) {
	if uid := change.New.GetUID(); change.Deleted {
		fs.selectors.Remove(fs.byUID[uid])
		delete(fs.byUID, uid)
		return
	}
	fs.Wake(actor.Key(change.New))
}

// observePod wakes those whom a pod's change concerns. It returns the families that it was and is in.
func (fs *families[S]) observePod(before, after *corev1.Pod) (was, is *family[S]) {
	if before != nil {
		if was = fs.byUID[actor.ControllerUID(before)]; was != nil {
			fs.Wake(was.key)
		}
	}
	if after == nil {
		return was, nil
	}
	uid := actor.ControllerUID(after)
	if is = fs.byUID[uid]; is != nil {
		if !is.selector.Matches(labels.Set(after.Labels)) {
			is.disputed.Push(after.Name)
		}
		if is != was {
			fs.Wake(is.key)
		}
	}
	if uid == "" && (before == nil || actor.ControllerUID(before) != "" || !maps.Equal(before.Labels, after.Labels)) {
		for _, f := range fs.selectors.Selecting(after.Namespace, after.Labels) {
			f.disputed.Push(after.Name)
			fs.Wake(f.key)
		}
	}
	return was, is
}

func (fs *families[S]) of(owner kinds.Object, selector *metav1.LabelSelector) *family[S] {
	f := fs.byUID[owner.GetUID()]
	if f != nil {
		return f
	}
	f = &family[S]{key: actor.Key(owner), selector: actor.Selector(selector)}
	fs.byUID[owner.GetUID()] = f
	fs.selectors.Add(f, owner.GetNamespace(), f.selector)
	for _, pod := range fs.Pods.Matching(owner.GetNamespace(), f.selector) {
		if actor.ControllerUID(pod) == "" {
			f.disputed.Push(pod.Name)
		}
	}
	for _, pod := range fs.Pods.Owned(owner.GetUID()) {
		if !f.selector.Matches(labels.Set(pod.Labels)) {
			f.disputed.Push(pod.Name)
		}
	}
	return f
}

// claim adopts the orphans that are the owner's by its selector and by wanted, and releases the pods that no longer are.
// It reports whether all is settled; if not, another turn follows.
func (fs *families[S]) claim(owner kinds.Object, f *family[S], wanted func(*corev1.Pod) bool) (bool, error) {
	for writes := 0; f.disputed.Len() > 0; {
		if writes == actor.Burst {
			fs.Wake(f.key)
			return false, nil
		}
		name := f.disputed.Pop()
		pod := actor.Get[*corev1.Pod](fs.Cluster, actor.Pods, owner.GetNamespace(), name)
		if pod == nil || !wanted(pod) {
			continue
		}
		wrote, err := settleOwnership(fs.Client, actor.Pods, owner, pod, f.selector)
		if err != nil {
			f.disputed.Push(name)
			return false, err
		}
		if wrote {
			writes++
		}
	}
	return true, nil
}

func anyPod(*corev1.Pod) bool { return true }

// settleOwnership adopts an orphan that the selector selects, or releases a dependent that it does not.
func settleOwnership(c actor.Client, resource string, owner, obj kinds.Object, selector labels.Selector) (wrote bool, err error) {
	selected, controller := selector.Matches(labels.Set(obj.GetLabels())), actor.ControllerUID(obj)
	adopt := selected && controller == "" && obj.GetDeletionTimestamp() == nil
	release := !selected && controller == owner.GetUID()
	if owner.GetDeletionTimestamp() != nil || !adopt && !release {
		return false, nil
	}
	next := obj.DeepCopyObject().(kinds.Object)
	refs := slices.DeleteFunc(next.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == owner.GetUID() })
	if adopt {
		refs = append(refs, actor.ControlledBy(owner)...)
	}
	next.SetOwnerReferences(refs)
	return true, c.Update(resource, next)
}
