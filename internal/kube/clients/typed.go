package clients

import (
	"context"
	"reflect"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// typedCalls makes a controller-runtime client's common calls on built-in Go types without HTTP, and leaves the rest to a real one.
type typedCalls struct {
	direct
	scheme   *runtime.Scheme
	overHTTP func() client.Client
}

func newTypedCalls(backend apiserver.Backend, scheme *runtime.Scheme, overHTTP func() client.Client) *typedCalls {
	return &typedCalls{direct{backend, log.NewKubeAPIWarningLogger(log.KubeAPIWarningLoggerOptions{})}, scheme, overHTTP}
}

// builtinTypes has each built-in kind under its Go type and that of its list.
var builtinTypes = sync.OnceValue(func() map[reflect.Type]*kinds.Kind {
	types := map[reflect.Type]*kinds.Kind{}
	for _, kind := range kinds.Builtin().All() {
		types[reflect.TypeOf(kind.New())] = kind
		if list, err := kinds.Scheme().New(listKind(kind)); err == nil {
			types[reflect.TypeOf(list)] = kind
		}
	}
	return types
})

// address starts a request, and reports false if the real client must make it, or refuse to.
func (c *typedCalls) address(verb apiserver.Verb, obj runtime.Object, key client.ObjectKey) (apiserver.Request, bool) {
	kind := builtinTypes()[reflect.TypeOf(obj)]
	if kind == nil || !c.scheme.Recognizes(kind.GVK) || kind.Namespaced && key.Namespace == "" && verb != apiserver.List {
		return apiserver.Request{}, false
	}
	if !kind.Namespaced {
		key.Namespace = ""
	}
	return apiserver.Request{Verb: verb, Kind: kind, Namespace: key.Namespace, Name: key.Name}, true
}

// exchange replaces all of into with the answer.
func (c *typedCalls) exchange(ctx context.Context, req apiserver.Request, body, into runtime.Object) error {
	resp, err := c.call(ctx, req, body)
	if err != nil {
		return err
	}
	var answer runtime.Object
	if req.Verb == apiserver.List {
		if answer, err = ownList(req.Kind, resp); err != nil {
			return err
		}
	} else if _, isStatus := resp.Object.(*metav1.Status); isStatus {
		answer = req.Kind.New()
	} else {
		answer = ownCopy(resp.Object)
	}
	if req.Verb == apiserver.Update || req.Verb == apiserver.Patch { // the real client keeps the caller's apiVersion and kind
		answer.GetObjectKind().SetGroupVersionKind(into.GetObjectKind().GroupVersionKind())
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(answer).Elem())
	return nil
}

func (c *typedCalls) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	req, ok := c.address(apiserver.Get, obj, key)
	if !ok {
		return c.overHTTP().Get(ctx, key, obj, opts...)
	}
	req.List.ResourceVersion = new(client.GetOptions).ApplyOptions(opts).AsGetOptions().ResourceVersion
	return c.exchange(ctx, req, nil, obj)
}

func (c *typedCalls) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	options := new(client.ListOptions).ApplyOptions(opts)
	req, ok := c.address(apiserver.List, list, client.ObjectKey{Namespace: options.Namespace})
	if !ok {
		return c.overHTTP().List(ctx, list, opts...)
	}
	req.List = *options.AsListOptions()
	return c.exchange(ctx, req, nil, list)
}

func (c *typedCalls) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	req, ok := c.address(apiserver.Create, obj, client.ObjectKey{Namespace: obj.GetNamespace()})
	if !ok {
		return c.overHTTP().Create(ctx, obj, opts...)
	}
	options := new(client.CreateOptions).ApplyOptions(opts).AsCreateOptions()
	req.DryRun, req.FieldManager, req.FieldValidation = options.DryRun, options.FieldManager, options.FieldValidation
	return c.exchange(ctx, req, obj, obj)
}

func (c *typedCalls) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	req, ok := c.address(apiserver.Update, obj, client.ObjectKeyFromObject(obj))
	if !ok {
		return c.overHTTP().Update(ctx, obj, opts...)
	}
	options := new(client.UpdateOptions).ApplyOptions(opts).AsUpdateOptions()
	req.DryRun, req.FieldManager, req.FieldValidation = options.DryRun, options.FieldManager, options.FieldValidation
	return c.exchange(ctx, req, obj, obj)
}

func (c *typedCalls) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	req, ok := c.address(apiserver.Patch, obj, client.ObjectKeyFromObject(obj))
	if !ok {
		return c.overHTTP().Patch(ctx, obj, patch, opts...)
	}
	data, err := patch.Data(obj)
	if err != nil {
		return err
	}
	req.PatchType, req.Patch = patch.Type(), slices.Clone(data)
	setPatchOptions(&req, new(client.PatchOptions).ApplyOptions(opts).AsPatchOptions())
	return c.exchange(ctx, req, nil, obj)
}

func (c *typedCalls) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	req, ok := c.address(apiserver.Delete, obj, client.ObjectKeyFromObject(obj))
	if !ok {
		return c.overHTTP().Delete(ctx, obj, opts...)
	}
	req.Delete = *new(client.DeleteOptions).ApplyOptions(opts).AsDeleteOptions().DeepCopy()
	_, err := c.call(ctx, req, nil)
	return err
}
