// Package kinds describes the resources that the API server serves, and each built-in kind's own rules.
package kinds

import (
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Object is a typed object of a built-in kind, or an *unstructured.Unstructured of a custom one.
type Object interface {
	runtime.Object
	metav1.Object
}

// Kind is one served version of a resource. It never changes once it is published.
type Kind struct {
	GVK        schema.GroupVersionKind
	Plural     string
	Singular   string
	ShortNames []string
	Categories []string
	Namespaced bool
	// Subresources lists those that a real server has, such as status, scale, eviction and binding.
	Subresources []string
	// Custom is set for a kind that a CustomResourceDefinition defines.
	Custom bool
	// Resource is the plural with its group, as the log names it: "pods", "deployments.apps".
	Resource string
	// New returns an empty object.
	New func() Object
	// Sectioned is set for a Go type whose protobuf fields 1, 2 and so on are its struct's, and each is a struct:
	// the metadata, then usually a spec and a status.
	Sectioned bool
	// MutatePath and ValidatePath are where controller-runtime serves the kind's admission webhooks.
	MutatePath, ValidatePath string
	// Definition is what defines a custom kind.
	Definition *apiextensionsv1.CustomResourceDefinition
	// View is set for a built-in kind whose objects are stored as another kind's.
	View *View
	Rules
}

// View converts between a kind and the kind that stores its objects: Events of events.k8s.io are core Events.
// Results have their apiVersion and kind set, and may share memory with the argument.
type View struct {
	Storage     *Kind
	ToStorage   func(obj Object) Object
	FromStorage func(stored Object) Object
}

// GVR returns the kind's group, version and plural.
func (k *Kind) GVR() schema.GroupVersionResource { return k.GVK.GroupVersion().WithResource(k.Plural) }

// WebhookPaths returns a kind's MutatePath and ValidatePath.
func WebhookPaths(gvk schema.GroupVersionKind) (mutate, validate string) {
	name := strings.ReplaceAll(gvk.Group, ".", "-") + "-" + gvk.Version + "-" + strings.ToLower(gvk.Kind)
	return "/mutate-" + name, "/validate-" + name
}

// Rules are what a kind adds to the handling that all kinds share. Any function may be nil, unless it says
// otherwise. None may change old, or keep a pointer into it that a later step changes.
type Rules struct {
	// Default fills in defaults, as decoding a request does.
	Default func(obj Object)
	// PrepareCreate, PrepareUpdate and PrepareStatusUpdate drop what the request may not set, and keep the generation.
	PrepareCreate       func(obj Object)
	PrepareUpdate       func(obj, old Object)
	PrepareStatusUpdate func(obj, old Object)
	// ValidateName checks names and prefixes. It is never nil.
	ValidateName validation.ValidateNameFunc
	// These check all but the metadata. An update calls ValidateUpdate alone.
	Validate             func(obj Object) field.ErrorList
	ValidateUpdate       func(obj, old Object) field.ErrorList
	ValidateStatusUpdate func(obj, old Object) field.ErrorList
	// Parts has the rules of each subresource other than status that reads and writes the whole object.
	Parts map[string]Part
	// Stamp follows any of the Prepare functions, and records times. On a create old is nil.
	Stamp func(obj, old Object, now time.Time)
	// Warnings lists what the server warns of when the object is created, where old is nil, or updated.
	Warnings func(obj, old Object) []string
	// Fields has a getter for each selectable field other than the name and namespace.
	Fields map[string]func(obj Object) string

	CreateOnUpdate      bool
	UnconditionalUpdate bool
	// ReturnsDeleted makes a delete answer with the object instead of a Status.
	ReturnsDeleted bool
	// NoDeleteCollection is set where the server answers a deletecollection with 405.
	NoDeleteCollection bool
	// OrphansByDefault makes a delete that names no propagation policy orphan the dependents.
	OrphansByDefault bool
	// CreateOnly is set for a kind that is a question or an order, such as a SubjectAccessReview, and is never stored.
	CreateOnly bool
}

// Part is how a subresource such as finalize or resize updates its object. Either function may be nil.
type Part struct {
	Prepare  func(obj, old Object)
	Validate func(obj, old Object) field.ErrorList
}

// Matches reports whether the object satisfies a field selector.
func (k *Kind) Matches(obj Object, selector fields.Selector) bool {
	return selector.Empty() || selector.Matches(objectFields{k, obj})
}

type objectFields struct {
	kind *Kind
	obj  Object
}

func (f objectFields) Has(name string) bool {
	return name == "metadata.name" || name == "metadata.namespace" || f.kind.Fields[name] != nil
}

func (f objectFields) Get(name string) string {
	switch name {
	case "metadata.name":
		return f.obj.GetName()
	case "metadata.namespace":
		return f.obj.GetNamespace()
	}
	if get := f.kind.Fields[name]; get != nil {
		return get(f.obj)
	}
	return ""
}
