package workload

import (
	"cmp"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// holding returns the Job's condition of a type if it is true, and otherwise nil.
func (t *jobTurn) holding(kind batchv1.JobConditionType) *batchv1.JobCondition {
	for i := range t.status.Conditions {
		if c := &t.status.Conditions[i]; c.Type == kind && c.Status == corev1.ConditionTrue {
			return c
		}
	}
	return nil
}

// verdict returns the condition that says how the Job will end, or nil.
func (t *jobTurn) verdict() *batchv1.JobCondition {
	return cmp.Or(t.holding(batchv1.JobFailureTarget), t.holding(batchv1.JobSuccessCriteriaMet))
}

func (t *jobTurn) set(kind batchv1.JobConditionType, holds bool, reason, message string) {
	t.status.Conditions = append(slices.DeleteFunc(t.status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind }),
		batchv1.JobCondition{Type: kind, Status: actor.Truth(holds), Reason: reason, Message: message, LastProbeTime: t.Stamp(), LastTransitionTime: t.Stamp()})
}

func (t *jobTurn) noteSuspension() {
	switch was := t.holding(batchv1.JobSuspended) != nil; {
	case t.verdict() != nil:
	case t.suspended() && !was:
		t.set(batchv1.JobSuspended, true, "JobSuspended", "Job suspended")
	case !t.suspended() && was:
		t.set(batchv1.JobSuspended, false, "JobResumed", "Job resumed")
		t.status.StartTime = ptr.To(t.Stamp())
	case !t.suspended() && t.status.StartTime == nil:
		t.status.StartTime = ptr.To(t.Stamp())
	}
}

// newlyEnded reports whether a pod is to be counted, and the stored status does not count it yet.
func (t *jobTurn) newlyEnded(pod *corev1.Pod) bool {
	return tracked(pod) && !t.counted[pod.UID] && (kinds.PodFinished(pod) || pod.DeletionTimestamp != nil && !t.awaitsTermination())
}

// countEnded adds the newly ended pods to the status, and returns them.
func (t *jobTurn) countEnded() (ended []*corev1.Pod) {
	for _, pod := range t.Pods.Owned(t.job.UID) {
		if !t.newlyEnded(pod) {
			continue
		}
		ended = append(ended, pod)
		switch {
		case pod.Status.Phase != corev1.PodSucceeded:
			t.countFailure(pod)
		case !t.indexed():
			t.status.Succeeded++
		case t.validIndex(indexOf(pod)):
			t.done[indexOf(pod)] = true
		}
	}
	if t.indexed() {
		t.status.Succeeded, t.status.CompletedIndexes = int32(len(t.done)), t.done.String()
	}
	return ended
}

func (t *jobTurn) countFailure(pod *corev1.Pod) {
	action, message := batchv1.PodFailurePolicyActionCount, ""
	if policy := t.job.Spec.PodFailurePolicy; policy != nil {
		for i, rule := range policy.Rules {
			if cause := matchFailure(&rule, pod); cause != "" {
				action, message = rule.Action, fmt.Sprintf("%s matching %s rule at index %d", cause, rule.Action, i)
				break
			}
		}
	}
	t.status.Failed += count(action != batchv1.PodFailurePolicyActionIgnore)
	if action == batchv1.PodFailurePolicyActionFailJob && t.verdict() == nil {
		t.set(batchv1.JobFailureTarget, true, batchv1.JobReasonPodFailurePolicy, message)
	}
}

// matchFailure says what about a failed pod a rule matches, or returns "".
func matchFailure(rule *batchv1.PodFailurePolicyRule, pod *corev1.Pod) string {
	for _, pattern := range rule.OnPodConditions {
		if c := actor.PodCondition(pod, pattern.Type); c != nil && c.Status == pattern.Status {
			return fmt.Sprintf("Pod %s has condition %s", actor.Key(pod), c.Type)
		}
	}
	codes := rule.OnExitCodes
	for _, container := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if end := container.State.Terminated; codes != nil && end != nil && end.ExitCode != 0 && ptr.Deref(codes.ContainerName, container.Name) == container.Name &&
			slices.Contains(codes.Values, end.ExitCode) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
			return fmt.Sprintf("Container %s for pod %s failed with exit code %d", container.Name, actor.Key(pod), end.ExitCode)
		}
	}
	return ""
}

// judge decides whether the Job has failed or succeeded.
func (t *jobTurn) judge() {
	var active, restarts int32
	for _, pod := range t.Pods.Owned(t.job.UID) {
		active += count(actor.Active(pod))
		for i := range pod.Status.ContainerStatuses {
			restarts += pod.Status.ContainerStatuses[i].RestartCount * count(!kinds.PodFinished(pod))
		}
		for i := range pod.Status.InitContainerStatuses {
			restarts += pod.Status.InitContainerStatuses[i].RestartCount * count(!kinds.PodFinished(pod))
		}
	}
	spec := &t.job.Spec
	limit := ptr.Deref(spec.BackoffLimit, 6)
	switch {
	case t.verdict() != nil:
	case t.status.Failed > limit, spec.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure && restarts >= max(limit, 1):
		t.set(batchv1.JobFailureTarget, true, batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
	case spec.ActiveDeadlineSeconds != nil && !t.suspended() && t.Due(t.key, t.status.StartTime.Add(seconds(*spec.ActiveDeadlineSeconds))):
		t.set(batchv1.JobFailureTarget, true, batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
	case active == 0 && t.status.Succeeded >= ptr.Deref(spec.Completions, 1):
		t.set(batchv1.JobSuccessCriteriaMet, true, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
	}
}

func (t *jobTurn) countLiving() {
	var active, ready, terminating int32
	for _, pod := range t.Pods.Owned(t.job.UID) {
		active += count(actor.Active(pod))
		ready += count(actor.Active(pod) && actor.Ready(pod))
		terminating += count(pod.DeletionTimestamp != nil && !kinds.PodFinished(pod))
	}
	t.status.Active, t.status.Ready, t.status.Terminating = active, &ready, &terminating
}

// conclude ends the Job once it has a verdict and its last pod has stopped.
func (t *jobTurn) conclude() {
	switch verdict := t.verdict(); {
	case verdict == nil || t.status.Active+*t.status.Terminating > 0:
	case verdict.Type == batchv1.JobFailureTarget:
		t.set(batchv1.JobFailed, true, verdict.Reason, verdict.Message)
	default:
		t.set(batchv1.JobComplete, true, verdict.Reason, verdict.Message)
		t.status.CompletionTime = ptr.To(t.Stamp())
	}
}
