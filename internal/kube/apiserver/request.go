package apiserver

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Verb is what a request asks for.
type Verb string

// The verbs, as RBAC names them.
const (
	Get              Verb = "get"
	List             Verb = "list"
	Watch            Verb = "watch"
	Create           Verb = "create"
	Update           Verb = "update"
	Patch            Verb = "patch"
	Delete           Verb = "delete"
	DeleteCollection Verb = "deletecollection"
)

// Request is one API request, whichever client it came through.
type Request struct {
	Credentials
	Verb        Verb
	Kind        *kinds.Kind
	Subresource string
	Namespace   string
	// Name is the name in the path: empty for a create of the object itself.
	Name string
	// Body is the object of a create or update, as yet without defaults: typed for a built-in kind,
	// unstructured for a custom one, or a subresource's own type (*policyv1.Eviction,
	// *corev1.Binding, *autoscalingv1.Scale). The server takes it over and changes it.
	Body      kinds.Object
	PatchType types.PatchType
	Patch     []byte

	// List holds the options of a list, watch or deletecollection, and a get's resourceVersion.
	List   metav1.ListOptions
	Delete metav1.DeleteOptions
	// DryRun is the query's; for a delete it may be in Delete instead.
	DryRun []string
	// FieldManager is the one asked for. If there is none, UserAgent names the manager.
	FieldManager    string
	UserAgent       string
	Force           *bool
	FieldValidation string
}

// Response is the answer to a request. Its objects are shared with the store: copy before changing.
type Response struct {
	// Code is the HTTP status. Err is set if it is 400 or more.
	Code int
	Err  *apierrors.StatusError
	// Object is the answer to any verb but list, watch and deletecollection. It may be a *metav1.Status.
	// Every object has its apiVersion and kind set.
	Object runtime.Object
	// Items, in order of namespace and name, and ListMeta answer a list or deletecollection.
	Items    []kinds.Object
	ListMeta metav1.ListMeta
	// Watcher is the server's answer to a watch. A [Backend] turns it into Stream.
	Watcher  *Watcher
	Stream   Stream
	Warnings []string

	// Changes is what the request did to the store, in order. A refusal can have some too.
	Changes []Change
	// Takes is how long a real server would retry inside the request before it answers.
	Takes time.Duration
	// NotModelled says what the simulator lacks, if a real server would have answered.
	// Code is then 501, or 500 for a webhook under [Options.NoControllers].
	NotModelled string
	// Missing is set if the request was refused for want of a permission, unless it was made as someone else.
	Missing *Missing
}

// Change is one write to the store. Objects are in the storage version, and never change.
type Change struct {
	Kind *kinds.Kind
	// Old is nil for a create.
	Old kinds.Object
	// New is the stored object or, if Deleted, its last state with the deletion's resourceVersion.
	New     kinds.Object
	Deleted bool
	// Charge marks what admission added to a ResourceQuota's usage, on the way to the request's own change.
	Charge bool
}

// Stream is an open watch. Its objects are shared with the store.
type Stream interface {
	// Next waits for an event. It returns false once the watch has ended or ctx is done.
	Next(ctx context.Context) (watch.Event, bool)
	// Stop ends the watch. It may be called more than once, and from any goroutine.
	Stop()
}

// Backend is what a client sends requests to. It is safe for concurrent use.
type Backend interface {
	// Call waits for the answer. An error means that none came: ctx ended, or the caller was cut off.
	// It may end the calling goroutine with runtime.Goexit, so hold locks only with defer.
	Call(ctx context.Context, req *Request) (*Response, error)
	// Kinds returns what is served now, without waiting.
	Kinds() *kinds.Set
	// NotModelled reports a request that a client could not pass on, although a real server would answer it.
	NotModelled(what string)
}

// Webhooks reaches the webhook handlers of hosted managers.
type Webhooks interface {
	// Find returns the handler that an address reaches, if any. If it cannot tell which of several, it returns them all.
	Find(WebhookAddress) []Handler
}

// WebhookAddress is where a configuration sends its reviews.
type WebhookAddress struct {
	// Service is NAMESPACE/NAME, or a URL's host. It is empty if no configuration names the path.
	Service string
	Path    string
}

// Handler is one manager's handler.
type Handler struct {
	Manager string
	// Post sends a JSON review. Other requests may be served before it returns.
	Post func(review []byte, timeout time.Duration) ([]byte, error)
}
