package controlplane

import (
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Settings are what the flags that a suite gives its API server come to.
type Settings struct {
	// allowsAll switches authorization off.
	allowsAll bool
	// OwnerReferences switches the plugin OwnerReferencesPermissionEnforcement on.
	OwnerReferences bool
	// NotModelled lists the settings that would change a real server's answers, and change nothing here.
	NotModelled []string
}

// harmless holds the beginnings of flags that say where a server listens, logs and stores, or how much it takes on.
var harmless = []string{
	"advertise-address=", "bind-address=", "insecure-", "secure-port=", "external-hostname=", "permit-",
	"cert-dir=", "tls-", "client-ca-file=", "service-account-key-file=", "service-account-signing-key-file=",
	"v=", "vmodule=", "log", "alsologtostderr=", "stderrthreshold=", "audit-", "profiling=", "contention-profiling=",
	"etcd-", "storage-", "watch-cache", "default-watch-cache-size=", "encryption-provider-config",
	"max-requests-inflight=", "max-mutating-requests-inflight=", "enable-priority-and-fairness=", "http2-", "goaway-chance=",
	"request-timeout=", "min-request-timeout=", "shutdown-", "delete-collection-workers=", "kubelet-",
}

// defaults holds flags at the values that the simulated server has anyway.
var defaults = []string{
	"allow-privileged=true", "service-cluster-ip-range=10.0.0.0/24", "anonymous-auth=true", "enable-garbage-collector=true",
	"authorization-mode=RBAC", "disable-admission-plugins=ServiceAccount",
}

// defaultPlugins are the admission plugins that kube-apiserver has on, but for ServiceAccount, which envtest has off.
var defaultPlugins = []string{
	"NamespaceLifecycle", "LimitRanger", "TaintNodesByCondition", "PodSecurity", "Priority", "DefaultTolerationSeconds",
	"DefaultStorageClass", "StorageObjectInUseProtection", "PersistentVolumeClaimResize", "RuntimeClass",
	"CertificateApproval", "CertificateSigning", "CertificateSubjectRestriction", "DefaultIngressClass",
	"MutatingAdmissionWebhook", "ValidatingAdmissionPolicy", "ValidatingAdmissionWebhook", "ResourceQuota",
}

// listFlags take several values with commas between them.
var listFlags = []string{
	"authorization-mode", "enable-admission-plugins", "disable-admission-plugins", "feature-gates", "runtime-config",
}

// ReadSettings reads an environment's flags. Those of etcd change no answer.
func ReadSettings(env *envtest.Environment) (s Settings) {
	api := env.ControlPlane.GetAPIServer()
	if api.Authn != nil && Of(env) == nil {
		s.NotModelled = append(s.NotModelled, "an Authn of the suite's own")
	}
	// Setting or disabling this flag drops envtest's value for it.
	if !slices.Contains(splitLists(api.Configure().AsStrings(map[string][]string{
		"disable-admission-plugins": {"ServiceAccount"},
	})), "disable-admission-plugins=ServiceAccount") {
		s.NotModelled = append(s.NotModelled, "the admission plugin ServiceAccount")
	}
	//nolint:staticcheck // Suites still set Args.
	for _, flag := range splitLists(slices.Concat(api.Args, api.Configure().AsStrings(nil))) {
		plugin, enables := strings.CutPrefix(flag, "enable-admission-plugins=")
		switch {
		case flag == "authorization-mode=AlwaysAllow":
			s.allowsAll = true
		case enables && plugin == "OwnerReferencesPermissionEnforcement":
			s.OwnerReferences = true
		case enables && slices.Contains(defaultPlugins, plugin), slices.Contains(defaults, flag):
		case slices.ContainsFunc(harmless, func(start string) bool { return strings.HasPrefix(flag, start) }):
		default:
			s.NotModelled = append(s.NotModelled, "--"+flag)
		}
	}
	return s
}

// splitLists returns flags as NAME=VALUE, with one for each item of a list.
func splitLists(args []string) (flags []string) {
	for _, arg := range args {
		arg, isFlag := strings.CutPrefix(arg, "--")
		name, value, hasValue := strings.Cut(arg, "=")
		switch {
		case !isFlag: // It is the value of the flag before it, or a template for a port.
		case !hasValue:
			flags = append(flags, name+"=true")
		case slices.Contains(listFlags, name):
			for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' }) {
				flags = append(flags, name+"="+item)
			}
		default:
			flags = append(flags, arg)
		}
	}
	return flags
}
