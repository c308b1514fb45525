package readiness

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (r *NodeReadinessRule) matches(node *corev1.Node) bool {
	selector, err := metav1.LabelSelectorAsSelector(&r.Spec.NodeSelector)
	return err == nil && selector.Matches(labels.Set(node.Labels))
}

func (r *NodeReadinessRule) isOwn(taint corev1.Taint) bool { return taint.MatchTaint(&r.Spec.Taint) }

// check compares a node's conditions with the required ones. risky is set if one is absent.
func (r *NodeReadinessRule) check(node *corev1.Node) (results []ConditionResult, satisfied, risky bool) {
	met := 0
	for _, required := range r.Spec.Conditions {
		status := cmp.Or(required.DefaultStatus, corev1.ConditionUnknown)
		if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == required.Type }); i >= 0 {
			status = node.Status.Conditions[i].Status
		} else {
			risky = true
		}
		if results = append(results, ConditionResult{required.Type, status, required.RequiredStatus}); status == required.RequiredStatus {
			met++
		}
	}
	return results, met == len(results) || met > 0 && r.Spec.ConditionPolicy == "anyOf", risky
}

// enforce edits a node in memory to be as the rule wants it, and reports whether that changed it.
func (r *NodeReadinessRule) enforce(node *corev1.Node) bool {
	completed := "readiness.k8s.io/bootstrap-completed-" + string(r.UID)
	_, satisfied, _ := r.check(node)
	switch {
	case metav1.HasAnnotation(node.ObjectMeta, completed):
		return false
	case satisfied && r.Spec.EnforcementMode == "bootstrap-only":
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, completed, "true")
		r.untaint(node)
		return true
	case satisfied:
		return r.untaint(node)
	case slices.ContainsFunc(node.Spec.Taints, r.isOwn):
		return false
	}
	node.Spec.Taints = append(node.Spec.Taints, r.Spec.Taint)
	return true
}

func (r *NodeReadinessRule) untaint(node *corev1.Node) bool {
	had := len(node.Spec.Taints)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, r.isOwn)
	return len(node.Spec.Taints) < had
}

// edit reads an object afresh and patches it if change says so, trying again on a conflict.
func edit[T any, P interface {
	*T
	client.Object
}](ctx context.Context, live client.Reader, name string, change func(P) bool, patch func(P, client.Patch) error) (P, error) {
	var object P
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object = new(T)
		if err := live.Get(ctx, client.ObjectKey{Name: name}, object); err != nil {
			return err
		}
		if base := object.DeepCopyObject().(P); change(object) {
			return patch(object, client.MergeFromWithOptions(base, client.MergeFromWithOptimisticLock{}))
		}
		return nil
	})
	return object, err
}

func (c *controller) editNode(ctx context.Context, name string, change func(*corev1.Node) bool) (*corev1.Node, error) {
	return edit(ctx, c.live, name, change, func(node *corev1.Node, patch client.Patch) error { return c.client.Patch(ctx, node, patch) })
}

// evaluate enforces a rule on a node, and records the evaluation or the failure in the rule's status, in memory.
func (c *controller) evaluate(ctx context.Context, rule *NodeReadinessRule, node *corev1.Node) error {
	name, status := node.Name, &rule.Status
	if rule.enforce(node.DeepCopy()) {
		var err error
		if node, err = c.editNode(ctx, name, func(node *corev1.Node) bool { return rule.matches(node) && rule.enforce(node) }); err != nil {
			status.FailedNodes = replace(status.FailedNodes, name, Failure{name, "EvaluationError", err.Error(), metav1.Now()})
			return fmt.Errorf("evaluating %s under %s: %w", name, rule.Name, err)
		}
	}
	results, _, _ := rule.check(node)
	taint := "Absent"
	if slices.ContainsFunc(node.Spec.Taints, rule.isOwn) {
		taint = "Present"
	}
	status.NodeEvaluations = replace(status.NodeEvaluations, name, Evaluation{name, results, taint, metav1.Now()})
	return nil
}

// release takes a rule's taint off a node that it does not select, unless another rule with that taint does.
func (c *controller) release(ctx context.Context, rule *NodeReadinessRule, node *corev1.Node) error {
	if node == nil || rule.Spec.DryRun || rule.matches(node) || !slices.ContainsFunc(node.Spec.Taints, rule.isOwn) {
		return nil
	}
	var rules NodeReadinessRuleList
	if err := c.live.List(ctx, &rules); err != nil {
		return err
	}
	_, err := c.editNode(ctx, node.Name, func(node *corev1.Node) bool {
		return !slices.ContainsFunc(rules.Items, func(other NodeReadinessRule) bool {
			return other.DeletionTimestamp == nil && other.isOwn(rule.Spec.Taint) && other.matches(node)
		}) && rule.untaint(node)
	})
	return client.IgnoreNotFound(err)
}

func (r *NodeReadinessRule) dryRun(nodes []corev1.Node) DryRunResults {
	var results DryRunResults
	for _, node := range nodes {
		if !r.matches(&node) {
			continue
		}
		results.AffectedNodes++
		_, satisfied, risky := r.check(&node)
		switch tainted := slices.ContainsFunc(node.Spec.Taints, r.isOwn); {
		case satisfied && tainted:
			results.TaintsToRemove++
		case !satisfied && !tainted:
			results.TaintsToAdd++
		}
		if risky {
			results.RiskyOperations++
		}
	}
	results.Summary = fmt.Sprintf("would add %d taints and remove %d", results.TaintsToAdd, results.TaintsToRemove)
	return results
}
