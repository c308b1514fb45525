package workload

import (
	"errors"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// ReplicaSets is the stand-in for the ReplicaSet controller.
type ReplicaSets struct {
	families[replicas]
	// siblings holds the ReplicaSets that share a controller.
	siblings actor.Groups[types.UID, types.UID]
	// candidates are kept up for a ReplicaSet from when it, or a sibling, first shrinks.
	candidates map[types.UID]candidates
}

// replicas is a running count of a ReplicaSet's active pods.
type replicas struct {
	// set is the version that they were counted for, or nil.
	set                     *appsv1.ReplicaSet
	active, labelled, ready int32
	// warming holds, by name, the Ready pods that may not have been so for long enough.
	warming map[string]*corev1.Pod
	// doomed holds the pods chosen for deletion that are still to be deleted.
	doomed []*corev1.Pod
}

// NewReplicaSets returns the stand-in.
func NewReplicaSets(client actor.Client) *ReplicaSets {
	return &ReplicaSets{families: newFamilies[replicas](client), candidates: map[types.UID]candidates{}}
}

// Observe implements [actor.Actor].
func (r *ReplicaSets) Observe(change apiserver.Change) {
	switch change.Kind.Resource {
	case actor.ReplicaSets:
		r.observeOwner(change)
		from, to := controllers(change)
		r.siblings.Move(change.New.GetUID(), from, to)
		if change.Deleted {
			delete(r.candidates, change.New.GetUID())
		}
	case actor.Pods:
		before, after := actor.Sides[*corev1.Pod](change)
		from, to := controllers(change)
		if known := r.candidates[from]; known != nil {
			known.remove(before)
		}
		if known := r.candidates[to]; known != nil {
			known.add(after)
		}
		was, is := r.observePod(before, after)
		if was != nil {
			was.state.count(before, -1)
		}
		if is != nil {
			is.state.count(after, 1)
		}
	case "replicationcontrollers":
		if controller, ok := change.New.(*corev1.ReplicationController); ok && !change.Deleted && ptr.Deref(controller.Spec.Replicas, 1) > 0 {
			r.NotModelled("the pods of ReplicationController " + actor.Key(controller) + "; use a ReplicaSet, or switch the replicaSet stand-in off")
		}
	}
}

func (s *replicas) count(pod *corev1.Pod, n int32) {
	if s.set == nil || !actor.Active(pod) {
		return
	}
	s.active += n
	s.labelled += n * count(labels.ValidatedSetSelector(s.set.Spec.Template.Labels).Matches(labels.Set(pod.Labels)))
	s.ready += n * count(actor.Ready(pod))
	if n < 0 {
		delete(s.warming, pod.Name)
	} else if s.set.Spec.MinReadySeconds > 0 && actor.Ready(pod) {
		s.warming[pod.Name] = pod
	}
}

// Turn implements [actor.Actor].
func (r *ReplicaSets) Turn(key string) error {
	set := actor.ByKey[*appsv1.ReplicaSet](r.Cluster, actor.ReplicaSets, key)
	if set == nil {
		return nil
	}
	f := r.of(set, set.Spec.Selector)
	s := &f.state
	switch {
	case s.set == nil || s.set.Spec.MinReadySeconds != set.Spec.MinReadySeconds || !maps.Equal(s.set.Spec.Template.Labels, set.Spec.Template.Labels):
		*s = replicas{set: set, warming: map[string]*corev1.Pod{}}
		for _, pod := range r.Pods.OwnedUnordered(set.UID) {
			s.count(pod, 1)
		}
	case s.set.Generation != set.Generation:
		s.set, s.doomed = set, nil
	}
	if settled, err := r.claim(set, f, actor.Active); !settled {
		return err
	}
	var failure error
	reason := "FailedCreate"
	switch missing := int(ptr.Deref(set.Spec.Replicas, 1) - s.active); {
	case set.DeletionTimestamp != nil:
	case missing < 0:
		failure, reason = r.shrink(set, s, -missing), "FailedDelete"
	default:
		s.doomed = nil
		for i := 0; i < min(missing, actor.Burst) && failure == nil; i++ {
			failure = r.Create(actor.Pods, podFrom(set, &set.Spec.Template))
		}
	}
	if errors.Is(failure, actor.ErrNamespaceTerminating) {
		failure = nil
	}
	if err := r.report(set, f, reason, failure); err != nil {
		return err
	}
	return failure
}

// shrink chooses all the surplus pods at once, as the real controller does, and deletes a few a turn.
func (r *ReplicaSets) shrink(set *appsv1.ReplicaSet, s *replicas, surplus int) error {
	stale := func(pod *corev1.Pod) bool {
		now := actor.Get[*corev1.Pod](r.Cluster, actor.Pods, pod.Namespace, pod.Name)
		return now == nil || now.UID != pod.UID || !actor.Active(now) || actor.ControllerUID(now) != set.UID
	}
	burst := min(surplus, actor.Burst)
	if len(s.doomed) != surplus || slices.ContainsFunc(s.doomed[:burst], stale) {
		var related []candidates
		for sibling := range r.siblings[actor.ControllerUID(set)] {
			related = append(related, r.candidatesOf(sibling))
		}
		s.doomed = r.candidatesOf(set.UID).leastMissed(surplus, related, r.Now())
	}
	for range burst {
		if err := deletePod(r.Client, s.doomed[0]); err != nil {
			return err
		}
		s.doomed = s.doomed[1:]
	}
	return nil
}

func (r *ReplicaSets) candidatesOf(set types.UID) candidates {
	if r.candidates[set] == nil {
		r.candidates[set] = candidatesAmong(r.Pods.OwnedUnordered(set))
	}
	return r.candidates[set]
}

func (r *ReplicaSets) report(set *appsv1.ReplicaSet, f *family[replicas], reason string, failure error) error {
	s := &f.state
	for _, name := range actor.Sorted(s.warming) {
		if available(r.Client, f.key, s.warming[name], set.Spec.MinReadySeconds) {
			delete(s.warming, name)
		}
	}
	old, availableNow := &set.Status, s.ready-int32(len(s.warming))
	isFailure := func(c appsv1.ReplicaSetCondition) bool { return c.Type == appsv1.ReplicaSetReplicaFailure }
	failing := slices.ContainsFunc(old.Conditions, isFailure)
	if old.Replicas == s.active && old.FullyLabeledReplicas == s.labelled && old.ReadyReplicas == s.ready &&
		old.AvailableReplicas == availableNow && old.ObservedGeneration == set.Generation && failing == (failure != nil) {
		return nil
	}
	next := set.DeepCopy()
	status := &next.Status
	status.Replicas, status.FullyLabeledReplicas, status.ReadyReplicas = s.active, s.labelled, s.ready
	status.AvailableReplicas, status.ObservedGeneration = availableNow, set.Generation
	if failure == nil {
		status.Conditions = slices.DeleteFunc(status.Conditions, isFailure)
	} else if !failing {
		status.Conditions = append(status.Conditions, appsv1.ReplicaSetCondition{
			Type: appsv1.ReplicaSetReplicaFailure, Status: corev1.ConditionTrue, LastTransitionTime: r.Stamp(), Reason: reason, Message: failure.Error(),
		})
	}
	return r.UpdateStatus(actor.ReplicaSets, next)
}
