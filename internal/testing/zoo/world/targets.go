package world

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// A scrape target is a ConfigMap that tells the cluster's monitoring about an App. It is in another namespace,
// where an owner reference cannot reach, so an annotation names its App and a finalizer must remove it.
const (
	targetNamespace = "monitoring"
	ownerAnnotation = prefix + "owner"
)

func targetOf(app client.Object) *corev1.ConfigMap {
	name := short(app.GetName()) + "-" + digest(app.GetNamespace())
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: targetNamespace, Name: name}}
}

func isTargetOf(target *corev1.ConfigMap, app *App) bool {
	return target.Annotations[ownerAnnotation] == client.ObjectKeyFromObject(app).String()
}

func (b base) addTarget(ctx context.Context, app *App) error {
	target := targetOf(app)
	_, err := controllerutil.CreateOrUpdate(ctx, b.Client, target, func() error {
		if target.ResourceVersion != "" && !isTargetOf(target, app) {
			return notReady{"NameTaken", target.Name + " belongs to something else", time.Minute}
		}
		metav1.SetMetaDataAnnotation(&target.ObjectMeta, ownerAnnotation, client.ObjectKeyFromObject(app).String())
		target.Data = map[string]string{"namespace": app.Namespace, "instance": short(app.Name)}
		return nil
	})
	creating := target.ResourceVersion == ""
	if creating && (apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)) {
		return notReady{"NoMonitoring", "there is no namespace " + targetNamespace, time.Minute}
	}
	return err
}

// removeTarget asks the server, since the cache may not yet show a target that was just made.
func (b base) removeTarget(ctx context.Context, app *App) error {
	target := targetOf(app)
	if err := b.live.Get(ctx, client.ObjectKeyFromObject(target), target); err != nil || !isTargetOf(target, app) {
		return client.IgnoreNotFound(err)
	}
	return b.deleteExactly(ctx, target)
}

// monitoredApps is apps, and is also woken by a change to their targets.
func monitoredApps(mgr ctrl.Manager) *ctrl.Builder {
	toApp := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, target client.Object) []ctrl.Request {
		app, err := cache.ParseObjectName(target.GetAnnotations()[ownerAnnotation])
		if err != nil || app.Name == "" {
			return nil
		}
		return []ctrl.Request{{NamespacedName: app.AsNamespacedName()}}
	})
	return apps(mgr).Watches(&corev1.ConfigMap{}, toApp)
}
