package world

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// setUpReadyTooSoon runs an App.
func setUpReadyTooSoon(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, app *App) error {
		d := deploymentOf(app)
		if err := b.ensure(ctx, app, d, func() { setApp(d, app) }); err != nil {
			return err
		}
		if b.Buggy { // The bug: Ready says only that the Deployment was written.
			return nil
		}
		return deploymentDone(d)
	}
	return apps(mgr).Complete(serve(b, sync, nil))
}

// setUpReadyOnOldPods runs an App.
func setUpReadyOnOldPods(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, app *App) error {
		d := deploymentOf(app)
		if err := b.ensure(ctx, app, d, func() { setApp(d, app) }); err != nil {
			return err
		}
		if b.Buggy && d.Status.AvailableReplicas >= *d.Spec.Replicas { // The bug: they may be the last version's.
			return nil
		}
		return deploymentDone(d)
	}
	return apps(mgr).Complete(serve(b, sync, nil))
}

// setUpChangeDuringRollout runs an App.
func setUpChangeDuringRollout(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, app *App) error {
		d := deploymentOf(app)
		if err := b.Get(ctx, client.ObjectKeyFromObject(d), d); client.IgnoreNotFound(err) != nil {
			return err
		}
		// The bug: it lets a rollout end before it starts the next, but reports the new generation as observed.
		if b.Buggy && metav1.IsControlledBy(d, app) {
			if err := deploymentDone(d); err != nil || app.Status.ObservedGeneration == app.Generation {
				return err
			}
		}
		return b.deploy(ctx, app)
	}
	return apps(mgr).Complete(serve(b, sync, nil))
}
