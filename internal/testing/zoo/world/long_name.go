// https://github.com/redpanda-data/redpanda/issues/1011
// The object's name, which may have 253 characters, is used as a Service's name and a label, which may have 63.

package world

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
)

func setUpLongName(mgr ctrl.Manager, b base) error {
	b.retriesInvalid = b.Buggy
	sync := func(ctx context.Context, app *App) error {
		name := app.Name
		if !b.Buggy {
			name = short(name)
		}
		service, d := &corev1.Service{ObjectMeta: beside(app, name)}, &appsv1.Deployment{ObjectMeta: beside(app, name)}
		if err := b.ensure(ctx, app, service, func() { setService(service, labelsFor(name, "app")) }); err != nil {
			return err
		}
		if err := b.ensure(ctx, app, d, func() { setApp(d, app) }); err != nil {
			return err
		}
		return deploymentDone(d)
	}
	return apps(mgr).Owns(&corev1.Service{}).Complete(serve(b, sync, nil))
}
