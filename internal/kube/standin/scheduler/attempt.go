package scheduler

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// sample is how many nodes a search looks at, if one of them fits.
const sample = 100

var cordon = &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}}}

// attempt is one try at placing a pod.
type attempt struct {
	*Scheduler
	pod      *corev1.Pod
	needs    load
	affinity nodeaffinity.RequiredNodeAffinity
	storage  storage
	spread   spread
	company  company
	// objections counts the nodes that were turned down for each reason.
	objections actor.Counts[string]
}

func (s *Scheduler) newAttempt(pod *corev1.Pod) *attempt {
	return &attempt{
		Scheduler: s, pod: pod, needs: loadOf(pod), affinity: nodeaffinity.GetRequiredNodeAffinity(pod),
		storage: s.storageOf(pod), spread: s.topology.spread(pod), company: s.topology.company(pod),
	}
}

// choose returns the best node that fits, or nil.
func (a *attempt) choose() *host {
	if a.storage.problem != "" {
		return nil
	}
	ring, start := a.nodes.ring, a.nodes.cursor
	if name := actor.PinnedNode(a.pod); name != "" && len(ring) > 0 {
		others := len(ring)
		if ring = nil; a.nodes.node(name) != nil {
			ring = []*host{a.nodes.byName[name]}
		}
		a.objections.Add("node(s) didn't satisfy plugin(s) [NodeAffinity]", others-len(ring))
	}
	fit := make([]*host, 0, sample)
	looked := 0
	for ; looked < len(ring) && (looked < sample || len(fit) == 0); looked++ {
		h := ring[(start+looked)%len(ring)]
		reasons := a.objectionsTo(h, &h.load)
		if len(reasons) == 0 {
			fit = append(fit, h)
		}
		for _, reason := range reasons {
			a.objections.Add(reason, 1)
		}
	}
	// The next sample mostly overlaps this one, whose nodes are in the processor's cache by now.
	a.nodes.cursor += max(looked-sample*9/10, 0)
	if len(fit) == 0 {
		if a.mightPreempt(ring) {
			a.NotModelled("preemption: pod " + actor.Key(a.pod) + " fits no node, and outranks pods that it could displace")
		}
		return nil
	}
	return a.best(fit)
}

// objectionsTo returns why a node with that load will not do, from the first check that it fails.
func (a *attempt) objectionsTo(h *host, used *load) []string {
	node, tolerations := h.node, a.pod.Spec.Tolerations
	if node.Spec.Unschedulable && actor.Untolerated(cordon, tolerations, corev1.TaintEffectNoSchedule) != nil {
		return []string{"node(s) were unschedulable"}
	}
	if actor.Untolerated(node, tolerations, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute) != nil {
		return []string{"node(s) had untolerated taint(s)"}
	}
	if selected, _ := a.affinity.Match(node); !selected {
		return []string{"node(s) didn't match Pod's node affinity/selector"}
	}
	for wanted := range a.needs.ports {
		for taken := range used.ports {
			if wanted.clashes(taken) {
				return []string{"node(s) didn't have free ports for the requested pod ports"}
			}
		}
	}
	if short := shortages(a.needs.requested, used.requested, h.allocatable); len(short) > 0 {
		return short
	}
	if reason := a.storage.objection(node); reason != "" {
		return []string{reason}
	}
	if reason := a.spread.objection(node); reason != "" {
		return []string{reason}
	}
	if reason := a.company.objection(node); reason != "" {
		return []string{reason}
	}
	return nil
}

func shortages(needs, used, room amounts) (reasons []string) {
	if used.pods+1 > room.pods {
		reasons = append(reasons, "Too many pods")
	}
	if needs.cpu > 0 && used.cpu+needs.cpu > room.cpu {
		reasons = append(reasons, "Insufficient cpu")
	}
	if needs.memory > 0 && used.memory+needs.memory > room.memory {
		reasons = append(reasons, "Insufficient memory")
	}
	for name, amount := range needs.other {
		if used.other[name]+amount > room.other[name] {
			reasons = append(reasons, "Insufficient "+string(name))
		}
	}
	return reasons
}

// mightPreempt reports whether some node could take the pod if its pods of lower priority were gone.
func (a *attempt) mightPreempt(ring []*host) bool {
	priority := helpers.PodPriority(a.pod)
	lowest := actor.Sorted(a.nodes.priorities)
	if ptr.Deref(a.pod.Spec.PreemptionPolicy, "") == corev1.PreemptNever || len(lowest) == 0 || lowest[0] >= priority {
		return false
	}
	for _, h := range ring {
		victims := slices.DeleteFunc(a.Pods.OnNode(h.node.Name), func(pod *corev1.Pod) bool {
			return !actor.Active(pod) || helpers.PodPriority(pod) >= priority
		})
		if len(victims) == 0 {
			continue
		}
		left := h.clone()
		for _, pod := range victims {
			left.add(loadOf(pod), -1)
			a.topology.count(pod, -1)
		}
		fits := len(a.newAttempt(a.pod).objectionsTo(h, &left)) == 0
		for _, pod := range victims {
			a.topology.count(pod, 1)
		}
		if fits {
			return true
		}
	}
	return false
}

// explanation words the failure as the real scheduler does, less its remarks on preemption.
func (a *attempt) explanation() string {
	if len(a.nodes.ring) == 0 {
		return "no nodes available to schedule pods"
	}
	var reasons []string
	for reason, count := range a.objections {
		reasons = append(reasons, fmt.Sprint(count, " ", reason))
	}
	if slices.Sort(reasons); a.storage.problem != "" {
		reasons = []string{a.storage.problem}
	}
	return fmt.Sprintf("0/%d nodes are available: %s.", len(a.nodes.ring), strings.Join(reasons, ", "))
}
