// Package crd holds the rules of CustomResourceDefinitions and of the objects that they define.
//
// Validating and compiling a large schema takes far longer than a simulated run, so the results are
// shared between runs by content, and each part is compiled only when an object first needs it.
package crd

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Definition is a valid CustomResourceDefinition, ready to serve. It is immutable and safe for concurrent use.
type Definition struct {
	// Served has the preferred version first. Storage need not be among them.
	Served  []*kinds.Kind
	Storage *kinds.Kind
	// TypeConverter gives the schemas of all versions to server-side apply.
	TypeConverter func() (managedfields.TypeConverter, error)

	source   *apiextensionsv1.CustomResourceDefinition
	versions map[string]*Version
}

// Version is one version of a definition.
type Version struct {
	Kind *kinds.Kind
	// Scale is nil if there is no scale subresource.
	Scale *apiextensionsv1.CustomResourceSubresourceScale
	// Deprecation is the warning that every request gets, if any.
	Deprecation string

	hasStatus bool
	shape     func() *shape
	checks    func() *checks
}

type digest = [sha256.Size]byte

func digestOf(definition *apiextensionsv1.CustomResourceDefinition) digest {
	data, err := definition.Marshal()
	utilruntime.Must(err) // No field of a definition can fail to encode.
	return sha256.Sum256(data)
}

var compiled = NewCache[digest, *Definition]()

// Compile returns the same Definition for all valid definitions with the same spec and accepted names.
// It keeps the argument's spec, which must not change.
func Compile(definition *apiextensionsv1.CustomResourceDefinition) *Definition {
	source := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: definition.Name}, Spec: definition.Spec}
	if accepted := definition.Status.AcceptedNames; accepted.Kind != "" {
		source.Spec.Names = accepted
	}
	d, _ := compiled.Get(digestOf(source), func() (*Definition, error) { return newDefinition(source), nil })
	return d
}

func newDefinition(source *apiextensionsv1.CustomResourceDefinition) *Definition {
	d := &Definition{source: source, versions: map[string]*Version{}}
	d.TypeConverter = sync.OnceValues(d.newTypeConverter)
	for i := range source.Spec.Versions {
		spec := &source.Spec.Versions[i]
		v := d.newVersion(spec)
		d.versions[spec.Name] = v
		if spec.Served {
			d.Served = append(d.Served, v.Kind)
		}
		if spec.Storage {
			d.Storage = v.Kind
		}
	}
	slices.SortFunc(d.Served, func(a, b *kinds.Kind) int {
		return version.CompareKubeAwareVersionStrings(b.GVK.Version, a.GVK.Version)
	})
	return d
}

func (d *Definition) newVersion(spec *apiextensionsv1.CustomResourceDefinitionVersion) *Version {
	names := d.source.Spec.Names
	gvk := schema.GroupVersionKind{Group: d.source.Spec.Group, Version: spec.Name, Kind: names.Kind}
	v := &Version{Deprecation: d.deprecation(spec)}
	v.shape = sync.OnceValue(func() *shape { return newShape(spec.Schema) })
	v.checks = sync.OnceValue(func() *checks { return newChecks(v.shape()) })
	validateCreate := remembering(func(obj, _ kinds.Object) field.ErrorList { return v.validate(obj) })
	v.Kind = &kinds.Kind{
		GVK: gvk, Plural: names.Plural, Singular: names.Singular, ShortNames: names.ShortNames, Categories: names.Categories,
		Namespaced: d.source.Spec.Scope == apiextensionsv1.NamespaceScoped, Custom: true, Resource: d.source.Name,
		Definition: d.source,
		New: func() kinds.Object {
			obj := &unstructured.Unstructured{}
			obj.SetGroupVersionKind(gvk)
			return obj
		},
		Rules: kinds.Rules{
			ValidateName: kinds.SubdomainName,
			Default:      v.setDefaults, PrepareCreate: v.prepareCreate, PrepareUpdate: v.prepareUpdate, PrepareStatusUpdate: prepareStatusUpdate,
			Validate:       func(obj kinds.Object) field.ErrorList { return validateCreate(obj, obj) },
			ValidateUpdate: remembering(v.validateUpdate), ValidateStatusUpdate: remembering(v.validateStatusUpdate),
			Fields: selectable(spec.SelectableFields),
		},
	}
	v.Kind.MutatePath, v.Kind.ValidatePath = kinds.WebhookPaths(gvk)
	if subresources := spec.Subresources; subresources != nil {
		if v.Scale = subresources.Scale; v.Scale != nil {
			v.Kind.Subresources = append(v.Kind.Subresources, "scale")
		}
		if v.hasStatus = subresources.Status != nil; v.hasStatus {
			v.Kind.Subresources = append(v.Kind.Subresources, "status")
		}
	}
	return v
}

func (d *Definition) deprecation(spec *apiextensionsv1.CustomResourceDefinitionVersion) string {
	if !spec.Deprecated || spec.DeprecationWarning != nil {
		return ptr.Deref(spec.DeprecationWarning, "")
	}
	group, kind, newest := d.source.Spec.Group, d.source.Spec.Names.Kind, spec.Name
	for _, other := range d.source.Spec.Versions {
		if other.Served && !other.Deprecated && version.CompareKubeAwareVersionStrings(other.Name, newest) > 0 {
			newest = other.Name
		}
	}
	warning := fmt.Sprintf("%s/%s %s is deprecated", group, spec.Name, kind)
	if newest != spec.Name {
		warning += fmt.Sprintf("; use %s/%s %s", group, newest, kind)
	}
	return warning
}

// Path splits a definition's path to a field, such as ".spec.replicas".
func Path(jsonPath string) []string { return strings.Split(strings.TrimPrefix(jsonPath, "."), ".") }

func selectable(fields []apiextensionsv1.SelectableField) map[string]func(kinds.Object) string {
	getters := map[string]func(kinds.Object) string{}
	for _, selected := range fields {
		path := Path(selected.JSONPath)
		getters[strings.Join(path, ".")] = func(obj kinds.Object) string {
			if value, _, _ := unstructured.NestedFieldNoCopy(content(obj), path...); value != nil {
				return fmt.Sprint(value)
			}
			return ""
		}
	}
	return getters
}

// Version returns a version, served or not, or nil.
func (d *Definition) Version(name string) *Version { return d.versions[name] }
