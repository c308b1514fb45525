package workload

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// standing is what one node adds to a DaemonSet's counts, or the sum of that over all nodes.
type standing struct {
	desired, scheduled, misscheduled, ready, available, updated int32
	// down nodes use up maxUnavailable, and surging ones maxSurge.
	down, surging int32
}

func (s *standing) add(o standing, n int32) {
	s.desired += n * o.desired
	s.scheduled += n * o.scheduled
	s.misscheduled += n * o.misscheduled
	s.ready += n * o.ready
	s.available += n * o.available
	s.updated += n * o.updated
	s.down += n * o.down
	s.surging += n * o.surging
}

// verdict is what a look at one node finds.
type verdict struct {
	standing
	// create and remove are due at once. replace is a working pod of an old revision.
	create          bool
	remove, replace *corev1.Pod
}

type daemonTurn struct {
	actor.Client
	key string
	*daemons
}

func (t daemonTurn) rolling() *appsv1.RollingUpdateDaemonSet {
	if t.set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateDaemonSetStrategyType {
		return nil
	}
	return t.set.Spec.UpdateStrategy.RollingUpdate
}

func (t daemonTurn) surges() bool {
	return t.rolling() != nil && scaled(t.rolling().MaxSurge, 100, true) > 0
}

func (t daemonTurn) current(pod *corev1.Pod) bool {
	return sameTemplateGeneration(t.set, pod) || cmp.Or(pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey], t.firstHash) == t.hash
}

func (t daemonTurn) available(node string, pod *corev1.Pod) bool {
	is := available(t.Client, t.key, pod, t.set.Spec.MinReadySeconds)
	if !is && actor.Ready(pod) {
		t.waiting.Push(node)
	}
	return is
}

// placement says whether a node should get a pod, and whether it may keep one.
func (t daemonTurn) placement(node *corev1.Node) (run, stay bool) {
	if only := t.set.Spec.Template.Spec.NodeName; only != "" && only != node.Name {
		return false, false
	}
	selected, _ := t.affinity.Match(node)
	stay = selected && actor.Untolerated(node, t.tolerations, corev1.TaintEffectNoExecute) == nil
	return stay && actor.Untolerated(node, t.tolerations, corev1.TaintEffectNoSchedule) == nil, stay
}

func (t daemonTurn) look(name string) (v verdict) {
	pods := slices.SortedFunc(slices.Values(t.pods[name]), func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(b.Spec.NodeName, a.Spec.NodeName), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil && kinds.PodFinished(pod) })
	node := t.Node(name)
	if node == nil { // Bound pods are the garbage collector's.
		if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil }); i >= 0 && name != "" {
			v.remove = pods[i]
		}
		return v
	}
	run, stay := t.placement(node)
	v.desired, v.misscheduled = count(run), count(!run && len(pods) > 0)
	if run && len(pods) > 0 {
		v.scheduled, v.ready, v.available, v.updated = 1, count(actor.Ready(pods[0])), count(t.available(name, pods[0])), count(t.current(pods[0]))
	}
	var fresh, old *corev1.Pod
	for _, pod := range pods {
		switch isCurrent := t.current(pod); {
		case pod.DeletionTimestamp != nil:
		case stay && pod.Status.Phase == corev1.PodFailed && !t.mayRetry(name):
		case !stay, kinds.PodFinished(pod), isCurrent && fresh != nil, !isCurrent && old != nil, !t.surges() && cmp.Or(fresh, old) != nil:
			v.remove = cmp.Or(v.remove, pod)
		case isCurrent:
			fresh = pod
		default:
			old = pod
		}
	}
	v.create = run && len(pods) == 0
	serving := cmp.Or(fresh, old)
	v.down = count(run && (serving == nil || !t.available(name, serving)))
	switch {
	case old == nil || t.rolling() == nil:
	case fresh != nil:
		if v.surging = 1; t.available(name, fresh) || !actor.Ready(old) {
			v.remove = cmp.Or(v.remove, old)
		}
	case t.surges() && !run:
		v.remove = cmp.Or(v.remove, old)
	case t.available(name, old):
		v.replace = old
	case t.surges():
		v.create = true
	default:
		v.remove = cmp.Or(v.remove, old)
	}
	return v
}

// mayRetry holds back the replacement of pods that keep failing on a node.
func (t daemonTurn) mayRetry(node string) bool {
	f := t.failures[node]
	if f.count == 0 || t.Due(t.key, f.last.Add(actor.Doubled(time.Second, f.count-1, 15*time.Minute))) {
		return true
	}
	t.waiting.Push(node)
	return false
}

// catchUp looks at the nodes that have changed, and queues them for what they need.
func (t daemonTurn) catchUp() {
	for t.changed.Len() > 0 {
		node := t.changed.Pop()
		v := t.look(node)
		t.sum.add(t.survey[node], -1)
		t.sum.add(v.standing, 1)
		t.survey[node] = v.standing
		if v.create || v.remove != nil {
			t.untidy.Push(node)
		} else if v.replace != nil {
			t.outdated.Push(node)
		}
	}
}

func (t daemonTurn) work() error {
	for t.waiting.Len() > 0 {
		t.changed.Push(t.waiting.Pop())
	}
	defer t.catchUp()
	for range actor.Burst {
		t.catchUp()
		var node string
		switch {
		case t.untidy.Len() > 0:
			node = t.untidy.Pop()
		case t.outdated.Len() > 0 && t.mayReplace():
			node = t.outdated.Pop()
		default:
			return nil
		}
		t.changed.Push(node)
		if err := t.act(node, t.look(node)); err != nil {
			return err
		}
	}
	t.Wake(t.key)
	return nil
}

func (t daemonTurn) mayReplace() bool {
	if t.surges() {
		return t.sum.surging < scaled(t.rolling().MaxSurge, t.sum.desired, true)
	}
	return t.sum.down < max(scaled(t.rolling().MaxUnavailable, t.sum.desired, true), 1)
}

func (t daemonTurn) act(node string, v verdict) error {
	switch {
	case v.remove != nil:
		if v.remove.Status.Phase == corev1.PodFailed {
			t.failures[node] = failure{t.failures[node].count + 1, t.Now()}
		}
		return deletePod(t.Client, v.remove)
	case v.create:
		return t.Create(actor.Pods, t.podFor(node))
	case v.replace == nil || !t.mayReplace():
		return nil
	case t.surges():
		return t.Create(actor.Pods, t.podFor(node))
	}
	return deletePod(t.Client, v.replace)
}

// podFor returns a pod that the scheduler can put on that node alone.
func (t daemonTurn) podFor(node string) *corev1.Pod {
	template := t.set.Spec.Template
	template.Spec.Tolerations = t.tolerations
	pod := podFrom(t.set, &template)
	pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] = t.hash
	if generation := t.set.Annotations[appsv1.DeprecatedTemplateGeneration]; generation != "" {
		pod.Labels[templateGenerationLabel] = generation
	}
	pod.Spec.Affinity = cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	pod.Spec.Affinity.NodeAffinity = cmp.Or(pod.Spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}},
	}
	return pod
}

func (t daemonTurn) report(set *appsv1.DaemonSet) error {
	sum, old := t.sum, &set.Status
	if old.DesiredNumberScheduled == sum.desired && old.CurrentNumberScheduled == sum.scheduled && old.NumberMisscheduled == sum.misscheduled &&
		old.NumberReady == sum.ready && old.NumberAvailable == sum.available && old.UpdatedNumberScheduled == sum.updated &&
		old.NumberUnavailable == sum.desired-sum.available && old.ObservedGeneration == set.Generation {
		return nil
	}
	next := set.DeepCopy()
	s := &next.Status
	s.DesiredNumberScheduled, s.CurrentNumberScheduled, s.NumberMisscheduled = sum.desired, sum.scheduled, sum.misscheduled
	s.NumberReady, s.NumberAvailable, s.UpdatedNumberScheduled = sum.ready, sum.available, sum.updated
	s.NumberUnavailable, s.ObservedGeneration = sum.desired-sum.available, set.Generation
	return t.UpdateStatus(actor.DaemonSets, next)
}
