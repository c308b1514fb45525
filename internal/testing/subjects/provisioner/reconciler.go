// Package provisioner gives each valid Database a ConfigMap with its settings.
//
// An invalid spec is a permanent failure, which retrying cannot cure. The controller can be
// given two defects that have it retried all the same.
package provisioner

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// The defects.
const (
	PermanentRetried  = "permanent-retried"
	TerminalFlattened = "terminal-flattened"
)

// Config is the controller's configuration.
type Config struct {
	Defect string `json:"defect"`
}

type reconciler struct {
	Config
	client client.Client
}

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, config Config) error {
	mgr.GetScheme().AddKnownTypes(groupVersion, &Database{}, &DatabaseList{})
	metav1.AddToGroupVersion(mgr.GetScheme(), groupVersion)
	return ctrl.NewControllerManagedBy(mgr).For(&Database{}).Owns(&corev1.ConfigMap{}).Complete(&reconciler{config, mgr.GetClient()})
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	var database Database
	if err := r.client.Get(ctx, req.NamespacedName, &database); err != nil || database.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	switch err := r.provision(ctx, &database); {
	case err == nil:
		return ctrl.Result{}, nil
	case r.Defect == TerminalFlattened:
		// Defect: %v keeps the text and drops the type that made the error terminal.
		return ctrl.Result{}, fmt.Errorf("provisioning %s: %v", database.Name, err) //nolint:errorlint // That is the defect.
	default:
		return ctrl.Result{}, fmt.Errorf("provisioning %s: %w", database.Name, err)
	}
}

func (r *reconciler) provision(ctx context.Context, database *Database) error {
	if invalid := validate(database.Spec); invalid != nil {
		// A failed status write is returned alone: joined with a terminal error, it would not be retried.
		if err := r.setReady(ctx, database, metav1.ConditionFalse, "InvalidSpec", invalid.Error()); err != nil {
			return err
		}
		if r.Defect == PermanentRetried {
			// Defect: an ordinary error is retried for ever.
			return invalid
		}
		return reconcile.TerminalError(invalid)
	}

	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: database.Namespace, Name: database.Name + "-settings"}}
	if _, err := ctrl.CreateOrUpdate(ctx, r.client, settings, func() error {
		settings.Data = map[string]string{"engine": database.Spec.Engine, "replicas": strconv.Itoa(int(database.Spec.Replicas))}
		return ctrl.SetControllerReference(database, settings, r.client.Scheme())
	}); err != nil {
		return err
	}
	return r.setReady(ctx, database, metav1.ConditionTrue, "Provisioned", "")
}

func validate(spec DatabaseSpec) error {
	switch {
	case spec.Engine != "postgres" && spec.Engine != "mysql":
		return fmt.Errorf("the engine %q is neither postgres nor mysql", spec.Engine)
	case spec.Replicas < 1:
		return errors.New("there must be at least one replica")
	}
	return nil
}

func (r *reconciler) setReady(ctx context.Context, database *Database, status metav1.ConditionStatus, reason, message string) error {
	ready := metav1.Condition{Type: "Ready", Status: status, Reason: reason, Message: message, ObservedGeneration: database.Generation}
	if !meta.SetStatusCondition(&database.Status.Conditions, ready) {
		return nil
	}
	return r.client.Status().Update(ctx, database)
}
