package replay

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Ref names an object, or with no Name a collection.
type Ref struct {
	// Resource is the plural with its group, such as "pods" or "deployments.apps".
	Resource  string `json:"resource"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// String gives the name that kubectl would take, such as "pod/web", without the namespace.
func (r Ref) String() string {
	switch {
	case r.Name == "":
		return r.Resource
	case r.Kind == "":
		return r.Resource + "/" + r.Name
	default:
		return strings.ToLower(r.Kind) + "/" + r.Name
	}
}

// Version identifies one stored version of an object.
type Version struct {
	Ref
	UID             string `json:"uid,omitempty"`
	ResourceVersion string `json:"rv,omitempty"`
}

// Change is one write to the store.
type Change struct {
	Ref Ref `json:"ref"`
	// Deleted is set if the object left the store. Object is then its last state.
	Deleted bool    `json:"deleted,omitempty"`
	Object  *Object `json:"object"`
	// Before is the version that was replaced or removed, and nil for a create.
	Before *Object `json:"-"`
}

// Value is a typed Kubernetes object or an *unstructured.Unstructured.
type Value interface {
	runtime.Object
	metav1.Object
}

// Object is one version of an object. It is shared, so nothing that it returns may be changed.
type Object struct {
	value  Value
	fields atomic.Pointer[map[string]any]
}

// NewObject wraps a value, with its apiVersion and kind set, that will never change again.
func NewObject(value Value) *Object { return &Object{value: value} }

// Meta returns the object's metadata.
func (o *Object) Meta() metav1.Object { return o.value }

// Fields returns the object as it would be decoded from JSON, with integers as int64.
func (o *Object) Fields() map[string]any {
	if o.fields.Load() == nil {
		o.fields.CompareAndSwap(nil, new(o.convert()))
	}
	return *o.fields.Load()
}

// convert is Fields without keeping the result, so that logging a large cluster does not double its memory.
func (o *Object) convert() map[string]any {
	if fields := o.fields.Load(); fields != nil {
		return *fields
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o.value)
	if err != nil {
		panic(fmt.Sprintf("a stored %T is not JSON: %v", o.value, err))
	}
	return fields
}

// As returns the object as a T, such as corev1.Pod. During a run this is free for built-in kinds.
func As[T any](o *Object) (*T, error) {
	if typed, ok := any(o.value).(*T); ok {
		return typed, nil
	}
	typed := new(T)
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Fields(), typed)
}

// MarshalJSON implements [json.Marshaler].
func (o *Object) MarshalJSON() ([]byte, error) { return json.Marshal(o.convert()) }

// UnmarshalJSON implements [json.Unmarshaler].
func (o *Object) UnmarshalJSON(data []byte) error {
	value := &unstructured.Unstructured{}
	o.value = value
	return value.UnmarshalJSON(data)
}
