package standin_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

func TestStoppedKubelet(t *testing.T) {
	w, h := simulate(t, allOn, node("a"), node("b"), pod("p", "x", on("a"), "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}"))
	h.wait(time.Second)
	h.set.StopKubelet("a")
	expect(t, "the time until the pod is not Ready", h.timeUntil(func() bool { return !w.ready("p")() }), 50*time.Second)
	h.set.StartKubelet("a")
	h.quietFor(settled)
	expect(t, "readiness after a short outage", w.ready("p")(), true)

	h.set.StopKubelet("a")
	expect(t, "the time until the pod is evicted", h.timeUntil(func() bool { return get[*corev1.Pod](w, "pod/p").DeletionTimestamp != nil }), 350*time.Second)
	h.quietFor(settled)
	expect(t, "the pod being gone", w.gone("pod/p")(), false)
	w.patch("node/a", "spec: {taints: [{key: node.kubernetes.io/out-of-service, effect: NoExecute}]}")
	h.quietFor(settled)
	expect(t, "the pod being gone from a node that is out of service", w.gone("pod/p")(), true)
}

func TestEvictionSlowsWhenManyNodesFail(t *testing.T) {
	for _, c := range []struct{ nodes, stopped, atFirst, atLast int }{{1, 1, 0, 0}, {3, 2, 1, 2}, {10, 5, 1, 5}, {4, 3, 0, 0}} {
		var nodes []manifest
		for i := range c.nodes {
			nodes = append(nodes, node(fmt.Sprint("n", i)))
		}
		_, h := simulate(t, allOn, nodes...)
		evicting := func() (n int) {
			for _, obj := range h.server.List(actor.Nodes, "") {
				if slices.ContainsFunc(obj.(*corev1.Node).Spec.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoExecute }) {
					n++
				}
			}
			return n
		}
		for i := range c.stopped {
			h.set.StopKubelet(fmt.Sprint("n", i))
		}
		h.wait(55 * time.Second)
		atFirst := evicting()
		h.quietFor(settled)
		expect(t, fmt.Sprintf("NoExecute taints with %d of %d nodes down", c.stopped, c.nodes), [2]int{atFirst, evicting()}, [2]int{c.atFirst, c.atLast})
	}
}

// The API server stores any word as a condition's status.
func TestMisspeltReadinessEvictsNothing(t *testing.T) {
	const misspelt = "status: {conditions: [{type: Ready, status: 'false'}]}"
	w, h := simulate(t, allOn, node("a"), node("b", misspelt), node("c", misspelt, "spec: {unschedulable: true}"))
	h.quietFor(settled)
	expect(t, "the number of b's taints", len(get[*corev1.Node](w, "node/b").Spec.Taints), 0)
	expect(t, "the number of c's taints", len(get[*corev1.Node](w, "node/c").Spec.Taints), 1)
}
