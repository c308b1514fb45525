package kinds

import (
	"strings"
	"time"
	_ "time/tzdata" // Which zones are valid must not depend on the machine.

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
)

var cronJobRules = rules[batchv1.CronJob]{
	defaults: func(c *batchv1.CronJob) {
		fill(&c.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent)
		fillPointer(&c.Spec.Suspend, false)
		fillPointer(&c.Spec.SuccessfulJobsHistoryLimit, 3)
		fillPointer(&c.Spec.FailedJobsHistoryLimit, 1)
		defaultTemplate(&c.Spec.JobTemplate.Spec.Template)
	},
	halves:  split(func(c *batchv1.CronJob) (*batchv1.CronJobSpec, *batchv1.CronJobStatus) { return &c.Spec, &c.Status }),
	changed: func(c, old *batchv1.CronJob) bool { return differ(&c.Spec, &old.Spec) },
	check:   checkCronJob,
}

func checkCronJob(root spot, c, old *batchv1.CronJob) {
	if old == nil && len(c.Name) > 52 { // Its Jobs' names are 11 characters longer.
		root.in("metadata", "name").invalid(c.Name, "must be no more than 52 characters")
	}
	at, spec := root.in("spec"), &c.Spec
	if strings.Contains(spec.Schedule, "TZ") {
		at.in("schedule").invalid(spec.Schedule, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead")
	} else if at.in("schedule").need(spec.Schedule != "") {
		if _, err := cron.ParseStandard(spec.Schedule); err != nil {
			at.in("schedule").invalid(spec.Schedule, err.Error())
		}
	}
	if zone := spec.TimeZone; zone != nil {
		if _, err := time.LoadLocation(*zone); err != nil || *zone == "" || *zone == "Local" {
			at.in("timeZone").invalid(*zone, "unknown time zone "+*zone)
		}
	}
	nonNegativeIfSet(at.in("startingDeadlineSeconds"), spec.StartingDeadlineSeconds)
	nonNegativeIfSet(at.in("successfulJobsHistoryLimit"), spec.SuccessfulJobsHistoryLimit)
	nonNegativeIfSet(at.in("failedJobsHistoryLimit"), spec.FailedJobsHistoryLimit)
	oneOf(at.in("concurrencyPolicy"), spec.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)

	job, at := &spec.JobTemplate.Spec, at.in("jobTemplate", "spec")
	checkJobSpec(at, job)
	if job.Selector != nil {
		at.in("selector").invalid(job.Selector, "`selector` will be auto-generated")
	}
	if isTrue(job.ManualSelector) {
		oneOf(at.in("manualSelector"), "true", "nil", "false")
	}
}
