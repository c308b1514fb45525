package world

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// deployMonitored keeps an App's scrape target and its Deployment.
func (b base) deployMonitored(ctx context.Context, app *App) error {
	if err := b.addTarget(ctx, app); err != nil {
		return err
	}
	return b.deploy(ctx, app)
}

// stop scales an App's Deployment to nothing, if it has one, and returns nil once the pods are going.
func (b base) stop(ctx context.Context, app *App) error {
	d := deploymentOf(app)
	if err := b.Get(ctx, client.ObjectKeyFromObject(d), d); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !metav1.IsControlledBy(d, app) || d.DeletionTimestamp != nil {
		return nil
	}
	if *d.Spec.Replicas != 0 {
		d.Spec.Replicas = new(int32(0))
		if err := b.Update(ctx, d); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return deploymentDone(d)
}

// setUpLateFinalizer runs a monitored App.
func setUpLateFinalizer(mgr ctrl.Manager, b base) error {
	reconciler := serve(b, b.deployMonitored, b.removeTarget)
	if b.Buggy {
		reconciler = each(b, func(ctx context.Context, app *App) (ctrl.Result, error) {
			if app.DeletionTimestamp != nil {
				return finish(ctx, b, app, b.removeTarget)
			}
			err := b.deployMonitored(ctx, app)
			if err == nil { // The bug: the finalizer comes last, so nothing holds an App that is still starting.
				err = b.hold(ctx, app)
			}
			return report(ctx, b, app, err)
		})
	}
	return monitoredApps(mgr).Complete(reconciler)
}

// setUpCleanupNeedsChild runs a monitored App behind a Service, and stops it before it withdraws it.
func setUpCleanupNeedsChild(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, app *App) error {
		if err := b.expose(ctx, app); err != nil {
			return err
		}
		return b.deployMonitored(ctx, app)
	}
	finalize := func(ctx context.Context, app *App) error {
		if err := b.stop(ctx, app); err != nil {
			return err
		}
		if b.Buggy { // The bug: children outlive their owner only if it is deleted in the background.
			service := serviceOf(app)
			if err := b.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil {
				return fmt.Errorf("finding the address to withdraw: %w", err)
			}
			if service.DeletionTimestamp != nil {
				return errors.New("finding the address to withdraw: its Service is going")
			}
			ctrl.LoggerFrom(ctx).Info("withdrawing from monitoring", "address", service.Spec.ClusterIP)
		}
		return b.removeTarget(ctx, app)
	}
	return monitoredApps(mgr).Owns(&corev1.Service{}).Complete(serve(b, sync, finalize))
}

// setUpCleanupCreates scales an App to nothing before it lets it go.
func setUpCleanupCreates(mgr ctrl.Manager, b base) error {
	finalize := func(ctx context.Context, app *App) error {
		if b.Buggy { // The bug: this creates a missing Deployment, which a terminating namespace forbids.
			stopped := app.DeepCopy()
			stopped.Spec.Replicas = new(int32(0))
			return b.deploy(ctx, stopped)
		}
		return b.stop(ctx, app)
	}
	return apps(mgr).Complete(serve(b, b.deploy, finalize))
}

// setUpHeldFallsThrough runs a monitored App.
func setUpHeldFallsThrough(mgr ctrl.Manager, b base) error {
	handle := func(ctx context.Context, app *App) (ctrl.Result, error) {
		switch deleting := app.DeletionTimestamp != nil; {
		case deleting && controllerutil.ContainsFinalizer(app, finalizer):
			return finish(ctx, b, app, b.removeTarget)
		case !deleting:
			if err := b.hold(ctx, app); err != nil {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
		case !b.Buggy: // The bug: without this case, an App that someone else still holds is set up again.
			return ctrl.Result{}, nil
		}
		return report(ctx, b, app, b.deployMonitored(ctx, app))
	}
	return monitoredApps(mgr).Complete(each(b, handle))
}

// setUpRememberedByName reports whether a Pool has nodes. Every node's change wakes it.
func setUpRememberedByName(mgr ctrl.Manager, b base) error {
	reported := map[client.ObjectKey]string{}
	handle := func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		pool := &Pool{}
		if err := b.Get(ctx, req.NamespacedName, pool); err != nil || pool.DeletionTimestamp != nil {
			delete(reported, req.NamespacedName)
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		outcome := b.anyNode(ctx, pool.Spec.NodeSelector)
		summary := fmt.Sprint(pool.Generation, outcome)
		if b.Buggy && reported[req.NamespacedName] == summary { // The bug: it may have been an earlier Pool's.
			return ctrl.Result{}, nil
		}
		result, err := report(ctx, b, pool, outcome)
		if err == nil {
			reported[req.NamespacedName] = summary
		}
		return result, err
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Pool{}).
		Watches(&corev1.Node{}, wake(b, func(*Pool, client.Object) bool { return true })).
		Complete(reconcile.Func(handle))
}
