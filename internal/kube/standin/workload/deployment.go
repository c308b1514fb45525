package workload

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	revisionAnnotation = "deployment.kubernetes.io/revision"
	historyAnnotation  = "deployment.kubernetes.io/revision-history"
	desiredAnnotation  = "deployment.kubernetes.io/desired-replicas"
	maxAnnotation      = "deployment.kubernetes.io/max-replicas"
)

// Deployments is the stand-in for the Deployment controller.
type Deployments struct {
	actor.Client
	sets        children[*appsv1.ReplicaSet]
	autoscalers autoscalers
	// restsUntil holds back the Deployments that have a long history.
	restsUntil map[string]time.Time
}

// A Deployment with more than longHistory ReplicaSets rests between turns, for restPerSet each. This stands for
// the real controller's rate limit: without it, a loop that rewrites a template makes a hundred of them a second.
const (
	longHistory = 30
	restPerSet  = time.Millisecond
)

// NewDeployments returns the stand-in.
func NewDeployments(client actor.Client) *Deployments {
	return &Deployments{Client: client, sets: children[*appsv1.ReplicaSet]{ownerResource: actor.Deployments, resource: actor.ReplicaSets}, restsUntil: map[string]time.Time{}}
}

// Observe implements [actor.Actor].
func (ds *Deployments) Observe(change apiserver.Change) {
	ds.autoscalers.observe(ds.Client, change)
	ds.sets.observe(ds.Client, change)
	switch change.Kind.Resource {
	case actor.Deployments:
		ds.Wake(actor.Key(change.New))
	case actor.Pods:
		// Recreating waits for old pods to go, which no ReplicaSet's status shows.
		if pod := change.New.(*corev1.Pod); change.Deleted || kinds.PodFinished(pod) {
			if set := ds.Owner(pod.Namespace, metav1.GetControllerOfNoCopy(pod)); set != nil {
				if d, ok := ds.Owner(pod.Namespace, metav1.GetControllerOfNoCopy(set)).(*appsv1.Deployment); ok && !rolls(d) {
					ds.Wake(actor.Key(d))
				}
			}
		}
	}
}

// rollout is one turn on a Deployment.
type rollout struct {
	actor.Client
	key     string
	d       *appsv1.Deployment
	desired int32
	// status is the one being worked out.
	status *appsv1.DeploymentStatus
	// current has the Deployment's template, or is nil. The old ones are in order of age.
	current *appsv1.ReplicaSet
	old     []*appsv1.ReplicaSet
}

// Turn implements [actor.Actor].
func (ds *Deployments) Turn(key string) error {
	if !ds.Due(key, ds.restsUntil[key]) {
		return nil
	}
	delete(ds.restsUntil, key)
	d := actor.ByKey[*appsv1.Deployment](ds.Cluster, actor.Deployments, key)
	if d == nil {
		return nil
	}
	sets, err := ds.sets.claim(ds.Client, d, d.Spec.Selector)
	if err != nil {
		return err
	}
	if len(sets) > longHistory {
		ds.restsUntil[key] = ds.Now().Add(time.Duration(len(sets)) * restPerSet)
	}
	r := &rollout{Client: ds.Client, key: key, d: d, desired: ptr.Deref(d.Spec.Replicas, 1), status: d.Status.DeepCopy()}
	template := encoded(&d.Spec.Template)
	for _, set := range sets {
		if r.current == nil && bytes.Equal(template, encoded(&set.Spec.Template)) {
			r.current = set
		} else {
			r.old = append(r.old, set)
		}
	}
	if d.DeletionTimestamp != nil {
		r.tally()
		return r.report()
	}
	failure := r.advance()
	return cmp.Or(r.report(), failure)
}

func (r *rollout) advance() error {
	r.notePause()
	if err := r.refreshCurrent(); err != nil {
		return err
	}
	var err error
	switch {
	case r.d.Spec.Paused || r.rescaled():
		err = r.rescale()
		r.tally()
	case rolls(r.d):
		err = r.roll()
		r.noteProgress(err)
	default:
		err = r.recreate()
		r.noteProgress(err)
	}
	if err == nil && (r.d.Spec.Paused || r.complete()) {
		return r.pruneHistory()
	}
	return err
}

func (r *rollout) all() []*appsv1.ReplicaSet {
	if r.current == nil {
		return r.old
	}
	return append(slices.Clip(r.old), r.current)
}

func size(set *appsv1.ReplicaSet) int32 { return ptr.Deref(set.Spec.Replicas, 1) }

func total(sets []*appsv1.ReplicaSet) (n int32) {
	for _, set := range sets {
		n += size(set)
	}
	return n
}

// annotated returns a number that a ReplicaSet is annotated with, or -1.
func annotated(set *appsv1.ReplicaSet, annotation string) int64 {
	n, err := strconv.ParseInt(set.Annotations[annotation], 10, 64)
	if err != nil {
		return -1
	}
	return n
}

// currentAnnotations returns what the current ReplicaSet should have: the Deployment's, and the newest revision.
func (r *rollout) currentAnnotations(has map[string]string) map[string]string {
	want := merged(has)
	for key, value := range r.d.Annotations {
		if !slices.Contains([]string{corev1.LastAppliedConfigAnnotation, revisionAnnotation, historyAnnotation, desiredAnnotation, maxAnnotation}, key) {
			want[key] = value
		}
	}
	next := int64(1)
	for _, set := range r.old {
		next = max(next, annotated(set, revisionAnnotation)+1)
	}
	if revision, _ := strconv.ParseInt(has[revisionAnnotation], 10, 64); revision < next {
		want[revisionAnnotation] = strconv.FormatInt(next, 10)
		if revision > 0 {
			want[historyAnnotation] = strings.TrimPrefix(has[historyAnnotation]+","+has[revisionAnnotation], ",")
		}
	}
	return want
}

func (r *rollout) sizeAnnotations() map[string]string {
	return map[string]string{desiredAnnotation: strconv.Itoa(int(r.desired)), maxAnnotation: strconv.Itoa(int(r.desired + r.surge()))}
}

// refreshCurrent makes the ReplicaSet that has the template the newest revision, as after a rollback.
func (r *rollout) refreshCurrent() error {
	if r.current == nil {
		return nil
	}
	if r.hasDeadline() && r.condition(appsv1.DeploymentProgressing) == nil {
		r.progressing(corev1.ConditionTrue, "FoundNewReplicaSet", "Found new replica set "+strconv.Quote(r.current.Name))
	}
	want := r.currentAnnotations(r.current.Annotations)
	if maps.Equal(want, r.current.Annotations) && r.current.Spec.MinReadySeconds == r.d.Spec.MinReadySeconds {
		return nil
	}
	next := r.current.DeepCopy()
	next.Annotations, next.Spec.MinReadySeconds = want, r.d.Spec.MinReadySeconds
	return r.store(next)
}

func (r *rollout) createCurrent(replicas int32) error {
	hash := templateHash(&r.d.Spec.Template, r.status.CollisionCount)
	label := map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: hash}
	name := r.d.Name[:min(len(r.d.Name), validation.DNS1123SubdomainMaxLength-1-len(hash))] + "-" + hash
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: r.d.Namespace, OwnerReferences: actor.ControlledBy(r.d),
			Labels: merged(r.d.Spec.Template.Labels, label), Annotations: r.currentAnnotations(r.sizeAnnotations()),
		},
		Spec: appsv1.ReplicaSetSpec{
			Replicas: &replicas, MinReadySeconds: r.d.Spec.MinReadySeconds,
			Selector: r.d.Spec.Selector.DeepCopy(), Template: *r.d.Spec.Template.DeepCopy(),
		},
	}
	set.Spec.Selector.MatchLabels, set.Spec.Template.Labels = merged(set.Spec.Selector.MatchLabels, label), merged(set.Labels)
	err := r.Create(actor.ReplicaSets, set)
	switch {
	case apierrors.IsAlreadyExists(err):
		r.status.CollisionCount = ptr.To(ptr.Deref(r.status.CollisionCount, 0) + 1)
	case errors.Is(err, actor.ErrNamespaceTerminating):
	case err != nil:
		r.progressing(corev1.ConditionFalse, "ReplicaSetCreateError", "Failed to create new replica set "+strconv.Quote(name)+": "+err.Error())
	default:
		r.current = actor.Get[*appsv1.ReplicaSet](r.Cluster, actor.ReplicaSets, r.d.Namespace, name)
		r.progressing(corev1.ConditionTrue, "NewReplicaSetCreated", "Created new replica set "+strconv.Quote(name))
	}
	return err
}

// resize sets a ReplicaSet's replicas, and notes on it how large the Deployment was then.
func (r *rollout) resize(set *appsv1.ReplicaSet, replicas int32) error {
	annotations := merged(set.Annotations, r.sizeAnnotations())
	if size(set) == replicas && maps.Equal(annotations, set.Annotations) {
		return nil
	}
	next := set.DeepCopy()
	next.Annotations, next.Spec.Replicas = annotations, &replicas
	return r.store(next)
}

// store updates a ReplicaSet, and the turn's view of it.
func (r *rollout) store(next *appsv1.ReplicaSet) error {
	name := next.Name
	if err := r.Update(actor.ReplicaSets, next); err != nil {
		return err
	}
	stored := cmp.Or(actor.Get[*appsv1.ReplicaSet](r.Cluster, actor.ReplicaSets, r.d.Namespace, name), next)
	if i := slices.IndexFunc(r.old, func(set *appsv1.ReplicaSet) bool { return set.Name == name }); i >= 0 {
		r.old[i] = stored
	} else {
		r.current = stored
	}
	return nil
}

func (r *rollout) pruneHistory() error {
	old := slices.DeleteFunc(slices.Clone(r.old), func(set *appsv1.ReplicaSet) bool { return set.DeletionTimestamp != nil })
	slices.SortStableFunc(old, func(a, b *appsv1.ReplicaSet) int {
		return cmp.Compare(annotated(a, revisionAnnotation), annotated(b, revisionAnnotation))
	})
	for _, set := range old[:max(len(old)-int(ptr.Deref(r.d.Spec.RevisionHistoryLimit, 10)), 0)] {
		if size(set) == 0 && set.Status.Replicas == 0 && set.Status.ObservedGeneration >= set.Generation {
			return r.Delete(actor.ReplicaSets, set, metav1.DeleteOptions{})
		}
	}
	return nil
}
