package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

var strictDecoder = serializer.NewCodecFactory(kinds.Scheme(), serializer.EnableStrict).UniversalDeserializer()

// object returns the Go value of a create's or update's body, and false if none would be sent as that body.
func (r request) object() (client.Object, bool) {
	if r.verb != "create" && r.verb != "update" {
		return nil, true
	}
	expected := r.kind.GVK
	if own, ok := subresourceTypes[r.subresource]; ok {
		var meta metav1.TypeMeta
		must(0, json.Unmarshal([]byte(own), &meta))
		expected = meta.GroupVersionKind()
	}
	decoder := strictDecoder
	if !kinds.Scheme().Recognizes(expected) {
		decoder = unstructured.UnstructuredJSONScheme
	}
	decoded, gvk, err := decoder.Decode(r.body, nil, nil)
	obj, isObject := decoded.(client.Object)
	return obj, err == nil && isObject && *gvk == expected
}

// call is a request as a Go client's arguments.
type call struct {
	request
	sent   client.Object
	get    metav1.GetOptions
	list   metav1.ListOptions
	create metav1.CreateOptions
	update metav1.UpdateOptions
	patch  metav1.PatchOptions
	delete metav1.DeleteOptions
}

func callOf(r request) (c call, ok bool) {
	c.request = r
	if c.sent, ok = r.object(); !ok || r.kind.Namespaced && r.namespace == "" && r.verb != "list" && r.verb != "watch" {
		return c, false
	}
	if named := r.verb == "get" || r.verb == "patch" || r.verb == "delete" || r.subresource != ""; r.verb != "update" && named != (r.name != "") {
		return c, false
	}
	if c.sent != nil { // Clients take the path from the object.
		if r.name != "" && r.name != c.sent.GetName() || r.kind.Namespaced && !slices.Contains([]string{"", r.namespace}, c.sent.GetNamespace()) {
			return c, false
		}
		if r.kind.Namespaced {
			c.sent.SetNamespace(r.namespace)
		}
	}
	options := []runtime.Object{&c.get, &c.list, &c.create, &c.update, &c.patch, &c.delete}
	if (r.verb == "delete" || r.verb == "deletecollection") && len(r.body) > 0 {
		options, ok = options[:5], json.Unmarshal(r.body, &c.delete) == nil
	}
	for _, into := range options {
		ok = ok && runtime.NewParameterCodec(kinds.Scheme()).DecodeParameters(r.query, schema.GroupVersion{Version: "v1"}, into) == nil
	}
	_, badLabels := labels.Parse(c.list.LabelSelector)
	_, badFields := fields.ParseSelector(c.list.FieldSelector)
	return c, ok && len(r.credentials) == 0 && badLabels == nil && badFields == nil && r.as == ""
}

func replyOf(obj runtime.Object, err error) reply {
	if err == nil {
		return reply{code: http.StatusOK, body: must(json.Marshal(obj))}
	}
	status := metav1.Status{Code: 599, Message: err.Error()} // No server's code: this error is not an API error.
	if refusal := apierrors.APIStatus(nil); errors.As(err, &refusal) {
		status = refusal.Status()
	}
	return reply{code: int(status.Code), body: must(json.Marshal(status))}
}

func watchReply(ctx context.Context, w watch.Interface, err error) reply {
	if err != nil {
		return replyOf(nil, err)
	}
	return reply{code: http.StatusOK, events: relay(ctx, w.Stop, func() (json.RawMessage, bool) {
		event, open := <-w.ResultChan()
		return must(json.Marshal(object{"type": event.Type, "object": event.Object})), open
	})}
}

// throughClientset makes the actions that the fake's typed clients make.
func throughClientset(clientset *fake.Clientset) sender {
	return func(ctx context.Context, r request) (reply, bool) {
		c, ok := callOf(r)
		if !ok || r.kind.Custom {
			return reply{}, false
		}
		gvr := r.kind.GVR()
		var action clienttesting.Action
		switch r.verb {
		case "get":
			action = clienttesting.NewGetSubresourceActionWithOptions(gvr, r.namespace, r.subresource, r.name, c.get)
		case "list":
			action = clienttesting.NewListActionWithOptions(gvr, r.kind.GVK, r.namespace, c.list)
		case "watch":
			w, err := clientset.InvokesWatch(clienttesting.NewWatchActionWithOptions(gvr, r.namespace, c.list))
			return watchReply(ctx, w, err), true
		case "create":
			action = clienttesting.NewCreateSubresourceActionWithOptions(gvr, r.name, r.subresource, r.namespace, c.sent, c.create)
		case "update":
			action = clienttesting.NewUpdateSubresourceActionWithOptions(gvr, r.subresource, r.namespace, c.sent, c.update)
		case "patch":
			action = clienttesting.NewPatchSubresourceActionWithOptions(gvr, r.namespace, r.name, r.patchType, r.body, c.patch, r.subresource)
		case "delete":
			deletion := clienttesting.NewDeleteActionWithOptions(gvr, r.namespace, r.name, c.delete)
			deletion.Subresource, action = r.subresource, &deletion
		case "deletecollection":
			action = clienttesting.NewDeleteCollectionActionWithOptions(gvr, r.namespace, c.delete, c.list)
		}
		return replyOf(clientset.Invokes(action.DeepCopy(), nil)), true
	}
}

// blank returns an empty value of the request's kind, or of its list: typed if it can be.
func (r request) blank(suffix string) runtime.Object {
	gvk := r.kind.GVK.GroupVersion().WithKind(r.kind.GVK.Kind + suffix)
	var obj runtime.Object = &unstructured.Unstructured{}
	if !r.kind.Custom {
		obj = must(kinds.Scheme().New(gvk))
	} else if suffix != "" {
		obj = &unstructured.UnstructuredList{}
	}
	obj.GetObjectKind().SetGroupVersionKind(gvk)
	return obj
}

func throughClient(to client.WithWatch) sender {
	return func(ctx context.Context, r request) (reply, bool) {
		c, ok := callOf(r)
		if !ok || r.kind.CreateOnly && r.verb != "create" || r.subresource != "" && (r.verb == "delete" || r.subresource == "scale" && r.kind.Custom) {
			return reply{}, false
		}
		obj := r.blank("").(client.Object)
		obj.SetNamespace(r.namespace)
		obj.SetName(r.name)
		if r.subresource != "" && (r.verb != "get" || r.subresource == "scale") {
			return c.toSubresource(ctx, to.SubResource(r.subresource), obj), true
		}
		patch := client.RawPatch(r.patchType, r.body)
		list := client.ListOptions{Namespace: r.namespace, Limit: c.list.Limit, Continue: c.list.Continue, Raw: &c.list}
		if c.list.LabelSelector != "" {
			list.LabelSelector = must(labels.Parse(c.list.LabelSelector))
		}
		if c.list.FieldSelector != "" {
			list.FieldSelector = must(fields.ParseSelector(c.list.FieldSelector))
		}
		deletion := client.DeleteOptions{
			GracePeriodSeconds: c.delete.GracePeriodSeconds, Preconditions: c.delete.Preconditions,
			PropagationPolicy: c.delete.PropagationPolicy, DryRun: c.delete.DryRun, Raw: &c.delete,
		}
		switch r.verb {
		case "get":
			if r.subresource != "" {
				return reply{}, false
			}
			return replyOf(obj, to.Get(ctx, client.ObjectKeyFromObject(obj), obj, &client.GetOptions{Raw: &c.get})), true
		case "list":
			items := r.blank("List").(client.ObjectList)
			return replyOf(items, to.List(ctx, items, &list)), true
		case "watch":
			w, err := to.Watch(ctx, r.blank("List").(client.ObjectList), &list)
			return watchReply(ctx, w, err), true
		case "create":
			return replyOf(c.sent, to.Create(ctx, c.sent, c.createOptions())), true
		case "update":
			return replyOf(c.sent, to.Update(ctx, c.sent, c.updateOptions())), true
		case "patch":
			return replyOf(obj, to.Patch(ctx, obj, patch, c.patchOptions())), true
		case "delete":
			return replyOf(nil, to.Delete(ctx, obj, &deletion)), true
		}
		return replyOf(nil, to.DeleteAllOf(ctx, obj, &client.DeleteAllOfOptions{ListOptions: list, DeleteOptions: deletion})), true
	}
}

func (c call) toSubresource(ctx context.Context, to client.SubResourceClient, obj client.Object) reply {
	var scale client.Object
	if c.subresource == "scale" {
		scale = &autoscalingv1.Scale{}
	}
	switch c.verb {
	case "get":
		return replyOf(scale, to.Get(ctx, obj, scale))
	case "create":
		if c.subresource == "token" {
			return replyOf(c.sent, to.Create(ctx, obj, c.sent))
		}
		if len(c.create.DryRun) > 0 { // The client ignores a SubResourceCreateOptions.
			return replyOf(nil, to.Create(ctx, obj, c.sent, client.DryRunAll))
		}
		return replyOf(nil, to.Create(ctx, obj, c.sent))
	case "update":
		options := &client.SubResourceUpdateOptions{UpdateOptions: *c.updateOptions()}
		if scale != nil {
			options.SubResourceBody = c.sent
			return replyOf(c.sent, to.Update(ctx, obj, options))
		}
		return replyOf(c.sent, to.Update(ctx, c.sent, options))
	}
	err := to.Patch(ctx, obj, client.RawPatch(c.patchType, c.body), &client.SubResourcePatchOptions{PatchOptions: *c.patchOptions(), SubResourceBody: scale})
	return replyOf(cmp.Or(scale, obj), err)
}

func (c call) createOptions() *client.CreateOptions {
	return &client.CreateOptions{DryRun: c.create.DryRun, FieldManager: c.create.FieldManager, FieldValidation: c.create.FieldValidation}
}

func (c call) updateOptions() *client.UpdateOptions {
	return &client.UpdateOptions{DryRun: c.update.DryRun, FieldManager: c.update.FieldManager, FieldValidation: c.update.FieldValidation}
}

func (c call) patchOptions() *client.PatchOptions {
	return &client.PatchOptions{DryRun: c.patch.DryRun, FieldManager: c.patch.FieldManager, FieldValidation: c.patch.FieldValidation, Force: c.patch.Force}
}
