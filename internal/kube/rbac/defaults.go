package rbac

import (
	"bytes"
	_ "embed"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// recorded is what a new kube-apiserver 1.34 lists, one object a line. The conformance tests write it.
//
//go:embed defaults.jsonl
var recorded []byte

type defaultSet struct {
	all        []kinds.Object
	byResource map[string][]kinds.Object
	byKey      map[objectKey]kinds.Object
}

type objectKey struct{ resource, namespace, name string }

var defaults = sync.OnceValue(func() *defaultSet {
	set := &defaultSet{byResource: map[string][]kinds.Object{}, byKey: map[objectKey]kinds.Object{}}
	decoder := json.NewSerializerWithOptions(json.DefaultMetaFactory, kinds.Scheme(), kinds.Scheme(),
		json.SerializerOptions{})
	for line := range bytes.Lines(recorded) {
		decoded, gvk, err := decoder.Decode(line, nil, nil)
		utilruntime.Must(err)
		obj, resource := decoded.(kinds.Object), kinds.Builtin().ByGVK(*gvk).Resource
		set.all, set.byResource[resource] = append(set.all, obj), append(set.byResource[resource], obj)
		set.byKey[objectKey{resource, obj.GetNamespace(), obj.GetName()}] = obj
	}
	return set
})

// Defaults returns the roles and bindings that every cluster starts with. They are shared, and must not be changed.
func Defaults() []kinds.Object { return defaults().all }

// IsDefault reports whether every cluster starts with an object of this name.
func IsDefault(resource, namespace, name string) bool {
	return defaults().byKey[objectKey{resource, namespace, name}] != nil
}
