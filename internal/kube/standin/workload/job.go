package workload

import (
	"cmp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// strayPrefix begins the key of a pod whose Job may no longer be there to remove its finalizer.
const strayPrefix = "pod:"

// Jobs is the stand-in for the Job controller, and for the one that deletes finished Jobs.
type Jobs struct {
	families[attempts]
	// ReportCronJobs is set if nothing makes the Jobs of CronJobs, and the scenario has not asked for that.
	ReportCronJobs bool
}

// attempts is the memory of one Job.
type attempts struct {
	// counted holds the pods that the status accounts for and that still have their finalizer.
	counted map[types.UID]bool
	// failures counts the pods that have failed since one succeeded.
	failures    int
	lastFailure time.Time
}

// NewJobs returns the stand-in.
func NewJobs(client actor.Client) *Jobs { return &Jobs{families: newFamilies[attempts](client)} }

// Observe implements [actor.Actor].
func (js *Jobs) Observe(change apiserver.Change) {
	switch change.Kind.Resource {
	case actor.Jobs:
		js.observeOwner(change)
		if change.Deleted {
			for _, pod := range js.Pods.Owned(change.New.GetUID()) {
				js.Wake(strayPrefix + actor.Key(pod))
			}
		}
	case actor.Pods:
		before, after := actor.Sides[*corev1.Pod](change)
		if _, is := js.observePod(before, after); is == nil && after != nil && tracked(after) {
			js.Wake(strayPrefix + actor.Key(after))
		}
	case actor.CronJobs:
		if _, cron := actor.Sides[*batchv1.CronJob](change); cron != nil && js.ReportCronJobs && !ptr.Deref(cron.Spec.Suspend, false) {
			js.NotModelled("the Jobs of CronJob " + actor.Key(cron) + " in format 1; write version: 2, or standIns: {cronJob: true}")
		}
	}
}

func tracked(pod *corev1.Pod) bool {
	return slices.Contains(pod.Finalizers, batchv1.JobTrackingFinalizer)
}

func untrack(c actor.Client, pod *corev1.Pod) error {
	if !tracked(pod) {
		return nil
	}
	next := pod.DeepCopy()
	next.Finalizers = actor.Without(next.Finalizers, batchv1.JobTrackingFinalizer)
	return c.Update(actor.Pods, next)
}

// jobTurn is one turn on a Job.
type jobTurn struct {
	actor.Client
	key string
	job *batchv1.Job
	*attempts
	// status is the one being worked out, and done its completed indexes.
	status *batchv1.JobStatus
	done   indexes
}

// Turn implements [actor.Actor].
func (js *Jobs) Turn(key string) error {
	if podKey, stray := strings.CutPrefix(key, strayPrefix); stray {
		pod := actor.ByKey[*corev1.Pod](js.Cluster, actor.Pods, podKey)
		if pod == nil || js.Owner(pod.Namespace, metav1.GetControllerOfNoCopy(pod)) != nil {
			return nil
		}
		return untrack(js.Client, pod)
	}
	job := actor.ByKey[*batchv1.Job](js.Cluster, actor.Jobs, key)
	if job == nil {
		return nil
	}
	f := js.of(job, job.Spec.Selector)
	t := &jobTurn{
		Client: js.Client, key: key, job: job, attempts: &f.state,
		status: job.Status.DeepCopy(), done: parseIndexes(job.Status.CompletedIndexes, indexCount(job)),
	}
	switch end := cmp.Or(t.holding(batchv1.JobComplete), t.holding(batchv1.JobFailed)); {
	case end != nil:
		return t.expire(end.LastTransitionTime.Time)
	case ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName:
		return nil
	case job.Spec.BackoffLimitPerIndex != nil || job.Spec.SuccessPolicy != nil:
		js.NotModelled("the backoffLimitPerIndex or successPolicy of Job " + key)
		return nil
	}
	if settled, err := js.claim(job, f, anyPod); !settled {
		return err
	}
	return t.run()
}

func (t *jobTurn) expire(ended time.Time) error {
	for _, pod := range t.Pods.Owned(t.job.UID) {
		if err := untrack(t.Client, pod); err != nil {
			return err
		}
	}
	ttl := t.job.Spec.TTLSecondsAfterFinished
	if ttl == nil || t.job.DeletionTimestamp != nil || !t.Due(t.key, ended.Add(seconds(*ttl))) {
		return nil
	}
	return t.Delete(actor.Jobs, t.job, metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationForeground)})
}

func (t *jobTurn) run() error {
	t.noteSuspension()
	t.status.UncountedTerminatedPods = &batchv1.UncountedTerminatedPods{}
	ended := t.countEnded()
	t.judge()
	failure := t.manage()
	t.countLiving()
	t.conclude()
	if !equality.Semantic.DeepEqual(t.status, &t.job.Status) {
		next := t.job.DeepCopy()
		next.Status = *t.status
		if err := t.UpdateStatus(actor.Jobs, next); err != nil {
			return err
		}
	}
	// A pod may vanish only once the stored status accounts for it.
	t.remember(ended)
	for _, pod := range t.Pods.Owned(t.job.UID) {
		if t.counted[pod.UID] {
			if err := untrack(t.Client, pod); err != nil {
				return err
			}
			delete(t.counted, pod.UID)
		}
	}
	return failure
}

func (t *jobTurn) remember(ended []*corev1.Pod) {
	for _, pod := range ended {
		if t.counted == nil {
			t.counted = map[types.UID]bool{}
		}
		t.counted[pod.UID] = true
		if t.failures++; pod.Status.Phase == corev1.PodSucceeded {
			t.failures = 0
		}
		t.lastFailure = t.Now()
	}
}

func (t *jobTurn) suspended() bool { return ptr.Deref(t.job.Spec.Suspend, false) }

func (t *jobTurn) indexed() bool {
	return ptr.Deref(t.job.Spec.CompletionMode, "") == batchv1.IndexedCompletion
}

// awaitsTermination reports whether a deleted pod is replaced only once it has finished.
func (t *jobTurn) awaitsTermination() bool {
	return ptr.Deref(t.job.Spec.PodReplacementPolicy, "") == batchv1.Failed || t.job.Spec.PodFailurePolicy != nil
}

// wanted returns how many pods should be active.
func (t *jobTurn) wanted(active int) int {
	parallelism := int(ptr.Deref(t.job.Spec.Parallelism, 1))
	switch {
	case t.suspended() || t.verdict() != nil:
		return 0
	case t.job.Spec.Completions != nil:
		return max(min(parallelism, int(*t.job.Spec.Completions-t.status.Succeeded)), 0)
	case t.status.Succeeded > 0: // A work queue is empty once any worker has finished.
		return min(active, parallelism)
	}
	return parallelism
}

// manage creates or deletes pods.
func (t *jobTurn) manage() error {
	if t.job.DeletionTimestamp != nil {
		return nil
	}
	var active, surplus []*corev1.Pod
	busy, leaving, justFailed := map[int]bool{}, 0, false
	for _, pod := range t.Pods.Owned(t.job.UID) {
		index := indexOf(pod)
		justFailed = justFailed || t.newlyEnded(pod) && pod.Status.Phase != corev1.PodSucceeded
		switch {
		case kinds.PodFinished(pod), pod.DeletionTimestamp != nil && !t.awaitsTermination():
			continue
		case pod.DeletionTimestamp != nil:
			leaving++
		case t.indexed() && (busy[index] || !t.validIndex(index)):
			surplus = append(surplus, pod)
		default:
			active = append(active, pod)
		}
		busy[index] = true
	}
	want, burst := t.wanted(len(active)), actor.BurstAmong(len(active))
	if len(active) > want {
		surplus = append(surplus, candidatesAmong(active).leastMissed(len(active)-want, nil, t.Now())...)
	}
	if len(surplus) > 0 {
		return t.remove(surplus[:min(len(surplus), burst)])
	}
	missing := min(want-len(active)-leaving, burst)
	if missing <= 0 || justFailed || t.failures > 0 && !t.Due(t.key, t.lastFailure.Add(actor.Doubled(10*time.Second, t.failures-1, 10*time.Minute))) {
		return nil
	}
	for index := 0; missing > 0 && (!t.indexed() || t.validIndex(index)); index++ {
		if t.indexed() && (busy[index] || t.done[index]) {
			continue
		}
		missing--
		if err := t.Create(actor.Pods, t.newPod(index)); err != nil {
			return err
		}
	}
	return nil
}

// remove deletes pods. They count as failed only if that is why the Job is ending.
func (t *jobTurn) remove(pods []*corev1.Pod) error {
	for _, pod := range pods {
		if t.holding(batchv1.JobFailureTarget) == nil {
			if err := untrack(t.Client, pod); err != nil {
				return err
			}
		}
		if err := deletePod(t.Client, pod); err != nil {
			return err
		}
	}
	return nil
}

func (t *jobTurn) newPod(index int) *corev1.Pod {
	pod := podFrom(t.job, &t.job.Spec.Template)
	pod.Finalizers = append(actor.Without(pod.Finalizers, batchv1.JobTrackingFinalizer), batchv1.JobTrackingFinalizer)
	if t.indexed() {
		giveIndex(pod, t.job.Name, index)
	}
	return pod
}
