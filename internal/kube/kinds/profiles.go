package kinds

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// The annotations that seccompProfile replaced. They do nothing now, but are still checked.
const (
	seccompPodKey          = "seccomp.security.alpha.kubernetes.io/pod"
	seccompContainerPrefix = "container.seccomp.security.alpha.kubernetes.io/"
)

// seccompTypeOf reads the value of a seccomp annotation, or returns "".
func seccompTypeOf(value string) corev1.SeccompProfileType {
	switch {
	case value == "runtime/default", value == "docker/default":
		return corev1.SeccompProfileTypeRuntimeDefault
	case value == "unconfined":
		return corev1.SeccompProfileTypeUnconfined
	case strings.HasPrefix(value, "localhost/"):
		return corev1.SeccompProfileTypeLocalhost
	}
	return ""
}

// checkProfileAnnotations refuses a seccomp or AppArmor annotation that says otherwise than the field.
func checkProfileAnnotations(at spot, annotations map[string]string, spec *corev1.PodSpec) {
	if len(annotations) == 0 {
		return
	}
	seccomp := func(context spot, key string, profile *corev1.SeccompProfile) {
		value, set := annotations[key]
		context.in("seccompProfile", "type").forbidIf(set && profile != nil && profile.Type != seccompTypeOf(value),
			"seccomp type in annotation and field must match")
	}
	seccomp(at.in("securityContext"), seccompPodKey, spec.SecurityContext.SeccompProfile)
	eachContainer(at, spec, func(at spot, c *corev1.Container) {
		if own := c.SecurityContext; own != nil {
			seccomp(at.in("securityContext"), seccompContainerPrefix+c.Name, own.SeccompProfile)
			annotated := appArmorProfileOf(annotations[appArmorPrefix+c.Name])
			at.in("securityContext", "appArmorProfile", "type").forbidIf(
				annotated != nil && own.AppArmorProfile != nil && annotated.Type != own.AppArmorProfile.Type,
				"apparmor type in annotation and field must match")
		}
	})
}

// checkHostProcess wants all of a Windows pod's containers or none to be host processes, and then the host's network.
func checkHostProcess(pod spot, spec *corev1.PodSpec) {
	whole := ptr.Deref(spec.SecurityContext.WindowsOptions, corev1.WindowsSecurityContextOptions{}).HostProcess
	some, all := false, true
	eachContainer(pod, spec, func(at spot, c *corev1.Container) {
		var own *bool
		if c.SecurityContext != nil && c.SecurityContext.WindowsOptions != nil {
			own = c.SecurityContext.WindowsOptions.HostProcess
		}
		if own != nil && whole != nil && *own != *whole {
			at.in("securityContext", "windowsOptions", "hostProcess").invalid(*own,
				"pod hostProcess value must be identical if both are specified")
		}
		is := isTrue(cmp.Or(own, whole))
		some, all = some || is, all && is
	})
	if some && !all {
		pod.invalid("", "If pod contains any hostProcess containers then all containers must be HostProcess containers")
	}
	if some && !spec.HostNetwork {
		pod.in("hostNetwork").invalid(false, "hostNetwork must be true if pod contains any hostProcess containers")
	}
}
