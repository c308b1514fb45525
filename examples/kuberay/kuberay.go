// Package kuberay sets up KubeRay's RayCluster reconciler. That reconciler talks to the API server alone:
// the dashboard and proxy clients belong to the RayJob and RayService reconcilers, which are left out.
package kuberay

import (
	"context"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"github.com/ray-project/kuberay/ray-operator/controllers/ray"
	ctrl "sigs.k8s.io/controller-runtime"
)

// Setup does what KubeRay's main does for this reconciler.
func Setup(mgr ctrl.Manager) error {
	if err := rayv1.AddToScheme(mgr.GetScheme()); err != nil {
		return err
	}
	const workers = 1
	return ray.NewReconciler(context.Background(), mgr, ray.RayClusterReconcilerOptions{}).SetupWithManager(mgr, workers)
}
