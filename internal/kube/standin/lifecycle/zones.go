package lifecycle

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// The controller manager's defaults for how fast pods are driven off failed nodes.
const (
	usualGap       = 10 * time.Second
	cautiousGap    = 100 * time.Second
	largeZone      = 50
	unhealthyShare = 0.55
)

// zones counts the Ready nodes of each zone. When too many fail at once, the fault is taken to be the network's.
type zones struct {
	ready, unready actor.Counts[zone]
	next           map[zone]time.Time
}

type zone struct{ region, name string }

func zoneOf(node *corev1.Node) zone {
	return zone{node.Labels[corev1.LabelTopologyRegion], node.Labels[corev1.LabelTopologyZone]}
}

// update records a node's change, and reports whether that changes how other nodes are treated.
func (zs *zones) update(before, after *corev1.Node) (changed bool) {
	for _, side := range []struct {
		node *corev1.Node
		n    int
	}{{after, 1}, {before, -1}} {
		if actor.NodeReadiness(side.node) == "" {
			continue
		}
		z := zoneOf(side.node)
		gap, down := zs.gap(z), zs.allDown()
		if unready(side.node) {
			zs.unready.Add(z, side.n)
		} else {
			zs.ready.Add(z, side.n)
		}
		changed = changed || gap != zs.gap(z) || down != zs.allDown()
	}
	return changed
}

func (zs *zones) allDown() bool { return len(zs.ready) == 0 }

// gap returns the time between one of the zone's nodes being tainted and the next, or 0 if none may be.
func (zs *zones) gap(z zone) time.Duration {
	bad, all := zs.unready[z], zs.unready[z]+zs.ready[z]
	switch {
	case bad == all || bad <= 2 || float64(bad) < unhealthyShare*float64(all):
		return usualGap
	case all > largeZone:
		return cautiousGap
	}
	return 0
}

// admit reports whether it is the node's turn to be tainted, and otherwise asks for a turn when it may be.
func (zs *zones) admit(c actor.Client, node *corev1.Node) bool {
	z := zoneOf(node)
	if zs.gap(z) == 0 || !c.Due(node.Name, zs.next[z]) {
		return false
	}
	if zs.next == nil {
		zs.next = map[zone]time.Time{}
	}
	zs.next[z] = c.Now().Add(zs.gap(z))
	return true
}
