package kinds

import (
	"slices"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// outcome is which of a Job's conditions are true.
type outcome struct{ complete, failed, failing, succeeding bool }

func (o outcome) finished() bool { return o.complete || o.failed }

func outcomeOf(job *batchv1.Job) outcome {
	holds := func(wanted batchv1.JobConditionType) bool {
		return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == wanted && c.Status == corev1.ConditionTrue })
	}
	return outcome{holds(batchv1.JobComplete), holds(batchv1.JobFailed), holds(batchv1.JobFailureTarget), holds(batchv1.JobSuccessCriteriaMet)}
}

func checkJobStatus(root spot, job, old *batchv1.Job) {
	at, s, was := root.in("status"), &job.Status, &old.Status
	nonNegative(at.in("active"), s.Active)
	nonNegative(at.in("succeeded"), s.Succeeded)
	nonNegative(at.in("failed"), s.Failed)
	nonNegativeIfSet(at.in("ready"), s.Ready)
	nonNegativeIfSet(at.in("terminating"), s.Terminating)
	uncounted := checkUncounted(at.in("uncountedTerminatedPods"), s.UncountedTerminatedPods)
	checkJobIndexes(at, job, old)

	now, before := outcomeOf(job), outcomeOf(old)
	refuse := func(broken bool, field, detail string) {
		if broken {
			at.in(field).invalid(nil, detail)
		}
	}
	refuse(now.complete && now.failed, "conditions", "cannot set Complete=True and Failed=true conditions")
	refuse(now.complete && now.failing, "conditions", "cannot set Complete=True and FailureTarget=true conditions")
	refuse(now.failed && !now.failing, "conditions", "cannot set Failed=True condition without the FailureTarget=true condition")
	refuse(now.complete && !now.succeeding, "conditions", "cannot set Complete=True condition without the SuccessCriteriaMet=true condition")
	refuse(now.succeeding && (now.failed || now.failing), "conditions", "cannot set SuccessCriteriaMet=True with Failed=true or FailureTarget=true")
	refuse(before.complete && !now.complete || before.failed && !now.failed || before.failing && !now.failing || before.succeeding && !now.succeeding,
		"conditions", "cannot disable a terminal condition")

	refuse(s.CompletionTime != nil && !now.complete, "completionTime", "cannot set completionTime when there is no Complete=True condition")
	refuse(s.CompletionTime != nil && s.StartTime != nil && s.CompletionTime.Before(s.StartTime), "completionTime", "must be equal to or after `startTime`")
	refuse(was.CompletionTime != nil && s.CompletionTime != nil && !was.CompletionTime.Equal(s.CompletionTime), "completionTime", "field is immutable")
	if now.complete && s.CompletionTime == nil {
		at.in("completionTime").required("completionTime is required for Complete jobs")
	}
	suspended := isTrue(job.Spec.Suspend)
	if now.finished() && s.StartTime == nil && (!suspended || ptr.Deref(job.Spec.Completions, 1) != 0) {
		at.in("startTime").required("startTime is required for finished job")
	}
	if was.StartTime != nil && !was.StartTime.Equal(s.StartTime) && !suspended {
		at.in("startTime").required("startTime cannot be removed for unsuspended job")
	}

	refuse(now.finished() && s.Active > 0, "active", "active>0 is invalid for finished job")
	refuse(now.finished() && ptr.Deref(s.Terminating, 0) > 0, "terminating", "terminating>0 is invalid for finished job")
	refuse(now.finished() && uncounted > 0, "uncountedTerminatedPods", "must be empty for finished job")
	refuse(s.Ready != nil && *s.Ready > s.Active && (s.Active != was.Active || !ptr.Equal(s.Ready, was.Ready)), "ready", "cannot set more ready pods than active")
	refuse(s.Failed < was.Failed, "failed", "cannot decrease the failed counter")
	elastic := isIndexed(&job.Spec) && ptr.Equal(job.Spec.Completions, job.Spec.Parallelism)
	refuse(s.Succeeded < was.Succeeded && !elastic, "succeeded", "cannot decrease the succeeded counter")
}

func checkUncounted(at spot, pods *batchv1.UncountedTerminatedPods) int {
	if pods == nil {
		return 0
	}
	seen := map[types.UID]bool{}
	visit := func(list spot, uids []types.UID) {
		for i, uid := range uids {
			if uid == "" {
				list.item(i).invalid(uid, "must not be empty")
			} else if seen[uid] {
				list.item(i).duplicate(uid)
			}
			seen[uid] = true
		}
	}
	visit(at.in("succeeded"), pods.Succeeded)
	visit(at.in("failed"), pods.Failed)
	return len(seen)
}

func checkJobIndexes(at spot, job, old *batchv1.Job) {
	s := &job.Status
	if s.CompletedIndexes != old.Status.CompletedIndexes && s.CompletedIndexes != "" {
		if !isIndexed(&job.Spec) {
			at.in("completedIndexes").invalid(s.CompletedIndexes, "cannot set non-empty completedIndexes when non-indexed completion mode")
		} else {
			checkIndexes(at.in("completedIndexes"), s.CompletedIndexes, *job.Spec.Completions)
		}
	}
	if s.FailedIndexes != nil && !ptr.Equal(s.FailedIndexes, old.Status.FailedIndexes) {
		if job.Spec.BackoffLimitPerIndex == nil {
			at.in("failedIndexes").invalid(*s.FailedIndexes, "cannot set non-null failedIndexes when backoffLimitPerIndex is null")
		} else {
			checkIndexes(at.in("failedIndexes"), *s.FailedIndexes, *job.Spec.Completions)
		}
	}
}

// checkIndexes checks a list such as "1,3-5", and returns how many indexes it has.
func checkIndexes(at spot, list string, completions int32) (total int32) {
	if list == "" {
		return 0
	}
	previous := -1
	for interval := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(interval, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || first <= previous || isRange && last <= first || last >= int(completions) {
			at.invalid(list, "must list increasing indexes below the number of completions")
			return 0
		}
		previous, total = last, total+int32(last-first+1)
	}
	return total
}
