package zoo

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// nameHolders wakes an app for any pod that has one of its names, even someone else's, since the name is free once that pod goes.
var nameHolders = handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []reconcile.Request {
	end := strings.LastIndex(pod.GetName(), "-")
	if end < 0 {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: pod.GetNamespace(), Name: pod.GetName()[:end]}}}
})

// setUpPool grows a pool of pods for each app.
func setUpPool(o operator) error {
	return o.control().For(&App{}).Owns(&corev1.Pod{}).Watches(&corev1.Pod{}, nameHolders).Complete(each(o, func(ctx context.Context, app *App) error {
		if err := o.prune(ctx, app); err != nil {
			return err
		}
		var pods corev1.PodList
		if err := o.List(ctx, &pods, client.InNamespace(app.Namespace), labelsOf(app)); err != nil {
			return err
		}
		for i := range int(app.Spec.Replicas) {
			name := fmt.Sprintf("%s-%d", app.Name, i)
			exists := slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Name == name })
			if o.Buggy { // The bug: it counts pods in a cache that may not show its last ones yet.
				name, exists = "", i < len(pods.Items)
			}
			if exists {
				continue
			}
			if err := o.Create(ctx, &corev1.Pod{ObjectMeta: childOf(app, name), Spec: podSpec()}); client.IgnoreAlreadyExists(err) != nil {
				return err
			}
		}
		return o.report(ctx, app, AppStatus{Replicas: app.Spec.Replicas})
	}))
}

// prune deletes an app's pods that have failed, or whose number is past its replicas.
func (o operator) prune(ctx context.Context, app *App) error {
	var pods corev1.PodList
	if err := o.List(ctx, &pods, client.InNamespace(app.Namespace)); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		number, err := strconv.Atoi(strings.TrimPrefix(pod.Name, app.Name+"-"))
		surplus := err == nil && pod.GenerateName == "" && number >= int(app.Spec.Replicas)
		if metav1.IsControlledBy(&pod, app) && pod.DeletionTimestamp == nil && (surplus || pod.Status.Phase == corev1.PodFailed) {
			if err := o.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID}); err != nil && !alreadyGone(err) {
				return err
			}
		}
	}
	return nil
}

// fresh makes a reconciler of a function that is given the app as it is stored, not as it is cached.
func fresh(o operator, sync func(context.Context, *App) error) reconcile.Func {
	return func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		app := &App{}
		if err := o.mgr.GetAPIReader().Get(ctx, request.NamespacedName, app); err != nil || app.abandoned() {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		return ctrl.Result{}, sync(ctx, app)
	}
}

// setUpSnapshotter takes one snapshot of each app's message, and names it in the status.
func setUpSnapshotter(o operator) error {
	return o.control().For(&App{}).Complete(fresh(o, func(ctx context.Context, app *App) error {
		if app.Status.Value != "" {
			return nil
		}
		var taken corev1.ConfigMapList
		if !o.Buggy { // The bug: a create that returned an error may have been stored all the same.
			if err := o.mgr.GetAPIReader().List(ctx, &taken, client.InNamespace(app.Namespace), labelsOf(app)); err != nil {
				return err
			}
		}
		snapshot := &corev1.ConfigMap{ObjectMeta: childOf(app, ""), Immutable: new(true), Data: map[string]string{"message": app.Spec.Message}}
		if i := slices.IndexFunc(taken.Items, func(c corev1.ConfigMap) bool { return metav1.IsControlledBy(&c, app) }); i >= 0 {
			snapshot = &taken.Items[i]
		} else if err := o.Create(ctx, snapshot); err != nil {
			return err
		}
		return o.report(ctx, app, AppStatus{Value: snapshot.Name})
	}))
}

// setUpVolumeMaker gets each app one volume from the cloud.
func setUpVolumeMaker(o operator) error {
	cloud := cloudOf(o)
	return o.control().For(&App{}).Complete(fresh(o, func(ctx context.Context, app *App) (err error) {
		id := app.Status.Value
		if id == "" && !o.Buggy { // The bug: it does not look for a volume from an earlier try.
			if id, err = cloud.find(ctx, app.Name); err != nil {
				return err
			}
		}
		if id == "" {
			if id, err = cloud.create(ctx, app.Name); err != nil {
				return err
			}
		}
		return o.report(ctx, app, AppStatus{Value: id})
	}))
}
