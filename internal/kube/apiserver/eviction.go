package apiserver

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

const (
	maxDisruptedPods = 2000
	// evictionRetries is how long a real server keeps trying an eviction that conflicts.
	evictionRetries = 10 * time.Second
)

func (c *call) evict() error {
	eviction, err := admitAction[*policyv1.Eviction](c, policyv1.SchemeGroupVersion.WithKind("Eviction"))
	if err != nil {
		return err
	}
	options, err := c.evictionOptions(eviction)
	if err != nil {
		return err
	}
	e, err := c.find()
	if err != nil {
		return err
	}
	pod := e.obj.(*corev1.Pod)
	versionGiven := options.Preconditions != nil && options.Preconditions.ResourceVersion != nil

	if kinds.PodFinished(pod) || pod.Status.Phase == corev1.PodPending || pod.DeletionTimestamp != nil {
		err := c.disrupt(pod, options)
		if apierrors.IsConflict(err) && !versionGiven {
			c.out.Takes = evictionRetries
		}
		return err
	}
	switch covering := c.budgetsOf(pod); {
	case len(covering) > 1:
		return &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	case len(covering) == 0:
	case evictedFree(pod, covering[0]):
		// The server puts the version of the pod that it judged in place of the caller's.
		if versionGiven {
			options.Preconditions.ResourceVersion = nil
		}
		err := c.disrupt(pod, options)
		if apierrors.IsConflict(err) && !versionGiven {
			return budgetNotReady(covering[0])
		}
		return err
	default:
		if err := c.spend(covering[0], pod); err != nil {
			return err
		}
	}
	return c.disrupt(pod, options)
}

func (c *call) evictionOptions(eviction *policyv1.Eviction) (*metav1.DeleteOptions, error) {
	options := ptr.To(ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})).DeepCopy()
	if ptr.Deref(options.IgnoreStoreReadErrorWithClusterBreakingPotential, false) {
		unsafe := field.Invalid(field.NewPath("deleteOptions", "ignoreStoreReadErrorWithClusterBreakingPotential"), true, "can not be set for pod eviction, try after removing the option")
		return nil, apierrors.NewInvalid(eviction.GroupVersionKind().GroupKind(), c.key.name, field.ErrorList{unsafe})
	}
	if len(options.DryRun) == 0 {
		options.DryRun = c.req.DryRun
	} else if len(c.req.DryRun) > 0 && !slices.Equal(options.DryRun, c.req.DryRun) {
		return nil, fmt.Errorf("Non-matching dry-run options in request and content: %v and %v", c.req.DryRun, options.DryRun) //nolint:staticcheck // The real server's words.
	}
	c.dryRun = len(options.DryRun) > 0
	return options, nil
}

// budgetTag files a budget under the first label that it requires, or under none.
func budgetTag(namespace string, required map[string]string) string {
	if len(required) == 0 {
		return namespace + "/"
	}
	first := slices.Min(slices.Collect(maps.Keys(required)))
	return namespace + "/" + first + "=" + required[first]
}

// budgetsOf returns the budgets that select the pod, in no order.
func (c *call) budgetsOf(pod *corev1.Pod) (covering []*policyv1.PodDisruptionBudget) {
	t := c.tables[budgets]
	if t == nil {
		return nil
	}
	tags := []string{budgetTag(pod.Namespace, nil)}
	for key, value := range pod.Labels {
		tags = append(tags, budgetTag(pod.Namespace, map[string]string{key: value}))
	}
	for _, tag := range tags {
		for _, e := range t.byTag[tag].sorted() {
			if budget := e.obj.(*policyv1.PodDisruptionBudget); selects(budget.Spec.Selector, pod.Labels) {
				covering = append(covering, budget)
			}
		}
	}
	return covering
}

// selects reports whether a selector matches. Parsing one is slow, so the plain labels are looked at first.
func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	if selector == nil {
		return false
	}
	for key, wanted := range selector.MatchLabels {
		if value, ok := set[key]; !ok || value != wanted {
			return false
		}
	}
	if len(selector.MatchExpressions) == 0 {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set))
}

// evictedFree reports whether the budget lets an unready pod go without paying for it.
func evictedFree(pod *corev1.Pod, budget *policyv1.PodDisruptionBudget) bool {
	ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	healthy := budget.Status.DesiredHealthy > 0 && budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy
	return !ready && (healthy || ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow)
}

func budgetRefusal(retryAfterSeconds int, cause string) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", retryAfterSeconds)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: cause}}
	return err
}

func budgetNotReady(budget *policyv1.PodDisruptionBudget) error {
	return budgetRefusal(10, fmt.Sprintf("The disruption budget %s is still being processed by the server.", budget.Name))
}

// spend takes one disruption from the budget.
func (c *call) spend(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) error {
	switch status := &budget.Status; {
	case status.ObservedGeneration < budget.Generation:
		return budgetNotReady(budget)
	case len(status.DisruptedPods) > maxDisruptedPods:
		return apierrors.NewForbidden(policyv1.Resource("poddisruptionbudget"), budget.Name,
			errors.New("DisruptedPods map too big - too many evictions not confirmed by PDB controller"))
	case status.DisruptionsAllowed <= 0:
		return budgetRefusal(0, fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently", budget.Name, status.DesiredHealthy, status.CurrentHealthy))
	case c.dryRun:
		return nil
	}
	spent := budget.DeepCopy()
	status := &spent.Status
	if status.DisruptedPods == nil {
		status.DisruptedPods = map[string]metav1.Time{}
	}
	status.DisruptedPods[pod.Name] = c.now()
	if status.DisruptionsAllowed--; status.DisruptionsAllowed == 0 {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
			ObservedGeneration: status.ObservedGeneration, LastTransitionTime: c.now(),
		})
	}
	return c.on(c.tables[budgets], keyOf(budget)).overwriteStatus(spent)
}

// disrupt marks the pod as evicted, then deletes it.
func (c *call) disrupt(pod *corev1.Pod, options *metav1.DeleteOptions) error {
	if err := c.checkPreconditions(pod, options.Preconditions); err != nil {
		return err
	}
	marked := *pod
	c.setCondition(&marked, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting"})
	if _, err := c.overwrite(&marked); err != nil {
		return err
	}
	if err := invalidOptions("DeleteOptions", validation.ValidateDeleteOptions(options)); err != nil {
		return err
	}
	c.succeed()
	_, _, err := c.remove(options)
	return err
}
