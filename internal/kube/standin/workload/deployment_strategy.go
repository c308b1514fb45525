package workload

import (
	"cmp"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

func rolls(d *appsv1.Deployment) bool {
	return d.Spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType && d.Spec.Strategy.RollingUpdate != nil
}

func (r *rollout) surge() int32 {
	if !rolls(r.d) {
		return 0
	}
	return scaled(r.d.Spec.Strategy.RollingUpdate.MaxSurge, r.desired, true)
}

// leastAvailable is how many pods must stay available.
func (r *rollout) leastAvailable() int32 {
	if !rolls(r.d) {
		return r.desired
	}
	spare := scaled(r.d.Spec.Strategy.RollingUpdate.MaxUnavailable, r.desired, false)
	if spare == 0 && r.surge() == 0 {
		spare = 1
	}
	return max(r.desired-spare, 0)
}

// roll grows the current ReplicaSet as far as the surge allows, or else shrinks the old ones as far as availability does.
func (r *rollout) roll() error {
	room := max(r.desired+r.surge()-total(r.all()), 0)
	if r.current == nil {
		return r.createCurrent(min(room, r.desired))
	}
	if want := min(size(r.current)+room, r.desired); want != size(r.current) {
		return r.resize(r.current, want)
	}
	// Pods that are not available cost nothing to lose, but the new ones among them are not to be replaced.
	slack := total(r.all()) - r.leastAvailable() - (size(r.current) - r.current.Status.AvailableReplicas)
	if slack <= 0 {
		return nil
	}
	spare := -r.leastAvailable()
	for _, set := range r.all() {
		spare += min(set.Status.AvailableReplicas, size(set))
	}
	for _, set := range r.old {
		unavailable := min(max(size(set)-set.Status.AvailableReplicas, 0), slack)
		surplus := max(min(size(set)-unavailable, spare), 0)
		slack, spare = slack-unavailable, spare-surplus
		if unavailable+surplus > 0 {
			if err := r.resize(set, size(set)-unavailable-surplus); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rollout) recreate() error {
	waiting := false
	running := func(pod *corev1.Pod) bool { return !kinds.PodFinished(pod) }
	for _, set := range r.old {
		waiting = waiting || size(set) > 0 || set.Status.Replicas > 0 || slices.ContainsFunc(r.Pods.Owned(set.UID), running)
		if size(set) > 0 {
			if err := r.resize(set, 0); err != nil {
				return err
			}
		}
	}
	switch {
	case waiting:
		return nil
	case r.current == nil:
		return r.createCurrent(r.desired)
	}
	return r.resize(r.current, r.desired)
}

func (r *rollout) inUse() []*appsv1.ReplicaSet {
	return slices.DeleteFunc(slices.Clone(r.all()), func(set *appsv1.ReplicaSet) bool { return size(set) == 0 })
}

// rescaled reports whether the Deployment's replicas have changed since it last sized its ReplicaSets.
func (r *rollout) rescaled() bool {
	return slices.ContainsFunc(r.inUse(), func(set *appsv1.ReplicaSet) bool {
		then := annotated(set, desiredAnnotation)
		return then >= 0 && then != int64(r.desired)
	})
}

// rescale follows a change of replicas without taking the rollout further.
func (r *rollout) rescale() error {
	sets := r.inUse()
	switch all := r.all(); {
	case len(all) == 0:
		return nil
	case len(sets) <= 1:
		return r.resize(append(sets, all[len(all)-1])[0], r.desired)
	case r.current != nil && size(r.current) == r.desired && r.current.Status.AvailableReplicas == r.desired &&
		annotated(r.current, desiredAnnotation) == int64(r.desired):
		return r.resizeAll(sets[:len(sets)-1], make([]int32, len(sets)))
	case !rolls(r.d):
		return nil
	}
	var allowed int32
	if r.desired > 0 {
		allowed = r.desired + r.surge()
	}
	// Each keeps its share. What rounding leaves goes to the largest: the newest of them when growing, else the oldest.
	left := allowed - total(sets)
	growing := left > 0
	if growing {
		slices.Reverse(sets)
	}
	slices.SortStableFunc(sets, func(a, b *appsv1.ReplicaSet) int { return cmp.Compare(size(b), size(a)) })
	sizes := make([]int32, len(sets))
	for i, set := range sets {
		allowedThen := annotated(set, maxAnnotation)
		if allowedThen <= 0 {
			allowedThen = int64(total(sets))
		}
		step := int32(math.Round(float64(size(set))*float64(allowed)/float64(allowedThen))) - size(set)
		switch {
		case left == 0:
			step = 0
		case growing:
			step = min(step, left)
		default:
			step = max(step, left)
		}
		sizes[i], left = size(set)+step, left-step
	}
	sizes[0] = max(sizes[0]+left, 0)
	return r.resizeAll(sets, sizes)
}

func (r *rollout) resizeAll(sets []*appsv1.ReplicaSet, sizes []int32) error {
	for i, set := range sets {
		if err := r.resize(set, sizes[i]); err != nil {
			return err
		}
	}
	return nil
}
