package workload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// history is an owner's ControllerRevisions, in order of revision.
type history []*appsv1.ControllerRevision

// revisionData is what a revision holds: the patch with which kubectl rolls back.
type revisionData struct {
	Spec struct {
		Template struct {
			Patch string `json:"$patch"`
			corev1.PodTemplateSpec
		} `json:"template"`
	} `json:"spec"`
}

// templateOf returns a revision's template, which is empty if the revision holds something else.
func templateOf(revision *appsv1.ControllerRevision) *corev1.PodTemplateSpec {
	var data revisionData
	if json.Unmarshal(revision.Data.Raw, &data) != nil {
		return &corev1.PodTemplateSpec{}
	}
	return &data.Spec.Template.PodTemplateSpec
}

// revisions keeps the history of DaemonSets or StatefulSets.
type revisions struct {
	children[*appsv1.ControllerRevision]
	// hashLabel is the label under which a revision has its hash.
	hashLabel string
}

func newRevisions(ownerResource, hashLabel string) revisions {
	return revisions{children[*appsv1.ControllerRevision]{ownerResource: ownerResource, resource: actor.Revisions}, hashLabel}
}

func (rs *revisions) of(c actor.Client, owner kinds.Object, selector *metav1.LabelSelector) (history, error) {
	list, err := rs.claim(c, owner, selector)
	slices.SortStableFunc(list, func(a, b *appsv1.ControllerRevision) int { return cmp.Compare(a.Revision, b.Revision) })
	return list, err
}

// record makes the template the newest revision, and returns that one's name and hash.
// A new revision takes knownHash if there is one: pods that were loaded without their history already carry it.
func (rs *revisions) record(c actor.Client, owner kinds.Object, h history, template *corev1.PodTemplateSpec, knownHash string) (name, hash string, err error) {
	number := int64(1)
	if len(h) > 0 {
		number = h[len(h)-1].Revision + 1
	}
	want := encoded(template)
	for i, revision := range slices.Backward(h) {
		if !bytes.Equal(want, encoded(templateOf(revision))) {
			continue
		}
		if i < len(h)-1 {
			next := revision.DeepCopy()
			next.Revision = number
			err = c.Update(actor.Revisions, next)
		}
		return revision.Name, revision.Labels[rs.hashLabel], err
	}
	prefix := owner.GetName()[:min(len(owner.GetName()), 223)] + "-"
	hash = cmp.Or(knownHash, templateHash(template, nil))
	for collisions := int32(1); c.Store.Get(actor.Revisions, owner.GetNamespace(), prefix+hash) != nil; collisions++ {
		hash = templateHash(template, &collisions)
	}
	var data revisionData
	data.Spec.Template.Patch, data.Spec.Template.PodTemplateSpec = "replace", *template
	raw, err := json.Marshal(data)
	if err != nil {
		return "", "", err
	}
	return prefix + hash, hash, c.Create(actor.Revisions, &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Name: prefix + hash, Namespace: owner.GetNamespace(), OwnerReferences: actor.ControlledBy(owner),
			Labels: merged(template.Labels, map[string]string{rs.hashLabel: hash}), Annotations: merged(owner.GetAnnotations()),
		},
		Data: runtime.RawExtension{Raw: raw}, Revision: number,
	})
}

// prune deletes the oldest revision that is not in use, if more than limit are not.
func (h history) prune(c actor.Client, limit *int32, inUse func(*appsv1.ControllerRevision) bool) error {
	unused := slices.DeleteFunc(slices.Clone(h), inUse)
	if len(unused) <= int(ptr.Deref(limit, 10)) || unused[0].DeletionTimestamp != nil {
		return nil
	}
	return c.Delete(actor.Revisions, unused[0], metav1.DeleteOptions{})
}

func (h history) named(name string) *appsv1.ControllerRevision {
	if i := slices.IndexFunc(h, func(r *appsv1.ControllerRevision) bool { return r.Name == name }); i >= 0 {
		return h[i]
	}
	return nil
}
