package world

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// groupVersion is where the custom kinds are served; see crd/.
var groupVersion = schema.GroupVersion{Group: "field.example.com", Version: "v1"}

type (
	App        = Object[AppSpec]
	Credential = Object[CredentialSpec]
	Experiment = Object[ExperimentSpec]
	TaintRule  = Object[TaintRuleSpec]
	Task       = Object[TaskSpec]
	Training   = Object[TrainingSpec]
	Exporter   = Object[ExporterSpec]
	Gateway    = Object[GatewaySpec]
	Mirror     = Object[MirrorSpec]
	Notebook   = Object[NotebookSpec]
	Pool       = Object[PoolSpec]
	Route      = Object[RouteSpec]
	Site       = Object[SiteSpec]
)

type AppSpec struct {
	Image        string            `json:"image"`
	Replicas     *int32            `json:"replicas,omitempty"`
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	Config       map[string]string `json:"config,omitempty"`
}

type CredentialSpec struct {
	User       string `json:"user"`
	SecretName string `json:"secretName,omitempty"`
}

type ExperimentSpec struct {
	Image           string `json:"image"`
	Replicas        *int32 `json:"replicas,omitempty"`
	DurationSeconds *int32 `json:"durationSeconds,omitempty"`
}

type TaintRuleSpec struct {
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
}

type TaskSpec struct {
	Image    string              `json:"image"`
	Requests corev1.ResourceList `json:"requests,omitempty"`
}

type TrainingSpec struct {
	Image   string `json:"image"`
	Suspend bool   `json:"suspend,omitempty"`
}

type ExporterSpec struct {
	Image string `json:"image"`
	Port  int32  `json:"port"`
}

type GatewaySpec struct {
	Image string `json:"image"`
	Proxy *Proxy `json:"proxy,omitempty"`
}

type Proxy struct {
	URL string `json:"url"`
}

type MirrorSpec struct {
	// Source names a ConfigMap.
	Source string `json:"source"`
}

type NotebookSpec struct {
	Image string `json:"image"`
}

type PoolSpec struct {
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
}

type RouteSpec struct {
	// Backend names a Deployment.
	Backend string `json:"backend"`
}

type SiteSpec struct {
	Image  string `json:"image"`
	Expose bool   `json:"expose,omitempty"`
}

// Object is a custom resource with the spec S. All kinds share one status.
type Object[S any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              S      `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

type Status struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
}

type List[S any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Object[S] `json:"items"`
}

func (o *Object[S]) DeepCopy() *Object[S] {
	out := &Object[S]{TypeMeta: o.TypeMeta, ObjectMeta: *o.ObjectMeta.DeepCopy(), Status: o.Status}
	out.Status.Conditions = slices.Clone(o.Status.Conditions)
	spec, err := json.Marshal(o.Spec)
	if err == nil {
		err = json.Unmarshal(spec, &out.Spec)
	}
	if err != nil {
		panic(err)
	}
	return out
}

func (o *Object[S]) DeepCopyObject() runtime.Object { return o.DeepCopy() }

func (l *List[S]) DeepCopyObject() runtime.Object {
	out := &List[S]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]Object[S], len(l.Items))}
	for i := range l.Items {
		out.Items[i] = *l.Items[i].DeepCopy()
	}
	return out
}

func addKind[S any](s *runtime.Scheme, kind string) {
	s.AddKnownTypeWithName(groupVersion.WithKind(kind), &Object[S]{})
	s.AddKnownTypeWithName(groupVersion.WithKind(kind+"List"), &List[S]{})
}

// addToScheme registers every custom kind.
func addToScheme(s *runtime.Scheme) {
	addKind[AppSpec](s, "App")
	addKind[CredentialSpec](s, "Credential")
	addKind[ExperimentSpec](s, "Experiment")
	addKind[TaintRuleSpec](s, "TaintRule")
	addKind[TaskSpec](s, "Task")
	addKind[TrainingSpec](s, "Training")
	addKind[ExporterSpec](s, "Exporter")
	addKind[GatewaySpec](s, "Gateway")
	addKind[MirrorSpec](s, "Mirror")
	addKind[NotebookSpec](s, "Notebook")
	addKind[PoolSpec](s, "Pool")
	addKind[RouteSpec](s, "Route")
	addKind[SiteSpec](s, "Site")
	metav1.AddToGroupVersion(s, groupVersion)
}
