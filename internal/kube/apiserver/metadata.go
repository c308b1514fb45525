package apiserver

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

var metadataPath = field.NewPath("metadata")

// placeInNamespace gives the object the request's namespace, unless it names another.
func (c *call) placeInNamespace(obj kinds.Object) error {
	switch namespace := obj.GetNamespace(); {
	case namespace == c.key.namespace:
	case namespace == "" || !c.kind.Namespaced:
		obj.SetNamespace(c.key.namespace)
	default:
		return badRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	return nil
}

// checkIdentity makes sure that the object is the one in the path.
func (c *call) checkIdentity(obj kinds.Object) error {
	if err := c.placeInNamespace(obj); err != nil {
		return err
	}
	switch name := obj.GetName(); name {
	case c.key.name:
		return nil
	case "":
		return badRequest("the name of the object (%s based on URL) was undeterminable: name must be provided", c.key.name)
	default:
		return badRequest("the name of the object (%s) does not match the name on the URL (%s)", name, c.key.name)
	}
}

// generateName appends five characters to a prefix, avoiding names that are taken as a real server's retries do.
func (c *call) generateName(prefix string) string {
	const alphabet, suffixLength, maxPrefixLength, tries = "bcdfghjklmnpqrstvwxz2456789", 5, 58, 8
	var name string
	for range tries {
		var suffix [suffixLength]byte
		for i := range suffix {
			suffix[i] = alphabet[c.random.IntN(len(alphabet))]
		}
		name = prefix[:min(len(prefix), maxPrefixLength)] + string(suffix[:])
		if c.table.entries[objectKey{c.key.namespace, name}] == nil {
			break
		}
	}
	return name
}

func (c *call) dropDuplicateOwners(obj kinds.Object) {
	owners := obj.GetOwnerReferences()
	if len(owners) < 2 {
		return
	}
	var kept []metav1.OwnerReference
	var dropped []string
	for _, owner := range owners {
		if slices.ContainsFunc(kept, func(o metav1.OwnerReference) bool { return o.UID == owner.UID && reflect.DeepEqual(o, owner) }) {
			dropped = append(dropped, string(owner.UID))
		} else {
			kept = append(kept, owner)
		}
	}
	if len(dropped) > 0 {
		obj.SetOwnerReferences(kept)
		c.warn(".metadata.ownerReferences contains duplicate entries; API server dedups owner references in 1.20+, " +
			"and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: " + strings.Join(dropped, ", "))
	}
}

// keepSystemFields carries over what only the server may set.
func keepSystemFields(obj, old kinds.Object) {
	if obj.GetUID() == "" {
		obj.SetUID(old.GetUID())
	}
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	if deletion := old.GetDeletionTimestamp(); deletion != nil {
		obj.SetDeletionTimestamp(deletion)
	}
	if grace := old.GetDeletionGracePeriodSeconds(); grace != nil && obj.GetDeletionGracePeriodSeconds() == nil {
		obj.SetDeletionGracePeriodSeconds(grace)
	}
	obj.SetSelfLink("")
}

func (c *call) validateNewMetadata(obj kinds.Object) field.ErrorList {
	validateName := c.rules.ValidateName
	if name, prefix := obj.GetName(), obj.GetGenerateName(); name != "" && len(validateName(name, false)) == 0 &&
		(prefix == "" || len(validateName(prefix, true)) == 0) && kinds.PlainMetadata(obj, c.kind.Namespaced) {
		return nil
	}
	errs := validation.ValidateObjectMetaAccessor(obj, c.kind.Namespaced, validateName, metadataPath)
	return append(errs, c.checkFinalizerDomains(obj, nil)...)
}

func (c *call) validateUpdatedMetadata(obj, old kinds.Object) field.ErrorList {
	if c.plainUpdate(obj, old) {
		return nil
	}
	changes := validation.ValidateObjectMetaAccessorUpdate(obj, old, metadataPath)
	if len(changes) == 0 && len(obj.GetFinalizers()) == 0 && obj.GetGenerateName() == old.GetGenerateName() {
		return nil // The checks below would add nothing.
	}
	anyName := func(name string, _ bool) []string { return content.IsPathSegmentPrefix(name) }
	errs := validation.ValidateObjectMetaAccessor(obj, c.kind.Namespaced, anyName, metadataPath)
	// A real server checks the changes for all kinds and again in the kind's own validation, and lists the causes twice.
	return slices.Concat(errs, changes, changes, c.checkFinalizerDomains(obj, old))
}

// plainUpdate spares most updates the library's validation of their metadata.
func (c *call) plainUpdate(obj, old kinds.Object) bool {
	if custom, ok := obj.(*unstructured.Unstructured); ok && crd.Equal(custom.Object["metadata"], old.(*unstructured.Unstructured).Object["metadata"]) {
		return true
	}
	sameIdentity := obj.GetName() == old.GetName() && obj.GetNamespace() == old.GetNamespace() && obj.GetUID() == old.GetUID() &&
		obj.GetGenerateName() == old.GetGenerateName() && obj.GetDeletionTimestamp().Equal(old.GetDeletionTimestamp()) &&
		ptr.Equal(obj.GetDeletionGracePeriodSeconds(), old.GetDeletionGracePeriodSeconds())
	return sameIdentity && (old.GetDeletionTimestamp() == nil || slices.Equal(obj.GetFinalizers(), old.GetFinalizers())) &&
		kinds.PlainMetadata(obj, c.kind.Namespaced)
}

// anyFinalizerGroups are the built-in groups that take a finalizer with no domain.
var anyFinalizerGroups = []string{"coordination.k8s.io", "apiextensions.k8s.io", "admissionregistration.k8s.io", "policy"}

// checkFinalizerDomains finds finalizers with no domain: an error in most built-in kinds, a warning in custom ones.
func (c *call) checkFinalizerDomains(obj, old kinds.Object) (errs field.ErrorList) {
	for i, name := range obj.GetFinalizers() {
		standard := name == string(corev1.FinalizerKubernetes) || name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
		switch {
		case standard || strings.Contains(name, "/") || slices.Contains(anyFinalizerGroups, c.kind.GVK.Group):
		case !c.kind.Custom:
			errs = append(errs, field.Invalid(metadataPath.Child("finalizers").Index(i), name, "name is neither a standard finalizer name nor is it fully qualified"))
		case old == nil || !slices.Contains(old.GetFinalizers(), name):
			wanted := "a domain-qualified finalizer name"
			if strings.Contains(name, ".") {
				wanted += " including a path (/)"
			}
			c.warn(fmt.Sprintf("metadata.finalizers: %q: prefer %s to avoid accidental conflicts with other finalizer writers", name, wanted))
		}
	}
	return errs
}
