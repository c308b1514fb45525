package kinds

import (
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const appArmorPrefix = corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix

var sysctlName = regexp.MustCompile(`^[a-z0-9]([-\w]*[a-z0-9])?([./][a-z0-9]([-\w]*[a-z0-9])?)*$`)

func checkID(at spot, id *int64) { betweenIfSet(at, id, 0, math.MaxInt32) }

func checkPodSecurity(pod spot, spec *corev1.PodSpec) {
	context, at := spec.SecurityContext, pod.in("securityContext")
	checkID(at.in("fsGroup"), context.FSGroup)
	checkID(at.in("runAsUser"), context.RunAsUser)
	checkID(at.in("runAsGroup"), context.RunAsGroup)
	for i := range context.SupplementalGroups {
		checkID(at.in("supplementalGroups").item(i), &context.SupplementalGroups[i])
	}
	if spec.HostPID && isTrue(spec.ShareProcessNamespace) {
		at.in("shareProcessNamespace").invalid(true, "ShareProcessNamespace and HostPID cannot both be enabled")
	}
	for i, sysctl := range context.Sysctls {
		switch at := at.in("sysctls").item(i).in("name"); {
		case !at.need(sysctl.Name != ""):
		case len(sysctl.Name) > 253 || !sysctlName.MatchString(sysctl.Name) || sysctl.Name != strings.ToLower(sysctl.Name):
			at.invalid(sysctl.Name, "must have at most 253 characters, in lower-case words joined by dots or slashes")
		case repeats(context.Sysctls, i, func(s *corev1.Sysctl) string { return s.Name }):
			at.duplicate(sysctl.Name)
		case spec.HostNetwork && strings.HasPrefix(sysctl.Name, "net."):
			at.invalid(sysctl.Name, "may not be specified when 'hostNetwork' is true")
		}
	}
	optionalOneOf(at.in("fsGroupChangePolicy"), context.FSGroupChangePolicy, corev1.FSGroupChangeAlways, corev1.FSGroupChangeOnRootMismatch)
	optionalOneOf(at.in("supplementalGroupsPolicy"), context.SupplementalGroupsPolicy, corev1.SupplementalGroupsPolicyMerge, corev1.SupplementalGroupsPolicyStrict)
	optionalOneOf(at.in("seLinuxChangePolicy"), context.SELinuxChangePolicy, corev1.SELinuxChangePolicyRecursive)
	checkProfiles(at, context.SeccompProfile, context.AppArmorProfile)
	checkHostProcess(pod, spec)
	if isFalse(spec.HostUsers) {
		const why = "when `hostUsers` is false"
		pod.in("hostNetwork").forbidIf(spec.HostNetwork, why)
		pod.in("HostPID").forbidIf(spec.HostPID, why)
		pod.in("HostIPC").forbidIf(spec.HostIPC, why)
		eachContainer(pod, spec, func(at spot, c *corev1.Container) { at.in("volumeDevices").forbidIf(len(c.VolumeDevices) > 0, why) })
	}
}

func eachContainer(pod spot, spec *corev1.PodSpec, visit func(spot, *corev1.Container)) {
	for i := range spec.InitContainers {
		visit(pod.in("initContainers").item(i), &spec.InitContainers[i])
	}
	for i := range spec.Containers {
		visit(pod.in("containers").item(i), &spec.Containers[i])
	}
}

func checkContainerSecurity(at spot, context *corev1.SecurityContext, spec *corev1.PodSpec) {
	if context == nil {
		return
	}
	checkID(at.in("runAsUser"), context.RunAsUser)
	checkID(at.in("runAsGroup"), context.RunAsGroup)
	optionalOneOf(at.in("procMount"), context.ProcMount, corev1.DefaultProcMount, corev1.UnmaskedProcMount)
	if context.ProcMount != nil && *context.ProcMount == corev1.UnmaskedProcMount && !isFalse(spec.HostUsers) {
		at.in("procMount").invalid(*context.ProcMount, "`hostUsers` must be false to use `Unmasked`")
	}
	checkProfiles(at, context.SeccompProfile, context.AppArmorProfile)
	if isFalse(context.AllowPrivilegeEscalation) {
		if isTrue(context.Privileged) {
			at.invalid(context, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
		}
		if context.Capabilities != nil && slices.Contains(context.Capabilities.Add, "CAP_SYS_ADMIN") {
			at.invalid(context, "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN")
		}
	}
}

func checkProfiles(context spot, seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile) {
	if at := context.in("seccompProfile"); seccomp != nil {
		requiredOneOf(at.in("type"), seccomp.Type, "Localhost", "RuntimeDefault", "Unconfined")
		switch at, local := at.in("localhostProfile"), seccomp.LocalhostProfile; {
		case seccomp.Type != "Localhost" && local != nil:
			at.invalid(seccomp, "can only be set when seccomp type is Localhost")
		case seccomp.Type == "Localhost" && at.need(local != nil):
			at.is(descendingPath, *local)
		}
	}
	if at := context.in("appArmorProfile"); appArmor != nil && requiredOneOf(at.in("type"), appArmor.Type, "Localhost", "RuntimeDefault", "Unconfined") {
		switch at, local := at.in("localhostProfile"), appArmor.LocalhostProfile; {
		case appArmor.Type != "Localhost" && local != nil:
			at.invalid(local, "can only be set when AppArmor type is Localhost")
		case appArmor.Type == "Localhost" && at.need(local != nil && *local != "") && strings.TrimSpace(*local) != *local:
			at.invalid(*local, "must not be padded with whitespace")
		}
	}
}

// appArmorProfileOf reads the value of an AppArmor annotation, or returns nil.
func appArmorProfileOf(value string) *corev1.AppArmorProfile {
	if name, ok := strings.CutPrefix(value, "localhost/"); ok {
		return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeLocalhost, LocalhostProfile: &name}
	}
	switch value {
	case "runtime/default":
		return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeRuntimeDefault}
	case "unconfined":
		return &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
	}
	return nil
}

// adoptAppArmorAnnotation copies the deprecated annotation into the field that replaced it.
func adoptAppArmorAnnotation(pod *corev1.Pod, c *corev1.Container) {
	if len(pod.Annotations) == 0 {
		return
	}
	if profile := appArmorProfileOf(pod.Annotations[appArmorPrefix+c.Name]); profile != nil && !equal(profile, pod.Spec.SecurityContext.AppArmorProfile) {
		fillPointer(&c.SecurityContext, corev1.SecurityContext{})
		fill(&c.SecurityContext.AppArmorProfile, profile)
	}
}

// checkOSFields forbids the settings of the other operating system.
func checkOSFields(pod spot, spec *corev1.PodSpec) {
	forbid := func(at spot, system corev1.OSName, fields ...choice) {
		for _, f := range fields {
			at.in(f.name).forbidIf(f.set && spec.OS.Name == system, "cannot be set for a "+string(system)+" pod")
		}
	}
	forbid(pod, corev1.Windows, choice{"hostPID", spec.HostPID}, choice{"hostIPC", spec.HostIPC}, choice{"hostUsers", spec.HostUsers != nil},
		choice{"shareProcessNamespace", spec.ShareProcessNamespace != nil}, choice{"resources", spec.Resources != nil})
	p := spec.SecurityContext
	forbid(pod.in("securityContext"), corev1.Linux, choice{"windowsOptions", p.WindowsOptions != nil})
	forbid(pod.in("securityContext"), corev1.Windows, choice{"appArmorProfile", p.AppArmorProfile != nil}, choice{"seLinuxOptions", p.SELinuxOptions != nil},
		choice{"seccompProfile", p.SeccompProfile != nil}, choice{"fsGroup", p.FSGroup != nil}, choice{"fsGroupChangePolicy", p.FSGroupChangePolicy != nil},
		choice{"sysctls", len(p.Sysctls) > 0}, choice{"runAsUser", p.RunAsUser != nil}, choice{"runAsGroup", p.RunAsGroup != nil},
		choice{"supplementalGroups", p.SupplementalGroups != nil}, choice{"supplementalGroupsPolicy", p.SupplementalGroupsPolicy != nil},
		choice{"seLinuxChangePolicy", p.SELinuxChangePolicy != nil})
	eachContainer(pod, spec, func(at spot, container *corev1.Container) {
		if c := container.SecurityContext; c != nil {
			forbid(at.in("securityContext"), corev1.Linux, choice{"windowsOptions", c.WindowsOptions != nil})
			forbid(at.in("securityContext"), corev1.Windows, choice{"appArmorProfile", c.AppArmorProfile != nil}, choice{"seLinuxOptions", c.SELinuxOptions != nil},
				choice{"seccompProfile", c.SeccompProfile != nil}, choice{"capabilities", c.Capabilities != nil}, choice{"privileged", c.Privileged != nil},
				choice{"readOnlyRootFilesystem", c.ReadOnlyRootFilesystem != nil}, choice{"allowPrivilegeEscalation", c.AllowPrivilegeEscalation != nil},
				choice{"procMount", c.ProcMount != nil}, choice{"runAsUser", c.RunAsUser != nil}, choice{"runAsGroup", c.RunAsGroup != nil})
		}
	})
}
