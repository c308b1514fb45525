package kinds

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
)

func (p podContext) checkContainer(at spot, c *corev1.Container) {
	at.in("name").isRequired(dnsLabel, c.Name)
	if at.in("image").need(c.Image != "") && p.isPod && strings.TrimSpace(c.Image) != c.Image {
		at.in("image").invalid(c.Image, "must not have leading or trailing whitespace")
	}
	requiredOneOf(at.in("imagePullPolicy"), c.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	requiredOneOf(at.in("terminationMessagePolicy"), c.TerminationMessagePolicy, corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	for i, port := range c.Ports {
		at := at.in("ports").item(i)
		at.in("name").isIfSet(portName, port.Name)
		if port.Name != "" && repeats(c.Ports, i, func(p *corev1.ContainerPort) string { return p.Name }) && portName(port.Name) == nil {
			at.in("name").duplicate(port.Name)
		}
		if at.in("containerPort").need(port.ContainerPort != 0) {
			at.in("containerPort").port(port.ContainerPort)
		}
		if port.HostPort != 0 {
			at.in("hostPort").port(port.HostPort)
		}
		checkProtocol(at.in("protocol"), port.Protocol)
	}
	for i, policy := range c.ResizePolicy {
		at := at.in("resizePolicy")
		if repeats(c.ResizePolicy, i, func(r *corev1.ContainerResizePolicy) corev1.ResourceName { return r.ResourceName }) {
			at.item(i).duplicate(policy.ResourceName)
		}
		requiredOneOf(at, policy.ResourceName, corev1.ResourceCPU, corev1.ResourceMemory)
		requiredOneOf(at, policy.RestartPolicy, corev1.NotRequired, corev1.RestartContainer)
		if p.spec.RestartPolicy == corev1.RestartPolicyNever && policy.RestartPolicy != corev1.NotRequired {
			at.invalid(policy.RestartPolicy, "must be 'NotRequired' when `restartPolicy` is 'Never'")
		}
	}
	checkEnv(at, c)
	p.checkMounts(at, c)
	checkRequirements(at.in("resources"), &c.Resources, p.spec.ResourceClaims, checkContainerResourceName)
	checkContainerSecurity(at.in("securityContext"), c.SecurityContext, p.spec)
}

func checkProtocol(at spot, protocol corev1.Protocol) {
	requiredOneOf(at, protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
}

func checkEnv(container spot, c *corev1.Container) {
	for i, env := range c.Env {
		at := container.in("env").item(i)
		at.in("name").isRequired(utilvalidation.IsRelaxedEnvVarName, env.Name)
		from, at := env.ValueFrom, at.in("valueFrom")
		if from == nil {
			continue
		}
		checkFieldRef(at.in("fieldRef"), from.FieldRef, "metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName",
			"spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
		checkResourceRef(at.in("resourceFieldRef"), from.ResourceFieldRef)
		if ref := from.ConfigMapKeyRef; ref != nil {
			at.in("configMapKeyRef", "name").is(dnsSubdomain, ref.Name)
			at.in("configMapKeyRef", "key").isRequired(configKey, ref.Key)
		}
		if ref := from.SecretKeyRef; ref != nil {
			at.in("secretKeyRef", "name").is(dnsSubdomain, ref.Name)
			at.in("secretKeyRef", "key").isRequired(configKey, ref.Key)
		}
		switch sources := count(from.FieldRef != nil, from.ResourceFieldRef != nil, from.ConfigMapKeyRef != nil, from.SecretKeyRef != nil); {
		case sources == 0:
			at.invalid("", "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`")
		case env.Value != "":
			at.invalid("", "may not be specified when `value` is not empty")
		case sources > 1:
			at.invalid("", "may not have more than one field specified at a time")
		}
	}
	sourceName := func(name string) []string { return SubdomainName(name, true) }
	for i, from := range c.EnvFrom {
		at := container.in("envFrom").item(i)
		at.in("prefix").isIfSet(utilvalidation.IsRelaxedEnvVarName, from.Prefix)
		if from.ConfigMapRef != nil {
			at.in("configMapRef", "name").isRequired(sourceName, from.ConfigMapRef.Name)
		}
		if from.SecretRef != nil {
			at.in("secretRef", "name").isRequired(sourceName, from.SecretRef.Name)
		}
		if (from.ConfigMapRef == nil) == (from.SecretRef == nil) {
			container.in("envFrom").invalid("", "must specify one of: `configMapRef` or `secretRef`")
		}
	}
}

// downwardFields can be named in some place or other. The server words its refusal of the rest differently.
var downwardFields = []string{
	"metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.restartPolicy",
	"spec.serviceAccountName", "spec.schedulerName", "status.phase", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
}

func checkFieldRef(at spot, ref *corev1.ObjectFieldSelector, allowed ...string) {
	if ref == nil || !at.in("fieldPath").need(ref.FieldPath != "") {
		return
	}
	path, subscript, _ := strings.Cut(ref.FieldPath, "['")
	key, subscripted := strings.CutSuffix(subscript, "']")
	switch {
	case ref.APIVersion != "v1":
		at.in("fieldPath").invalid(ref.FieldPath, "error converting fieldPath: unsupported pod version: "+ref.APIVersion)
	case subscripted && path == "metadata.labels":
		at.is(qualifiedName, key)
	case subscripted && path == "metadata.annotations":
		at.is(qualifiedName, strings.ToLower(key))
	case ref.FieldPath == "spec.host":
		oneOf(at.in("fieldPath"), "spec.nodeName", allowed...)
	case !slices.Contains(downwardFields, ref.FieldPath):
		at.in("fieldPath").invalid(ref.FieldPath, "error converting fieldPath: field label not supported: "+ref.FieldPath)
	default:
		oneOf(at.in("fieldPath"), ref.FieldPath, allowed...)
	}
}

func checkResourceRef(at spot, ref *corev1.ResourceFieldSelector) {
	if ref == nil {
		return
	}
	side, name, _ := strings.Cut(ref.Resource, ".")
	if hugePages := (side == "limits" || side == "requests") && isHugePages(corev1.ResourceName(name)); !hugePages &&
		!requiredOneOf(at.in("resource"), ref.Resource,
			"limits.cpu", "limits.ephemeral-storage", "limits.memory", "requests.cpu", "requests.ephemeral-storage", "requests.memory") {
		return
	}
	divisors := []string{"1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"}
	if name == "cpu" {
		divisors = []string{"1m", "1"}
	}
	if divisor := ref.Divisor; !divisor.IsZero() && !slices.Contains(divisors, divisor.String()) {
		at.in("divisor").invalid(ref.Resource, "only divisor's values "+strings.Join(divisors, ", ")+" are supported with the "+name+" resource")
	}
}

func (p podContext) volume(name string) *corev1.Volume {
	for _, volume := range p.volumes {
		if volume.Name == name {
			return volume
		}
	}
	return nil
}

func (p podContext) checkMounts(container spot, c *corev1.Container) {
	for i, mount := range c.VolumeMounts {
		list := container.in("volumeMounts")
		at := list.item(i)
		at.in("name").need(mount.Name != "")
		if p.volume(mount.Name) == nil {
			at.in("name").notFound(mount.Name)
		}
		at.in("mountPath").need(mount.MountPath != "")
		if repeats(c.VolumeMounts, i, func(m *corev1.VolumeMount) string { return m.MountPath }) {
			at.in("mountPath").invalid(mount.MountPath, "must be unique")
		}
		for j, device := range c.VolumeDevices {
			if device.Name == mount.Name {
				at.in("name").invalid(mount.Name, "must not already exist in volumeDevices")
				container.in("volumeDevices").item(j).in("name").invalid(mount.Name, "must not already exist in volumeMounts")
			}
			if device.DevicePath == mount.MountPath {
				at.in("mountPath").invalid(mount.MountPath, "must not already exist as a path in volumeDevices")
				container.in("volumeDevices").item(j).in("devicePath").invalid(mount.MountPath, "must not already exist as a path in volumeMounts")
			}
		}
		list.in("subPath").isIfSet(descendingPath, mount.SubPath)
		list.in("subPathExpr").isIfSet(descendingPath, mount.SubPathExpr)
		if mount.SubPath != "" && mount.SubPathExpr != "" {
			at.in("subPathExpr").invalid(mount.SubPathExpr, "subPathExpr and subPath are mutually exclusive")
		}
		checkMountModes(list, &mount, c.SecurityContext != nil && isTrue(c.SecurityContext.Privileged))
	}
	for i, device := range c.VolumeDevices {
		at := container.in("volumeDevices").item(i)
		at.in("name").need(device.Name != "")
		if volume := p.volume(device.Name); volume == nil {
			at.in("name").notFound(device.Name)
		} else if volume.PersistentVolumeClaim == nil && volume.Ephemeral == nil {
			at.in("name").invalid(device.Name, "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode")
		}
		if repeats(c.VolumeDevices, i, func(d *corev1.VolumeDevice) string { return d.Name }) {
			at.in("name").invalid(device.Name, "must be unique")
		}
		at.in("devicePath").isRequired(noBacksteps, device.DevicePath)
		if repeats(c.VolumeDevices, i, func(d *corev1.VolumeDevice) string { return d.DevicePath }) {
			at.in("devicePath").invalid(device.DevicePath, "must be unique")
		}
	}
}

func checkMountModes(at spot, mount *corev1.VolumeMount, privileged bool) {
	propagation := mount.MountPropagation
	optionalOneOf(at.in("mountPropagation"), propagation, corev1.MountPropagationBidirectional, corev1.MountPropagationHostToContainer, corev1.MountPropagationNone)
	at.in("mountPropagation").forbidIf(propagation != nil && *propagation == corev1.MountPropagationBidirectional && !privileged,
		"Bidirectional mount propagation is available only to privileged containers")
	if mode, at := mount.RecursiveReadOnly, at.in("recursiveReadOnly"); mode != nil &&
		oneOf(at, *mode, corev1.RecursiveReadOnlyDisabled, corev1.RecursiveReadOnlyIfPossible, corev1.RecursiveReadOnlyEnabled) &&
		*mode != corev1.RecursiveReadOnlyDisabled {
		at.forbidIf(!mount.ReadOnly, "may only be specified when readOnly is true")
		at.forbidIf(propagation != nil && *propagation != corev1.MountPropagationNone, "may only be specified when mountPropagation is None or not specified")
	}
}

func (p podContext) checkProbesAndHooks(at spot, c *corev1.Container) {
	if c.Lifecycle != nil {
		p.checkHook(at.in("lifecycle", "postStart"), c.Lifecycle.PostStart)
		p.checkHook(at.in("lifecycle", "preStop"), c.Lifecycle.PreStop)
	}
	checkProbe(at.in("livenessProbe"), c.LivenessProbe, true)
	checkProbe(at.in("readinessProbe"), c.ReadinessProbe, false)
	checkProbe(at.in("startupProbe"), c.StartupProbe, true)
}

func (p podContext) checkHook(at spot, hook *corev1.LifecycleHandler) {
	if hook == nil {
		return
	}
	action := corev1.ProbeHandler{Exec: hook.Exec, HTTPGet: hook.HTTPGet, TCPSocket: hook.TCPSocket}
	if checkAction(at, action, hook.Sleep != nil) != "sleep" {
		return
	}
	if grace := *p.spec.TerminationGracePeriodSeconds; hook.Sleep.Seconds < 0 || hook.Sleep.Seconds > grace {
		at.in("sleep").invalid(hook.Sleep.Seconds, "must be non-negative and less than terminationGracePeriodSeconds ("+strconv.FormatInt(grace, 10)+")")
	}
}

func checkProbe(at spot, probe *corev1.Probe, kills bool) {
	if probe == nil {
		return
	}
	checkAction(at, probe.ProbeHandler, false)
	nonNegative(at.in("initialDelaySeconds"), probe.InitialDelaySeconds)
	nonNegative(at.in("timeoutSeconds"), probe.TimeoutSeconds)
	nonNegative(at.in("periodSeconds"), probe.PeriodSeconds)
	nonNegative(at.in("successThreshold"), probe.SuccessThreshold)
	nonNegative(at.in("failureThreshold"), probe.FailureThreshold)
	positiveIfSet(at.in("terminationGracePeriodSeconds"), probe.TerminationGracePeriodSeconds)
	if kills && probe.SuccessThreshold != 1 {
		at.in("successThreshold").invalid(probe.SuccessThreshold, "must be 1")
	}
	if !kills && probe.TerminationGracePeriodSeconds != nil {
		at.in("terminationGracePeriodSeconds").invalid(*probe.TerminationGracePeriodSeconds, "must not be set for readinessProbes")
	}
}

// checkAction checks what a probe or hook does, and returns which action that is.
func checkAction(at spot, action corev1.ProbeHandler, sleeps bool) string {
	chosen := at.firstChoice("handler type", choice{"exec", action.Exec != nil}, choice{"httpGet", action.HTTPGet != nil},
		choice{"tcpSocket", action.TCPSocket != nil}, choice{"grpc", action.GRPC != nil}, choice{"sleep", sleeps})
	switch chosen {
	case "":
		at.required("must specify a handler type")
	case "exec":
		at.in("exec", "command").need(len(action.Exec.Command) > 0)
	case "httpGet":
		at.in("httpGet", "port").portOrName(action.HTTPGet.Port)
		oneOf(at.in("httpGet", "scheme"), action.HTTPGet.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
		for _, header := range action.HTTPGet.HTTPHeaders {
			at.in("httpGet", "httpHeaders").is(utilvalidation.IsHTTPHeaderName, header.Name)
		}
	case "tcpSocket":
		at.in("tcpSocket", "port").portOrName(action.TCPSocket.Port)
	case "grpc":
		at.in("grpc", "port").port(action.GRPC.Port)
	}
	return chosen
}

func isTrue(flag *bool) bool  { return flag != nil && *flag }
func isFalse(flag *bool) bool { return flag != nil && !*flag }
