// Package parents is a small, ordinary controller for tests and benchmarks: each ConfigMap
// labelled "parent" owns two pods, and is marked once both exist.
package parents

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
)

// Label marks a parent, and names it on its pods. Done is the annotation of a parent that has them all.
const (
	Label = "parent"
	Done  = "done"
)

const podsEach = 2

// Reconciler gives each parent its pods.
type Reconciler struct{ client.Client }

// SetupWithManager starts the controller with that many workers.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager, workers int) error {
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Owns(&corev1.Pod{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	parent := &corev1.ConfigMap{}
	if err := r.Get(ctx, req.NamespacedName, parent); err != nil || parent.Labels[Label] == "" {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	pods := &corev1.PodList{}
	if err := r.List(ctx, pods, client.InNamespace(req.Namespace), client.MatchingLabels{Label: req.Name}); err != nil {
		return ctrl.Result{}, err
	}
	if len(pods.Items) < podsEach {
		return ctrl.Result{}, r.createPods(ctx, parent)
	}
	if parent.Annotations[Done] != "" {
		return ctrl.Result{}, nil
	}
	metav1.SetMetaDataAnnotation(&parent.ObjectMeta, Done, "true")
	return ctrl.Result{}, r.Update(ctx, parent)
}

func (r *Reconciler) createPods(ctx context.Context, parent *corev1.ConfigMap) error {
	for i := range podsEach {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: parent.Namespace, Name: fmt.Sprint(parent.Name, "-", i), Labels: map[string]string{Label: parent.Name}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app:1"}}},
		}
		if err := ctrl.SetControllerReference(parent, pod, r.Scheme()); err != nil {
			return err
		}
		if err := client.IgnoreAlreadyExists(r.Create(ctx, pod)); err != nil {
			return err
		}
	}
	return nil
}
