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
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// StatefulSets is the stand-in for the StatefulSet controller.
type StatefulSets struct {
	families[members]
	revisions revisions
	// claims gives, by key, the pod that each checked claim is for.
	claims map[string]claimant
}

// members is what is remembered of one StatefulSet.
type members struct {
	revised
	roster
}

type claimant struct {
	roster  *roster
	ordinal int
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
	return &StatefulSets{newFamilies[members](client), newRevisions(actor.StatefulSets, "controller.kubernetes.io/hash"), map[string]claimant{}}
}

// Observe implements [actor.Actor].
func (ss *StatefulSets) Observe(change apiserver.Change) {
	ss.revisions.observe(ss.Client, change)
	switch change.Kind.Resource {
	case actor.StatefulSets:
		ss.observeOwner(change)
	case actor.Pods:
		before, after := actor.Sides[*corev1.Pod](change)
		was, is := ss.observePod(before, after)
		if was != nil {
			was.state.note(before, -1)
		}
		if is != nil {
			is.state.note(after, 1)
		}
	case actor.Claims:
		if of, ok := ss.claims[actor.Key(change.New)]; ok && of.roster.pods[of.ordinal] != nil {
			of.roster.unchecked[of.ordinal] = true
		}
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
	*roster
	claims map[string]claimant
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
		f.state.revised = revised{set.Generation, name, cmp.Or(f.state.first, name)}
	}
	o := &ordinals{Client: ss.Client, key: key, set: set, history: h, revised: f.state.revised, roster: &f.state.roster, claims: ss.claims, current: f.state.update}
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
	for n := o.sound; n < o.end; n++ {
		pod := o.pods[n]
		var err error
		switch {
		case pod == nil:
			writes--
			err = o.create(n)
		case kinds.PodFinished(pod) && pod.DeletionTimestamp == nil:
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
		if n == o.sound && o.healthy(pod) {
			o.sound++
		}
	}
	if o.surplus == 0 {
		return o.roll()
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
	for ; o.rolled > o.start+o.partition(); o.rolled-- {
		pod := o.pods[o.rolled-1]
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
	return o.history.prune(o.Client, o.set.Spec.RevisionHistoryLimit, func(r *appsv1.ControllerRevision) bool {
		return r.Name == o.current || r.Name == o.update || o.at(r.Name, o.labelled) > 0
	})
}

func (o *ordinals) report() error {
	status := appsv1.StatefulSetStatus{
		ObservedGeneration: o.set.Generation, CurrentRevision: o.current, UpdateRevision: o.update, Replicas: int32(len(o.pods)),
		CollisionCount: ptr.To(ptr.Deref(o.set.Status.CollisionCount, 0)), Conditions: o.set.Status.Conditions,
	}
	for _, n := range actor.Sorted(o.warming) {
		if available(o.Client, o.key, o.warming[n], o.set.Spec.MinReadySeconds) {
			delete(o.warming, n)
		}
	}
	status.ReadyReplicas, status.AvailableReplicas = o.ready, o.ready-int32(len(o.warming))
	status.CurrentReplicas, status.UpdatedReplicas = o.at(o.current, o.staying), o.at(o.update, o.staying)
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
