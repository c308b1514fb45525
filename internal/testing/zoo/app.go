package zoo

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

var groupVersion = schema.GroupVersion{Group: "zoo.reconsim.io", Version: "v1"}

// App is the custom resource that most of the zoo reconciles. Each controller uses the fields that it needs.
type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              AppSpec   `json:"spec"`
	Status            AppStatus `json:"status,omitzero"`
}

// AppSpec is what a user asks for.
type AppSpec struct {
	Replicas int32  `json:"replicas,omitempty"`
	Port     int32  `json:"port,omitempty"`
	Message  string `json:"message,omitempty"`
	// Source names a ConfigMap.
	Source string `json:"source,omitempty"`
}

// AppStatus is what a controller reports.
type AppStatus struct {
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	Phase              string `json:"phase,omitempty"`
	Replicas           int32  `json:"replicas,omitempty"`
	// Value is whatever the controller has to show, such as a name or a message.
	Value       string      `json:"value,omitempty"`
	LastChecked metav1.Time `json:"lastChecked,omitzero"`
}

// AppList is a list of Apps.
type AppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []App `json:"items"`
}

// DeepCopyObject implements [runtime.Object].
func (a *App) DeepCopyObject() runtime.Object {
	out := *a
	a.DeepCopyInto(&out.ObjectMeta)
	return &out
}

// DeepCopyObject implements [runtime.Object].
func (l *AppList) DeepCopyObject() runtime.Object {
	out := &AppList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, app := range l.Items {
		out.Items = append(out.Items, *app.DeepCopyObject().(*App))
	}
	return out
}

// abandoned reports whether an app is going with nothing to clean up. Children made for it now would hold it up.
func (a *App) abandoned() bool {
	return a.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(a, cleanUp)
}

// report stores a status, unless it is already there.
func (o operator) report(ctx context.Context, app *App, status AppStatus) error {
	if equality.Semantic.DeepEqual(app.Status, status) {
		return nil
	}
	app.Status = status
	return o.Status().Update(ctx, app)
}

// ensure creates or updates a child of an app.
func (o operator) ensure(ctx context.Context, app *App, child client.Object, mutate func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, o, child, func() error {
		mutate()
		return controllerutil.SetControllerReference(app, child, o.Scheme())
	})
	return err
}

// childOf returns the metadata of something that an app owns. With no name, one is generated.
func childOf(app *App, name string) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{
		Namespace: app.Namespace, Name: name, Labels: labelsOf(app),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(app, groupVersion.WithKind("App"))},
	}
	if name == "" {
		meta.GenerateName = app.Name + "-"
	}
	return meta
}

func labelsOf(app *App) client.MatchingLabels { return client.MatchingLabels{"app": app.Name} }

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "app:1"}}}
}

func deploymentOf(app *App) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: childOf(app, app.Name), Spec: appsv1.DeploymentSpec{
		Replicas: new(app.Spec.Replicas),
		Selector: &metav1.LabelSelector{MatchLabels: labelsOf(app)},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labelsOf(app)}, Spec: podSpec()},
	}}
}
