package workload

import (
	"cmp"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const templateGenerationLabel = "pod-template-generation"

// DaemonSets is the stand-in for the DaemonSet controller.
type DaemonSets struct {
	families[daemons]
	revisions revisions
}

// daemons is the memory of one DaemonSet. A turn looks only at the nodes where something has changed.
type daemons struct {
	// set is the version that the survey is for, or nil.
	set         *appsv1.DaemonSet
	hash        string
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	pods        map[string][]*corev1.Pod
	survey      map[string]standing
	sum         standing
	hashes      actor.Counts[string]
	// changed nodes need a new look, untidy ones a write, outdated ones their turn in the rollout,
	// and waiting ones a new look when some time has passed.
	changed, untidy, outdated, waiting actor.Queue
	lasting
}

// lasting outlives a change of the spec.
type lasting struct {
	// firstHash is the revision of pods that were written by hand, with none.
	firstHash string
	failures  map[string]failure
}

type failure struct {
	count int
	last  time.Time
}

// NewDaemonSets returns the stand-in.
func NewDaemonSets(client actor.Client) *DaemonSets {
	return &DaemonSets{newFamilies[daemons](client), newRevisions(actor.DaemonSets, appsv1.DefaultDaemonSetUniqueLabelKey)}
}

// Observe implements [actor.Actor].
func (ds *DaemonSets) Observe(change apiserver.Change) {
	ds.revisions.observe(ds.Client, change)
	switch change.Kind.Resource {
	case actor.DaemonSets:
		ds.observeOwner(change)
	case actor.Pods:
		before, after := actor.Sides[*corev1.Pod](change)
		was, is := ds.observePod(before, after)
		if was != nil && was.state.set != nil {
			was.state.remove(before)
		}
		if is != nil && is.state.set != nil {
			is.state.add(after)
		}
	case actor.Nodes:
		before, after := actor.Sides[*corev1.Node](change)
		if len(ds.byUID) == 0 || before != nil && after != nil && maps.Equal(before.Labels, after.Labels) &&
			equality.Semantic.DeepEqual(before.Spec.Taints, after.Spec.Taints) {
			return
		}
		for _, f := range slices.SortedFunc(maps.Values(ds.byUID), func(a, b *family[daemons]) int { return cmp.Compare(a.key, b.key) }) {
			f.state.changed.Push(change.New.GetName())
			ds.Wake(f.key)
		}
	}
}

func (s *daemons) add(pod *corev1.Pod) {
	node := actor.PinnedNode(pod)
	s.pods[node] = append(s.pods[node], pod)
	s.hashes.Add(pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey], 1)
	s.changed.Push(node)
}

func (s *daemons) remove(pod *corev1.Pod) {
	node := actor.PinnedNode(pod)
	s.pods[node] = slices.DeleteFunc(s.pods[node], func(p *corev1.Pod) bool { return p.UID == pod.UID })
	s.hashes.Add(pod.Labels[appsv1.DefaultDaemonSetUniqueLabelKey], -1)
	s.changed.Push(node)
}

// Turn implements [actor.Actor].
func (ds *DaemonSets) Turn(key string) error {
	set := actor.ByKey[*appsv1.DaemonSet](ds.Cluster, actor.DaemonSets, key)
	if set == nil || set.DeletionTimestamp != nil {
		return nil
	}
	f := ds.of(set, set.Spec.Selector)
	if settled, err := ds.claim(set, f, anyPod); !settled {
		return err
	}
	h, err := ds.revisions.of(ds.Client, set, set.Spec.Selector)
	if err != nil {
		return err
	}
	t := daemonTurn{ds.Client, key, &f.state}
	isCurrent := func(revision *appsv1.ControllerRevision) bool {
		return revision.Labels[appsv1.DefaultDaemonSetUniqueLabelKey] == t.hash
	}
	if t.set == nil || t.set.Generation != set.Generation || !slices.ContainsFunc(h, isCurrent) {
		if err := ds.resurvey(set, &f.state, h); err != nil {
			return err
		}
	}
	failure := t.work()
	if failure == nil {
		failure = h.prune(ds.Client, set.Spec.RevisionHistoryLimit, func(revision *appsv1.ControllerRevision) bool {
			return isCurrent(revision) || t.hashes[revision.Labels[appsv1.DefaultDaemonSetUniqueLabelKey]] > 0
		})
	}
	return cmp.Or(t.report(set), failure)
}

// resurvey starts afresh for a new spec, or for one whose revision is gone.
func (ds *DaemonSets) resurvey(set *appsv1.DaemonSet, s *daemons, h history) error {
	pods := ds.Pods.Owned(set.UID)
	var known string
	if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return sameTemplateGeneration(set, pod) }); i >= 0 {
		known = pods[i].Labels[appsv1.DefaultDaemonSetUniqueLabelKey]
	}
	_, hash, err := ds.revisions.record(ds.Client, set, h, &set.Spec.Template, known)
	if err != nil {
		return err
	}
	*s = daemons{
		set: set, hash: hash, pods: map[string][]*corev1.Pod{}, survey: map[string]standing{},
		affinity:    nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: set.Spec.Template.Spec}),
		tolerations: daemonTolerations(&set.Spec.Template.Spec),
		lasting:     lasting{cmp.Or(s.firstHash, hash), map[string]failure{}},
	}
	for _, node := range ds.Store.List(actor.Nodes, "") {
		s.changed.Push(node.GetName())
	}
	for _, pod := range pods {
		s.add(pod)
	}
	return nil
}

func sameTemplateGeneration(set *appsv1.DaemonSet, pod *corev1.Pod) bool {
	generation := pod.Labels[templateGenerationLabel]
	return generation != "" && generation == set.Annotations[appsv1.DeprecatedTemplateGeneration]
}

func daemonTolerations(spec *corev1.PodSpec) []corev1.Toleration {
	tolerations := slices.Clone(spec.Tolerations)
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			next := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
			if i := slices.IndexFunc(tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&next) }); i >= 0 {
				tolerations[i] = next
			} else {
				tolerations = append(tolerations, next)
			}
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return tolerations
}
