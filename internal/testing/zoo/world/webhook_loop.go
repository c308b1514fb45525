// https://github.com/operator-framework/operator-lifecycle-manager/issues/2976
// A Job that differs from the wanted one is deleted and made again; where a webhook adds resource requests, it
// always differs.

package world

import (
	"context"
	"encoding/json"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const specAnnotation = prefix + "spec-hash"

// withItsPods is needed because deleting a Job orphans its pods by default.
const withItsPods = client.PropagationPolicy(metav1.DeletePropagationBackground)

func setUpWebhookLoop(mgr ctrl.Manager, b base) error {
	running := notReady{reason: "Running", message: "the Job has not succeeded"}
	sync := func(ctx context.Context, t *Task) error {
		spec, err := json.Marshal(t.Spec)
		if err != nil {
			return err
		}
		want, job := newJob(t, t.Spec.Image), &batchv1.Job{}
		want.Annotations = map[string]string{specAnnotation: digest(string(spec))}
		want.Spec.Template.Spec.Containers[0].Resources.Requests = t.Spec.Requests
		if err := b.Get(ctx, keyIn(t, want.Name), job); apierrors.IsNotFound(err) {
			if err := controllerutil.SetControllerReference(t, want, b.Scheme()); err != nil {
				return err
			}
			if err := b.Create(ctx, want); err != nil {
				return err
			}
			return running
		} else if err != nil {
			return err
		}
		if err := usable(t, job); err != nil {
			return err
		}
		is, should := job.Spec.Template.Spec.Containers[0], want.Spec.Template.Spec.Containers[0]
		differs := is.Image != should.Image || !equality.Semantic.DeepEqual(is.Resources, should.Resources)
		if !b.Buggy { // compare what was asked for, not what was stored
			differs = job.Annotations[specAnnotation] != want.Annotations[specAnnotation]
		}
		if differs {
			if err := b.deleteExactly(ctx, job, withItsPods); err != nil {
				return err
			}
		}
		if differs || job.Status.Succeeded == 0 {
			return running
		}
		return nil
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Task{}).Owns(&batchv1.Job{}).Complete(serve(b, sync, nil))
}

// setUpRequestDefaulter plays a managed cluster that gives each Job's containers a CPU request.
func setUpRequestDefaulter(mgr ctrl.Manager, _ base) error {
	mgr.GetWebhookServer().Register("/default-requests", mutating(func(job *batchv1.Job) {
		for i := range job.Spec.Template.Spec.Containers {
			if r := &job.Spec.Template.Spec.Containers[i].Resources; len(r.Requests) == 0 {
				r.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m")}
			}
		}
	}))
	return nil
}
