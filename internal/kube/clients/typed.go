package clients

import (
	"context"
	"reflect"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// typedCalls makes a controller-runtime client's common calls on Go types without HTTP, and leaves the rest to a real one.
type typedCalls struct {
	direct
	scheme   *runtime.Scheme
	overHTTP func() client.Client
	// mapped holds each mapping that the real client has been asked to write.
	mapped sync.Map
}

func newTypedCalls(backend apiserver.Backend, scheme *runtime.Scheme, overHTTP func() client.Client) *typedCalls {
	return &typedCalls{direct: direct{backend, log.NewKubeAPIWarningLogger(log.KubeAPIWarningLoggerOptions{})}, scheme: scheme, overHTTP: overHTTP}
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
	kind := c.kindOf(verb, obj)
	if kind == nil || kind.Namespaced && key.Namespace == "" && verb != apiserver.List {
		return apiserver.Request{}, false
	}
	if !kind.Namespaced {
		key.Namespace = ""
	}
	return apiserver.Request{Verb: verb, Kind: kind, Namespace: key.Namespace, Name: key.Name}, true
}

// kindOf returns nil if there is no short cut for that verb and Go type.
func (c *typedCalls) kindOf(verb apiserver.Verb, obj runtime.Object) *kinds.Kind {
	kind := builtinTypes()[reflect.TypeOf(obj)]
	switch loose, isLoose := obj.(*unstructured.Unstructured); {
	case kind != nil && c.scheme.Recognizes(kind.GVK):
		return kind
	case isLoose && verb == apiserver.Patch:
		// Of the built-in kinds only a CRD has floats, and JSON turns the whole ones into integers.
		if gvk := loose.GroupVersionKind(); gvk.Group != apiextensionsv1.GroupName {
			kind = c.backend.Kinds().ByGVK(gvk)
		}
	case verb == apiserver.Update || verb == apiserver.Patch:
		kind = customKindOf(c.backend, c.scheme, obj)
	default:
		return nil
	}
	if kind == nil {
		return nil
	}
	// The first is left to the real client, which then knows the resource even once its CRD has gone.
	if _, mapped := c.mapped.LoadOrStore(mapping{reflect.TypeOf(obj), kind.GVK}, true); !mapped {
		return nil
	}
	return kind
}

type mapping struct {
	goType reflect.Type
	gvk    schema.GroupVersionKind
}

// exchange replaces all of into with the answer.
func (c *typedCalls) exchange(ctx context.Context, req apiserver.Request, body, into runtime.Object) error {
	resp, err := c.call(ctx, req, body)
	if err != nil {
		return err
	}
	if loose, ok := into.(*unstructured.Unstructured); ok {
		loose.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(resp.Object)
		if req.Kind.Custom { // The converter has only handed on the stored fields.
			loose.Object = runtime.DeepCopyJSON(loose.Object)
		}
		return err
	}
	if stored, custom := resp.Object.(runtime.Unstructured); custom {
		defer into.GetObjectKind().SetGroupVersionKind(into.GetObjectKind().GroupVersionKind())
		return decodeCustom(stored, into)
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
	if done, err := c.update(ctx, "", obj, new(client.UpdateOptions).ApplyOptions(opts)); done {
		return err
	}
	return c.overHTTP().Update(ctx, obj, opts...)
}

func (c *typedCalls) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	if done, err := c.patch(ctx, "", obj, patch, new(client.PatchOptions).ApplyOptions(opts)); done {
		return err
	}
	return c.overHTTP().Patch(ctx, obj, patch, opts...)
}

// addressWrite is [typedCalls.address] for an object or its subresource.
func (c *typedCalls) addressWrite(verb apiserver.Verb, subresource string, obj client.Object) (apiserver.Request, bool) {
	req, ok := c.address(verb, obj, client.ObjectKeyFromObject(obj))
	req.Subresource = subresource
	return req, ok && (subresource == "" || slices.Contains(req.Kind.Subresources, subresource))
}

// update reports false if it has left the write to the real client, as patch does.
func (c *typedCalls) update(ctx context.Context, subresource string, obj client.Object, given *client.UpdateOptions) (done bool, err error) {
	req, ok := c.addressWrite(apiserver.Update, subresource, obj)
	var body runtime.Object = obj
	if ok && req.Kind.Custom {
		body = encodeCustom(req.Kind, obj)
	}
	if !ok || body == nil {
		return false, nil
	}
	options := given.AsUpdateOptions()
	req.DryRun, req.FieldManager, req.FieldValidation = options.DryRun, options.FieldManager, options.FieldValidation
	return true, c.exchange(ctx, req, body, obj)
}

func (c *typedCalls) patch(ctx context.Context, subresource string, obj client.Object, patch client.Patch, given *client.PatchOptions) (done bool, err error) {
	req, ok := c.addressWrite(apiserver.Patch, subresource, obj)
	if !ok {
		return false, nil
	}
	data, err := patch.Data(obj)
	if err != nil {
		return true, err
	}
	req.PatchType, req.Patch = patch.Type(), slices.Clone(data)
	setPatchOptions(&req, given.AsPatchOptions())
	return true, c.exchange(ctx, req, nil, obj)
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
