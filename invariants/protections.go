package invariants

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/text/words"
)

// Eviction holds the parameters of [NonEvictableNeverEvicted]. The zero value protects what
// the Kubernetes descheduler's default evictor does.
type Eviction struct {
	// Controller and Reconciler narrow whose evictions count.
	Controller string `json:"controller,omitempty"`
	Reconciler string `json:"reconciler,omitempty"`
	// Protections replaces the default set: mirror, static, terminating, daemonSet,
	// localStorage, priority and ownerless.
	Protections []string `json:"protections,omitempty"`
	// Enable adds protections: pvc, resourceClaims, withoutBudget and preferNoEviction.
	Enable []string `json:"enable,omitempty"`
	// Disable takes protections away. Disabling ownerless frees only Failed pods.
	Disable []string `json:"disable,omitempty"`
	// PriorityThreshold is the lowest protected priority. The default is 2,000,000,000.
	PriorityThreshold *int32 `json:"priorityThreshold,omitempty"`
	// MinAge protects younger pods, and MinReplicas those whose owner has fewer pods.
	MinAge      metav1.Duration `json:"minAge,omitzero"`
	MinReplicas int             `json:"minReplicas,omitempty"`
	// Selector protects the pods that are outside this label selector.
	Selector string `json:"selector,omitempty"`
	// Annotations protects the pods that have one of these annotations with this value.
	Annotations map[string]string `json:"annotations,omitempty"`
	// Override is the annotation that lifts every protection, or "none".
	// The default is descheduler.alpha.kubernetes.io/evict.
	Override string `json:"override,omitempty"`
}

const (
	annotationPrefix = "descheduler.alpha.kubernetes.io/"
	criticalPriority = 2_000_000_000
	withoutBudget    = "withoutBudget"
)

var defaultProtections = []string{"mirror", "static", "terminating", "daemonSet", "localStorage", "priority", "ownerless"}

type protection struct {
	// reason completes "the pod ...".
	reason  string
	applies func(p *Eviction, pod *corev1.Pod) bool
}

var protections = map[string]protection{
	"mirror": {"is a mirror pod", func(_ *Eviction, pod *corev1.Pod) bool {
		return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
	}},
	"static": {"is a static pod", func(_ *Eviction, pod *corev1.Pod) bool {
		source, found := pod.Annotations["kubernetes.io/config.source"]
		return found && source != "api"
	}},
	"terminating": {"is terminating", func(_ *Eviction, pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }},
	"daemonSet": {"belongs to a DaemonSet", func(_ *Eviction, pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "DaemonSet" })
	}},
	"localStorage": {"uses local storage", func(_ *Eviction, pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil || v.HostPath != nil })
	}},
	"priority": {"has a protected priority", func(p *Eviction, pod *corev1.Pod) bool {
		priority := pod.Spec.Priority
		return priority != nil && (*priority >= criticalPriority || p.PriorityThreshold != nil && *priority >= *p.PriorityThreshold)
	}},
	"ownerless": {"has no owner", func(p *Eviction, pod *corev1.Pod) bool {
		return len(pod.OwnerReferences) == 0 && (pod.Status.Phase != corev1.PodFailed || !slices.Contains(p.Disable, "ownerless"))
	}},
	"pvc": {"uses a PersistentVolumeClaim", func(_ *Eviction, pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
	}},
	"resourceClaims": {"uses a resource claim", func(_ *Eviction, pod *corev1.Pod) bool { return len(pod.Spec.ResourceClaims) > 0 }},
	"preferNoEviction": {"asks not to be evicted", func(_ *Eviction, pod *corev1.Pod) bool {
		return metav1.HasAnnotation(pod.ObjectMeta, annotationPrefix+"prefer-no-eviction")
	}},
	// This one depends on other objects, so evictions decides it.
	withoutBudget: {reason: "has no disruption budget"},
}

// Validate reports a mistake in the parameters.
func (p Eviction) Validate() error {
	for _, name := range slices.Concat(p.Protections, p.Enable, p.Disable) {
		if _, known := protections[name]; !known {
			return fmt.Errorf("unknown protection %q; %s", name, words.Suggest(name, slices.Sorted(maps.Keys(protections))))
		}
	}
	if _, err := labels.Parse(p.Selector); err != nil {
		return fmt.Errorf("selector: %w", err)
	}
	return nil
}

// active returns the names of the protections that are on.
func (p *Eviction) active() []string {
	base := p.Protections
	if base == nil {
		base = defaultProtections
	}
	return slices.DeleteFunc(slices.Concat(base, p.Enable), func(name string) bool {
		return name != "ownerless" && slices.Contains(p.Disable, name)
	})
}

func (p *Eviction) overridden(pod *corev1.Pod) bool {
	return metav1.HasAnnotation(pod.ObjectMeta, cmp.Or(p.Override, annotationPrefix+"evict"))
}
