package clients

import (
	"context"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"unsafe"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	fakediscovery "k8s.io/client-go/discovery/fake"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"
	fakerest "k8s.io/client-go/rest/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Clientset returns client-go's fake clientset with the backend in place of its store.
// Reactors that are prepended run first, as always, and Tracker leads to the backend too.
func Clientset(backend apiserver.Backend) *fake.Clientset {
	clientset := fake.NewSimpleClientset() // NewClientset only adds a costly store, which would go unused
	r := &reactors{fake: &clientset.Fake, direct: direct{backend, rest.WarningLogger{}}}
	clientset.ReactionChain = []clienttesting.Reactor{&clienttesting.SimpleReactor{Verb: "*", Resource: "*", Reaction: r.react}}
	clientset.WatchReactionChain = []clienttesting.WatchReactor{&clienttesting.SimpleWatchReactor{Resource: "*", Reaction: r.reactToWatch}}
	clientset.AddProxyReactor("*", r.reactToProxy)
	clientset.Discovery().(*fakediscovery.FakeDiscovery).FakedServerVersion = serverVersion()

	// There is no setter, and a reactor that used the stock tracker would write to a store that nothing reads.
	field := reflect.ValueOf(clientset).Elem().FieldByName("tracker")
	reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem().Set(reflect.ValueOf(tracker{r.direct}))
	return clientset
}

type reactors struct {
	direct
	fake *clienttesting.Fake
	// discovered is the set of kinds that fake.Resources lists. The fake's lock guards both.
	discovered *kinds.Set
}

// unlocked releases the lock that the fake holds around reactors, so that one waiting call does not stop all others.
func (r *reactors) unlocked() (relock func()) {
	r.fake.Unlock()
	return r.fake.Lock
}

func (r *reactors) react(action clienttesting.Action) (bool, runtime.Object, error) {
	if action.GetResource().Version == "" {
		if err := dial(r.backend); err != nil {
			return true, nil, &url.Error{Op: "Get", URL: "https://" + host + "/apis", Err: err}
		}
		r.discover()
		return true, nil, nil
	}
	if action.GetVerb() == "get-field-selector" {
		return true, nil, nil
	}
	defer r.unlocked()()
	obj, err := r.perform(action)
	return true, obj, err
}

func (r *reactors) reactToWatch(action clienttesting.Action) (bool, watch.Interface, error) {
	defer r.unlocked()()
	watcher, err := r.watch(action)
	return true, watcher, err
}

func (r *reactors) reactToProxy(action clienttesting.Action) (bool, rest.ResponseWrapper, error) {
	refusal := notModelled(r.backend, "the subresource "+action.GetResource().Resource+"/proxy")
	return true, (&fakerest.RESTClient{Err: refusal, NegotiatedSerializer: codecs()}).Get(), nil
}

// discover brings up to date the list from which the fake answers discovery.
func (r *reactors) discover() {
	set := r.backend.Kinds()
	if set == r.discovered {
		return
	}
	c := catalogOf(set)
	r.discovered, r.fake.Resources = set, nil
	for _, group := range c.groups {
		for _, v := range group.Versions {
			r.fake.Resources = append(r.fake.Resources, c.resources[v.GroupVersion].DeepCopy())
		}
	}
}

// perform sends an action to the backend. The fake has dropped the caller's context by now.
func (d direct) perform(action clienttesting.Action) (runtime.Object, error) {
	req, body, err := d.requestFor(action)
	if err != nil {
		return nil, err
	}
	resp, err := d.call(context.Background(), req, body)
	switch {
	case err != nil || req.Verb == apiserver.Delete || req.Verb == apiserver.DeleteCollection:
		return nil, err
	case req.Verb == apiserver.List:
		return ownList(req.Kind, resp)
	}
	if _, isStatus := resp.Object.(*metav1.Status); isStatus {
		if req.Subresource != "" {
			return nil, nil
		}
		return req.Kind.New(), nil
	}
	return ownCopy(resp.Object), nil
}

func (d direct) requestFor(action clienttesting.Action) (req apiserver.Request, body runtime.Object, err error) {
	kind, refusal := kindAt(d.backend, action.GetResource())
	if refusal != nil {
		return req, nil, refusal
	}
	if kind.Custom { // only Tracker can ask
		return req, nil, notModelled(d.backend, "the custom resource "+kind.Resource+" in the fake clientset")
	}
	req = apiserver.Request{Kind: kind, Namespace: action.GetNamespace(), Subresource: action.GetSubresource()}
	switch a := action.(type) {
	case clienttesting.GetActionImpl:
		req.Verb, req.Name, req.List.ResourceVersion = apiserver.Get, a.Name, a.GetOptions.ResourceVersion
	case clienttesting.ListActionImpl:
		req.Verb, req.List = apiserver.List, a.ListOptions
	case clienttesting.WatchActionImpl:
		req.Verb, req.List = apiserver.Watch, a.ListOptions
	case clienttesting.CreateActionImpl:
		req.Verb, req.Name, body = apiserver.Create, a.Name, a.Object
		req.DryRun, req.FieldManager, req.FieldValidation = a.CreateOptions.DryRun, a.CreateOptions.FieldManager, a.CreateOptions.FieldValidation
		if req.Subresource != "" && req.Name == "" {
			req.Name, req.Namespace = addressOf(body, req.Namespace)
		}
		if req.Subresource == "finalize" { // the fake calls it a create
			req.Verb, req.Namespace = apiserver.Update, ""
		}
	case clienttesting.UpdateActionImpl:
		req.Verb, body = apiserver.Update, a.Object
		req.DryRun, req.FieldManager, req.FieldValidation = a.UpdateOptions.DryRun, a.UpdateOptions.FieldManager, a.UpdateOptions.FieldValidation
		req.Name, _ = addressOf(body, "")
	case clienttesting.PatchActionImpl:
		req.Verb, req.Name, req.PatchType, req.Patch = apiserver.Patch, a.Name, a.PatchType, slices.Clone(a.Patch)
		setPatchOptions(&req, &a.PatchOptions)
	case clienttesting.DeleteActionImpl:
		req.Verb, req.Name, req.Delete = apiserver.Delete, a.Name, a.DeleteOptions
	case clienttesting.DeleteCollectionActionImpl:
		req.Verb, req.List, req.Delete = apiserver.DeleteCollection, a.ListOptions, a.DeleteOptions
	default:
		return req, nil, notModelled(d.backend, fmt.Sprintf("the subresource %s/%s", kind.Plural, req.Subresource))
	}
	return req, body, nil
}

func setPatchOptions(req *apiserver.Request, options *metav1.PatchOptions) {
	req.DryRun, req.FieldManager, req.FieldValidation, req.Force = options.DryRun, options.FieldManager, options.FieldValidation, options.Force
}

// addressOf reads a path from the body, as the real clientset's Evict and Bind do.
func addressOf(body runtime.Object, clientNamespace string) (name, namespace string) {
	object, err := meta.Accessor(body)
	if err != nil {
		return "", clientNamespace
	}
	if clientNamespace != "" {
		return object.GetName(), clientNamespace
	}
	return object.GetName(), object.GetNamespace()
}

// watchBuffer is as in the stock fake. A watch here cannot see its caller's context, so with no room at all
// a caller that left without Stop would strand the goroutine that feeds it.
const watchBuffer = 100

func (d direct) watch(action clienttesting.Action) (watch.Interface, error) {
	req, _, err := d.requestFor(action)
	if err != nil {
		return nil, err
	}
	resp, err := d.call(context.Background(), req, nil)
	if err != nil {
		return nil, err
	}
	return newChannelWatch(context.Background(), resp.Stream, nil, watchBuffer), nil
}
