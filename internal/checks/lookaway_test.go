package checks_test

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

func TestAFinalizerFromTheControllersWebhookIsItsOwn(t *testing.T) {
	const hooked = `
controllers: [c]
objects:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata: {name: hold}
    webhooks:
      - name: hold.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {service: {namespace: kube-system, name: hold, path: /hold}}
        rules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
`
	var hold http.Handler = &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
		held := strings.Replace(string(req.Object.Raw), `"metadata":{`, `"metadata":{"finalizers":["example.com/held"],`, 1)
		return admission.PatchResponseFromRaw(req.Object.Raw, []byte(held))
	})}
	holds := []sim.Option{sim.Manager("c", func(mgr ctrl.Manager) error { mgr.GetWebhookServer().Register("/hold", hold); return nil })}
	wantWaivable(t, hooked+"steps: [{apply: {apiVersion: v1, kind: Secret, metadata: {name: s}}}, {delete: secret/s}]", holds, `"example.com/held" of c`)
	want(t, hooked+"steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: m, finalizers: [other.io/x]}}}, {delete: cm/m}]", holds, replay.Passed)
}

func TestADeletionThatIsStuckAtASettle(t *testing.T) {
	waitsForLeave := syncs(func(r *turn) error {
		if r.m.DeletionTimestamp == nil && controllerutil.AddFinalizer(r.m, "example.com/f") ||
			r.m.Data["k"] == "leave" && controllerutil.RemoveFinalizer(r.m, "example.com/f") {
			return r.Update(r.ctx, r.m)
		}
		return nil
	})
	const text = twoObjects + "steps:\n  - settle\n  - delete: cm/m\n  - settle\n  - patch: {object: cm/m, merge: "
	wantVerdict(t, inFormat(t, 2, text+"{metadata: {finalizers: null}}}"), waitsForLeave, "violated deletions-finish")
	wantVerdict(t, inFormat(t, 1, text+"{metadata: {finalizers: null}}}"), waitsForLeave, "passed")
	wantVerdict(t, inFormat(t, 2, text+"{data: {k: leave}}}"), waitsForLeave, "passed")
}

func TestAJobThatIsMadeAndDeletedAtOnceIsALoop(t *testing.T) {
	remakes := sim.Manager("c", func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Owns(&batchv1.Job{}).
			Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				r := &turn{Client: mgr.GetClient(), ctx: ctx, m: &corev1.ConfigMap{}}
				if err := r.Get(ctx, req.NamespacedName, r.m); err != nil {
					return ctrl.Result{}, err
				}
				job := &batchv1.Job{ObjectMeta: r.owned("work")}
				job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "c", Image: "i"}}}
				if r.Get(ctx, client.ObjectKeyFromObject(job), &batchv1.Job{}) == nil {
					return ctrl.Result{}, r.Delete(ctx, job, client.PropagationPolicy("Background"))
				}
				return ctrl.Result{}, r.Create(ctx, job)
			}))
	})
	wantVerdict(t, parse(t, cluster+"controllers: [c]\nlimits: {calls: 1000}"), remakes, "violated converges", "creating and deleting job/work")
}

func TestAFightUnderALongHoldIsALoop(t *testing.T) {
	const held = "controllers: [c, d]\nlimits: {calls: 4000}\nschedule: [{hold: {watch: {controller: c, resource: pods}, for: 2h}}]"
	want(t, cluster+held, []sim.Option{onMap("c", sets("k", "left")), onMap("d", sets("k", "right"))}, replay.Violated, "keep changing data.k")
}

func TestASecretsKeyMayBeRemovedByName(t *testing.T) {
	const text = twoObjects + "checks: [no-lost-update]\nsteps: [settle, {patch: {object: secret/s, merge: {data: {a: YQ==}}}}, {patch: {object: cm/m, merge: {data: {k: go}}}}]"
	for patch, verdict := range map[string]string{
		`{"data": {"a": null, "b": "aHVudGVyMg=="}}`: "passed",
		`[{"op": "remove", "path": "/data/a"}]`:      "passed",
		`{"data": null}`:                             "violated no-lost-update",
	} {
		kind := types.MergePatchType
		if patch[0] == '[' {
			kind = types.JSONPatchType
		}
		result := wantVerdict(t, parse(t, text), syncs(func(r *turn) error {
			if r.m.Data["k"] != "go" {
				return nil
			}
			return r.Patch(r.ctx, &corev1.Secret{ObjectMeta: r.owned("s")}, client.RawPatch(kind, []byte(patch)))
		}), verdict)
		var log strings.Builder
		if _, err := result.Log().WriteTo(&log); err != nil || strings.Contains(log.String(), "aHVudGVyMg") {
			t.Errorf("the log holds the value (%v)", err)
		}
	}
}

func TestAMissingWatchIsNamed(t *testing.T) {
	wantVerdict(t, inFormat(t, 2, twoObjects+recoloured+"checks: [no-lost-wakeup]"), syncs(copiesSecret),
		"violated no-lost-wakeup", "c/configmap reads secrets and does not watch them")
}

func TestAPanicsWaiverAcceptsNoOtherPanic(t *testing.T) {
	here := []sim.Option{onMap("c", func(context.Context, client.Client, *corev1.ConfigMap) error { panic("boom") })}
	there := []sim.Option{onMap("c", func(context.Context, client.Client, *corev1.ConfigMap) error { panic("bang") })}
	finding := want(t, cluster+"controllers: [c]", here, replay.Violated)
	want(t, cluster+"controllers: [c]\n"+finding.Waiver, there, replay.Violated, "bang")
}

func TestAWaiverForChurnAcceptsNoLastingDamage(t *testing.T) {
	const text = twoObjects + failsUpdate + "checks:\n  - same-outcome\n"
	leaves := syncs(func(r *turn) error {
		err := sets("k", "done")(r.ctx, r.Client, r.m)
		if err != nil {
			spare := spareAccount()
			spare.SetNamespace("default")
			spare.SetName("spare")
			return cmp.Or(r.Create(r.ctx, spare), err)
		}
		return nil
	})
	churn := wantVerdict(t, parse(t, text), fumbles(spareAccount), "violated same-outcome")
	waived := parse(t, text+strings.TrimPrefix(churn.Findings[0].Waiver, "checks:\n"))
	wantVerdict(t, waived, fumbles(spareAccount), "passed")
	wantVerdict(t, waived, leaves, "violated same-outcome", "serviceaccount/spare is there")

	warning := wantVerdict(t, inFormat(t, 2, text), fumbles(spareAccount), "passed, warning no-extra-churn")
	wantVerdict(t, inFormat(t, 2, text+strings.TrimPrefix(warning.Warnings[0].Waiver, "checks:\n")), fumbles(spareAccount), "passed")
}
