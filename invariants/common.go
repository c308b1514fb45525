package invariants

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/replay"
)

const (
	pods  = "pods"
	nodes = "nodes"
	// crashed is the result label of a pass whose controller was killed.
	crashed = "crashed"
)

// ready returns one of the ready-made invariants, or one that refuses the run if its parameters are wrong.
func ready(name string, invalid error, observer func() Observer) Invariant {
	if invalid == nil {
		return Invariant{Name: name, New: observer}
	}
	return Invariant{Name: name, New: func() Observer {
		return func(run *Run, _ *replay.Event) {
			run.Fail(replay.Finding{Outcome: replay.Invalid, Message: invalid.Error()})
		}
	}}
}

// pattern compiles a parameter that is a regular expression. An empty one matches nothing.
func pattern(parameter, text string) (matches func(string) bool, err error) {
	compiled, err := regexp.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", parameter, err)
	}
	return func(message string) bool { return text != "" && compiled.MatchString(message) }, nil
}

// from reports whether a hosted controller caused the event. Empty names match any.
func from(event *replay.Event, controller, reconciler string) bool {
	return event.Hosted() && (controller == "" || controller == event.Actor) && (reconciler == "" || reconciler == event.Reconciler)
}

// nameOf makes a reference comparable whether or not it has its kind.
func nameOf(ref replay.Ref) replay.Ref {
	ref.Kind = ""
	return ref
}

func isEviction(event *replay.Event) bool {
	call := event.Call
	return event.Type == replay.Called && call.Service == "" && call.Ref.Resource == pods && call.Subresource == "eviction" && !call.DryRun
}

// isTransient reports whether a call failed in a way that says nothing about the request.
func isTransient(call *replay.Call) bool {
	return call.Fault != "" || call.Code >= replay.CodeGaveUp || call.Code == http.StatusTooManyRequests || call.Reason == "Conflict"
}

// failures holds the failed calls of a pass that no retry has made good.
type failures []*replay.Event

func (f *failures) note(event *replay.Event) {
	*f = slices.DeleteFunc(*f, func(earlier *replay.Event) bool { return reads.SameRequest(earlier.Call, event.Call) })
	if event.Call.Failed() {
		*f = append(*f, event)
	}
}

// actorPass names a pass. Pass 0 stands for all that a controller does outside its passes.
type actorPass struct {
	actor string
	pass  int
}

// keyed reports whether a pass is a reconcile or a marked pass, and not a whole process.
func keyed(run *Run, pass int) bool {
	began := run.Event(pass)
	return began != nil && began.Reconcile.Key != ""
}

// keyOf returns the key under which an object is reconciled.
func keyOf(ref replay.Ref) string { return strings.TrimPrefix(ref.Namespace+"/"+ref.Name, "/") }

// isAbout reports whether a reconcile is for the object.
func isAbout(reconcile *replay.Reconcile, ref replay.Ref) bool {
	return reconcile.Key == keyOf(ref) && (reconcile.Object.Resource == "" || reconcile.Object.Resource == ref.Resource)
}

// typed returns a stored object of a built-in kind, or nil.
func typed[T any](object *replay.Object) *T {
	if object == nil {
		return nil
	}
	// What the API server has stored always fits its own type.
	value, _ := replay.As[T](object)
	return value
}

// fieldAt returns the value at a path such as "status.failedNodes", or nil.
func fieldAt(object *replay.Object, path string) any {
	var fields map[string]any
	if plain, ok := object.Meta().(runtime.Unstructured); ok {
		fields = plain.UnstructuredContent()
	} else {
		fields = object.Fields()
	}
	value, _, _ := unstructured.NestedFieldNoCopy(fields, strings.Split(path, ".")...)
	return value
}

// storedBefore returns the target of a call as it was when the call arrived, or nil.
func storedBefore(run *Run, call *replay.Event) *replay.Object {
	for _, change := range call.Changes {
		if nameOf(change.Ref) == nameOf(call.Call.Ref) {
			return change.Before
		}
	}
	return run.State().Get(call.Call.Ref)
}
