package clients

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// subresource describes what all subresources of one name have in common.
type subresource struct {
	verbs []string
	// body is the kind that it reads and writes, if not the resource's own.
	body schema.GroupVersionKind
	// connects is set if the real server passes it on to a kubelet or a pod.
	connects bool
}

var (
	verbsCreate  = []string{"create"}
	verbsEdit    = []string{"get", "patch", "update"}
	verbsConnect = []string{"create", "get"}

	subresources = map[string]subresource{
		"scale":       {verbs: verbsEdit, body: schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}},
		"eviction":    {verbs: verbsCreate, body: schema.GroupVersionKind{Group: "policy", Version: "v1", Kind: "Eviction"}},
		"binding":     {verbs: verbsCreate, body: schema.GroupVersionKind{Version: "v1", Kind: "Binding"}},
		"token":       {verbs: verbsCreate, body: schema.GroupVersionKind{Group: "authentication.k8s.io", Version: "v1", Kind: "TokenRequest"}},
		"finalize":    {verbs: []string{"update"}},
		"log":         {verbs: []string{"get"}, connects: true},
		"attach":      {verbs: verbsConnect, body: schema.GroupVersionKind{Version: "v1", Kind: "PodAttachOptions"}, connects: true},
		"exec":        {verbs: verbsConnect, body: schema.GroupVersionKind{Version: "v1", Kind: "PodExecOptions"}, connects: true},
		"portforward": {verbs: verbsConnect, body: schema.GroupVersionKind{Version: "v1", Kind: "PodPortForwardOptions"}, connects: true},
		"proxy":       {verbs: []string{"create", "delete", "get", "patch", "update"}, connects: true},
	}
)

func subresourceOf(kind *kinds.Kind, name string) subresource {
	sub, listed := subresources[name]
	if !listed {
		sub.verbs = verbsEdit
	}
	if name == "proxy" {
		sub.body = kind.GVK.GroupVersion().WithKind(kind.GVK.Kind + "ProxyOptions")
	}
	if sub.body.Empty() {
		sub.body = kind.GVK
	}
	return sub
}

// bodyKind is the kind that the request's path reads and writes.
func bodyKind(req *apiserver.Request) schema.GroupVersionKind {
	return subresourceOf(req.Kind, req.Subresource).body
}

// isUnmodelled reports whether a real server would serve a resource or a kind, given either name, that the simulator does not.
func isUnmodelled(served *kinds.Set, gv schema.GroupVersion, name string) bool {
	return slices.Contains(served.Aggregated, gv) || gv == schema.GroupVersion{Version: "v1"} && (name == "componentstatuses" || name == "ComponentStatus")
}

// kindAt returns the kind that is served at a resource's path, or the refusal.
func kindAt(backend apiserver.Backend, gvr schema.GroupVersionResource) (*kinds.Kind, *apierrors.StatusError) {
	if kind := backend.Kinds().ByGVR(gvr); kind != nil {
		return kind, nil
	}
	if isUnmodelled(backend.Kinds(), gvr.GroupVersion(), gvr.Resource) {
		return nil, notModelled(backend, fmt.Sprintf("the resource %s in %s", gvr.Resource, gvr.GroupVersion()))
	}
	return nil, noSuchPath()
}

// route refuses a request for which a real server has no handler.
func route(backend apiserver.Backend, req *apiserver.Request) *apierrors.StatusError {
	kind, verb := req.Kind, req.Verb
	switch {
	case !kind.Namespaced && req.Namespace != "",
		kind.Namespaced && req.Namespace == "" && (req.Name != "" || kind.Custom && verb != apiserver.List && verb != apiserver.Watch),
		kind.CreateOnly && (req.Name != "" || kind.Namespaced && req.Namespace == ""),
		req.Subresource != "" && !slices.Contains(kind.Subresources, req.Subresource):
		return noSuchPath()
	}
	var allowed bool
	switch {
	case req.Subresource != "":
		sub := subresourceOf(kind, req.Subresource)
		allowed = slices.Contains(sub.verbs, string(verb))
		if allowed && sub.connects {
			if refusal := missingTarget(backend, req); refusal != nil {
				return refusal
			}
			return notModelled(backend, "the subresource "+kind.Plural+"/"+req.Subresource)
		}
	case kind.CreateOnly:
		allowed = verb == apiserver.Create
	case kind.Custom && req.Name == "" && (verb == apiserver.Update || verb == apiserver.Patch):
		return apierrors.NewBadRequest("name must be provided")
	case req.Name != "":
		allowed = verb == apiserver.Get || verb == apiserver.Update || verb == apiserver.Patch || verb == apiserver.Delete
	case verb == apiserver.List || verb == apiserver.Watch:
		allowed = true
	case kind.Namespaced && req.Namespace == "":
	default:
		allowed = verb == apiserver.Create || verb == apiserver.DeleteCollection && !kind.NoDeleteCollection
	}
	if !allowed {
		return noSuchMethod(req)
	}
	if problems := content.IsPathSegmentName(req.Name); len(problems) > 0 {
		return apierrors.NewBadRequest(fmt.Sprintf("Name parameter invalid: %q: %s", req.Name, strings.Join(problems, ";")))
	}
	return nil
}

// missingTarget returns the 404 for a connection to an object that does not exist, where looking costs no call of a run.
func missingTarget(backend apiserver.Backend, req *apiserver.Request) *apierrors.StatusError {
	if _, outsideRun := backend.(Authorizer); !outsideRun || strings.Contains(req.Name, ":") {
		return nil
	}
	get := &apiserver.Request{Verb: apiserver.Get, Kind: req.Kind, Namespace: req.Namespace, Name: req.Name}
	get.Credentials = req.Credentials
	if resp, err := backend.Call(context.Background(), get); err == nil && resp.Code == http.StatusNotFound {
		return resp.Err
	}
	return nil
}

// routerError is a refusal by the real server's router, which names no object.
func routerError(code int32, reason metav1.StatusReason, message string) *apierrors.StatusError {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message, Details: &metav1.StatusDetails{},
	}}
}

func noSuchPath() *apierrors.StatusError {
	return routerError(http.StatusNotFound, metav1.StatusReasonNotFound, "the server could not find the requested resource")
}

func methodNotAllowed() *apierrors.StatusError {
	return routerError(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "the server does not allow this method on the requested resource")
}

func noSuchMethod(req *apiserver.Request) *apierrors.StatusError {
	if req.Kind.Custom {
		return apierrors.NewMethodNotSupported(req.Kind.GVR().GroupResource(), string(req.Verb))
	}
	return methodNotAllowed()
}

func notModelled(backend apiserver.Backend, what string) *apierrors.StatusError {
	backend.NotModelled(what)
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusNotImplemented, Message: "reconsim does not model " + what,
	}}
}
