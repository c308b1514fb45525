package sim_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

const mapAndNode = `
controllers: [c]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
`

// deployer gives each ConfigMap a Deployment whose pods are annotated with what stamp returns, and reports on it.
func deployer(stamp func(*corev1.ConfigMap) string) sim.Option {
	deploy := func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: obj.Namespace, Name: obj.Name}}
		_, err := ctrl.CreateOrUpdate(ctx, mgr.GetClient(), d, func() error {
			if d.Spec.Selector == nil {
				labels := map[string]string{"app": obj.Name}
				d.Spec.Selector, d.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
				d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "app:1"}}
			}
			d.Spec.Template.Annotations = map[string]string{"stamp": stamp(obj)}
			return ctrl.SetControllerReference(obj, d, mgr.GetScheme())
		})
		if generation := strconv.FormatInt(d.Generation, 10); err == nil && obj.Labels["report"] != "" && obj.Annotations["rollout"] != generation {
			metav1.SetMetaDataAnnotation(&obj.ObjectMeta, "rollout", generation)
			err = mgr.GetClient().Update(ctx, obj)
		}
		return ctrl.Result{}, err
	}
	return sim.Manager("c", func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Owns(&appsv1.Deployment{}).
			Complete(reconcile.AsReconciler(mgr.GetClient(), objectReconciler{mgr, deploy}))
	})
}

func TestATimestampInATemplateIsBlamedForWhatFollows(t *testing.T) {
	restarts := deployer(func(*corev1.ConfigMap) string { return time.Now().UTC().Format(time.RFC3339) })
	result := sim.Run(t, parse(t, mapAndNode+`steps: [{patch: {object: cm/a, merge: {metadata: {labels: {report: "yes"}}}}}]`), restarts)
	wantFinding(t, result, replay.Violated, "converges", "changing spec.template.metadata.annotations.stamp of deployment/a")
}

func TestATemplateThatKeepsChangingIsRolledOutAtARealPace(t *testing.T) {
	var first time.Time
	churns := deployer(func(*corev1.ConfigMap) string {
		if first.IsZero() {
			first = time.Now()
		}
		return min(time.Since(first), 5*time.Second).String()
	})
	made := 0
	for _, event := range eventsOf(mustPass(t, mapAndNode, churns), replay.Called) {
		if event.Call.Verb == "create" && event.Call.Ref.Kind == "ReplicaSet" {
			made++
		}
	}
	// The real controller's 30 calls at once and 20 a second allow 130.
	if made < 30 || made > 130 {
		t.Errorf("%d ReplicaSets were made in 5 s", made)
	}
}

func TestARolloutOnOrdersJustReplacedIsNoDifference(t *testing.T) {
	const stale = `
checks: [same-outcome]
steps:
  - settle
  - patch: {object: cm/a, merge: {data: {want: "1"}}}
  - patch: {object: cm/a, merge: {data: {want: "2"}}}
schedule: [{hold: {watch: {controller: c, resource: configmaps, nth: 2}, for: 1m}}]`
	follows := deployer(func(obj *corev1.ConfigMap) string { return obj.Data["want"] })
	if sets := mustPass(t, mapAndNode+stale, follows).State().List("replicasets.apps"); len(sets) != 3 {
		t.Errorf("there are %d ReplicaSets, so the replaced orders were not rolled out", len(sets))
	}
}

func TestANeedlessRolloutIsADifference(t *testing.T) {
	const refusal = `
checks: [same-outcome]
steps: [settle, {patch: {object: cm/a, merge: {data: {want: "1"}}}}]
schedule: [{fail: {call: {verb: update, resource: deployments}, code: 500}}]`
	// When it has to try an update again, it asks for something else for a second.
	var first, last time.Time
	wavers := deployer(func(obj *corev1.ConfigMap) string {
		retrying := time.Since(last) == 6*time.Millisecond
		if last = time.Now(); retrying {
			first = last
		}
		if since := time.Since(first); since >= 0 && since < time.Second {
			return "unknown"
		}
		return obj.Data["want"]
	})
	wantFinding(t, sim.Run(t, parse(t, mapAndNode+refusal), wavers), replay.Violated, "same-outcome", "rolled out and replaced 2 times")
}
