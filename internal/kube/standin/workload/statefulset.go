package workload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// StatefulSets is the stand-in for the StatefulSet controller.
type StatefulSets struct {
	families[revised]
	revisions revisions
}

// revised remembers which revision a StatefulSet's template is.
type revised struct {
	generation int64
	update     string
	// first is the revision of pods that were written by hand, with none.
	first string
}

// NewStatefulSets returns the stand-in.
func NewStatefulSets(client actor.Client) *StatefulSets {
	return &StatefulSets{newFamilies[revised](client), newRevisions(actor.StatefulSets, "controller.kubernetes.io/hash")}
}

// Observe implements [actor.Actor].
func (ss *StatefulSets) Observe(change apiserver.Change) {
	ss.revisions.observe(ss.Client, change)
	switch change.Kind.Resource {
	case actor.StatefulSets:
		ss.observeOwner(change)
	case actor.Pods:
		ss.observePod(actor.Sides[*corev1.Pod](change))
	}
}

// ordinals is one turn on a StatefulSet.
type ordinals struct {
	actor.Client
	key     string
	set     *appsv1.StatefulSet
	history history
	revised
	// current is the revision that pods had before the update began.
	current string
	// The set should have the ordinals from start up to end.
	start, end int
	pods       map[int]*corev1.Pod
}

// Turn implements [actor.Actor].
func (ss *StatefulSets) Turn(key string) error {
	set := actor.ByKey[*appsv1.StatefulSet](ss.Cluster, actor.StatefulSets, key)
	if set == nil {
		return nil
	}
	f := ss.of(set, set.Spec.Selector)
	if settled, err := ss.claim(set, f, func(pod *corev1.Pod) bool { return ordinalOf(set, pod) >= 0 }); !settled {
		return err
	}
	h, err := ss.revisions.of(ss.Client, set, set.Spec.Selector)
	if err != nil {
		return err
	}
	if (f.state.generation != set.Generation || h.named(f.state.update) == nil) && set.DeletionTimestamp == nil {
		var known string
		if len(h) == 0 && set.Status.ObservedGeneration == set.Generation {
			known = strings.TrimPrefix(set.Status.UpdateRevision, set.Name+"-")
		}
		name, _, err := ss.revisions.record(ss.Client, set, h, &set.Spec.Template, known)
		if err != nil {
			return err
		}
		f.state = revised{set.Generation, name, cmp.Or(f.state.first, name)}
	}
	o := &ordinals{Client: ss.Client, key: key, set: set, history: h, revised: f.state, current: f.state.update}
	if h.named(set.Status.CurrentRevision) != nil {
		o.current = set.Status.CurrentRevision
	}
	if set.Spec.Ordinals != nil {
		o.start = int(set.Spec.Ordinals.Start)
	}
	o.end = o.start + int(ptr.Deref(set.Spec.Replicas, 1))
	o.gather()
	var failure error
	if set.DeletionTimestamp == nil {
		// No pod may go before its claims have the owner that they are to go with.
		if failure = o.applyRetention(); failure == nil {
			failure = cmp.Or(o.advance(), o.pruneHistory())
		}
		o.gather()
	}
	return cmp.Or(o.report(), failure)
}

// ordinalOf returns the number in the name of one of the set's pods, or -1.
func ordinalOf(set *appsv1.StatefulSet, pod *corev1.Pod) int {
	suffix, ok := strings.CutPrefix(pod.Name, set.Name+"-")
	if n, err := strconv.Atoi(suffix); ok && err == nil && n >= 0 {
		return n
	}
	return -1
}

func (o *ordinals) gather() {
	o.pods = map[int]*corev1.Pod{}
	for _, pod := range o.Pods.Owned(o.set.UID) {
		if n := ordinalOf(o.set, pod); n >= 0 {
			o.pods[n] = pod
		}
	}
}

func (o *ordinals) revisionOf(pod *corev1.Pod) string {
	return cmp.Or(pod.Labels[appsv1.StatefulSetRevisionLabel], o.first)
}

func (o *ordinals) healthy(pod *corev1.Pod) bool {
	return pod != nil && actor.Active(pod) && available(o.Client, o.key, pod, o.set.Spec.MinReadySeconds)
}

func (o *ordinals) wanted(n int) bool { return o.start <= n && n < o.end }

// advance fills the gaps, then removes the surplus, then updates. Unless pods are managed in parallel, it waits for each.
func (o *ordinals) advance() error {
	ordered := o.set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	writes := actor.BurstAmong(o.end - o.start)
	for n := o.start; n < o.end; n++ {
		pod := o.pods[n]
		var err error
		switch {
		case pod == nil:
			writes--
			err = o.create(n)
		case actor.Finished(pod) && pod.DeletionTimestamp == nil:
			writes--
			err = deletePod(o.Client, pod)
		case pod.Status.Phase == corev1.PodPending && pod.DeletionTimestamp == nil:
			err = o.createClaims(n)
		}
		if err != nil || writes == 0 || ordered && !o.healthy(pod) {
			return err
		}
		if pod != nil && actor.Active(pod) {
			if err := o.restoreIdentity(n); err != nil {
				return err
			}
		}
	}
	surplus := slices.DeleteFunc(actor.Sorted(o.pods), o.wanted)
	firstUnhealthy := slices.IndexFunc(surplus, func(n int) bool { return !o.healthy(o.pods[n]) })
	for i, n := range slices.Backward(surplus) {
		pod := o.pods[n]
		if pod.DeletionTimestamp == nil && (!ordered || o.healthy(pod) || i == firstUnhealthy) {
			writes--
			if err := deletePod(o.Client, pod); err != nil {
				return err
			}
		}
		if ordered || writes == 0 {
			return nil
		}
	}
	return o.roll()
}

func (o *ordinals) partition() int {
	if rolling := o.set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		return int(ptr.Deref(rolling.Partition, 0))
	}
	return 0
}

// roll replaces one pod at a time, from the top down to the partition.
func (o *ordinals) roll() error {
	if o.set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return nil
	}
	for n := o.end - 1; n >= o.start+o.partition(); n-- {
		pod := o.pods[n]
		if pod != nil && actor.Active(pod) && o.revisionOf(pod) != o.update {
			return deletePod(o.Client, pod)
		}
		if !o.healthy(pod) {
			break
		}
	}
	return nil
}

func (o *ordinals) podName(n int) string { return o.set.Name + "-" + strconv.Itoa(n) }

func (o *ordinals) create(n int) error {
	if err := o.createClaims(n); err != nil {
		return err
	}
	held := o.partition()
	if strategy := o.set.Spec.UpdateStrategy; strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate == nil {
		held = int(o.set.Status.CurrentReplicas)
	}
	template, revision := &o.set.Spec.Template, o.update
	if n < o.start+held && o.current != o.update {
		template, revision = templateOf(o.history.named(o.current)), o.current
	}
	pod := podFrom(o.set, template)
	pod.Name, pod.Spec.Hostname, pod.Spec.Subdomain = o.podName(n), o.podName(n), o.set.Spec.ServiceName
	identify(pod, n)
	pod.Labels[appsv1.StatefulSetRevisionLabel] = revision
	o.mountClaims(pod)
	return o.Create(actor.Pods, pod)
}

func (o *ordinals) pruneHistory() error {
	inUse := map[string]bool{o.current: true, o.update: true}
	for _, pod := range o.pods {
		inUse[o.revisionOf(pod)] = true
	}
	return o.history.prune(o.Client, o.set.Spec.RevisionHistoryLimit, func(r *appsv1.ControllerRevision) bool { return inUse[r.Name] })
}

func (o *ordinals) report() error {
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: o.set.Generation, CurrentRevision: o.current, UpdateRevision: o.update, Replicas: int32(len(o.pods)),
		CollisionCount: ptr.To(ptr.Deref(o.set.Status.CollisionCount, 0)), Conditions: o.set.Status.Conditions,
	}
	for _, n := range actor.Sorted(o.pods) {
		pod := o.pods[n]
		status.ReadyReplicas += count(actor.Ready(pod))
		status.AvailableReplicas += count(available(o.Client, o.key, pod, o.set.Spec.MinReadySeconds))
		status.CurrentReplicas += count(pod.DeletionTimestamp == nil && o.revisionOf(pod) == o.current)
		status.UpdatedReplicas += count(pod.DeletionTimestamp == nil && o.revisionOf(pod) == o.update)
	}
	if all := int32(o.end - o.start); o.set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType &&
		status.UpdatedReplicas >= all && status.ReadyReplicas >= all {
		status.CurrentRevision, status.CurrentReplicas = o.update, status.UpdatedReplicas
	}
	if equality.Semantic.DeepEqual(&status, &o.set.Status) {
		return nil
	}
	next := o.set.DeepCopy()
	status.DeepCopyInto(&next.Status)
	return o.UpdateStatus(actor.StatefulSets, next)
}
