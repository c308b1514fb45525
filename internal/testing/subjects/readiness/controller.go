// Package readiness keeps a taint on nodes until the conditions that a rule requires are met.
//
// It is modelled on the Kubernetes node readiness controller: a reconciler for rules and one for
// nodes, which share snapshots of the rules. It can be given two forms of the defect that left
// healthy nodes in a rule's failedNodes.
package readiness

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// The defects.
const (
	FailureNotCleared = "failure-not-cleared"
	SharedSnapshot    = "shared-snapshot"
)

const (
	finalizer = "readiness.node.x-k8s.io/cleanup-taints"
	// retryFailedAfter is when a rule is evaluated again if that failed for one of its nodes.
	retryFailedAfter = time.Minute
)

// Config is the controller's configuration.
type Config struct {
	Defect string `json:"defect"`
}

type controller struct {
	Config
	client client.Client
	live   client.Reader
	// turn is held by whichever reconciler is running, and guards snapshots.
	// Without it, a node could be tainted again just after its rule's cleanup.
	turn      chan struct{}
	snapshots map[string]*NodeReadinessRule
}

// Setup adds the two reconcilers to a manager.
func Setup(mgr ctrl.Manager, config Config) error {
	mgr.GetScheme().AddKnownTypes(groupVersion, &NodeReadinessRule{}, &NodeReadinessRuleList{})
	metav1.AddToGroupVersion(mgr.GetScheme(), groupVersion)
	c := &controller{config, mgr.GetClient(), mgr.GetAPIReader(), make(chan struct{}, 1), map[string]*NodeReadinessRule{}}
	return errors.Join(
		ctrl.NewControllerManagedBy(mgr).Named("rule").
			For(&NodeReadinessRule{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).Complete(c.inTurn(c.reconcileRule)),
		// No predicate: after a relist, a taint that came and went looks like no change.
		ctrl.NewControllerManagedBy(mgr).Named("node").For(&corev1.Node{}).Complete(c.inTurn(c.reconcileNode)),
	)
}

func (c *controller) inTurn(run reconcile.Func) reconcile.Func {
	return func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		select {
		case c.turn <- struct{}{}:
			defer func() { <-c.turn }()
			return run(ctx, req)
		case <-ctx.Done():
			return ctrl.Result{}, ctx.Err()
		}
	}
}

func (c *controller) reconcileRule(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	rule := &NodeReadinessRule{}
	if err := c.client.Get(ctx, req.NamespacedName, rule); err != nil {
		delete(c.snapshots, req.Name)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if rule.DeletionTimestamp != nil {
		delete(c.snapshots, req.Name)
		return ctrl.Result{}, c.cleanUp(ctx, rule)
	}
	if controllerutil.AddFinalizer(rule, finalizer) {
		if err := c.client.Update(ctx, rule); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{RequeueAfter: time.Second}, nil
	}

	var nodes corev1.NodeList
	if err := c.client.List(ctx, &nodes); err != nil {
		return ctrl.Result{}, err
	}
	c.snapshots[rule.Name] = rule.DeepCopy()
	rule.Status = Status{ObservedGeneration: rule.Generation}
	if rule.Spec.DryRun {
		rule.Status.DryRunResults = rule.dryRun(nodes.Items)
	}
	var result ctrl.Result
	for _, node := range nodes.Items {
		if c.release(ctx, rule, &node) != nil || !rule.Spec.DryRun && rule.matches(&node) && c.evaluate(ctx, rule, &node) != nil {
			result.RequeueAfter = retryFailedAfter
		}
	}
	return result, c.editStatus(ctx, rule, func(status *Status) { *status = rule.Status })
}

func (c *controller) cleanUp(ctx context.Context, rule *NodeReadinessRule) error {
	if !controllerutil.RemoveFinalizer(rule, finalizer) {
		return nil
	}
	// The cache may not show a taint that has only just been added.
	var nodes corev1.NodeList
	if err := c.live.List(ctx, &nodes); err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if err := c.release(ctx, rule, &node); err != nil {
			return err
		}
		if rule.matches(&node) && rule.untaint(&node) {
			if _, err := c.editNode(ctx, node.Name, rule.untaint); err != nil {
				return err
			}
		}
	}
	return c.client.Update(ctx, rule)
}

func (c *controller) reconcileNode(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	node := &corev1.Node{}
	if err := c.client.Get(ctx, req.NamespacedName, node); apierrors.IsNotFound(err) {
		node = nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(c.snapshots)) {
		if snapshot := c.snapshots[name]; snapshot.Spec.DryRun {
			failures = append(failures, c.recount(ctx, snapshot))
		} else {
			failures = append(failures, c.apply(ctx, snapshot, req.Name, node))
		}
	}
	return ctrl.Result{}, errors.Join(failures...)
}

// apply evaluates one node, which is nil if it is gone, and stores its entries in the rule's status.
func (c *controller) apply(ctx context.Context, snapshot *NodeReadinessRule, name string, node *corev1.Node) error {
	rule := snapshot.DeepCopy()
	if c.Defect == SharedSnapshot {
		// Defect: without the copy, a failure stays in the snapshot for good.
		rule = snapshot
	}
	var failure error
	if node == nil || !rule.matches(node) {
		failure = c.release(ctx, rule, node)
		rule = &NodeReadinessRule{ObjectMeta: rule.ObjectMeta}
	} else if failure = c.evaluate(ctx, rule, node); failure == nil && c.Defect == "" {
		// Defect, in both forms: success leaves the snapshot's old failure, which is then written back.
		rule.Status.FailedNodes = replace(rule.Status.FailedNodes, name)
	}
	return errors.Join(failure, c.editStatus(ctx, rule, func(status *Status) {
		status.FailedNodes = replace(status.FailedNodes, name, rule.Status.FailedNodes...)
		status.NodeEvaluations = replace(status.NodeEvaluations, name, rule.Status.NodeEvaluations...)
	}))
}

func (c *controller) recount(ctx context.Context, rule *NodeReadinessRule) error {
	var nodes corev1.NodeList
	if err := c.client.List(ctx, &nodes); err != nil {
		return err
	}
	return c.editStatus(ctx, rule, func(status *Status) { status.DryRunResults = rule.dryRun(nodes.Items) })
}

func (c *controller) editStatus(ctx context.Context, rule *NodeReadinessRule, change func(*Status)) error {
	_, err := edit(ctx, c.live, rule.Name, func(latest *NodeReadinessRule) bool {
		before := latest.DeepCopy().Status
		change(&latest.Status)
		latest.Status.listApplied()
		return latest.UID == rule.UID && !equality.Semantic.DeepEqual(before, latest.Status)
	}, func(latest *NodeReadinessRule, patch client.Patch) error {
		return c.client.Status().Patch(ctx, latest, patch)
	})
	return err
}
