// https://github.com/open-telemetry/opentelemetry-operator/issues/2940
// The wanted nodeSelector is merged into the Deployment's, so a key that leaves the spec never leaves the pods.

package world

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
)

func setUpRemovedFieldStays(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, app *App) error {
		d := deploymentOf(app)
		err := b.ensure(ctx, app, d, func() {
			old := d.Spec.Template.Spec.NodeSelector
			setApp(d, app)
			if b.Buggy {
				d.Spec.Template.Spec.NodeSelector = merged(old, app.Spec.NodeSelector)
			}
		})
		if err != nil {
			return err
		}
		return deploymentDone(d)
	}
	return apps(mgr).Complete(serve(b, sync, nil))
}
