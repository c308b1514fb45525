package kinds

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PlainMetadata recognises the usual valid metadata, in a fraction of the time that the library's validation
// takes. It does not look at the name or its prefix, and it is false for some metadata that is valid.
func PlainMetadata(obj metav1.Object, namespaced bool) bool {
	namespace := obj.GetNamespace()
	return (namespaced && plainLabel(namespace) || !namespaced && namespace == "") &&
		obj.GetGeneration() >= 0 && len(obj.GetManagedFields()) == 0 &&
		plainLabels(obj.GetLabels()) && plainAnnotations(obj.GetAnnotations()) && plainOwners(obj.GetOwnerReferences()) &&
		!slices.ContainsFunc(obj.GetFinalizers(), func(name string) bool { return !strings.Contains(name, "/") || !plainQualifiedName(name) })
}

func plainAnnotations(annotations map[string]string) bool {
	size := 0
	for key, value := range annotations {
		if !plainQualifiedName(key) {
			return false
		}
		size += len(key) + len(value)
	}
	return size <= validation.TotalAnnotationSizeLimitB
}

func plainOwners(owners []metav1.OwnerReference) bool {
	controllers := 0
	for _, owner := range owners {
		group, version, grouped := strings.Cut(owner.APIVersion, "/")
		if !grouped {
			version = group
		}
		if !plainLabel(version) || owner.Kind == "" || owner.Kind == "Event" || owner.Name == "" || owner.UID == "" {
			return false
		}
		controllers += count(isTrue(owner.Controller))
	}
	return controllers <= 1
}
