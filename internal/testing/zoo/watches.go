package zoo

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// setUpFollower shows in each app's status the value that its source holds.
func setUpFollower(o operator) error {
	followers := func(ctx context.Context, source client.Object) []ctrl.Request {
		var apps AppList
		if err := o.List(ctx, &apps, client.InNamespace(source.GetNamespace())); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "cannot list apps")
		}
		var requests []ctrl.Request
		for _, app := range apps.Items {
			if app.Spec.Source == source.GetName() {
				requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&app)})
			}
		}
		return requests
	}
	builder := o.control().For(&App{})
	if !o.Buggy { // The bug: it reads ConfigMaps but does not watch them.
		builder = builder.Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(followers))
	}
	return builder.Complete(each(o, func(ctx context.Context, app *App) error {
		var source corev1.ConfigMap
		if err := o.Get(ctx, client.ObjectKey{Namespace: app.Namespace, Name: app.Spec.Source}, &source); err != nil {
			return err
		}
		return o.report(ctx, app, AppStatus{Value: source.Data["value"]})
	}))
}

// setUpReadinessReporter runs each app as a Deployment, and reports how many of its pods are ready.
func setUpReadinessReporter(o operator) error {
	builder := o.control().For(&App{}).Owns(&appsv1.Deployment{})
	if o.Buggy { // The bug: the filter was meant for apps, but it also drops the Deployment's changes of status.
		builder = builder.WithEventFilter(predicate.GenerationChangedPredicate{})
	}
	return builder.Complete(each(o, func(ctx context.Context, app *App) error {
		deployment := deploymentOf(app)
		if err := o.ensure(ctx, app, deployment, func() { deployment.Spec.Replicas = new(app.Spec.Replicas) }); err != nil {
			return err
		}
		return o.report(ctx, app, AppStatus{Replicas: deployment.Status.ReadyReplicas})
	}))
}

// itsApp wakes the app that an object's label names.
var itsApp = handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
	app := client.ObjectKey{Namespace: object.GetNamespace(), Name: object.GetLabels()["app"]}
	return []ctrl.Request{{NamespacedName: app}}
})
