package maintenance

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type state string

const (
	operational   state = "operational"
	required      state = "maintenance-required"
	inMaintenance state = "in-maintenance"
)

// Profile names the node labels that drive a maintenance. Each counts when its value is "true".
type Profile struct {
	// Request asks for maintenance, and Approval, if set, must allow it.
	Request  string `json:"request"`
	Approval string `json:"approval"`
	// Done ends it. If Done is not set, withdrawing the request does.
	Done string `json:"done"`
}

// progress is where a node is in one profile. Entry actions are owed while Previous differs from Current.
type progress struct {
	Current, Previous state
	Transition        metav1.Time `json:",omitzero"`
}

// next returns the state that a node's labels ask for.
func (p Profile) next(node *corev1.Node, current state) state {
	has := func(label string) bool { return node.Labels[label] == "true" }
	wanted := has(p.Request) && !has(p.Done)
	switch {
	case current == operational && wanted:
		return required
	case current == required && wanted && (p.Approval == "" || has(p.Approval)):
		return inMaintenance
	case current == required && !wanted, current == inMaintenance && (has(p.Done) || p.Done == "" && !wanted):
		return operational
	}
	return current
}

func furthest(data map[string]progress) state {
	order, best := []state{operational, required, inMaintenance}, 0
	for _, progress := range data {
		best = max(best, slices.Index(order, progress.Current))
	}
	return order[best]
}

// advance gives one profile its turn, editing node and data in memory. An error freezes its progress.
func (r *reconciler) advance(ctx context.Context, node *corev1.Node, name string, data map[string]progress) error {
	now := data[name]
	if now.Previous != now.Current && now.Current == inMaintenance {
		if err := r.drain(ctx, node); err != nil {
			return fmt.Errorf("entering %s: %w", now.Current, err)
		}
	}
	target := r.Profiles[name].next(node, now.Current)
	switch enters := target == inMaintenance && now.Current != inMaintenance; {
	case enters && furthest(data) == inMaintenance:
		target = now.Current
	case enters && r.MaxInMaintenance > 0:
		var busy corev1.NodeList
		if err := r.live.List(ctx, &busy, client.MatchingLabels{stateLabel: string(inMaintenance)}); err != nil {
			return fmt.Errorf("counting the nodes in maintenance: %w", err)
		}
		if len(busy.Items) >= r.MaxInMaintenance {
			target = now.Current
		}
	}
	if now.Current == inMaintenance && target == operational {
		node.Spec.Unschedulable = false
	}
	if now.Previous = now.Current; target != now.Current {
		now.Current, now.Transition = target, metav1.Now()
	}
	data[name] = now
	return nil
}
