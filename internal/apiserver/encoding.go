package apiserver

import (
	"bytes"
	"errors"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kinds"
)

// maxStoredBytes is etcd's default limit on a request.
const maxStoredBytes = 1536 << 10

var errTooLarge = errors.New("etcdserver: request is too large")

// message is any built-in object.
type message interface {
	Marshal() ([]byte, error)
	Unmarshal(data []byte) error
}

// storedForm returns the object as it would come back from etcd, or old, which may be nil, if that is the same.
//
// A built-in object goes through protobuf as in a real server. That takes a few microseconds, truncates
// times, makes empty lists nil and quantities canonical, and leaves nothing shared with the request.
func storedForm(kind *kinds.Kind, obj, old kinds.Object) (kinds.Object, error) {
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		if previous, ok := old.(*unstructured.Unstructured); ok && crd.Equal(custom.Object, previous.Object) {
			return old, nil
		}
		if crd.Size(custom.Object) > maxStoredBytes {
			return nil, errTooLarge
		}
		return obj, nil
	}
	data, err := obj.(message).Marshal()
	if err != nil {
		return nil, err
	}
	if len(data) > maxStoredBytes {
		return nil, errTooLarge
	}
	if old != nil {
		if previous, err := old.(message).Marshal(); err == nil && bytes.Equal(data, previous) {
			return old, nil
		}
	}
	stored := emptyObject(kind)
	if err := stored.(message).Unmarshal(data); err != nil {
		return nil, err
	}
	if kind.Default != nil {
		kind.Default(stored) // Protobuf drops some defaults, such as a nested object's kind.
	}
	return stored, nil
}

func emptyObject(kind *kinds.Kind) kinds.Object {
	obj := kind.New()
	obj.GetObjectKind().SetGroupVersionKind(kind.GVK)
	return obj
}

func deepCopy(obj kinds.Object) kinds.Object { return obj.DeepCopyObject().(kinds.Object) }

// shallowCopy returns an object whose top-level and metadata fields can be replaced without changing obj.
func shallowCopy(obj kinds.Object) kinds.Object {
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		content := maps.Clone(custom.Object)
		if metadata, ok := content["metadata"].(map[string]any); ok {
			content["metadata"] = maps.Clone(metadata)
		}
		return &unstructured.Unstructured{Object: content}
	}
	original := reflect.ValueOf(obj).Elem()
	clone := reflect.New(original.Type())
	clone.Elem().Set(original)
	return clone.Interface().(kinds.Object)
}
