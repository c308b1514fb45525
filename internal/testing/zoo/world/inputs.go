package world

import (
	"context"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// deployOne keeps a Deployment of one pod, and returns nil once it has rolled out.
func (b base) deployOne(ctx context.Context, owner client.Object, image string, env ...corev1.EnvVar) error {
	d := deploymentOf(owner)
	if err := b.ensure(ctx, owner, d, func() {
		labels := labelsFor(d.Name, "app")
		setDeployment(d, labels, image, nil)
		for _, v := range env {
			setEnv(setTemplate(&d.Spec.Template, labels, image), v.Name, v.Value)
		}
	}); err != nil {
		return err
	}
	return deploymentDone(d)
}

// setUpNilField runs a Gateway, which may reach the world through a proxy.
func setUpNilField(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, g *Gateway) error {
		proxy := corev1.EnvVar{Name: "HTTPS_PROXY"}
		if b.Buggy || g.Spec.Proxy != nil { // The bug: the field is optional, though every sample has it.
			proxy.Value = g.Spec.Proxy.URL
		}
		return b.deployOne(ctx, g, g.Spec.Image, proxy)
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Gateway{}).Owns(&appsv1.Deployment{}).Complete(serve(b, sync, nil))
}

// setUpSwitchedOffStays runs a Site, with a Service if it is to be exposed.
func setUpSwitchedOffStays(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, site *Site) (err error) {
		if site.Spec.Expose {
			err = b.expose(ctx, site)
		} else if !b.Buggy { // The bug: the if has no else.
			err = b.remove(ctx, site, serviceOf(site))
		}
		if err != nil {
			return err
		}
		return b.deployOne(ctx, site, site.Spec.Image)
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Site{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).
		Complete(serve(b, sync, nil))
}

// setUpPortAtBound runs an Exporter, which serves its own metrics on the port next to its main one.
func setUpPortAtBound(mgr ctrl.Manager, b base) error {
	b.retriesInvalid = b.Buggy
	port := func(name string, number int32) corev1.ServicePort {
		target := intstr.FromInt32(number)
		return corev1.ServicePort{Name: name, Protocol: corev1.ProtocolTCP, Port: number, TargetPort: target}
	}
	sync := func(ctx context.Context, e *Exporter) error {
		metrics := e.Spec.Port + 1
		if !b.Buggy && metrics > math.MaxUint16 { // The bug: the last port has no next.
			metrics = e.Spec.Port - 1
		}
		service := serviceOf(e)
		if err := b.ensure(ctx, e, service, func() {
			service.Spec.Selector = labelsFor(service.Name, "app")
			service.Spec.Ports = []corev1.ServicePort{port("http", e.Spec.Port), port("metrics", metrics)}
		}); err != nil {
			return err
		}
		return b.deployOne(ctx, e, e.Spec.Image)
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Exporter{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).
		Complete(serve(b, sync, nil))
}

// setUpZeroMeansUnset runs an App.
func setUpZeroMeansUnset(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, app *App) error {
		d := deploymentOf(app)
		if err := b.ensure(ctx, app, d, func() {
			before := d.Spec.Replicas
			setApp(d, app)
			if b.Buggy && *d.Spec.Replicas == 0 { // The bug: zero is taken for "no opinion".
				d.Spec.Replicas = before
			}
		}); err != nil {
			return err
		}
		return deploymentDone(d)
	}
	return apps(mgr).Complete(serve(b, sync, nil))
}
