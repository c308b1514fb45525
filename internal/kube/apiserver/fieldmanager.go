package apiserver

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// builtinTypes parses a large schema, so it waits until an object needs managedFields.
var builtinTypes = sync.OnceValues(func() (managedfields.TypeConverter, error) {
	return applyconfigurations.NewTypeConverter(kinds.Scheme()), nil
})

func (c *call) fieldManager(kind *kinds.Kind, subresource string) (*managedfields.FieldManager, error) {
	schemas := builtinTypes
	if kind.Custom {
		schemas = c.table.definition.TypeConverter
	} else if kind.Resource == definitions || kind.Resource == kinds.APIServices {
		schemas = crd.TypeConverter
	}
	converter, err := schemas()
	if err != nil {
		return nil, err
	}
	ignored := map[fieldpath.APIVersion]*fieldpath.Set{fieldpath.APIVersion(kind.GVK.GroupVersion().String()): resetFields(kind, subresource)}
	adapter := versions{c}
	return managedfields.NewDefaultCRDFieldManager(orderedTypes{converter}, adapter, adapter, adapter, kind.GVK, kind.GVK.GroupVersion(), subresource, fieldpath.NewExcludeFilterSetMap(ignored))
}

var statusKeepsMetadata = []string{"apiservices", "customresourcedefinitions", "flowschemas", "prioritylevelconfigurations", "validatingadmissionpolicies", "volumeattachments"}

// resetFields returns the fields that a write to the subresource cannot change, and so cannot come to own.
func resetFields(kind *kinds.Kind, subresource string) *fieldpath.Set {
	path := fieldpath.MakePathOrDie
	switch {
	case !slices.Contains(kind.Subresources, "status"):
		return fieldpath.NewSet()
	case subresource != "status":
		return fieldpath.NewSet(path("status"))
	case !kind.Custom && slices.Contains(statusKeepsMetadata, kind.Plural):
		return fieldpath.NewSet(path("metadata"), path("spec"))
	case kind.Resource == pods:
		return fieldpath.NewSet(path("spec"), path("metadata", "deletionTimestamp"), path("metadata", "ownerReferences"))
	case kind.Resource == "deployments.apps":
		return fieldpath.NewSet(path("spec"), path("metadata", "labels"))
	}
	return fieldpath.NewSet(path("spec"))
}

// versions is the scheme that a field manager sees: the versions of one call's resource.
type versions struct{ c *call }

func (v versions) kind(gvk schema.GroupVersionKind) (*kinds.Kind, error) {
	if definition := v.c.table.definition; definition != nil {
		if version := definition.Version(gvk.Version); version != nil {
			return version.Kind, nil
		}
	} else if kind := kinds.Builtin().ByGVK(gvk); kind != nil {
		return kind, nil
	}
	return nil, runtime.NewNotRegisteredErrForKind("reconsim", gvk)
}

func (v versions) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	kind, err := v.kind(gvk)
	if err != nil {
		return nil, err
	}
	return emptyObject(kind), nil
}

func (v versions) Default(obj runtime.Object) { v.c.setDefaults(obj.(kinds.Object)) }

func (v versions) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	from := in.GetObjectKind().GroupVersionKind()
	gvk := target.(schema.GroupVersion).WithKind(from.Kind)
	if merged, ok := in.(*unstructured.Unstructured); ok && !v.c.kind.Custom {
		typed, err := v.New(from)
		if err != nil {
			return nil, err
		}
		if err := fromUnstructured(merged.Object, typed.(kinds.Object)); err != nil {
			return nil, fmt.Errorf("unable to convert unstructured object to %v: %w", from, err)
		}
		in = typed
	}
	if gvk == from {
		return in, nil
	}
	to, err := v.kind(gvk)
	if err != nil {
		return nil, err
	}
	return v.c.convert(v.c.table, in.(kinds.Object), to)
}

var errUnusedConversion = errors.New("a field manager converts only whole objects")

func (versions) Convert(_, _, _ any) error { return errUnusedConversion }

func (versions) ConvertFieldLabel(schema.GroupVersionKind, string, string) (string, string, error) {
	return "", "", errUnusedConversion
}

// updatedFields returns the managedFields that an ordinary write leaves. If they cannot be worked out
// they are dropped, as a real server drops them.
func (c *call) updatedFields(w write, before []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	live := emptyObject(w.kind)
	if w.live != nil {
		live = shallowCopy(w.live)
		live.SetManagedFields(before)
	}
	entries, err := c.rememberedUpdate(w, live)
	if err != nil {
		return nil
	}
	if w.subresource == "scale" {
		// A Scale leaves out a zero, so scaling to zero removes the field instead of claiming it.
		if scale, err := c.newCall(w.kind, c.req, nil).scaleOrBlank(w.sent); err == nil && scale.Spec.Replicas == 0 {
			entries = slices.DeleteFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return e.Subresource == "scale" && e.Manager == w.manager })
		}
	}
	return restamp(entries, w.time, slices.Concat(before, w.sent.GetManagedFields()))
}

// ownersAfter has the field manager work out the managedFields of a write on live.
func (c *call) ownersAfter(w write, live kinds.Object) ([]metav1.ManagedFieldsEntry, error) {
	manager, err := c.fieldManager(w.kind, w.subresource)
	if err != nil {
		return nil, err
	}
	result, err := manager.Update(live, shallowCopy(w.sent), w.manager)
	if err != nil {
		return nil, err
	}
	return result.(kinds.Object).GetManagedFields(), nil
}

// trackUnstored gives a review or a token request the managedFields that a real server's answer has.
func (c *call) trackUnstored(obj kinds.Object) {
	if !c.options.ManagedFields {
		return
	}
	gvk, scheme := obj.GetObjectKind().GroupVersionKind(), kinds.Scheme()
	manager, err := managedfields.NewDefaultFieldManager(managedfields.NewDeducedTypeConverter(), scheme, scheme, scheme, gvk, gvk.GroupVersion(), c.req.Subresource, nil)
	if err == nil {
		live := newLike(obj)
		live.GetObjectKind().SetGroupVersionKind(gvk)
		tracked := manager.UpdateNoErrors(live, shallowCopy(obj), c.manager()).(kinds.Object)
		obj.SetManagedFields(restamp(tracked.GetManagedFields(), c.now(), nil))
	}
}
