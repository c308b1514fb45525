package apiserver

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// maxStoredBytes is etcd's default limit on a request.
const maxStoredBytes = 1536 << 10

var errTooLarge = errors.New("etcdserver: request is too large")

// message is any built-in object.
type message interface {
	Size() int
	MarshalToSizedBuffer(data []byte) (int, error)
	Unmarshal(data []byte) error
}

// marshal overwrites the buffer, which may be nil, with a built-in object's encoding.
func marshal(buffer []byte, obj kinds.Object) ([]byte, error) {
	size := obj.(message).Size()
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := obj.(message).MarshalToSizedBuffer(buffer)
	return buffer, err
}

// unmarshal reads a built-in object. Like any read from etcd it fills in defaults, some of which protobuf drops.
func unmarshal(kind *kinds.Kind, data []byte, obj kinds.Object) error {
	err := obj.(message).Unmarshal(data)
	if err == nil && kind.Default != nil {
		kind.Default(obj)
	}
	return err
}

// storedForm returns the object as it would come back from etcd, or old, which may be nil, if that is the same.
//
// A built-in object goes through protobuf as in a real server. That truncates times, makes empty lists nil and
// quantities canonical, and leaves nothing shared with the request.
func (c *call) storedForm(obj, old kinds.Object) (_ kinds.Object, err error) {
	if custom, ok := obj.(*unstructured.Unstructured); ok {
		if previous, ok := old.(*unstructured.Unstructured); ok && crd.Equal(custom.Object, previous.Object) {
			return old, nil
		}
		if crd.Size(custom.Object) > maxStoredBytes {
			return nil, errTooLarge
		}
		return obj, nil
	}
	if c.newBytes, err = marshal(c.newBytes, obj); err != nil {
		return nil, err
	}
	if len(c.newBytes) > maxStoredBytes {
		return nil, errTooLarge
	}
	if old != nil {
		if c.oldBytes, err = marshal(c.oldBytes, old); err != nil {
			return nil, err
		}
		if bytes.Equal(c.newBytes, c.oldBytes) {
			return old, nil
		}
	}
	kind, data := c.table.kind, c.newBytes
	stored := emptyObject(kind)
	if old != nil && kind.Sectioned && !c.restored {
		data = shareSections(stored, old, data, c.oldBytes)
	}
	if err := unmarshal(kind, data, stored); err != nil {
		return nil, err
	}
	c.readsDifferently = kind.Default != nil && stored.(message).Size() != len(c.newBytes)
	return stored, nil
}

// shareSections gives obj whichever of old's metadata, spec and status have the same encoding in data as in
// oldData, and returns what is left of data to decode. Most writes change only one of them.
func shareSections(obj, old kinds.Object, data, oldData []byte) []byte {
	to, from, rest := reflect.ValueOf(obj).Elem(), reflect.ValueOf(old).Elem(), data[:0]
	for len(data) > 0 {
		number, _, size := protowire.ConsumeField(data)
		_, _, oldSize := protowire.ConsumeField(oldData)
		if bytes.Equal(data[:size], oldData[:oldSize]) {
			to.Field(int(number)).Set(from.Field(int(number)))
		} else {
			rest = append(rest, data[:size]...)
		}
		data, oldData = data[size:], oldData[oldSize:]
	}
	return rest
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
