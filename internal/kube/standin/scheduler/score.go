package scheduler

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// The weights of the default profile. Each measure runs from 0 to 100.
const (
	taintWeight        = 3
	nodeAffinityWeight = 2
	spreadWeight       = 2
	podAffinityWeight  = 2
)

// best returns the node with the highest score, of at most a sample of them.
// Where the real scheduler draws lots, this one takes the emptiest, then the first by name.
func (a *attempt) best(fit []*host) *host {
	if len(fit) == 1 {
		return fit[0]
	}
	var scores, raw [sample]int
	weigh := func(weight int, measure func(*corev1.Node) int, normalise func(value, least, most int) int) {
		least, most := math.MaxInt, math.MinInt
		for i, h := range fit {
			raw[i] = measure(h.node)
			least, most = min(least, raw[i]), max(most, raw[i])
		}
		for i := range fit {
			if least != most {
				scores[i] += weight * normalise(raw[i], least, most)
			}
		}
	}
	weigh(taintWeight, a.discouragement, func(v, _, most int) int { return 100 - 100*v/most })
	if affinity := a.pod.Spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		if terms, err := nodeaffinity.NewPreferredSchedulingTerms(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution); err == nil {
			weigh(nodeAffinityWeight, func(node *corev1.Node) int { return int(terms.Score(node)) }, func(v, _, most int) int { return 100 * v / most })
		}
	}
	weigh(spreadWeight, func(node *corev1.Node) int { return a.spread.crowding(node, len(fit)) }, func(v, least, most int) int {
		if v < 0 {
			return 0
		}
		return 100 * (max(most, 1) + max(least, 0) - v) / max(most, 1)
	})
	weigh(podAffinityWeight, a.company.appeal, func(v, least, most int) int { return 100 * (v - least) / (most - least) })
	winner := 0
	for i, h := range fit {
		scores[i] += a.roominess(h)
		w := fit[winner]
		if lead := scores[i] - scores[winner]; lead > 0 || lead == 0 &&
			(h.requested.pods < w.requested.pods || h.requested.pods == w.requested.pods && h.node.Name < w.node.Name) {
			winner = i
		}
	}
	return fit[winner]
}

// discouragement counts the node's PreferNoSchedule taints that the pod does not tolerate.
func (a *attempt) discouragement(node *corev1.Node) (count int) {
	for i := range node.Spec.Taints {
		taint := &node.Spec.Taints[i]
		if taint.Effect == corev1.TaintEffectPreferNoSchedule &&
			!slices.ContainsFunc(a.pod.Spec.Tolerations, func(t corev1.Toleration) bool { return actor.Tolerates(&t, taint) }) {
			count++
		}
	}
	return count
}

// roominess rewards a node for the cpu and memory that it would have left, and for using the two evenly.
func (a *attempt) roominess(h *host) int {
	used := func(has, more, room int64) float64 { return min(float64(has+more)/float64(max(room, 1)), 1) }
	score := 100 - 50*(used(h.nominal.cpu, a.needs.nominal.cpu, h.allocatable.cpu)+used(h.nominal.memory, a.needs.nominal.memory, h.allocatable.memory))
	if needs := a.needs.requested; needs.cpu > 0 || needs.memory > 0 {
		score += 100 - 50*math.Abs(used(h.requested.cpu, needs.cpu, h.allocatable.cpu)-used(h.requested.memory, needs.memory, h.allocatable.memory))
	}
	return int(score)
}
