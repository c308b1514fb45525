// Package budget stands in for the disruption controller, which keeps each PodDisruptionBudget's status.
package budget

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// evictionTimeout is how long an eviction that was granted and did not happen stays on the books.
const evictionTimeout = 2 * time.Minute

// Budgets is the stand-in. Its keys are "namespace/budget".
type Budgets struct {
	actor.Client
	censuses  map[string]*census
	selectors actor.Selectors[*census]
	// rescales counts the changes that may have altered some owner's replicas.
	rescales int
}

// census is a running count of the pods that one budget selects.
type census struct {
	key           string
	selector      labels.Selector
	pods, healthy int32
	owners        actor.Counts[owner]
	// scale is the sum of the owners' replicas. It holds while scaleAt is Budgets.rescales.
	scale   int32
	scaleAt int
}

// New returns the stand-in.
func New(client actor.Client) *Budgets {
	return &Budgets{Client: client, censuses: map[string]*census{}, rescales: 1}
}

// Observe implements [actor.Actor].
func (b *Budgets) Observe(change apiserver.Change) {
	switch change.Kind.Resource {
	case actor.Budgets:
		key := actor.Key(change.New)
		before, after := actor.Sides[*policyv1.PodDisruptionBudget](change)
		if before == nil || after == nil || before.Generation != after.Generation {
			b.selectors.Remove(b.censuses[key])
			delete(b.censuses, key)
		}
		b.Wake(key)
	case actor.Pods:
		// Adding comes first, so that an owner's count does not pass through zero.
		before, after := actor.Sides[*corev1.Pod](change)
		b.observePod(after, 1)
		b.observePod(before, -1)
	default:
		if (change.Kind.Custom || change.Kind.GVK.Group == "apps" || change.Kind.GVK.Kind == "ReplicationController") &&
			(change.Old == nil || change.Deleted || change.Old.GetGeneration() != change.New.GetGeneration() ||
				actor.ControllerUID(change.Old) != actor.ControllerUID(change.New)) {
			b.rescales++
		}
	}
}

func (b *Budgets) observePod(pod *corev1.Pod, n int32) {
	if pod == nil {
		return
	}
	for _, c := range b.selectors.Selecting(pod.Namespace, pod.Labels) {
		c.count(pod, n)
		b.Wake(c.key)
	}
}

func (c *census) count(pod *corev1.Pod, n int32) {
	c.pods += n
	if pod.DeletionTimestamp == nil && actor.Ready(pod) {
		c.healthy += n
	}
	if ref := metav1.GetControllerOfNoCopy(pod); ref != nil {
		owners := len(c.owners)
		if c.owners.Add(owner{ref.APIVersion, ref.Kind, ref.Name, ref.UID}, int(n)); len(c.owners) != owners {
			c.scaleAt = 0
		}
	}
}

func (b *Budgets) censusOf(key string, budget *policyv1.PodDisruptionBudget) *census {
	c := b.censuses[key]
	if c == nil {
		c = &census{key: key, selector: actor.Selector(budget.Spec.Selector)}
		for _, pod := range b.Pods.Matching(budget.Namespace, c.selector) {
			c.count(pod, 1)
		}
		b.censuses[key] = c
		b.selectors.Add(c, budget.Namespace, c.selector)
	}
	return c
}

// Turn implements [actor.Actor].
func (b *Budgets) Turn(key string) error {
	budget := actor.ByKey[*policyv1.PodDisruptionBudget](b.Cluster, actor.Budgets, key)
	if budget == nil {
		return nil
	}
	c := b.censusOf(key, budget)
	status := budget.Status.DeepCopy()
	condition := metav1.Condition{Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, LastTransitionTime: b.Stamp()}
	if expected, desired, err := b.goal(budget, c); err != nil {
		status.DisruptionsAllowed = 0
		condition.Reason, condition.Message = policyv1.SyncFailedReason, err.Error()
	} else {
		status.ObservedGeneration, status.ExpectedPods, status.DesiredHealthy = budget.Generation, expected, desired
		status.CurrentHealthy = c.healthy - b.pruneDisrupted(budget.Namespace, c, status.DisruptedPods)
		status.DisruptionsAllowed, condition.Reason = 0, policyv1.InsufficientPodsReason
		if expected > 0 && status.CurrentHealthy > desired {
			status.DisruptionsAllowed = status.CurrentHealthy - desired
			condition.Status, condition.Reason = metav1.ConditionTrue, policyv1.SufficientPodsReason
		}
	}
	condition.ObservedGeneration = status.ObservedGeneration
	if !meta.SetStatusCondition(&status.Conditions, condition) && sameCounts(status, &budget.Status) {
		return nil
	}
	return b.UpdateStatus(actor.Budgets, &policyv1.PodDisruptionBudget{
		TypeMeta: budget.TypeMeta, ObjectMeta: *budget.ObjectMeta.DeepCopy(), Spec: *budget.Spec.DeepCopy(), Status: *status,
	})
}

// sameCounts compares all that a turn can change but the condition. A turn only ever removes disrupted pods.
func sameCounts(a, b *policyv1.PodDisruptionBudgetStatus) bool {
	return a.ObservedGeneration == b.ObservedGeneration && a.ExpectedPods == b.ExpectedPods && a.DesiredHealthy == b.DesiredHealthy &&
		a.CurrentHealthy == b.CurrentHealthy && a.DisruptionsAllowed == b.DisruptionsAllowed && len(a.DisruptedPods) == len(b.DisruptedPods)
}

// pruneDisrupted drops the evictions that have happened or timed out. It returns how many of the rest are of Ready pods.
func (b *Budgets) pruneDisrupted(namespace string, c *census, disrupted map[string]metav1.Time) (ready int32) {
	for _, name := range actor.Sorted(disrupted) {
		pod := actor.Get[*corev1.Pod](b.Cluster, actor.Pods, namespace, name)
		if pod == nil || pod.DeletionTimestamp != nil || !c.selector.Matches(labels.Set(pod.Labels)) ||
			b.Due(c.key, disrupted[name].Add(evictionTimeout)) {
			delete(disrupted, name)
		} else if actor.Ready(pod) {
			ready++
		}
	}
	return ready
}

// goal returns how many pods there should be, and how many of them must be healthy.
func (b *Budgets) goal(budget *policyv1.PodDisruptionBudget, c *census) (expected, desired int32, err error) {
	least, most := budget.Spec.MinAvailable, budget.Spec.MaxUnavailable
	switch {
	case least == nil && most == nil:
		return 0, 0, nil
	case most == nil && least.Type == intstr.Int:
		return c.pods, least.IntVal, nil
	}
	if c.scaleAt != b.rescales {
		if c.scale, err = b.sumOfReplicas(budget.Namespace, c.owners); err != nil {
			return 0, 0, err
		}
		c.scaleAt = b.rescales
	}
	if most != nil {
		n, err := intstr.GetScaledValueFromIntOrPercent(most, int(c.scale), true)
		return c.scale, max(c.scale-int32(n), 0), err
	}
	n, err := intstr.GetScaledValueFromIntOrPercent(least, int(c.scale), true)
	return c.scale, int32(n), err
}
