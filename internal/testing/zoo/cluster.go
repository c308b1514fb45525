package zoo

import (
	"context"
	"errors"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// setUpBalancer runs each app as a Deployment that is told the names of the app's Services.
func setUpBalancer(o operator) error {
	builder := o.control().For(&App{}).Owns(&appsv1.Deployment{}).Watches(&corev1.Service{}, itsApp)
	return builder.Complete(each(o, func(ctx context.Context, app *App) error {
		var services corev1.ServiceList
		if err := o.List(ctx, &services, client.InNamespace(app.Namespace), labelsOf(app)); err != nil {
			return err
		}
		var names []string
		for _, service := range services.Items {
			names = append(names, service.Name)
		}
		if !o.Buggy { // The bug: a cache lists in another order each time, and each order is a rollout.
			slices.Sort(names)
		}
		deployment := deploymentOf(app)
		return o.ensure(ctx, app, deployment, func() {
			deployment.Spec.Replicas = new(app.Spec.Replicas)
			deployment.Spec.Template.Spec.Containers[0].Args = []string{"--backends=" + strings.Join(names, ",")}
		})
	}))
}

// setUpAnnouncer keeps each app's message in a ConfigMap, and gives up on errors that no retry would cure.
func setUpAnnouncer(o operator) error {
	isPermanent := func(err error) bool {
		if _, fromServer := errors.AsType[*apierrors.StatusError](err); !fromServer {
			return o.Buggy // The bug: a broken connection has no status either, and is taken for a mistake of its own.
		}
		return apierrors.IsInvalid(err)
	}
	return o.control().For(&App{}).Owns(&corev1.ConfigMap{}).Complete(each(o, func(ctx context.Context, app *App) error {
		config := &corev1.ConfigMap{ObjectMeta: childOf(app, app.Name)}
		err := o.ensure(ctx, app, config, func() { config.Data = map[string]string{"message": app.Spec.Message} })
		if err != nil && isPermanent(err) {
			return reconcile.TerminalError(err)
		}
		return err
	}))
}
