package world

import (
	"context"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// setUpBackendNotWatched puts a Service in front of the Deployment that a Route names.
func setUpBackendNotWatched(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, route *Route) error {
		backend, service := &appsv1.Deployment{}, serviceOf(route)
		if err := b.Get(ctx, keyIn(route, route.Spec.Backend), backend); apierrors.IsNotFound(err) {
			if err := b.remove(ctx, route, service); err != nil {
				return err
			}
			return notReady{"NoBackend", "there is no Deployment " + route.Spec.Backend, time.Minute}
		} else if err != nil {
			return err
		}
		if err := b.ensure(ctx, route, service, func() {
			setService(service, backend.Spec.Selector.MatchLabels)
		}); err != nil {
			return err
		}
		return deploymentDone(backend)
	}
	control := ctrl.NewControllerManagedBy(mgr).For(&Route{}).Owns(&corev1.Service{})
	if !b.Buggy { // The bug: it asks again for a missing backend, but nothing tells it that one has become ready.
		control = control.Watches(&appsv1.Deployment{}, wake(b, func(route *Route, d client.Object) bool {
			return route.Spec.Backend == d.GetName()
		}))
	}
	return control.Complete(serve(b, sync, nil))
}

func copyOf(m *Mirror) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: beside(m, short(m.Name)+"-copy")}
}

// source reads the ConfigMap that a Mirror names. If there is none, the copy goes too.
func (b base) source(ctx context.Context, m *Mirror) (*corev1.ConfigMap, error) {
	source := &corev1.ConfigMap{}
	why := notReady{reason: "NoSource", message: "a Mirror cannot copy its own copy"}
	if m.Spec.Source != copyOf(m).Name {
		if err := b.Get(ctx, keyIn(m, m.Spec.Source), source); !apierrors.IsNotFound(err) {
			return source, err
		}
		why.message = "there is no ConfigMap " + m.Spec.Source
	}
	if err := b.remove(ctx, m, copyOf(m)); err != nil {
		return nil, err
	}
	return nil, why
}

func (b base) mirror(ctx context.Context, m *Mirror, source *corev1.ConfigMap) error {
	copied := copyOf(m)
	return b.ensure(ctx, m, copied, func() { copied.Data, copied.BinaryData = source.Data, source.BinaryData })
}

// mirrors starts a controller of Mirrors, which wakes those that use a changed ConfigMap.
func (b base) mirrors(mgr ctrl.Manager, uses func(*Mirror, client.Object) bool) *ctrl.Builder {
	return ctrl.NewControllerManagedBy(mgr).For(&Mirror{}).Owns(&corev1.ConfigMap{}).
		Watches(&corev1.ConfigMap{}, wake(b, uses))
}

// setUpLateSourceMissed copies a ConfigMap, and keeps track of which one each Mirror reads.
func setUpLateSourceMissed(mgr ctrl.Manager, b base) error {
	var tracked sync.Map // from a Mirror's key to its source's name
	copySource := func(ctx context.Context, m *Mirror) error {
		if !b.Buggy {
			tracked.Store(client.ObjectKeyFromObject(m), m.Spec.Source)
		}
		source, err := b.source(ctx, m)
		if err != nil {
			return err
		}
		if b.Buggy { // The bug: a source is tracked only once it has been found.
			tracked.Store(client.ObjectKeyFromObject(m), source.Name)
		}
		return b.mirror(ctx, m, source)
	}
	return b.mirrors(mgr, func(m *Mirror, changed client.Object) bool {
		name, _ := tracked.Load(client.ObjectKeyFromObject(m))
		return name == changed.GetName()
	}).Complete(serve(b, copySource, nil))
}

// setUpSilentErrorLoop copies a ConfigMap.
func setUpSilentErrorLoop(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, m *Mirror) (err error) {
		source := &corev1.ConfigMap{}
		if b.Buggy { // The bug: a missing source is retried for ever, and only the log says so.
			err = b.Get(ctx, keyIn(m, m.Spec.Source), source)
		} else {
			source, err = b.source(ctx, m)
		}
		if err != nil {
			return err
		}
		return b.mirror(ctx, m, source)
	}
	return b.mirrors(mgr, func(m *Mirror, changed client.Object) bool { return m.Spec.Source == changed.GetName() }).
		Complete(serve(b, sync, nil))
}
