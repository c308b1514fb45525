package kinds

import (
	"reflect"
	"strconv"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	aggregatorv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// Scheme knows the built-in kinds, their subresources' types and the meta types. It is shared: add nothing to it.
func Scheme() *runtime.Scheme { return scheme() }

var scheme = sync.OnceValue(func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(s))
	utilruntime.Must(apiextensionsv1.AddToScheme(s))
	utilruntime.Must(aggregatorv1.AddToScheme(s))
	utilruntime.Must(metav1.AddMetaToScheme(s))
	metav1.AddToGroupVersion(s, metav1.SchemeGroupVersion)
	return s
})

// Builtin returns the kinds that kube-apiserver 1.34 serves by default, in the order of its discovery.
func Builtin() *Set { return builtin() }

const namespaced, clusterWide = true, false

var builtin = sync.OnceValue(func() *Set {
	event := define(namespaced, "events ev", "", coreEventRules)
	autoscalers := define(namespaced, "horizontalpodautoscalers hpa @all", "status", autoscalerRules)
	return (*Set)(nil).With(
		define(namespaced, "bindings", "", rules[corev1.Binding]{createOnly: true}),
		define(namespaced, "configmaps cm", "", configMapRules),
		define(namespaced, "endpoints ep", "", endpointsRules),
		event,
		define(namespaced, "limitranges limits", "", limitRangeRules),
		define(clusterWide, "namespaces ns", "finalize status", namespaceRules),
		define(clusterWide, "nodes no", "proxy status", nodeRules),
		define(namespaced, "persistentvolumeclaims pvc", "status", claimRules),
		define(clusterWide, "persistentvolumes pv", "status", persistentVolumeRules),
		define(namespaced, "pods po @all", "attach binding ephemeralcontainers eviction exec log portforward proxy resize status", podRules),
		define(namespaced, "podtemplates", "", podTemplateRules),
		define(namespaced, "replicationcontrollers rc @all", "scale status", replicationControllerRules),
		define(namespaced, "resourcequotas quota", "status", quotaRules),
		define(namespaced, "secrets", "", secretRules),
		define(namespaced, "serviceaccounts sa", "token", serviceAccountRules),
		define(namespaced, "services svc @all", "proxy status", serviceRules),

		define(clusterWide, "apiservices @api-extensions", "status", apiServiceRules),

		define(namespaced, "controllerrevisions", "", controllerRevisionRules),
		define(namespaced, "daemonsets ds @all", "status", daemonSetRules),
		define(namespaced, "deployments deploy @all", "scale status", deploymentRules),
		define(namespaced, "replicasets rs @all", "scale status", replicaSetRules),
		define(namespaced, "statefulsets sts @all", "scale status", statefulSetRules),

		viewOf(event, define(namespaced, "events ev", "", eventRules), eventToCore, eventFromCore),

		define(clusterWide, "selfsubjectreviews", "", rules[authenticationv1.SelfSubjectReview]{createOnly: true}),
		define(clusterWide, "tokenreviews", "", rules[authenticationv1.TokenReview]{createOnly: true}),
		define(namespaced, "localsubjectaccessreviews", "", rules[authorizationv1.LocalSubjectAccessReview]{createOnly: true}),
		define(clusterWide, "selfsubjectaccessreviews", "", rules[authorizationv1.SelfSubjectAccessReview]{createOnly: true}),
		define(clusterWide, "selfsubjectrulesreviews", "", rules[authorizationv1.SelfSubjectRulesReview]{createOnly: true}),
		define(clusterWide, "subjectaccessreviews", "", rules[authorizationv1.SubjectAccessReview]{createOnly: true}),

		autoscalers,
		viewOf(autoscalers, define(namespaced, "horizontalpodautoscalers hpa @all", "status", autoscalerV1Rules), autoscalerToV2, autoscalerFromV2),

		define(namespaced, "cronjobs cj @all", "status", cronJobRules),
		define(namespaced, "jobs @all", "status", jobRules),

		define(clusterWide, "certificatesigningrequests csr", "approval status", signingRequestRules),

		define(clusterWide, "ingressclasses", "", ingressClassRules),
		define(namespaced, "ingresses ing", "status", ingressRules),
		define(clusterWide, "ipaddresses ip", "", rules[networkingv1.IPAddress]{name: segmentName}),
		define(namespaced, "networkpolicies netpol", "", networkPolicyRules),
		define(clusterWide, "servicecidrs", "status", serviceCIDRRules),

		define(namespaced, "poddisruptionbudgets pdb", "status", budgetRules),

		define(clusterWide, "clusterrolebindings", "", clusterRoleBindingRules),
		define(clusterWide, "clusterroles", "", clusterRoleRules),
		define(namespaced, "rolebindings", "", roleBindingRules),
		define(namespaced, "roles", "", roleRules),

		define(clusterWide, "csidrivers", "", csiDriverRules),
		define(clusterWide, "csinodes", "", csiNodeRules),
		define(namespaced, "csistoragecapacities", "", storageCapacityRules),
		define(clusterWide, "storageclasses sc", "", storageClassRules),
		define(clusterWide, "volumeattachments", "status", volumeAttachmentRules),
		define(clusterWide, "volumeattributesclasses vac", "", volumeAttributesClassRules),

		define(clusterWide, "mutatingwebhookconfigurations @api-extensions", "", mutatingWebhookRules),
		define(clusterWide, "validatingadmissionpolicies @api-extensions", "status", admissionPolicyRules),
		define(clusterWide, "validatingadmissionpolicybindings @api-extensions", "", admissionPolicyBindingRules),
		define(clusterWide, "validatingwebhookconfigurations @api-extensions", "", validatingWebhookRules),

		define(clusterWide, "customresourcedefinitions crd crds @api-extensions", "status", rules[apiextensionsv1.CustomResourceDefinition]{needsVersion: true}),
		define(clusterWide, "priorityclasses pc", "", priorityClassRules),
		define(namespaced, "leases", "", leaseRules),
		define(clusterWide, "runtimeclasses", "", runtimeClassRules),
		define(namespaced, "endpointslices", "", endpointSliceRules),

		define(clusterWide, "deviceclasses", "", deviceClassRules),
		define(namespaced, "resourceclaims", "status", resourceClaimRules),
		define(namespaced, "resourceclaimtemplates", "", resourceClaimTemplateRules),
		define(clusterWide, "resourceslices", "", resourceSliceRules),

		define(clusterWide, "flowschemas", "status", flowSchemaRules),
		define(clusterWide, "prioritylevelconfigurations", "status", priorityLevelRules),
	)
})

// pointer is the *T that is an API object.
type pointer[T any] interface {
	*T
	Object
}

// define describes T. Its names are the plural, then any short names, then any categories, each after an @.
func define[T any, P pointer[T]](inNamespace bool, names, subresources string, own rules[T]) *Kind {
	gvks, _, err := Scheme().ObjectKinds(P(new(T)))
	utilruntime.Must(err)
	words := strings.Fields(names)
	kind := &Kind{
		GVK: gvks[0], Plural: words[0], Singular: strings.ToLower(gvks[0].Kind),
		Namespaced: inNamespace, Subresources: strings.Fields(subresources),
		New:   func() Object { return P(new(T)) },
		Rules: untyped[T, P](own),
	}
	kind.Resource, kind.Sectioned = kind.GVR().GroupResource().String(), sectioned(reflect.TypeFor[T]())
	kind.MutatePath, kind.ValidatePath = WebhookPaths(kind.GVK)
	for _, word := range words[1:] {
		if category, ok := strings.CutPrefix(word, "@"); ok {
			kind.Categories = append(kind.Categories, category)
		} else {
			kind.ShortNames = append(kind.ShortNames, word)
		}
	}
	return kind
}

func sectioned(t reflect.Type) bool {
	for i := 1; i < t.NumField(); i++ { // The first is TypeMeta, which is not encoded.
		if field := t.Field(i); field.Type.Kind() != reflect.Struct || !strings.HasPrefix(field.Tag.Get("protobuf"), "bytes,"+strconv.Itoa(i)+",") {
			return false
		}
	}
	return true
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
