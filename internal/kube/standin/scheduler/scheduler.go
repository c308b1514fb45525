// Package scheduler stands in for kube-scheduler with its default profile.
package scheduler

import (
	"cmp"
	"container/heap"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	// The scheduler's two keys: one places the next pod, the other gives the parked ones another chance.
	nextKey  = "next"
	retryKey = "retry"

	retryAfter = time.Second
	// volumePatience is how long other pods wait behind one whose volumes are being bound.
	volumePatience = 5 * time.Second
)

// Scheduler is the stand-in. Like the real one it places one pod at a time, in order of priority.
type Scheduler struct {
	actor.Client
	nodes    nodes
	topology topologies
	queue    queue
	queued   map[string]bool
	arrivals int
	// parked holds the pods that did not fit.
	parked map[string]ticket
	// social counts the parked pods whose tickets are social.
	social int
	// binding is the pod whose volumes are being bound, until bindingEnds.
	binding     string
	bindingEnds time.Time
}

// New returns the stand-in.
func New(client actor.Client) *Scheduler {
	s := &Scheduler{Client: client, queued: map[string]bool{}, parked: map[string]ticket{}}
	s.topology = topologies{Cluster: client.Cluster, nodes: &s.nodes}
	return s
}

// Observe implements [actor.Actor].
func (s *Scheduler) Observe(change apiserver.Change) {
	switch change.Kind.Resource {
	case actor.Pods:
		s.observePod(actor.Sides[*corev1.Pod](change))
	case actor.Nodes:
		before, after := actor.Sides[*corev1.Node](change)
		s.nodes.update(change.New.GetName(), after)
		s.topology.observeNode(before, after)
		if len(s.parked) > 0 && (before == nil || after == nil || !maps.Equal(before.Labels, after.Labels) ||
			!equality.Semantic.DeepEqual(before.Spec, after.Spec) || !equality.Semantic.DeepEqual(before.Status.Allocatable, after.Status.Allocatable)) {
			s.retry()
		}
	case actor.Claims, actor.Volumes, actor.StorageClasses, actor.Namespaces:
		s.retry()
		if s.binding != "" {
			s.Wake(nextKey)
		}
	}
}

// placed returns the pod if it takes up room on a node, and otherwise nil.
func placed(pod *corev1.Pod) *corev1.Pod {
	if pod == nil || pod.Spec.NodeName == "" || kinds.PodFinished(pod) {
		return nil
	}
	return pod
}

func pending(pod *corev1.Pod) bool {
	return pod != nil && pod.Spec.NodeName == "" && actor.Active(pod) && len(pod.Spec.SchedulingGates) == 0 &&
		cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName) == corev1.DefaultSchedulerName
}

func (s *Scheduler) observePod(before, after *corev1.Pod) {
	reshaped := before == nil || after == nil || before.Generation != after.Generation || !maps.Equal(before.Labels, after.Labels) ||
		(before.DeletionTimestamp == nil) != (after.DeletionTimestamp == nil)
	if was, is := placed(before), placed(after); (was == nil) != (is == nil) || is != nil && reshaped {
		if was != nil {
			s.nodes.count(was, -1)
			s.topology.count(was, -1)
		}
		if is != nil {
			s.nodes.count(is, 1)
			s.topology.count(is, 1)
		}
		if was != nil || s.social > 0 {
			s.retry()
		}
	}
	switch {
	case pending(after) && (reshaped || !pending(before)):
		s.arrivals++
		s.enqueue(ticket{actor.Key(after), helpers.PodPriority(after), s.arrivals, dependsOnOthers(after)})
	case pending(before) && !pending(after):
		s.unpark(actor.Key(before))
	}
}

func dependsOnOthers(pod *corev1.Pod) bool {
	return len(pod.Spec.TopologySpreadConstraints) > 0 || pod.Spec.Affinity != nil && pod.Spec.Affinity.PodAffinity != nil
}

func (s *Scheduler) enqueue(t ticket) {
	s.unpark(t.key)
	if !s.queued[t.key] {
		s.queued[t.key] = true
		heap.Push(&s.queue, t)
	}
	s.Wake(nextKey)
}

func (s *Scheduler) park(t ticket) {
	if s.parked[t.key] = t; t.social {
		s.social++
	}
}

func (s *Scheduler) unpark(key string) {
	if s.parked[key].social {
		s.social--
	}
	delete(s.parked, key)
}

func (s *Scheduler) retry() {
	if len(s.parked) > 0 {
		s.WakeAfter(retryKey, retryAfter)
	}
}

// Turn implements [actor.Actor].
func (s *Scheduler) Turn(key string) error {
	if key == retryKey {
		for _, key := range actor.Sorted(s.parked) {
			s.enqueue(s.parked[key])
		}
		return nil
	}
	if s.binding != "" {
		if pod := actor.ByKey[*corev1.Pod](s.Cluster, actor.Pods, s.binding); pending(pod) && !s.claimsBound(pod) && !s.Due(nextKey, s.bindingEnds) {
			return nil
		}
		if t, ok := s.parked[s.binding]; ok {
			s.unpark(t.key)
			s.binding = ""
			s.try(t)
			return nil
		}
		s.binding = ""
	}
	if len(s.queue) > 0 {
		t := heap.Pop(&s.queue).(ticket)
		delete(s.queued, t.key)
		s.try(t)
	}
	return nil
}

func (s *Scheduler) try(t ticket) {
	if len(s.queue) > 0 {
		s.Wake(nextKey)
	}
	pod := actor.ByKey[*corev1.Pod](s.Cluster, actor.Pods, t.key)
	if !pending(pod) {
		return
	}
	s.park(t) // Binding it takes it out again.
	if err := s.place(pod); err != nil {
		s.WakeAfter(retryKey, 10*retryAfter)
	}
}

func (s *Scheduler) place(pod *corev1.Pod) error {
	if len(pod.Spec.ResourceClaims) > 0 {
		s.NotModelled("scheduling pod " + actor.Key(pod) + ", which has resourceClaims")
		return nil
	}
	a := s.newAttempt(pod)
	best := a.choose()
	if best == nil {
		return s.reportUnschedulable(pod, a.explanation())
	}
	if len(a.storage.unbound) > 0 {
		return s.bindVolumes(a, best.node)
	}
	return s.Send(actor.Pods, apiserver.Request{
		Verb: apiserver.Create, Subresource: "binding", Namespace: pod.Namespace, Name: pod.Name,
		Body: &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: best.node.Name},
		},
	})
}

func (s *Scheduler) reportUnschedulable(pod *corev1.Pod, message string) error {
	if old := actor.PodCondition(pod, corev1.PodScheduled); old != nil && old.Reason == corev1.PodReasonUnschedulable && old.Message == message {
		return nil
	}
	next := pod.DeepCopy()
	actor.SetPodCondition(next, corev1.PodScheduled, false, corev1.PodReasonUnschedulable, message, s.Stamp())
	return s.UpdateStatus(actor.Pods, next)
}
