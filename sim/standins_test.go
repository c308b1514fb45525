package sim_test

import (
	"context"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

const backups = `
controllers: [c]
pods: [{image: backup, outcome: succeed}]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: backup}}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: backup}
    spec:
      schedule: "*/5 * * * *"
      successfulJobsHistoryLimit: 100
      jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: backup}]}}}}
steps:
  - wait: 16m
  - expect: {objects: jobs, count: 3}
  - patch: {object: cronjob/backup, merge: {metadata: {labels: {team: shop}}}}
  - settle
  - wait: 1m
`

// lastBackup notes each CronJob's last time in its ConfigMap, as operators do in a status.
var lastBackup = sim.Manager("c", func(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&batchv1.CronJob{}).Complete(
		reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			cron, note := &batchv1.CronJob{}, &corev1.ConfigMap{}
			if err := mgr.GetClient().Get(ctx, req.NamespacedName, cron); err != nil || cron.Status.LastScheduleTime == nil {
				return ctrl.Result{}, err
			}
			note.ObjectMeta = configMap(req.Name).ObjectMeta
			base := client.MergeFrom(note.DeepCopy())
			note.Data = map[string]string{"last": cron.Status.LastScheduleTime.UTC().Format("2006-01-02T15:04:05Z")}
			return ctrl.Result{}, mgr.GetClient().Patch(ctx, note, base)
		}))
})

func TestACronJobLetsTheClusterSettle(t *testing.T) {
	passes(t, backups, lastBackup)
	mustPass(t, backups+"standIns: {cronJob: true}", lastBackup)
	wantFinding(t, sim.Run(t, parse(t, backups), lastBackup), replay.Inconclusive, "not-modelled", "standIns: {cronJob: true}")
}

func TestHowOftenACronJobRanIsNoOutcome(t *testing.T) {
	const late = `
checks: [same-outcome, no-lost-wakeup]
schedule: [{hold: {reconcile: {controller: c}, for: 1s}}]
`
	// With the crash, the settling ends later, and the last wait takes in one more time.
	crash := strings.Replace(backups, "  - settle\n  - wait: 1m", "  - crash: {controller: c, downFor: 3m}\n  - settle\n  - wait: 2m", 1)
	result := runFormat(t, 2, crash+late, lastBackup)
	if !result.Passed() || result.Stats.Judged["same-outcome"] == 0 {
		t.Error(result)
	}
}
