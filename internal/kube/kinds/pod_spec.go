package kinds

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/reconsim/reconsim/internal/kube/podresources"
)

// checkPodSpec checks the spec of a pod or of a template, which may leave a little more open.
func checkPodSpec(at spot, spec *corev1.PodSpec, isPod bool) {
	pod := podContext{spec: spec, isPod: isPod, volumes: checkVolumes(at.in("volumes"), spec.Volumes)}
	pod.checkContainers(at)
	checkPodResources(at, spec)
	checkPodSecurity(at, spec)
	checkPlacement(at, spec)
	checkDNS(at, spec)

	requiredOneOf(at.in("restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	at.in("serviceAccountName").isIfSet(dnsSubdomain, spec.ServiceAccountName)
	at.in("nodeName").isIfSet(dnsSubdomain, spec.NodeName)
	at.in("priorityClassName").isIfSet(dnsSubdomain, spec.PriorityClassName)
	betweenIfSet(at.in("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, 1, math.MaxInt32)
	if spec.RuntimeClassName != nil {
		at.in("runtimeClassName").is(dnsSubdomain, *spec.RuntimeClassName)
	}
	checkPreemptionPolicy(at.in("preemptionPolicy"), spec.PreemptionPolicy)
	if spec.OS != nil {
		if at.in("os", "name").need(spec.OS.Name != "") {
			oneOf(at.in("os"), spec.OS.Name, corev1.Linux, corev1.Windows)
		}
		checkOSFields(at, spec)
	}
	for i, gate := range spec.ReadinessGates {
		at.in("readinessGates").item(i).in("conditionType").is(qualifiedName, string(gate.ConditionType))
	}
	for i, gate := range spec.SchedulingGates {
		at.in("schedulingGates").item(i).is(qualifiedName, gate.Name)
		if slices.Contains(spec.SchedulingGates[:i], gate) {
			at.in("schedulingGates").item(i).duplicate(gate.Name)
		}
	}
	for i := range spec.ResourceClaims {
		checkPodClaim(at.in("resourceClaims").item(i), spec.ResourceClaims, i)
	}
}

func checkPreemptionPolicy(at spot, policy *corev1.PreemptionPolicy) {
	if policy != nil {
		requiredOneOf(at, *policy, corev1.PreemptLowerPriority, corev1.PreemptNever)
	}
}

func checkPodClaim(at spot, claims []corev1.PodResourceClaim, i int) {
	claim := claims[i]
	if claim.Name != "" && repeats(claims, i, func(c *corev1.PodResourceClaim) string { return c.Name }) {
		at.in("name").duplicate(claim.Name)
	} else {
		at.in("name").isRequired(dnsLabel, claim.Name)
	}
	if (claim.ResourceClaimName == nil) == (claim.ResourceClaimTemplateName == nil) {
		at.invalid(claim, "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`")
	}
	if claim.ResourceClaimName != nil {
		at.in("resourceClaimName").is(dnsSubdomain, *claim.ResourceClaimName)
	}
	if claim.ResourceClaimTemplateName != nil {
		at.in("resourceClaimTemplateName").is(dnsSubdomain, *claim.ResourceClaimTemplateName)
	}
}

func checkDNS(at spot, spec *corev1.PodSpec) {
	requiredOneOf(at.in("dnsPolicy"), spec.DNSPolicy, corev1.DNSClusterFirstWithHostNet, corev1.DNSClusterFirst, corev1.DNSDefault, corev1.DNSNone)
	at.in("hostname").isIfSet(dnsLabel, spec.Hostname)
	at.in("subdomain").isIfSet(dnsLabel, spec.Subdomain)
	for i, alias := range spec.HostAliases {
		at.in("hostAliases").item(i).in("ip").ip(alias.IP)
		for j, name := range alias.Hostnames {
			at.in("hostAliases").item(i).in("hostnames").item(j).is(dnsSubdomain, name)
		}
	}

	config, at := spec.DNSConfig, at.in("dnsConfig")
	if spec.DNSPolicy == corev1.DNSNone {
		if config == nil {
			at.required("must provide `dnsConfig` when `dnsPolicy` is None")
		} else if len(config.Nameservers) == 0 {
			at.in("nameservers").required("must provide at least one DNS nameserver when `dnsPolicy` is None")
			return
		}
	}
	if config == nil {
		return
	}
	if len(config.Nameservers) > 3 {
		at.in("nameservers").invalid(config.Nameservers, "must not have more than 3 nameservers")
	}
	for i, server := range config.Nameservers {
		at.in("nameservers").item(i).ip(server)
	}
	if len(config.Searches) > 32 || len(strings.Join(config.Searches, " ")) > 2048 {
		at.in("searches").invalid(config.Searches, "must not have more than 32 search paths, or 2048 characters")
	}
	for i, search := range config.Searches {
		if search != "." {
			at.in("searches").item(i).is(utilvalidation.IsDNS1123SubdomainWithUnderscore, strings.TrimSuffix(search, "."))
		}
	}
	for i, option := range config.Options {
		at.in("options").item(i).need(option.Name != "")
	}
}

// podContext is what the checks of a container need to know about its pod.
type podContext struct {
	spec  *corev1.PodSpec
	isPod bool
	// volumes are the valid ones. A mount of any other is reported as not found.
	volumes []*corev1.Volume
}

func (p podContext) checkContainers(spec spot) {
	names := make([]string, 0, 8)
	visit := func(at spot, c *corev1.Container) {
		p.checkContainer(at, c)
		if slices.Contains(names, c.Name) {
			at.in("name").duplicate(c.Name)
		}
		names = append(names, c.Name)
	}

	spec.in("containers").need(len(p.spec.Containers) > 0)
	for i := range p.spec.Containers {
		c, at := &p.spec.Containers[i], spec.in("containers").item(i)
		visit(at, c)
		p.checkProbesAndHooks(at, c)
		for j, port := range c.Ports {
			if p.spec.HostNetwork && port.HostPort != port.ContainerPort && (p.isPod || port.HostPort != 0) {
				at.in("ports").item(j).in("hostPort").invalid(port.HostPort, "must match `containerPort` when `hostNetwork` is true")
			}
		}
	}
	checkHostPorts(spec.in("containers"), p.spec.Containers)

	for i := range p.spec.InitContainers {
		c, at := &p.spec.InitContainers[i], spec.in("initContainers").item(i)
		visit(at, c)
		checkHostPorts(spec.in("initContainers"), p.spec.InitContainers[i:i+1])
		if podresources.IsSidecar(c) {
			p.checkProbesAndHooks(at, c)
			continue
		}
		forbidProbesAndHooks(at, c, "may not be set for init containers without restartPolicy=Always")
		if slices.ContainsFunc(c.ResizePolicy, func(r corev1.ContainerResizePolicy) bool { return r.RestartPolicy == corev1.RestartContainer }) {
			at.in("resizePolicy").invalid(c.ResizePolicy, "must not be set to 'RestartContainer' for non-sidecar initContainers")
		}
	}

	targets := len(names)
	for i := range p.spec.EphemeralContainers {
		debugger, at := &p.spec.EphemeralContainers[i], spec.in("ephemeralContainers").item(i)
		c := (*corev1.Container)(&debugger.EphemeralContainerCommon)
		visit(at, c)
		if target := debugger.TargetContainerName; target != "" && !slices.Contains(names[:targets], target) {
			at.in("targetContainerName").notFound(target)
		}
		const why = "cannot be set for an Ephemeral Container"
		forbidProbesAndHooks(at, c, why)
		at.in("ports").forbidIf(len(c.Ports) > 0, why)
		at.in("resources").forbidIf(c.Resources.Size() > 0, why)
		at.in("resizePolicy").forbidIf(len(c.ResizePolicy) > 0, why)
		at.in("restartPolicy").forbidIf(c.RestartPolicy != nil, why)
		for j, mount := range c.VolumeMounts {
			at.in("volumeMounts").item(j).in("subPath").forbidIf(mount.SubPath != "", why)
			at.in("volumeMounts").item(j).in("subPathExpr").forbidIf(mount.SubPathExpr != "", why)
		}
	}
}

func forbidProbesAndHooks(at spot, c *corev1.Container, why string) {
	at.in("lifecycle").forbidIf(c.Lifecycle != nil, why)
	at.in("livenessProbe").forbidIf(c.LivenessProbe != nil, why)
	at.in("readinessProbe").forbidIf(c.ReadinessProbe != nil, why)
	at.in("startupProbe").forbidIf(c.StartupProbe != nil, why)
}

// checkHostPorts refuses a host port that is taken twice by containers that run together.
func checkHostPorts(at spot, containers []corev1.Container) {
	var taken []string
	for i := range containers {
		for j, port := range containers[i].Ports {
			if port.HostPort == 0 {
				continue
			}
			key := string(port.Protocol) + "/" + port.HostIP + "/" + decimal(port.HostPort)
			if slices.Contains(taken, key) {
				at.item(i).in("ports").item(j).in("hostPort").duplicate(key)
			}
			taken = append(taken, key)
		}
	}
}
