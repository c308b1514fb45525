package world

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	prefix         = "field.example.com/"
	finalizer      = prefix + "cleanup"
	instanceLabel  = prefix + "instance"
	componentLabel = prefix + "component"
)

// base is what every reconciler here starts from.
type base struct {
	client.Client               // reads from the cache
	live          client.Reader // reads from the API server
	settings
	// retriesInvalid leaves a write that the server finds invalid to the work queue, and out of the status.
	retriesInvalid bool
}

// notReady is no failure. It becomes Ready=False, and a requeue if after is set.
type notReady struct {
	reason, message string
	after           time.Duration
}

func (n notReady) Error() string { return n.message }

type syncFunc[S any] func(context.Context, *Object[S]) error

// each makes a reconciler of a function that is given the cached object, if there is one.
func each[S any](b base, handle func(context.Context, *Object[S]) (ctrl.Result, error)) reconcile.Func {
	return func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		o := &Object[S]{}
		if err := b.Get(ctx, req.NamespacedName, o); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		return handle(ctx, o)
	}
}

// serve is the usual frame: fetch, finalize or sync, and report Ready. finalize may be nil.
func serve[S any](b base, sync, finalize syncFunc[S]) reconcile.Func {
	return each(b, func(ctx context.Context, o *Object[S]) (ctrl.Result, error) {
		if o.DeletionTimestamp != nil {
			return finish(ctx, b, o, finalize)
		}
		if finalize != nil {
			if err := b.hold(ctx, o); err != nil {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
		}
		return report(ctx, b, o, sync(ctx, o))
	})
}

// finish cleans up after an object that is being deleted, and lets it go.
func finish[S any](ctx context.Context, b base, o *Object[S], finalize syncFunc[S]) (ctrl.Result, error) {
	if finalize == nil || !controllerutil.ContainsFinalizer(o, finalizer) {
		return ctrl.Result{}, nil
	}
	var wait notReady
	if err := finalize(ctx, o); errors.As(err, &wait) {
		return ctrl.Result{RequeueAfter: wait.after}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, b.release(ctx, o)
}

// report stores the outcome of a sync as the Ready condition.
func report[S any](ctx context.Context, b base, o *Object[S], err error) (ctrl.Result, error) {
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Done"}
	ready.ObservedGeneration = o.Generation
	var wait notReady
	if !b.retriesInvalid && apierrors.IsInvalid(err) { // a spec that the CRD admits and a child does not
		err = notReady{"Invalid", refusal(err), 10 * time.Minute}
	}
	if errors.As(err, &wait) {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, wait.reason, wait.message
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if meta.SetStatusCondition(&o.Status.Conditions, ready) || o.Status.ObservedGeneration != o.Generation {
		o.Status.ObservedGeneration = o.Generation
		if err := b.Status().Update(ctx, o); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
	}
	return ctrl.Result{RequeueAfter: wait.after}, nil
}

// refusal says why a write was invalid. The server lists a map's faults in any order, and a status must hold still.
func refusal(err error) string {
	var status *apierrors.StatusError
	if !errors.As(err, &status) || status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) < 2 {
		return err.Error()
	}
	details := status.ErrStatus.Details
	var causes []string
	for _, cause := range details.Causes {
		causes = append(causes, cause.Field+": "+cause.Message)
	}
	slices.Sort(causes)
	return fmt.Sprintf("%s %q is invalid: %s", details.Kind, details.Name, strings.Join(causes, ", "))
}

func (b base) hold(ctx context.Context, o client.Object) error {
	if !controllerutil.AddFinalizer(o, finalizer) {
		return nil
	}
	return b.Update(ctx, o)
}

func (b base) release(ctx context.Context, o client.Object) error {
	if !controllerutil.RemoveFinalizer(o, finalizer) {
		return nil
	}
	return client.IgnoreNotFound(b.Update(ctx, o))
}

// wake enqueues each object of the spec S that uses the changed object.
func wake[S any](b base, uses func(o *Object[S], changed client.Object) bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		var requests []ctrl.Request
		var list List[S]
		if err := b.List(ctx, &list, client.InNamespace(changed.GetNamespace())); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "listing from the cache")
		}
		for i := range list.Items {
			if uses(&list.Items[i], changed) {
				requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&list.Items[i])})
			}
		}
		return requests
	})
}

func digest(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s)))[:10] }

// short turns any object name into one that suits a label, a Service and a StatefulSet.
func short(name string) string {
	if len(name) <= 40 && len(validation.IsDNS1035Label(name)) == 0 {
		return name
	}
	return "x" + strings.ReplaceAll(name[:min(len(name), 28)], ".", "-") + "-" + digest(name)
}

func beside(owner client.Object, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: name}
}

func keyIn(owner client.Object, name string) client.ObjectKey {
	return client.ObjectKey{Namespace: owner.GetNamespace(), Name: name}
}

func labelsFor(name, component string) map[string]string {
	return map[string]string{instanceLabel: name, componentLabel: component}
}

func merged(old, add map[string]string) map[string]string {
	if old == nil && len(add) > 0 {
		old = map[string]string{}
	}
	maps.Copy(old, add)
	return old
}

// usable says why an existing child may not be written, if so.
func usable(owner, child client.Object) error {
	switch {
	case child.GetResourceVersion() == "":
		return nil
	case !metav1.IsControlledBy(child, owner):
		return notReady{"NameTaken", child.GetName() + " belongs to something else", time.Minute}
	case child.GetDeletionTimestamp() != nil:
		return notReady{reason: "Replacing", message: child.GetName() + " is being deleted"}
	}
	return nil
}

// ensure creates or updates a child, and never touches someone else's object.
func (b base) ensure(ctx context.Context, owner, child client.Object, mutate func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, b.Client, child, func() error {
		if err := usable(owner, child); err != nil {
			return err
		}
		mutate()
		return controllerutil.SetControllerReference(owner, child, b.Scheme())
	})
	return err
}

// deleteExactly deletes obj and never a later object of the same name.
func (b base) deleteExactly(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(b.Delete(ctx, obj, append(opts, client.Preconditions{UID: new(obj.GetUID())})...))
}

// remove deletes a child if it exists and is the owner's.
func (b base) remove(ctx context.Context, owner, child client.Object) error {
	if err := b.Get(ctx, client.ObjectKeyFromObject(child), child); err != nil || !metav1.IsControlledBy(child, owner) {
		return client.IgnoreNotFound(err)
	}
	return b.deleteExactly(ctx, child)
}

// pruneSecrets deletes the owner's Secrets other than keep.
func (b base) pruneSecrets(ctx context.Context, owner client.Object, keep string) error {
	var secrets corev1.SecretList
	if err := b.List(ctx, &secrets, client.InNamespace(owner.GetNamespace())); err != nil {
		return err
	}
	for _, s := range secrets.Items {
		if s.Name != keep && metav1.IsControlledBy(&s, owner) {
			if err := b.deleteExactly(ctx, &s); err != nil {
				return err
			}
		}
	}
	return nil
}
