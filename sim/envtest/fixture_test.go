package envtest_test

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// keeper gives each ConfigMap a Secret of its name. The ConfigMap's data says how, and how badly.
type keeper struct{ client.Client }

func setUpKeeper(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Complete(keeper{mgr.GetClient()})
}

func (k keeper) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	var owner corev1.ConfigMap
	if err := k.Get(ctx, req.NamespacedName, &owner); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if delay, err := time.ParseDuration(owner.Data["after"]); err == nil {
		if left := time.Until(owner.CreationTimestamp.Add(delay)); left > 0 {
			return reconcile.Result{RequeueAfter: left}, nil
		}
	}
	secret := &corev1.Secret{ObjectMeta: named(owner.Name), Type: corev1.SecretType(owner.Data["type"])}
	if err := ctrl.SetControllerReference(&owner, secret, k.Scheme()); err != nil {
		return reconcile.Result{}, err
	}
	switch err := k.Create(ctx, secret); {
	case err == nil, apierrors.IsAlreadyExists(err), owner.Data["onError"] == "forget":
		return reconcile.Result{}, nil
	case owner.Data["onError"] == "wait":
		return reconcile.Result{RequeueAfter: time.Minute}, nil
	default:
		return reconcile.Result{}, err
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

func keyOf(name string) client.ObjectKey { return client.ObjectKey{Namespace: "default", Name: name} }

func configMap(name string, data ...string) *corev1.ConfigMap {
	made := &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{}}
	for i := 0; i < len(data); i += 2 {
		made.Data[data[i]] = data[i+1]
	}
	return made
}

// secretOf is for Eventually.
func secretOf(c client.Client, name string) func() error {
	return func() error { return c.Get(context.Background(), keyOf(name), &corev1.Secret{}) }
}

func quietOptions() ctrl.Options {
	return ctrl.Options{
		Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	}
}
