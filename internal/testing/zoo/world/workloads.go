package world

import (
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// setTemplate sets what is ours in a pod template, and keeps defaults and others' additions.
func setTemplate(t *corev1.PodTemplateSpec, labels map[string]string, image string) *corev1.Container {
	t.Labels = merged(t.Labels, labels)
	i := slices.IndexFunc(t.Spec.Containers, func(c corev1.Container) bool { return c.Name == "main" })
	if i < 0 {
		i = len(t.Spec.Containers)
		t.Spec.Containers = append(t.Spec.Containers, corev1.Container{Name: "main"})
	}
	t.Spec.Containers[i].Image = image
	return &t.Spec.Containers[i]
}

func setDeployment(d *appsv1.Deployment, labels map[string]string, image string, replicas *int32) {
	d.Spec.Replicas = new(ptr.Deref(replicas, 1))
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: maps.Clone(labels)}
	setTemplate(&d.Spec.Template, labels, image)
}

// setApp is the right Deployment for an App.
func setApp(d *appsv1.Deployment, app *App) {
	setDeployment(d, labelsFor(d.Name, "app"), app.Spec.Image, app.Spec.Replicas)
	d.Spec.Template.Spec.NodeSelector = app.Spec.NodeSelector
}

func setService(s *corev1.Service, selector map[string]string) {
	s.Spec.Selector = selector
	s.Spec.Ports = []corev1.ServicePort{
		{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80, TargetPort: intstr.FromInt32(8080)},
	}
}

var rollingOut = notReady{reason: "RollingOut", message: "not every pod is up to date and available"}

func deploymentDone(d *appsv1.Deployment) error {
	want, s := ptr.Deref(d.Spec.Replicas, 1), d.Status
	if s.ObservedGeneration < d.Generation || s.Replicas != want ||
		s.UpdatedReplicas != want || s.AvailableReplicas != want {
		return rollingOut
	}
	return nil
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func deploymentOf(owner client.Object) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: beside(owner, short(owner.GetName()))}
}

func serviceOf(owner client.Object) *corev1.Service {
	return &corev1.Service{ObjectMeta: beside(owner, short(owner.GetName()))}
}

// deploy keeps an App's Deployment, and returns nil once it has rolled out.
func (b base) deploy(ctx context.Context, app *App) error {
	d := deploymentOf(app)
	if err := b.ensure(ctx, app, d, func() { setApp(d, app) }); err != nil {
		return err
	}
	return deploymentDone(d)
}

// expose keeps the Service in front of the owner's Deployment.
func (b base) expose(ctx context.Context, owner client.Object) error {
	service := serviceOf(owner)
	return b.ensure(ctx, owner, service, func() { setService(service, labelsFor(service.Name, "app")) })
}

// setEnv sets one of a container's variables, or removes it if the value is empty.
func setEnv(c *corev1.Container, name, value string) {
	switch i := slices.IndexFunc(c.Env, func(v corev1.EnvVar) bool { return v.Name == name }); {
	case i >= 0 && value == "":
		c.Env = slices.Delete(c.Env, i, i+1)
	case i >= 0:
		c.Env[i] = corev1.EnvVar{Name: name, Value: value}
	case value != "":
		c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
	}
}

// apps starts a controller of Apps and their Deployments.
func apps(mgr ctrl.Manager) *ctrl.Builder {
	return ctrl.NewControllerManagedBy(mgr).For(&App{}).Owns(&appsv1.Deployment{})
}
