package kinds

import (
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
)

// Scheme knows the built-in kinds, their subresources' types and the meta types. It is shared: add nothing to it.
func Scheme() *runtime.Scheme { return scheme() }

var scheme = sync.OnceValue(func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(s))
	utilruntime.Must(apiextensionsv1.AddToScheme(s))
	utilruntime.Must(metav1.AddMetaToScheme(s))
	metav1.AddToGroupVersion(s, metav1.SchemeGroupVersion)
	return s
})

// Builtin returns the kinds that kube-apiserver 1.34 stores by default, in the order of its discovery.
func Builtin() *Set { return builtin() }

const namespaced, clusterWide = true, false

var builtin = sync.OnceValue(func() *Set {
	event := define[corev1.Event](namespaced, "events ev", "", Rules{})
	autoscaler := define[autoscalingv2.HorizontalPodAutoscaler](namespaced, "horizontalpodautoscalers hpa @all", "status", Rules{})
	return (*Set)(nil).With(
		define[corev1.ConfigMap](namespaced, "configmaps cm", "", Rules{}),
		define[corev1.Endpoints](namespaced, "endpoints ep", "", Rules{}),
		event,
		define[corev1.LimitRange](namespaced, "limitranges limits", "", Rules{}),
		define[corev1.Namespace](clusterWide, "namespaces ns", "finalize status", Rules{}),
		define[corev1.Node](clusterWide, "nodes no", "proxy status", Rules{}),
		define[corev1.PersistentVolumeClaim](namespaced, "persistentvolumeclaims pvc", "status", Rules{}),
		define[corev1.PersistentVolume](clusterWide, "persistentvolumes pv", "status", Rules{}),
		define[corev1.Pod](namespaced, "pods po @all", "attach binding ephemeralcontainers eviction exec log portforward proxy resize status", Rules{}),
		define[corev1.PodTemplate](namespaced, "podtemplates", "", Rules{}),
		define[corev1.ReplicationController](namespaced, "replicationcontrollers rc @all", "scale status", Rules{}),
		define[corev1.ResourceQuota](namespaced, "resourcequotas quota", "status", Rules{}),
		define[corev1.Secret](namespaced, "secrets", "", Rules{}),
		define[corev1.ServiceAccount](namespaced, "serviceaccounts sa", "token", Rules{}),
		define[corev1.Service](namespaced, "services svc @all", "proxy status", Rules{}),

		define[appsv1.ControllerRevision](namespaced, "controllerrevisions", "", Rules{}),
		define[appsv1.DaemonSet](namespaced, "daemonsets ds @all", "status", Rules{}),
		define[appsv1.Deployment](namespaced, "deployments deploy @all", "scale status", Rules{}),
		define[appsv1.ReplicaSet](namespaced, "replicasets rs @all", "scale status", Rules{}),
		define[appsv1.StatefulSet](namespaced, "statefulsets sts @all", "scale status", Rules{}),

		viewOf(event, define[eventsv1.Event](namespaced, "events ev", "", Rules{}), eventToCore, eventFromCore),
		autoscaler,

		define[batchv1.CronJob](namespaced, "cronjobs cj @all", "status", Rules{}),
		define[batchv1.Job](namespaced, "jobs @all", "status", Rules{}),

		define[certificatesv1.CertificateSigningRequest](clusterWide, "certificatesigningrequests csr", "approval status", Rules{}),

		define[networkingv1.IngressClass](clusterWide, "ingressclasses", "", Rules{}),
		define[networkingv1.Ingress](namespaced, "ingresses ing", "status", Rules{}),
		define[networkingv1.IPAddress](clusterWide, "ipaddresses ip", "", Rules{}),
		define[networkingv1.NetworkPolicy](namespaced, "networkpolicies netpol", "", Rules{}),
		define[networkingv1.ServiceCIDR](clusterWide, "servicecidrs", "status", Rules{}),

		define[policyv1.PodDisruptionBudget](namespaced, "poddisruptionbudgets pdb", "status", Rules{}),

		define[rbacv1.ClusterRoleBinding](clusterWide, "clusterrolebindings", "", Rules{}),
		define[rbacv1.ClusterRole](clusterWide, "clusterroles", "", Rules{}),
		define[rbacv1.RoleBinding](namespaced, "rolebindings", "", Rules{}),
		define[rbacv1.Role](namespaced, "roles", "", Rules{}),

		define[storagev1.CSIDriver](clusterWide, "csidrivers", "", Rules{}),
		define[storagev1.CSINode](clusterWide, "csinodes", "", Rules{}),
		define[storagev1.CSIStorageCapacity](namespaced, "csistoragecapacities", "", Rules{}),
		define[storagev1.StorageClass](clusterWide, "storageclasses sc", "", Rules{}),
		define[storagev1.VolumeAttachment](clusterWide, "volumeattachments", "status", Rules{}),
		define[storagev1.VolumeAttributesClass](clusterWide, "volumeattributesclasses vac", "", Rules{}),

		define[admissionv1.MutatingWebhookConfiguration](clusterWide, "mutatingwebhookconfigurations @api-extensions", "", Rules{}),
		define[admissionv1.ValidatingAdmissionPolicy](clusterWide, "validatingadmissionpolicies @api-extensions", "status", Rules{}),
		define[admissionv1.ValidatingAdmissionPolicyBinding](clusterWide, "validatingadmissionpolicybindings @api-extensions", "", Rules{}),
		define[admissionv1.ValidatingWebhookConfiguration](clusterWide, "validatingwebhookconfigurations @api-extensions", "", Rules{}),

		define[apiextensionsv1.CustomResourceDefinition](clusterWide, "customresourcedefinitions crd crds @api-extensions", "status", Rules{}),
		define[schedulingv1.PriorityClass](clusterWide, "priorityclasses pc", "", Rules{}),
		define[coordinationv1.Lease](namespaced, "leases", "", Rules{}),
		define[nodev1.RuntimeClass](clusterWide, "runtimeclasses", "", Rules{}),
		define[discoveryv1.EndpointSlice](namespaced, "endpointslices", "", Rules{}),

		define[resourcev1.DeviceClass](clusterWide, "deviceclasses", "", Rules{}),
		define[resourcev1.ResourceClaim](namespaced, "resourceclaims", "status", Rules{}),
		define[resourcev1.ResourceClaimTemplate](namespaced, "resourceclaimtemplates", "", Rules{}),
		define[resourcev1.ResourceSlice](clusterWide, "resourceslices", "", Rules{}),

		define[flowcontrolv1.FlowSchema](clusterWide, "flowschemas", "status", Rules{}),
		define[flowcontrolv1.PriorityLevelConfiguration](clusterWide, "prioritylevelconfigurations", "status", Rules{}),
	)
})

// pointer is the *T that is an API object.
type pointer[T any] interface {
	*T
	Object
}

// define describes T. Its names are the plural, then any short names, then any categories, each after an @.
func define[T any, P pointer[T]](inNamespace bool, names, subresources string, rules Rules) *Kind {
	gvks, _, err := Scheme().ObjectKinds(P(new(T)))
	utilruntime.Must(err)
	words := strings.Fields(names)
	kind := &Kind{
		GVK: gvks[0], Plural: words[0], Singular: strings.ToLower(gvks[0].Kind),
		Namespaced: inNamespace, Subresources: strings.Fields(subresources),
		New:   func() Object { return P(new(T)) },
		Rules: rules,
	}
	kind.Resource = kind.GVR().GroupResource().String()
	for _, word := range words[1:] {
		if category, ok := strings.CutPrefix(word, "@"); ok {
			kind.Categories = append(kind.Categories, category)
		} else {
			kind.ShortNames = append(kind.ShortNames, word)
		}
	}
	return kind
}

func viewOf[Seen, Stored Object](storage, kind *Kind, to func(Seen) Stored, from func(Stored) Seen) *Kind {
	as := func(k *Kind, obj Object) Object {
		obj.GetObjectKind().SetGroupVersionKind(k.GVK)
		return obj
	}
	kind.View = &View{
		Storage:     storage,
		ToStorage:   func(obj Object) Object { return as(storage, to(obj.(Seen))) },
		FromStorage: func(obj Object) Object { return as(kind, from(obj.(Stored))) },
	}
	return kind
}
