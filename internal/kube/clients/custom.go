package clients

import (
	"encoding/json"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// A Go type of a custom kind still goes through its own JSON. What a short cut saves is the HTTP, and
// the further readings with which each side finds out a body's kind and unwraps a watch event.

// customKindOf returns the served custom kind that an object's Go type stands for, or nil.
func customKindOf(backend apiserver.Backend, scheme *runtime.Scheme, obj runtime.Object) *kinds.Kind {
	switch obj.(type) {
	case runtime.Unstructured, *metav1.PartialObjectMetadata:
		return nil
	}
	gvks, _, err := scheme.ObjectKinds(obj)
	if err != nil || len(gvks) != 1 {
		return nil
	}
	if kind := backend.Kinds().ByGVK(gvks[0]); kind != nil && kind.Custom {
		return kind
	}
	return nil
}

// encodeCustom returns what the server would read, or nil if it would have anything to say about the JSON.
func encodeCustom(kind *kinds.Kind, obj runtime.Object) runtime.Object {
	defer obj.GetObjectKind().SetGroupVersionKind(obj.GetObjectKind().GroupVersionKind())
	obj.GetObjectKind().SetGroupVersionKind(kind.GVK)
	wire, err := json.Marshal(obj)
	if err != nil || len(wire) >= maxBody {
		return nil
	}
	received := &unstructured.Unstructured{}
	if problems, err := kjson.UnmarshalStrict(wire, &received.Object); err != nil || len(problems) > 0 || received.GroupVersionKind() != kind.GVK {
		return nil
	}
	return received
}

// decodeCustom replaces all of into with a stored object, as a typed client would.
func decodeCustom(stored runtime.Unstructured, into runtime.Object) error {
	wire, err := json.Marshal(stored.UnstructuredContent())
	if err != nil {
		return err
	}
	reflect.ValueOf(into).Elem().SetZero()
	if err := kjson.UnmarshalCaseSensitivePreserveInts(wire, into); err != nil {
		return err
	}
	dropKind(into)
	return nil
}
