// https://github.com/argoproj/argo-rollouts/issues/1634
// An ended experiment's Service is deleted, a verb that rbac/ does not grant. (Upstream widened the role; here the
// fix stays within it.)

package world

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
)

func setUpRBACLacksDelete(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, e *Experiment) error {
		running := notReady{reason: "Running", message: "the experiment has not ended"}
		ended, replicas := false, e.Spec.Replicas
		if seconds := e.Spec.DurationSeconds; seconds != nil {
			running.after = time.Until(e.CreationTimestamp.Add(time.Duration(*seconds) * time.Second))
			if ended = running.after <= 0; ended {
				replicas = new(int32(0))
			}
		}
		d, service := deploymentOf(e), serviceOf(e)
		labels := labelsFor(d.Name, "experiment")
		if err := b.ensure(ctx, e, d, func() { setDeployment(d, labels, e.Spec.Image, replicas) }); err != nil {
			return err
		}
		switch {
		case ended && !b.Buggy:
			return b.ensure(ctx, e, service, func() { setService(service, nil) })
		case ended:
			return b.remove(ctx, e, service)
		}
		if err := b.ensure(ctx, e, service, func() { setService(service, labels) }); err != nil {
			return err
		}
		return running
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Experiment{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).
		Complete(serve(b, sync, nil))
}
