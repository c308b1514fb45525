package zoo

import (
	"context"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// setUpProber checks each app every five minutes, and notes when.
func setUpProber(o operator) error {
	builder := o.control().For(&App{})
	if !o.Buggy { // The bug: each note wakes it again, which shows only once a second has passed.
		builder = builder.WithEventFilter(predicate.GenerationChangedPredicate{})
	}
	return builder.Complete(reconcile.AsReconciler(o, objectFunc[*App](func(ctx context.Context, app *App) (ctrl.Result, error) {
		if err := o.report(ctx, app, AppStatus{Phase: "Healthy", LastChecked: metav1.Now().Rfc3339Copy()}); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{RequeueAfter: 5 * time.Minute}, nil
	})))
}

// minReplicas hands a Deployment's size over to the autoscaler.
const minReplicas = "zoo.reconsim.io/min-replicas"

// setUpDeployer runs each app as a Deployment.
func setUpDeployer(o operator) error {
	return o.control().For(&App{}).Owns(&appsv1.Deployment{}).Complete(each(o, func(ctx context.Context, app *App) error {
		deployment := deploymentOf(app)
		return o.ensure(ctx, app, deployment, func() {
			// The bug: it sets the size even when the autoscaler has it.
			if deployment.Annotations[minReplicas] == "" || o.Buggy {
				deployment.Spec.Replicas = new(app.Spec.Replicas)
			}
		})
	}))
}

// setUpAutoscaler keeps Deployments at or above the size in their annotation.
func setUpAutoscaler(o operator) error {
	return o.control().For(&appsv1.Deployment{}).Complete(each(o, func(ctx context.Context, deployment *appsv1.Deployment) error {
		least, _ := strconv.ParseInt(deployment.Annotations[minReplicas], 10, 32)
		if *deployment.Spec.Replicas >= int32(least) {
			return nil
		}
		deployment.Spec.Replicas = new(int32(least))
		return o.Update(ctx, deployment)
	}))
}
