package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// roster is a running account of a StatefulSet's pods. An ordered set takes a turn for each pod,
// so a turn must not look at them all.
type roster struct {
	// counted is the version that they were counted for, or nil.
	counted *appsv1.StatefulSet
	pods    map[int]*corev1.Pod
	// changes are those not yet counted: a turn acts on the pods as it found them.
	changes []podChange

	ready, surplus int32
	// warming holds the Ready pods that may not have been so for long enough.
	warming map[int]*corev1.Pod
	// labelled counts the pods by their revision label, and staying those that are not being deleted.
	labelled, staying map[string]int32
	// The ordinals below sound are healthy and whole, and those from rolled up are healthy and updated.
	sound, rolled int
	// unchecked holds the ordinals whose claims may have the wrong owner.
	unchecked map[int]bool
}

type podChange struct {
	pod *corev1.Pod
	by  int32
}

func (r *roster) note(pod *corev1.Pod, by int32) {
	if r.counted != nil {
		r.changes = append(r.changes, podChange{pod, by})
	}
}

// gather brings the roster up to date.
func (o *ordinals) gather() {
	r := o.roster
	if r.counted == nil || r.counted.Generation != o.set.Generation {
		*r = roster{
			counted: o.set, pods: map[int]*corev1.Pod{}, warming: map[int]*corev1.Pod{}, unchecked: map[int]bool{},
			labelled: map[string]int32{}, staying: map[string]int32{}, sound: o.start, rolled: o.end,
		}
		for _, pod := range o.Pods.Owned(o.set.UID) {
			r.note(pod, 1)
		}
	}
	for _, change := range r.changes {
		if n := ordinalOf(o.set, change.pod); n >= 0 {
			o.count(n, change.pod, change.by)
		}
	}
	r.changes = r.changes[:0]
}

func (o *ordinals) count(n int, pod *corev1.Pod, by int32) {
	r, revision := o.roster, pod.Labels[appsv1.StatefulSetRevisionLabel]
	r.ready += by * count(actor.Ready(pod))
	r.surplus += by * count(!o.wanted(n))
	r.labelled[revision] += by
	r.staying[revision] += by * count(pod.DeletionTimestamp == nil)
	if o.wanted(n) {
		r.sound, r.rolled = min(r.sound, n), max(r.rolled, n+1)
	}
	if by < 0 {
		delete(r.pods, n)
		delete(r.warming, n)
		delete(r.unchecked, n)
		return
	}
	r.pods[n], r.unchecked[n] = pod, true
	if o.set.Spec.MinReadySeconds > 0 && actor.Ready(pod) {
		r.warming[n] = pod
	}
}

// at returns the count for a revision. Pods with no label have the first.
func (o *ordinals) at(revision string, counts map[string]int32) int32 {
	return counts[revision] + counts[""]*count(revision == o.first)
}
