package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// CronJobs is the stand-in for the CronJob controller.
type CronJobs struct {
	actor.Client
	jobs actor.Groups[types.UID, string]
	// overdue holds, while schedules are paused, the CronJobs whose time has come.
	overdue actor.Queue
	paused  bool
}

// NewCronJobs returns the stand-in.
func NewCronJobs(client actor.Client) *CronJobs { return &CronJobs{Client: client} }

// PauseSchedules implements [actor.Scheduled].
func (cs *CronJobs) PauseSchedules(paused bool) {
	for cs.paused = paused; !paused && cs.overdue.Len() > 0; {
		cs.Wake(cs.overdue.Pop())
	}
}

// Observe implements [actor.Actor].
func (cs *CronJobs) Observe(change apiserver.Change) {
	switch change.Kind.Resource {
	case actor.CronJobs:
		before, after := actor.Sides[*batchv1.CronJob](change)
		if before == nil || after == nil ||
			before.Spec.Schedule == after.Spec.Schedule && ptr.Equal(before.Spec.TimeZone, after.Spec.TimeZone) {
			cs.Wake(actor.Key(change.New))
		} else if schedule, zone, err := scheduleOf(after); err == nil {
			// The real controller does not look at a new schedule until its next time.
			if next := schedule.Next(cs.Now().In(zone)); !next.IsZero() {
				cs.Due(actor.Key(after), next)
			}
		}
	case actor.Jobs:
		from, to := controllers(change)
		cs.jobs.Move(change.New.GetName(), from, to)
		if ref := metav1.GetControllerOfNoCopy(change.New); ref != nil && ref.Kind == "CronJob" {
			cs.Wake(change.New.GetNamespace() + "/" + ref.Name)
		}
	}
}

// Turn implements [actor.Actor].
func (cs *CronJobs) Turn(key string) error {
	stored := actor.ByKey[*batchv1.CronJob](cs.Cluster, actor.CronJobs, key)
	if stored == nil {
		return nil
	}
	next := stored.DeepCopy()
	failure := cmp.Or(cs.account(next), cs.start(key, next))
	if equality.Semantic.DeepEqual(&stored.Status, &next.Status) {
		return failure
	}
	return cmp.Or(cs.UpdateStatus(actor.CronJobs, next), failure)
}

func (cs *CronJobs) job(owner *batchv1.CronJob, name string) *batchv1.Job {
	return actor.Get[*batchv1.Job](cs.Cluster, actor.Jobs, owner.Namespace, name)
}

func (cs *CronJobs) deleteJob(job *batchv1.Job) error {
	return cs.Delete(actor.Jobs, job, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
}

// endOf returns JobComplete or JobFailed, or "" for a Job that has not ended.
func endOf(job *batchv1.Job) batchv1.JobConditionType {
	for _, c := range job.Status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return c.Type
		}
	}
	return ""
}

// account takes note of the Jobs that have ended or gone, and deletes the oldest beyond the history limits.
func (cs *CronJobs) account(c *batchv1.CronJob) error {
	c.Status.Active = slices.DeleteFunc(c.Status.Active, func(ref corev1.ObjectReference) bool {
		job := cs.job(c, ref.Name)
		return job == nil || endOf(job) != ""
	})
	ended := map[batchv1.JobConditionType][]*batchv1.Job{}
	for _, name := range actor.Sorted(cs.jobs[c.UID]) {
		job := cs.job(c, name)
		if job == nil { // It names an owner in another namespace.
			continue
		}
		end, at := endOf(job), job.Status.CompletionTime
		ended[end] = append(ended[end], job)
		if last := c.Status.LastSuccessfulTime; end == batchv1.JobComplete && at != nil && (last == nil || last.Before(at)) {
			c.Status.LastSuccessfulTime = at.DeepCopy()
		}
	}
	return cmp.Or(
		cs.prune(ended[batchv1.JobComplete], c.Spec.SuccessfulJobsHistoryLimit),
		cs.prune(ended[batchv1.JobFailed], c.Spec.FailedJobsHistoryLimit),
	)
}

func (cs *CronJobs) prune(jobs []*batchv1.Job, limit *int32) error {
	started := func(job *batchv1.Job) time.Time { return ptr.Deref(job.Status.StartTime, job.CreationTimestamp).Time }
	slices.SortStableFunc(jobs, func(a, b *batchv1.Job) int { return started(a).Compare(started(b)) })
	for _, job := range jobs[:max(len(jobs)-int(ptr.Deref(limit, int32(len(jobs)))), 0)] {
		if job.DeletionTimestamp == nil {
			if err := cs.deleteJob(job); err != nil {
				return err
			}
		}
	}
	return nil
}

// scheduleOf reads what the API server has checked. With no zone it is the controller manager's, which is UTC here.
func scheduleOf(c *batchv1.CronJob) (cron.Schedule, *time.Location, error) {
	zone, zoneErr := time.LoadLocation(ptr.Deref(c.Spec.TimeZone, "UTC"))
	schedule, err := cron.ParseStandard(c.Spec.Schedule)
	return schedule, zone, cmp.Or(zoneErr, err)
}

// start makes the Job of the latest time that has come, unless that has been done or is too long ago.
func (cs *CronJobs) start(key string, c *batchv1.CronJob) error {
	if c.DeletionTimestamp != nil || ptr.Deref(c.Spec.Suspend, false) {
		return nil
	}
	schedule, zone, err := scheduleOf(c)
	if err != nil {
		return err
	}
	now, since := cs.Now().In(zone), ptr.Deref(c.Status.LastScheduleTime, c.CreationTimestamp).In(zone)
	if deadline := c.Spec.StartingDeadlineSeconds; deadline != nil && now.Sub(since).Seconds() > float64(*deadline) {
		since = now.Add(-seconds(*deadline))
	}
	due, following := latestTime(schedule, since, now)
	if !following.IsZero() {
		cs.Due(key, following)
	}
	switch {
	case due.IsZero(), c.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(c.Status.Active) > 0:
		return nil
	case cs.paused && c.Status.LastScheduleTime != nil:
		cs.overdue.Push(key)
		return nil
	}
	return cs.run(c, due)
}

// latestTime returns the schedule's last time after since and up to now, and the one after. Either may be zero.
func latestTime(schedule cron.Schedule, since, now time.Time) (latest, following time.Time) {
	if every, ok := schedule.(cron.ConstantDelaySchedule); ok && now.After(since) {
		since = since.Add(max(now.Sub(since)/every.Delay-1, 0) * every.Delay)
	} else {
		// Looking back ever further spares a walk through every minute since a CronJob of an old dump last ran.
		for back := time.Minute; back > 0 && now.Add(-back).After(since); back *= 2 {
			if at := schedule.Next(now.Add(-back)); !at.IsZero() && !at.After(now) {
				since = now.Add(-back)
			}
		}
	}
	for following = schedule.Next(since); !following.IsZero() && !following.After(now); {
		latest, following = following, schedule.Next(following)
	}
	return latest, following
}

func (cs *CronJobs) run(c *batchv1.CronJob, due time.Time) error {
	name := fmt.Sprintf("%s-%d", c.Name, due.Unix()/60)
	if slices.ContainsFunc(c.Status.Active, func(ref corev1.ObjectReference) bool { return ref.Name == name }) {
		return nil
	}
	for c.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent && len(c.Status.Active) > 0 {
		if err := cs.deleteJob(cs.job(c, c.Status.Active[0].Name)); err != nil {
			return err
		}
		c.Status.Active = c.Status.Active[1:]
	}
	if template := &c.Spec.JobTemplate; cs.job(c, name) == nil {
		stamp := map[string]string{batchv1.CronJobScheduledTimestampAnnotation: due.Format(time.RFC3339)}
		meta := metav1.ObjectMeta{
			Namespace: c.Namespace, Name: name, OwnerReferences: actor.ControlledBy(c),
			Labels: maps.Clone(template.Labels), Annotations: merged(template.Annotations, stamp),
		}
		if err := cs.Create(actor.Jobs, &batchv1.Job{ObjectMeta: meta, Spec: *template.Spec.DeepCopy()}); err != nil {
			return err
		}
	}
	if job := cs.job(c, name); job != nil && metav1.IsControlledBy(job, c) {
		c.Status.LastScheduleTime = &metav1.Time{Time: due.UTC()}
		c.Status.Active = append(c.Status.Active, corev1.ObjectReference{
			APIVersion: "batch/v1", Kind: "Job", Namespace: job.Namespace, Name: name, UID: job.UID,
			ResourceVersion: job.ResourceVersion,
		})
	}
	return nil
}
