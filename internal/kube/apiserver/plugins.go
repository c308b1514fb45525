package apiserver

import (
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// runPlugins does what kube-apiserver's default mutating admission plugins do. ServiceAccount is off, as in envtest.
func (c *call) runPlugins(a *admission) error {
	c.fillLimits(a)
	if c.req.Subresource != "" {
		return nil
	}
	if pod, ok := a.obj.(*corev1.Pod); ok {
		return c.admitPod(a, pod)
	}
	if a.operation != admissionv1.Create {
		return nil
	}
	switch obj := a.obj.(type) {
	case *corev1.Node:
		notReady := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
		if !slices.ContainsFunc(obj.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&notReady) }) {
			obj.Spec.Taints = append(obj.Spec.Taints, notReady)
		}
	case *corev1.PersistentVolumeClaim:
		if _, named := obj.Annotations[corev1.BetaStorageClassAnnotation]; !named && obj.Spec.StorageClassName == nil {
			obj.Spec.StorageClassName = c.defaultClass(storageClasses, kinds.IsDefaultStorageClass)
		}
		addFinalizer(obj, "kubernetes.io/pvc-protection")
	case *certificatesv1.CertificateSigningRequest:
		if !c.loading() {
			c.nameRequester(obj)
		}
	case *corev1.PersistentVolume:
		addFinalizer(obj, "kubernetes.io/pv-protection")
	case *storagev1.VolumeAttributesClass:
		addFinalizer(obj, "kubernetes.io/vac-protection")
	case *networkingv1.Ingress:
		if _, named := obj.Annotations["kubernetes.io/ingress.class"]; !named && obj.Spec.IngressClassName == nil {
			obj.Spec.IngressClassName = c.defaultClass("ingressclasses.networking.k8s.io", isDefaultIngressClass)
		}
	}
	return nil
}

func addFinalizer(obj kinds.Object, name string) {
	if !slices.Contains(obj.GetFinalizers(), name) {
		obj.SetFinalizers(append(obj.GetFinalizers(), name))
	}
}

func isDefaultIngressClass(class metav1.Object) bool {
	return class.GetAnnotations()[networkingv1.AnnotationIsDefaultIngressClass] == "true"
}

// defaultClass names the newest class that is marked as the default, if any.
func (s *Server) defaultClass(resource string, isDefault func(metav1.Object) bool) *string {
	var newest kinds.Object
	for _, e := range s.tables[resource].in("") {
		if isDefault(e.obj) && (newest == nil || e.obj.GetCreationTimestamp().After(newest.GetCreationTimestamp().Time)) {
			newest = e.obj
		}
	}
	if newest == nil {
		return nil
	}
	return ptr.To(newest.GetName())
}

func (c *call) admitPod(a *admission, pod *corev1.Pod) error {
	for _, taint := range [...]string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == taint || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: ptr.To[int64](300),
			})
		}
	}
	if old, ok := a.old.(*corev1.Pod); ok {
		if pod.Spec.Priority == nil {
			pod.Spec.Priority = old.Spec.Priority
		}
		if pod.Spec.PreemptionPolicy == nil {
			pod.Spec.PreemptionPolicy = old.Spec.PreemptionPolicy
		}
		return nil
	}
	if err := c.resolvePriority(a, pod); err != nil {
		return err
	}
	return c.resolveRuntimeClass(a, pod)
}

// defaultPriorityClass returns the lowest class marked as the global default, or nil.
func (s *Server) defaultPriorityClass() (lowest *schedulingv1.PriorityClass) {
	for _, e := range s.tables[priorityClasses].in("") {
		if class := e.obj.(*schedulingv1.PriorityClass); class.GlobalDefault && (lowest == nil || class.Value < lowest.Value) {
			lowest = class
		}
	}
	return lowest
}

func (c *call) resolvePriority(a *admission, pod *corev1.Pod) error {
	class := c.defaultPriorityClass()
	if name := pod.Spec.PriorityClassName; name != "" {
		var found bool
		if class, found = c.Get(priorityClasses, "", name).(*schedulingv1.PriorityClass); !found {
			return c.forbidden(a, "no PriorityClass with name %v was found", name)
		}
	}
	priority, policy := int32(0), corev1.PreemptLowerPriority
	if class != nil {
		pod.Spec.PriorityClassName, priority, policy = class.Name, class.Value, ptr.Deref(class.PreemptionPolicy, policy)
	}
	if given := pod.Spec.Priority; given != nil && *given != priority {
		return c.forbidden(a, "the integer value of priority (%d) must not be provided in pod spec; priority admission controller computed %d from the given PriorityClass name", *given, priority)
	}
	if given := pod.Spec.PreemptionPolicy; given != nil && *given != policy {
		return c.forbidden(a, "the string value of PreemptionPolicy (%s) must not be provided in pod spec; priority admission controller computed %s from the given PriorityClass name", *given, policy)
	}
	pod.Spec.Priority, pod.Spec.PreemptionPolicy = &priority, &policy
	return nil
}

func (c *call) resolveRuntimeClass(a *admission, pod *corev1.Pod) error {
	class := &nodev1.RuntimeClass{}
	if name := pod.Spec.RuntimeClassName; name != nil {
		var found bool
		if class, found = c.Get("runtimeclasses.node.k8s.io", "", *name).(*nodev1.RuntimeClass); !found {
			return c.forbidden(a, "pod rejected: RuntimeClass %q not found", *name)
		}
	}
	switch {
	case class.Overhead == nil && len(pod.Spec.Overhead) > 0:
		return c.forbidden(a, "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")
	case class.Overhead == nil:
	case len(pod.Spec.Overhead) > 0 && !equality.Semantic.DeepEqual(pod.Spec.Overhead, class.Overhead.PodFixed):
		return c.forbidden(a, "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")
	default:
		pod.Spec.Overhead = class.Overhead.PodFixed.DeepCopy()
	}
	if class.Scheduling == nil {
		return nil
	}
	selector := map[string]string{}
	maps.Copy(selector, pod.Spec.NodeSelector)
	for _, key := range slices.Sorted(maps.Keys(class.Scheduling.NodeSelector)) {
		wanted := class.Scheduling.NodeSelector[key]
		if own, ok := selector[key]; ok && own != wanted {
			return c.forbidden(a, "conflict: runtimeClass.scheduling.nodeSelector[%s] = %s; pod.spec.nodeSelector[%[1]s] = %[3]s", key, wanted, own)
		}
		selector[key] = wanted
	}
	pod.Spec.NodeSelector = selector
	for _, toleration := range class.Scheduling.Tolerations {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) }) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
		}
	}
	return nil
}

// checkWithPlugins does what the default validating plugins do.
func (c *call) checkWithPlugins(a *admission) error {
	if c.req.Subresource != "" {
		return nil
	}
	if class, ok := a.old.(*schedulingv1.PriorityClass); ok && a.obj == nil && kinds.SystemPriorities[class.Name] != 0 {
		return c.forbidden(a, "this is a system priority class and cannot be deleted")
	}
	switch obj := a.obj.(type) {
	case *certificatesv1.CertificateSigningRequest:
		if a.old == nil && obj.Spec.SignerName == certificatesv1.KubeAPIServerClientSignerName {
			if request, err := kinds.ParseSigningRequest(obj.Spec.Request); err == nil && slices.Contains(request.Subject.Organization, "system:masters") {
				return c.forbidden(a, "use of %s signer with system:masters group is not allowed", obj.Spec.SignerName)
			}
		}
	case *schedulingv1.PriorityClass:
		if other := c.defaultPriorityClass(); obj.GlobalDefault && other != nil && (a.old == nil || other.Name != obj.Name) {
			return c.forbidden(a, "PriorityClass %v is already marked as default. Only one default can exist", other.Name)
		}
	case *corev1.PersistentVolumeClaim:
		old, _ := a.old.(*corev1.PersistentVolumeClaim)
		if old == nil || !grows(obj, old) {
			return nil
		}
		if old.Status.Phase != corev1.ClaimBound {
			return c.forbidden(a, "Only bound persistent volume claims can be expanded")
		}
		name, annotated := old.Annotations[corev1.BetaStorageClassAnnotation]
		if !annotated {
			name = ptr.Deref(old.Spec.StorageClassName, "")
		}
		if class, found := c.Get(storageClasses, "", name).(*storagev1.StorageClass); !found || !ptr.Deref(class.AllowVolumeExpansion, false) {
			return c.forbidden(a, "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize")
		}
	}
	return nil
}

func grows(claim, old *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.Resources.Requests.Storage().Cmp(*old.Spec.Resources.Requests.Storage()) > 0
}
