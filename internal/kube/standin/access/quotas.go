// Package access has the stand-ins that admission and authorization rely on: ResourceQuotas' usage,
// and aggregated ClusterRoles.
package access

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	amounts "k8s.io/apiserver/pkg/quota/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/quota"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// resync is how often the real controller counts again unasked, and so how long a charge for a failed write stays.
const resync = 5 * time.Minute

// Quotas keeps each ResourceQuota's status.
type Quotas struct {
	actor.Client
	// counted has, by namespace, the resources that its quotas have limited.
	counted map[string][]string
}

// NewQuotas returns the stand-in.
func NewQuotas(c actor.Client) *Quotas { return &Quotas{Client: c, counted: map[string][]string{}} }

// Observe implements [actor.Actor].
func (q *Quotas) Observe(change apiserver.Change) {
	namespace := change.New.GetNamespace()
	if before, after := actor.Sides[*corev1.ResourceQuota](change); after != nil {
		for limit := range after.Spec.Hard {
			if of := quota.Counted(limit); !slices.Contains(q.counted[namespace], of) {
				q.counted[namespace] = append(q.counted[namespace], of)
			}
		}
		if before == nil || !amounts.Equals(before.Spec.Hard, after.Spec.Hard) {
			q.Wake(actor.Key(after))
		} else if used, _ := q.usage(after); !amounts.Equals(used, after.Status.Used) {
			q.WakeAfter(actor.Key(after), resync)
		}
	}
	if change.Kind.GVK.Kind == "CustomResourceDefinition" && len(q.counted) > 0 { // A count/ limit may have waited for it.
		for _, obj := range q.Store.List(quota.Quotas, "") {
			q.Wake(actor.Key(obj))
		}
	}
	// Admission has charged for what is new, so only what may give something back asks for a count.
	if of := change.Kind.Resource; change.Old != nil && slices.Contains(q.counted[namespace], of) &&
		(change.Deleted || q.shrinks(change)) {
		for _, obj := range q.Store.List(quota.Quotas, namespace) {
			q.Wake(actor.Key(obj))
		}
	}
}

func (q *Quotas) shrinks(change apiserver.Change) bool {
	if pod, isPod := change.New.(*corev1.Pod); isPod &&
		(pod.DeletionTimestamp != nil || pod.Spec.ActiveDeadlineSeconds != nil) {
		return true
	}
	of := change.Kind.Resource
	return !amounts.Equals(quota.Usage(of, change.Old, q.Now()), quota.Usage(of, change.New, q.Now()))
}

// usage counts what is in a quota's scope. The time, unless it is zero, is when a pod that is stuck stops counting.
func (q *Quotas) usage(of *corev1.ResourceQuota) (used corev1.ResourceList, falls time.Time) {
	used = corev1.ResourceList{}
	limits := map[string][]corev1.ResourceName{}
	for limit := range of.Spec.Hard {
		counted := quota.Counted(limit)
		if kind := q.Store.Kinds().Named(counted); kind != nil && kind.Resource == counted {
			used[limit], limits[counted] = *resource.NewQuantity(0, resource.DecimalSI), append(limits[counted], limit)
		}
	}
	for counted, names := range limits { // Each adds to its own limits, so the order does not matter.
		for _, obj := range q.Store.List(counted, of.Namespace) {
			if !quota.Covers(&of.Spec, obj) {
				continue
			}
			used = amounts.Add(used, amounts.Mask(quota.Usage(counted, obj, q.Now()), names))
			if pod, isPod := obj.(*corev1.Pod); isPod {
				if until, deleted := quota.ChargedUntil(pod); deleted && !until.Before(q.Now()) &&
					(falls.IsZero() || until.Before(falls)) {
					falls = until
				}
			}
		}
	}
	return used, falls
}

// Complete gives a loaded quota its limits at once, so that nothing slips in before the first count.
func (q *Quotas) Complete(obj kinds.Object) {
	if loaded, ok := obj.(*corev1.ResourceQuota); ok && len(loaded.Status.Hard) == 0 {
		loaded.Status.Hard = loaded.Spec.Hard
		loaded.Status.Used, _ = q.usage(loaded)
	}
}

// Turn implements [actor.Actor].
func (q *Quotas) Turn(key string) error {
	stored := actor.ByKey[*corev1.ResourceQuota](q.Cluster, quota.Quotas, key)
	if stored == nil {
		return nil
	}
	used, falls := q.usage(stored)
	if !falls.IsZero() {
		q.Due(key, falls.Add(resync))
	}
	if amounts.Equals(stored.Status.Hard, stored.Spec.Hard) && amounts.Equals(stored.Status.Used, used) {
		return nil
	}
	counted := stored.DeepCopy()
	counted.Status = corev1.ResourceQuotaStatus{Hard: counted.Spec.Hard.DeepCopy(), Used: used}
	return q.UpdateStatus(quota.Quotas, counted)
}
