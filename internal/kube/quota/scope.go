package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Covers reports whether an object is within all of a quota's scopes.
func Covers(spec *corev1.ResourceQuotaSpec, obj kinds.Object) bool {
	for _, scope := range spec.Scopes {
		if !within(corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists}, obj) {
			return false
		}
	}
	return spec.ScopeSelector == nil || !slices.ContainsFunc(spec.ScopeSelector.MatchExpressions,
		func(scope corev1.ScopedResourceSelectorRequirement) bool { return !within(scope, obj) })
}

func within(scope corev1.ScopedResourceSelectorRequirement, obj kinds.Object) bool {
	if claim, ok := obj.(*corev1.PersistentVolumeClaim); ok {
		return scope.ScopeName == corev1.ResourceQuotaScopeVolumeAttributesClass &&
			selects(scope, ptr.Deref(claim.Spec.VolumeAttributesClassName, ""))
	}
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return false
	}
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return pod.Spec.ActiveDeadlineSeconds != nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return pod.Spec.ActiveDeadlineSeconds == nil
	case corev1.ResourceQuotaScopeBestEffort:
		return pod.Status.QOSClass == corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return pod.Status.QOSClass != corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopePriorityClass:
		return selects(scope, pod.Spec.PriorityClassName)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return looksAcrossNamespaces(ptr.Deref(pod.Spec.Affinity, corev1.Affinity{}))
	}
	return false
}

func selects(scope corev1.ScopedResourceSelectorRequirement, class string) bool {
	switch scope.Operator {
	case corev1.ScopeSelectorOpIn:
		return class != "" && slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpNotIn:
		return class == "" || !slices.Contains(scope.Values, class)
	case corev1.ScopeSelectorOpDoesNotExist:
		return class == ""
	}
	return class != ""
}

func looksAcrossNamespaces(affinity corev1.Affinity) bool {
	crosses := func(term corev1.PodAffinityTerm) bool {
		return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
	}
	return slices.ContainsFunc([]*corev1.PodAffinity{affinity.PodAffinity,
		(*corev1.PodAffinity)(affinity.PodAntiAffinity)},
		func(terms *corev1.PodAffinity) bool {
			return terms != nil && (slices.ContainsFunc(terms.RequiredDuringSchedulingIgnoredDuringExecution, crosses) ||
				slices.ContainsFunc(terms.PreferredDuringSchedulingIgnoredDuringExecution,
					func(w corev1.WeightedPodAffinityTerm) bool { return crosses(w.PodAffinityTerm) }))
		})
}
