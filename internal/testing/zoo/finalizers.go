package zoo

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const cleanUp = "zoo.reconsim.io/clean-up"

func (o operator) hold(ctx context.Context, app *App) error {
	if !controllerutil.AddFinalizer(app, cleanUp) {
		return nil
	}
	return o.Update(ctx, app)
}

func (o operator) release(ctx context.Context, app *App) error {
	if !controllerutil.RemoveFinalizer(app, cleanUp) {
		return nil
	}
	return client.IgnoreNotFound(o.Update(ctx, app))
}

// setUpRegistrar keeps a record of each app in another namespace, where no owner reference reaches.
func setUpRegistrar(o operator) error {
	toApp := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, record client.Object) []ctrl.Request {
		namespace, name, ok := strings.Cut(record.GetName(), ".")
		if !ok || record.GetNamespace() != metav1.NamespacePublic {
			return nil
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
	})
	gone := builder.WithPredicates(predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }})
	return o.control().For(&App{}).Watches(&corev1.ConfigMap{}, toApp, gone).Complete(each(o, func(ctx context.Context, app *App) error {
		record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: app.Namespace + "." + app.Name}}
		if app.DeletionTimestamp == nil {
			if err := o.hold(ctx, app); err != nil {
				return err
			}
			return client.IgnoreAlreadyExists(o.Create(ctx, record))
		}
		err := o.mgr.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(record), record)
		if err == nil && metav1.GetControllerOf(record) == nil {
			err = o.Delete(ctx, record, client.Preconditions{UID: &record.UID})
		}
		// The bug: on a second try the record has gone, and that is taken for an error.
		if client.IgnoreNotFound(err) != nil || err != nil && o.Buggy {
			return err
		}
		return o.release(ctx, app)
	}))
}

// setUpBucketKeeper keeps a volume in the cloud for as long as an app exists.
func setUpBucketKeeper(o operator) error {
	cloud := cloudOf(o)
	return o.control().For(&App{}).Complete(each(o, func(ctx context.Context, app *App) error {
		if app.DeletionTimestamp == nil {
			if err := o.hold(ctx, app); err != nil {
				return err
			}
			id, err := cloud.find(ctx, app.Name)
			if err == nil && id == "" {
				_, err = cloud.create(ctx, app.Name)
			}
			return err
		}
		if o.Buggy { // The bug: once the app has gone, nothing remembers the volume.
			if err := o.release(ctx, app); err != nil {
				return err
			}
		}
		if err := cloud.delete(ctx, app.Name); err != nil {
			return err
		}
		return o.release(ctx, app)
	}))
}
