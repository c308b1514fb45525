package kinds

import (
	"crypto/tls"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// warn uses a check's way of reporting, in which an object with nothing to report costs no paths.
func (s spot) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if s.path != nil {
		text = s.path.String() + ": " + text
	}
	s.add(&field.Error{Detail: text})
}

func (s spot) warnIf(doubtful bool, text string) {
	if doubtful {
		s.warn("%s", text)
	}
}

// warningsOf is [Rules.Warnings] for every built-in kind.
func warningsOf(obj, old Object) (warnings []string) {
	if _, isPod := obj.(*corev1.Pod); old != nil &&
		(isPod || obj.GetGeneration() > 0 && obj.GetGeneration() == old.GetGeneration()) {
		return nil
	}
	for _, found := range inspect(func(root spot) { warnOf(root, obj, old == nil) }) {
		warnings = append(warnings, found.Detail)
	}
	return warnings
}

func warnOf(root spot, obj Object, isNew bool) {
	if template, path := templateOf(obj); template != nil {
		switch obj.(type) {
		case *corev1.PodTemplate, *appsv1.DaemonSet:
		default:
			warnOfName(root, obj.GetName(), isNew, "Pod names and hostnames")
		}
		warnOfPod(root.in(path), template.Annotations, &template.Spec)
	}
	annotations := obj.GetAnnotations()
	annotated := func(key string) bool { _, set := annotations[key]; return set }
	deprecated := func(key, advice string) { root.in("metadata", "annotations").key(key).warnIf(annotated(key), advice) }
	switch obj := obj.(type) {
	case *corev1.Pod:
		warnOfName(root, obj.Name, isNew, "the Pod's hostname")
		warnOfPod(root, annotations, &obj.Spec)
	case *appsv1.StatefulSet:
		root.in("spec", "revisionHistoryLimit").warnIf(*obj.Spec.RevisionHistoryLimit < 0,
			"a negative value retains all historical revisions; a value >= 0 is recommended")
	case *corev1.Service:
		root.warnIf(annotated(corev1.DeprecatedAnnotationTopologyAwareHints),
			"annotation service.kubernetes.io/topology-aware-hints is deprecated, "+
				"please use service.kubernetes.io/topology-mode instead")
		warnOfService(root, &obj.Spec)
	case *corev1.Secret:
		if obj.Type == corev1.SecretTypeTLS {
			if _, err := tls.X509KeyPair(obj.Data[corev1.TLSCertKey], obj.Data[corev1.TLSPrivateKeyKey]); err != nil {
				root.warn("%v", err)
			}
		}
	case *corev1.ServiceAccount:
		deprecated("kubernetes.io/enforce-mountable-secrets",
			"deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets")
	case *corev1.PersistentVolumeClaim:
		deprecated(corev1.BetaStorageClassAnnotation, `deprecated since v1.8; use "storageClassName" attribute instead`)
		warnOfFraction(root.in("spec", "resources", "requests"), obj.Spec.Resources.Requests, corev1.ResourceStorage)
	case *corev1.PersistentVolume:
		root.in("spec", "persistentVolumeReclaimPolicy").warnIf(obj.Spec.PersistentVolumeReclaimPolicy == "Recycle",
			"The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning.")
	case *discoveryv1.EndpointSlice:
		root.in("spec", "addressType").warnIf(isNew && obj.AddressType == "FQDN", "FQDN endpoints are deprecated")
	case *networkingv1.Ingress:
		root.warnIf(isNew && annotated("kubernetes.io/ingress.class") && obj.Spec.IngressClassName == nil,
			`annotation "kubernetes.io/ingress.class" is deprecated, please use 'spec.ingressClassName' instead`)
	}
}

func warnOfName(root spot, name string, isNew bool, use string) {
	if isNew && !plainLabel(name) {
		root.in("metadata", "name").warn("this is used in %s, which can result in surprising behavior; "+
			"a DNS label is recommended: %v", use, utilvalidation.IsDNS1123Label(name))
	}
}

func warnOfService(root spot, spec *corev1.ServiceSpec) {
	if spec.ClusterIP == corev1.ClusterIPNone {
		root.warnIf(spec.LoadBalancerIP != "", "spec.loadBalancerIP is ignored for headless services")
		root.warnIf(len(spec.ExternalIPs) > 0, "spec.externalIPs is ignored for headless services")
		root.warnIf(spec.SessionAffinity == corev1.ServiceAffinityClientIP,
			"spec.SessionAffinity is ignored for headless services")
	}
	root.warnIf(isAlias(spec) && len(spec.ExternalIPs) > 0, `spec.externalIPs is ignored when spec.type is "ExternalName"`)
	root.warnIf(!isAlias(spec) && spec.ExternalName != "",
		`spec.externalName is ignored when spec.type is not "ExternalName"`)
}

func warnOfFraction(list spot, amounts corev1.ResourceList, name corev1.ResourceName) {
	if quantity, set := amounts[name]; set && quantity.MilliValue()%1000 != 0 {
		list.key(string(name)).warn("fractional byte value %q is invalid, must be an integer", text(quantity))
	}
}

var retiredNodeLabels = map[string]string{
	"beta.kubernetes.io/arch":                  `deprecated since v1.14; use "kubernetes.io/arch" instead`,
	"beta.kubernetes.io/os":                    `deprecated since v1.14; use "kubernetes.io/os" instead`,
	"beta.kubernetes.io/instance-type":         `deprecated since v1.17; use "node.kubernetes.io/instance-type" instead`,
	"failure-domain.beta.kubernetes.io/region": `deprecated since v1.17; use "topology.kubernetes.io/region" instead`,
	"failure-domain.beta.kubernetes.io/zone":   `deprecated since v1.17; use "topology.kubernetes.io/zone" instead`,
	"node-role.kubernetes.io/master":           `use "node-role.kubernetes.io/control-plane" instead`,
}

func warnOfPod(pod spot, annotations map[string]string, spec *corev1.PodSpec) {
	at, annotation := pod.in("spec"), pod.in("metadata", "annotations")
	warnOfPlacement(at, spec)
	_, critical := annotations["scheduler.alpha.kubernetes.io/critical-pod"]
	annotation.key("scheduler.alpha.kubernetes.io/critical-pod").warnIf(critical,
		`non-functional in v1.16+; use the "priorityClassName" field instead`)
	for i, alias := range spec.HostAliases {
		if repeats(spec.HostAliases, i, func(a *corev1.HostAlias) string { return a.IP }) {
			at.in("hostAliases").item(i).in("ip").warn("duplicate ip %q", alias.IP)
		}
	}
	for i, secret := range spec.ImagePullSecrets {
		at := at.in("imagePullSecrets").item(i).in("name")
		if repeats(spec.ImagePullSecrets, i, func(s *corev1.LocalObjectReference) string { return s.Name }) {
			at.warn("duplicate name %q", secret.Name)
		}
		at.warnIf(secret.Name == "", `invalid empty name ""`)
	}
	_, seccomp := annotations[seccompPodKey]
	annotation.key(seccompPodKey).warnIf(seccomp && spec.SecurityContext.SeccompProfile == nil,
		`non-functional in v1.27+; use the "seccompProfile" field instead`)
	eachContainer(at, spec, func(at spot, c *corev1.Container) {
		if len(annotations) > 0 && annotations[appArmorPrefix+c.Name] != "" {
			annotation.key(appArmorPrefix + c.Name).warn(`deprecated since v1.30; use the "appArmorProfile" field instead`)
		}
		for _, name := range [...]corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
			warnOfFraction(at.in("resources", "limits"), c.Resources.Limits, name)
			warnOfFraction(at.in("resources", "requests"), c.Resources.Requests, name)
		}
		for i, env := range c.Env {
			if repeats(c.Env, i, func(e *corev1.EnvVar) string { return e.Name }) {
				at.in("env").item(i).warn("hides previous definition of %q, which may be dropped when using apply", env.Name)
			}
		}
	})
	warnOfPorts(at, spec)
	eachAffinityTerm(at.in("affinity"), spec.Affinity, func(at spot, term *corev1.PodAffinityTerm) {
		at.in("labelSelector").warnIf(term.LabelSelector == nil, selectsNothing)
	})
}

const selectsNothing = "a null labelSelector results in matching no pod"

func warnOfPlacement(at spot, spec *corev1.PodSpec) {
	for key := range sorted(at, spec.NodeSelector) {
		at.in("nodeSelector").key(key).warnIf(retiredNodeLabels[key] != "", retiredNodeLabels[key])
	}
	retired := func(at spot, key string) {
		if advice := retiredNodeLabels[key]; advice != "" {
			at.warn("%s is %s", key, advice)
		}
	}
	if affinity := spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		term := func(at spot, term corev1.NodeSelectorTerm) {
			for i, expression := range term.MatchExpressions {
				retired(at.in("matchExpressions").item(i).in("key"), expression.Key)
			}
		}
		at := at.in("affinity", "nodeAffinity")
		if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			for i, one := range required.NodeSelectorTerms {
				term(at.in(requiredTerms, "nodeSelectorTerms").item(i), one)
			}
		}
		for i, one := range affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			term(at.in(preferredTerms).item(i).in("preference"), one.Preference)
		}
	}
	for i, spread := range spec.TopologySpreadConstraints {
		at := at.in("topologySpreadConstraints").item(i)
		retired(at.in("topologyKey"), spread.TopologyKey)
		at.in("labelSelector").warnIf(spread.LabelSelector == nil, selectsNothing)
	}
}

func warnOfPorts(pod spot, spec *corev1.PodSpec) {
	var first map[corev1.ContainerPort]spot
	eachContainer(pod, spec, func(at spot, c *corev1.Container) {
		for i, port := range c.Ports {
			port.Name = ""
			if earlier, seen := first[port]; seen {
				at.in("ports").item(i).warn("duplicate port definition with %s", earlier.path)
			} else if first == nil {
				first = map[corev1.ContainerPort]spot{port: at.in("ports").item(i)}
			} else {
				first[port] = at.in("ports").item(i)
			}
		}
	})
}
