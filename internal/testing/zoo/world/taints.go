package world

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

func taintKey(rule *TaintRule) string { return "rules." + prefix + short(rule.Name) }

func selects(selector map[string]string, node *corev1.Node) bool {
	return labels.SelectorFromValidatedSet(selector).Matches(labels.Set(node.Labels))
}

// editTaint adds or removes a NoSchedule taint, and reports whether that changed the node.
func editTaint(node *corev1.Node, key string, want bool) bool {
	ours := func(t corev1.Taint) bool { return t.Key == key }
	if slices.ContainsFunc(node.Spec.Taints, ours) == want {
		return false
	}
	if want {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	} else {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, ours)
	}
	return true
}

type taintFunc func(ctx context.Context, node *corev1.Node, key string, want bool) error

// setTaint adds or removes a taint, under the node's resourceVersion.
func (b base) setTaint(ctx context.Context, node *corev1.Node, key string, want bool) error {
	if !editTaint(node, key, want) {
		return nil
	}
	return b.Update(ctx, node)
}

// applyRule leaves a rule's taint on the nodes that it selects, or on none once it is being deleted.
func (b base) applyRule(set taintFunc) syncFunc[TaintRuleSpec] {
	return func(ctx context.Context, rule *TaintRule) error {
		from, active := client.Reader(b.Client), rule.DeletionTimestamp == nil
		if !active { // no later event will make up for a stale cache
			from = b.live
		}
		var nodes corev1.NodeList
		if err := from.List(ctx, &nodes); err != nil {
			return err
		}
		for _, node := range nodes.Items {
			err := set(ctx, &node, taintKey(rule), active && selects(rule.Spec.NodeSelector, &node))
			if client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		return nil
	}
}

// rules starts a controller of TaintRules that a change to any node wakes.
func (b base) rules(mgr ctrl.Manager, only ...predicate.Predicate) *ctrl.Builder {
	everyRule := wake(b, func(*TaintRule, client.Object) bool { return true })
	return ctrl.NewControllerManagedBy(mgr).For(&TaintRule{}).
		Watches(&corev1.Node{}, everyRule, builder.WithPredicates(only...))
}

// setUpRivalEntryLost patches nodes' taints.
func setUpRivalEntryLost(mgr ctrl.Manager, b base) error {
	apply := b.applyRule(func(ctx context.Context, node *corev1.Node, key string, want bool) error {
		before := node.DeepCopy()
		if !editTaint(node, key, want) {
			return nil
		}
		if b.Buggy { // The bug: a merge patch replaces the whole list, whatever it holds by now.
			return b.Patch(ctx, node, client.MergeFrom(before))
		}
		return b.Patch(ctx, node, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
	return b.rules(mgr).Complete(serve(b, apply, apply))
}

// setUpLateNodeMissed taints nodes, and tries to spare itself their many events.
func setUpLateNodeMissed(mgr ctrl.Manager, b base) error {
	var only []predicate.Predicate
	if b.Buggy { // The bug: this silences the flood at start-up, and every node that joins later too.
		noCreates := predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }}
		only = append(only, noCreates, predicate.Funcs{UpdateFunc: labelsOrTaintsChanged})
	}
	apply := b.applyRule(b.setTaint)
	return b.rules(mgr, only...).Complete(serve(b, apply, apply))
}

func labelsOrTaintsChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
	ofRules := func(node *corev1.Node) (keys []string) {
		for _, taint := range node.Spec.Taints {
			if strings.HasPrefix(taint.Key, "rules."+prefix) {
				keys = append(keys, taint.Key)
			}
		}
		return keys
	}
	ofUsers := func(node *corev1.Node) labels.Set { // No rule selects by what the kubelet adds.
		set := maps.Clone(node.Labels)
		maps.DeleteFunc(set, func(key, _ string) bool { return strings.Contains(key, "kubernetes.io/") })
		return set
	}
	return !labels.Equals(ofUsers(before), ofUsers(after)) || !slices.Equal(ofRules(before), ofRules(after))
}

// anyNode says so if a selector matches no node.
func (b base) anyNode(ctx context.Context, selector map[string]string) error {
	var nodes corev1.NodeList
	if err := b.List(ctx, &nodes); err != nil {
		return err
	}
	if !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return selects(selector, &node) }) {
		return notReady{reason: "NoNodes", message: "the selector matches no node"}
	}
	return nil
}

// setUpNoMatchBlocksDeletion taints nodes, and tells its user when a rule matches none.
func setUpNoMatchBlocksDeletion(mgr ctrl.Manager, b base) error {
	apply := b.applyRule(b.setTaint)
	sync := func(ctx context.Context, rule *TaintRule) error {
		if err := apply(ctx, rule); err != nil {
			return err
		}
		return b.anyNode(ctx, rule.Spec.NodeSelector)
	}
	finalize := apply
	if b.Buggy { // The bug: clean-up shares the check, and so waits for a node that may never come.
		finalize = sync
	}
	return b.rules(mgr).Complete(serve(b, sync, finalize))
}
