package invariants

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/replay"
)

const budgets = "poddisruptionbudgets.policy"

// NonEvictableNeverEvicted promises that no eviction request, even a refused one, targets a
// pod that was protected in the version that the controller read. Where the log does not show
// the read, as with a process's own informer, the pod must have been protected in every version
// that it may have read. A pod that the controller never saw is judged as it is stored.
func NonEvictableNeverEvicted(p Eviction) Invariant {
	selector, _ := labels.Parse(p.Selector)
	active := p.active()
	return ready("non-evictable-never-evicted", p.Validate(), func() Observer {
		return (&evictions{
			Eviction: p, active: active, selector: selector,
			replicas: map[types.UID]int{}, shrank: map[types.UID]*replay.Event{}, budgetChanged: map[string]*replay.Event{},
			budgets: map[string]map[string]labels.Selector{},
		}).observe
	})
}

type evictions struct {
	Eviction
	active   []string
	selector labels.Selector
	healedAt time.Duration

	// replicas counts each owner's pods, and shrank holds the event that left it with too few.
	replicas map[types.UID]int
	shrank   map[types.UID]*replay.Event
	// budgets holds each namespace's selectors by name, and budgetChanged the last event to change or remove one.
	budgets       map[string]map[string]labels.Selector
	budgetChanged map[string]*replay.Event
}

func (v *evictions) observe(run *Run, event *replay.Event) {
	v.healedAt = healedAt(v.healedAt, event)
	if from(event, v.Controller, v.Reconciler) {
		if isEviction(event) {
			v.judge(run, event)
		} else if v.considers(run, event) {
			run.Judged()
		}
	}
	for _, change := range event.Changes {
		switch {
		case change.Ref.Resource == pods && v.MinReplicas > 0:
			v.countReplicas(event, change)
		case change.Ref.Resource == budgets && slices.Contains(v.active, withoutBudget):
			v.noteBudget(event, change)
		}
	}
}

// considers reports whether the event shows the controller a protected pod, which it might have evicted.
func (v *evictions) considers(run *Run, event *replay.Event) bool {
	return slices.ContainsFunc(event.Seen, func(seen replay.Version) bool {
		if seen.Resource != pods {
			return false
		}
		pod := typed[corev1.Pod](run.reads().Object(seen.Ref, seen.ResourceVersion))
		return pod != nil && v.protection(run, event, pod, event.Seq) != ""
	})
}

func (v *evictions) judge(run *Run, event *replay.Event) {
	versions, shownAt := run.reads().MayRestOn(event, event.Call.Ref)
	if stored := storedBefore(run, event); len(versions) == 0 && stored != nil {
		versions = append(versions, stored)
	}
	if len(versions) == 0 {
		return
	}
	run.Judged()
	var reason string
	for _, version := range slices.Backward(versions) {
		if reason = v.protection(run, event, typed[corev1.Pod](version), run.reads().Since(event)); reason == "" {
			return
		}
	}
	finding := replay.Finding{
		Message:  fmt.Sprintf("%s asked to evict pod/%s, which %s.", event.Actor, event.Call.Ref.Name, reason),
		Evidence: []int{shownAt, event.Seq},
		Cause:    event.Actor,
	}
	if keyed(run, event.Pass) {
		finding.Evidence = append(finding.Evidence, event.Pass)
	}
	run.Fail(finding)
}

// protection says why a pod is protected, or returns "". A protection that rests on other
// objects counts only if it has stood since the event numbered since, with no fault to hide it.
func (v *evictions) protection(run *Run, event *replay.Event, pod *corev1.Pod, since int) string {
	if v.overridden(pod) {
		return ""
	}
	known := func(change *replay.Event) bool {
		return change == nil || change.Seq <= since && (v.healedAt == 0 || v.healedAt < run.Event(since).At)
	}
	for _, name := range v.active {
		rule := protections[name]
		if name == withoutBudget && !v.budgeted(pod) && known(v.budgetChanged[pod.Namespace]) || rule.applies != nil && rule.applies(&v.Eviction, pod) {
			return rule.reason
		}
	}
	if v.MinAge.Duration > 0 && run.Start().Add(event.At).Sub(pod.CreationTimestamp.Time) < v.MinAge.Duration {
		return fmt.Sprintf("is younger than %v", v.MinAge.Duration)
	}
	for _, owner := range pod.OwnerReferences {
		if v.replicas[owner.UID] < v.MinReplicas && known(v.shrank[owner.UID]) {
			return fmt.Sprintf("is one of fewer than %d replicas", v.MinReplicas)
		}
	}
	if !v.selector.Matches(labels.Set(pod.Labels)) {
		return fmt.Sprintf("is outside the selector %q", v.Selector)
	}
	for _, key := range slices.Sorted(maps.Keys(v.Annotations)) {
		if value, found := pod.Annotations[key]; found && value == v.Annotations[key] {
			return fmt.Sprintf("has the annotation %s=%s", key, value)
		}
	}
	return ""
}

func (v *evictions) countReplicas(event *replay.Event, change replay.Change) {
	if !change.Deleted {
		for _, owner := range change.Object.Meta().GetOwnerReferences() {
			v.replicas[owner.UID]++
		}
	}
	if change.Before != nil {
		for _, owner := range change.Before.Meta().GetOwnerReferences() {
			if v.replicas[owner.UID]--; change.Deleted && v.replicas[owner.UID] == v.MinReplicas-1 {
				v.shrank[owner.UID] = event
			}
		}
	}
}

func (v *evictions) noteBudget(event *replay.Event, change replay.Change) {
	namespace := change.Ref.Namespace
	if change.Deleted || change.Before != nil && change.Before.Meta().GetGeneration() != change.Object.Meta().GetGeneration() {
		v.budgetChanged[namespace] = event
	}
	if v.budgets[namespace] == nil {
		v.budgets[namespace] = map[string]labels.Selector{}
	}
	delete(v.budgets[namespace], change.Ref.Name)
	if selector, err := metav1.LabelSelectorAsSelector(typed[policyv1.PodDisruptionBudget](change.Object).Spec.Selector); err == nil && !change.Deleted {
		v.budgets[namespace][change.Ref.Name] = selector
	}
}

func (v *evictions) budgeted(pod *corev1.Pod) bool {
	for _, selector := range v.budgets[pod.Namespace] {
		if selector.Matches(labels.Set(pod.Labels)) {
			return true
		}
	}
	return false
}
