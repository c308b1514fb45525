// https://github.com/kubernetes-sigs/node-readiness-controller/issues/347
// Clean-up visits only the nodes that match the rule now, so one that was relabelled keeps the taint after the rule
// has gone.

package world

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func setUpRelabelledKeepsTaint(mgr ctrl.Manager, b base) error {
	visit := func(from client.Reader, taint bool) syncFunc[TaintRuleSpec] {
		return func(ctx context.Context, rule *TaintRule) error {
			var nodes corev1.NodeList
			if err := from.List(ctx, &nodes); err != nil {
				return err
			}
			for _, node := range nodes.Items {
				matches := selects(rule.Spec.NodeSelector, &node)
				if !matches && b.Buggy {
					continue
				}
				err := b.setTaint(ctx, &node, taintKey(rule), taint && matches)
				if client.IgnoreNotFound(err) != nil {
					return err
				}
			}
			return nil
		}
	}
	return b.rules(mgr).Complete(serve(b, visit(b.Client, true), visit(b.live, false)))
}
