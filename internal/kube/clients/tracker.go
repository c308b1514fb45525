package clients

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// tracker stands where the fakes keep their objects, and turns each use into a call to the backend.
type tracker struct{ direct }

func first[T any](options []T) (option T) {
	if len(options) > 0 {
		return options[0]
	}
	return option
}

func (t tracker) write(action clienttesting.Action) error {
	_, err := t.perform(action)
	return err
}

func (t tracker) Add(obj runtime.Object) error {
	if meta.IsListType(obj) {
		return meta.EachListItem(obj, t.Add)
	}
	gvks, _, err := kinds.Scheme().ObjectKinds(obj)
	if err != nil {
		return err
	}
	mapping, err := Mapper(t.backend).RESTMapping(gvks[0].GroupKind(), gvks[0].Version)
	if err != nil {
		return err
	}
	_, namespace := addressOf(obj, "")
	return t.Create(mapping.Resource, obj, namespace)
}

func (t tracker) Get(gvr schema.GroupVersionResource, ns, name string, options ...metav1.GetOptions) (runtime.Object, error) {
	return t.perform(clienttesting.NewGetActionWithOptions(gvr, ns, name, first(options)))
}

func (t tracker) List(gvr schema.GroupVersionResource, gvk schema.GroupVersionKind, ns string, options ...metav1.ListOptions) (runtime.Object, error) {
	return t.perform(clienttesting.NewListActionWithOptions(gvr, gvk, ns, first(options)))
}

func (t tracker) Watch(gvr schema.GroupVersionResource, ns string, options ...metav1.ListOptions) (watch.Interface, error) {
	return t.watch(clienttesting.NewWatchActionWithOptions(gvr, ns, first(options)))
}

func (t tracker) Create(gvr schema.GroupVersionResource, obj runtime.Object, ns string, options ...metav1.CreateOptions) error {
	return t.write(clienttesting.NewCreateActionWithOptions(gvr, ns, obj, first(options)))
}

func (t tracker) Update(gvr schema.GroupVersionResource, obj runtime.Object, ns string, options ...metav1.UpdateOptions) error {
	return t.write(clienttesting.NewUpdateActionWithOptions(gvr, ns, obj, first(options)))
}

// Patch is given the object with the patch applied.
func (t tracker) Patch(gvr schema.GroupVersionResource, obj runtime.Object, ns string, options ...metav1.PatchOptions) error {
	option := first(options)
	return t.Update(gvr, obj, ns, metav1.UpdateOptions{DryRun: option.DryRun, FieldManager: option.FieldManager})
}

func (t tracker) Apply(gvr schema.GroupVersionResource, configuration runtime.Object, ns string, options ...metav1.PatchOptions) error {
	patch, err := json.Marshal(configuration)
	if err != nil {
		return err
	}
	name, _ := addressOf(configuration, ns)
	return t.write(clienttesting.NewPatchActionWithOptions(gvr, ns, name, types.ApplyPatchType, patch, first(options)))
}

func (t tracker) Delete(gvr schema.GroupVersionResource, ns, name string, options ...metav1.DeleteOptions) error {
	return t.write(clienttesting.NewDeleteActionWithOptions(gvr, ns, name, first(options)))
}
