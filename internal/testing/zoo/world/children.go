package world

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// setUpUnwatchedChild runs an App behind a Service.
func setUpUnwatchedChild(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, app *App) error {
		if err := b.expose(ctx, app); err != nil {
			return err
		}
		return b.deploy(ctx, app)
	}
	control := apps(mgr)
	if !b.Buggy { // The bug: the Service was added to the reconciler, and not to the watches.
		control = control.Owns(&corev1.Service{})
	}
	return control.Complete(serve(b, sync, nil))
}

// deployConfigured keeps an App's ConfigMap and its Deployment.
func (b base) deployConfigured(ctx context.Context, app *App) error {
	config := &corev1.ConfigMap{ObjectMeta: beside(app, short(app.Name))}
	if err := b.ensure(ctx, app, config, func() { config.Data = app.Spec.Config }); err != nil {
		return err
	}
	return b.deploy(ctx, app)
}

// setUpEditUnnoticed runs an App with a ConfigMap.
func setUpEditUnnoticed(mgr ctrl.Manager, b base) error {
	var only []predicate.Predicate
	if b.Buggy { // The bug: a ConfigMap has no generation, so no edit gets through.
		only = append(only, predicate.GenerationChangedPredicate{})
	}
	return apps(mgr).Owns(&corev1.ConfigMap{}, builder.WithPredicates(only...)).
		Complete(serve(b, b.deployConfigured, nil))
}

// setUpTwinsShareAccount runs an App under a ServiceAccount.
func setUpTwinsShareAccount(mgr ctrl.Manager, b base) error {
	ensureAccount := func(ctx context.Context, app *App) (string, error) {
		if !b.Buggy {
			account := &corev1.ServiceAccount{ObjectMeta: beside(app, short(app.Name)+"-runner")}
			return account.Name, b.ensure(ctx, app, account, func() {})
		}
		// The bug: every App of a namespace uses this account, and it goes with the first.
		account := &corev1.ServiceAccount{ObjectMeta: beside(app, "app-runner")}
		if err := controllerutil.SetControllerReference(app, account, b.Scheme()); err != nil {
			return "", err
		}
		return account.Name, client.IgnoreAlreadyExists(b.Create(ctx, account))
	}
	sync := func(ctx context.Context, app *App) error {
		account, err := ensureAccount(ctx, app)
		if err != nil {
			return err
		}
		d := deploymentOf(app)
		if err := b.ensure(ctx, app, d, func() {
			setApp(d, app)
			d.Spec.Template.Spec.ServiceAccountName = account
		}); err != nil {
			return err
		}
		return deploymentDone(d)
	}
	return apps(mgr).Owns(&corev1.ServiceAccount{}).Complete(serve(b, sync, nil))
}

// setUpTwinsFight runs an App with a ConfigMap.
func setUpTwinsFight(mgr ctrl.Manager, b base) error {
	sync := b.deployConfigured
	if b.Buggy {
		sync = func(ctx context.Context, app *App) error {
			// The bug: the name is the same for every App, and each writes its own settings there.
			config := &corev1.ConfigMap{ObjectMeta: beside(app, "app-config")}
			if _, err := controllerutil.CreateOrUpdate(ctx, b.Client, config, func() error {
				config.Data = app.Spec.Config
				return controllerutil.SetOwnerReference(app, config, b.Scheme())
			}); err != nil {
				return err
			}
			return b.deploy(ctx, app)
		}
	}
	return apps(mgr).Owns(&corev1.ConfigMap{}, builder.MatchEveryOwner).Complete(serve(b, sync, nil))
}
