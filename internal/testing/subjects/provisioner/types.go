package provisioner

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var groupVersion = schema.GroupVersion{Group: "example.com", Version: "v1"}

// Database asks for a database's settings to be provisioned.
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              DatabaseSpec   `json:"spec"`
	Status            DatabaseStatus `json:"status,omitzero"`
}

// DatabaseSpec is checked by the controller, not by the API server.
type DatabaseSpec struct {
	Engine   string `json:"engine,omitempty"`
	Replicas int32  `json:"replicas,omitempty"`
}

// DatabaseStatus holds the condition Ready.
type DatabaseStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DatabaseList is a list of Databases.
type DatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Database `json:"items"`
}

// DeepCopyObject implements [runtime.Object].
func (d *Database) DeepCopyObject() runtime.Object {
	out := *d
	out.ObjectMeta, out.Status.Conditions = *d.DeepCopy(), slices.Clone(d.Status.Conditions)
	return &out
}

// DeepCopyObject implements [runtime.Object].
func (l *DatabaseList) DeepCopyObject() runtime.Object {
	out := DatabaseList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		out.Items = append(out.Items, *item.DeepCopyObject().(*Database))
	}
	return &out
}
