package kinds

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var podRules = rules[corev1.Pod]{
	defaults:       defaultPod,
	halves:         split(func(p *corev1.Pod) (*corev1.PodSpec, *corev1.PodStatus) { return &p.Spec, &p.Status }),
	changed:        func(p, old *corev1.Pod) bool { return differ(&p.Spec, &old.Spec) },
	create:         preparePod,
	statusUpdate:   preparePodStatus,
	stamp:          stampPod,
	check:          checkPod,
	checkStatus:    checkPodStatus,
	returnsDeleted: true,
	parts: map[string]part[corev1.Pod]{
		"ephemeralcontainers": {prepareEphemeralContainers, checkEphemeralContainersUpdate},
		"resize":              {prepareResize, checkResize},
	},
	fields: map[string]func(*corev1.Pod) string{
		"spec.nodeName":            func(p *corev1.Pod) string { return p.Spec.NodeName },
		"spec.host":                func(p *corev1.Pod) string { return p.Spec.NodeName },
		"spec.restartPolicy":       func(p *corev1.Pod) string { return string(p.Spec.RestartPolicy) },
		"spec.schedulerName":       func(p *corev1.Pod) string { return p.Spec.SchedulerName },
		"spec.serviceAccountName":  func(p *corev1.Pod) string { return p.Spec.ServiceAccountName },
		"spec.hostNetwork":         func(p *corev1.Pod) string { return strconv.FormatBool(p.Spec.HostNetwork) },
		"status.phase":             func(p *corev1.Pod) string { return string(p.Status.Phase) },
		"status.podIP":             func(p *corev1.Pod) string { return p.Status.PodIP },
		"status.podIPs":            func(*corev1.Pod) string { return "" }, // The server accepts it, and matches nothing.
		"status.nominatedNodeName": func(p *corev1.Pod) string { return p.Status.NominatedNodeName },
	},
}

var podTemplateRules = rules[corev1.PodTemplate]{
	defaults:       func(t *corev1.PodTemplate) { defaultTemplate(&t.Template) },
	changed:        func(t, old *corev1.PodTemplate) bool { return differ(&t.Template, &old.Template) },
	check:          func(root spot, t, _ *corev1.PodTemplate) { checkTemplate(root.in("template"), &t.Template) },
	returnsDeleted: true,
}

func defaultTemplate(template *corev1.PodTemplateSpec) { defaultPodSpec(&template.Spec) }

func preparePod(pod *corev1.Pod) {
	spec := &pod.Spec
	pod.Status.Phase, pod.Status.QOSClass = corev1.PodPending, qosClass(spec)
	if len(spec.SchedulingGates) > 0 {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonSchedulingGated,
			Message: "Scheduling is blocked due to non-empty scheduling gates",
		}}
	}
	for i := range spec.TopologySpreadConstraints {
		spread := &spec.TopologySpreadConstraints[i]
		narrow(spread.LabelSelector, pod.Labels, spread.MatchLabelKeys, metav1.LabelSelectorOpIn)
	}
	eachAffinityTerm(spot{}, spec.Affinity, func(_ spot, term *corev1.PodAffinityTerm) {
		narrow(term.LabelSelector, pod.Labels, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		narrow(term.LabelSelector, pod.Labels, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	})
	for c := range containersOf(spec) {
		adoptAppArmorAnnotation(pod, c)
	}
}

func stampPod(pod, old *corev1.Pod, now time.Time) {
	if old == nil && len(pod.Status.Conditions) == 1 && pod.Status.Conditions[0].Reason == corev1.PodReasonSchedulingGated {
		fill(&pod.Status.Conditions[0].LastTransitionTime, metav1.NewTime(now))
	}
}

// narrow adds to a selector the pod's own values of some labels.
func narrow(selector *metav1.LabelSelector, labels map[string]string, keys []string, operator metav1.LabelSelectorOperator) {
	for _, key := range keys {
		if value, ok := labels[key]; ok && selector != nil {
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
}

func qosClass(spec *corev1.PodSpec) corev1.PodQOSClass {
	some, all := false, true
	weigh := func(r *corev1.ResourceRequirements) {
		for _, name := range [...]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := r.Requests[name], r.Limits[name]
			some = some || request.Sign() > 0 || limit.Sign() > 0
			all = all && limit.Sign() > 0 && limit.Cmp(request) == 0
		}
	}
	if spec.Resources != nil {
		weigh(spec.Resources)
	} else {
		for c := range containersOf(spec) {
			weigh(&c.Resources)
		}
	}
	switch {
	case !some:
		return corev1.PodQOSBestEffort
	case all:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}

func checkPod(root spot, pod, old *corev1.Pod) {
	spec, at := &pod.Spec, root.in("spec")
	checkPodAnnotations(root.in("metadata", "annotations"), pod.Annotations, spec)
	if old != nil {
		checkFixedAnnotations(root, pod, old)
		if pod.Generation == old.Generation {
			return // The spec is the stored one.
		}
		checkPodSpecChange(at, spec, &old.Spec)
	} else {
		checkProfileAnnotations(at, pod.Annotations, spec)
		at.in("ephemeralContainers").forbidIf(len(spec.EphemeralContainers) > 0, "cannot be set on create; use the ephemeralcontainers updateSubresource instead")
		at.in("nodeName").forbidIf(spec.NodeName != "" && len(spec.SchedulingGates) > 0, "cannot be set until all schedulingGates have been cleared")
	}
	checkPodSpec(at, spec, true)
	for i, volume := range spec.Volumes {
		if volume.Ephemeral != nil && pod.Name != "" {
			for _, problem := range dnsSubdomain(pod.Name + "-" + volume.Name) {
				at.in("volumes").item(i).in("name").invalid(volume.Name, "PVC name "+strconv.Quote(pod.Name+"-"+volume.Name)+": "+problem)
			}
		}
		if volume.Projected != nil && spec.ServiceAccountName == "" {
			for j, source := range volume.Projected.Sources {
				at.in("volumes").item(i).in("projected", "sources").item(j).in("serviceAccountToken").
					forbidIf(source.ServiceAccountToken != nil, "must not be specified when serviceAccountName is not set")
			}
		}
	}
}

func checkTemplate(at spot, template *corev1.PodTemplateSpec) {
	at.in("labels").labels(template.Labels)
	at.in("annotations").annotations(template.Annotations)
	checkPodAnnotations(at.in("annotations"), template.Annotations, &template.Spec)
	checkPodSpec(at.in("spec"), &template.Spec, false)
	checkProfileAnnotations(at.in("spec"), template.Annotations, &template.Spec)
	at.in("spec", "ephemeralContainers").forbidIf(len(template.Spec.EphemeralContainers) > 0, "ephemeral containers not allowed in pod template")
}

func checkPodAnnotations(at spot, annotations map[string]string, spec *corev1.PodSpec) {
	for key, value := range sorted(at, annotations) {
		switch {
		case key == corev1.MirrorPodAnnotationKey && spec.NodeName == "":
			at.key(key).invalid(value, "must set spec.nodeName if mirror pod annotation is set")
		case (key == seccompPodKey || strings.HasPrefix(key, seccompContainerPrefix)) && seccompTypeOf(value) == "":
			at.in(key).invalid(value, "must be a valid seccomp profile")
		case key == corev1.PodDeletionCost:
			if _, err := strconv.ParseInt(value, 10, 32); err != nil || value[0] == '+' || value[0] == '0' && value != "0" {
				at.key(key).invalid(value, "must be a 32bit integer")
			}
		case strings.HasPrefix(key, appArmorPrefix):
			name := key[len(appArmorPrefix):]
			if !hasContainer(spec, name) {
				at.key(key).invalid(name, "container not found")
			}
			if value != "" && appArmorProfileOf(value) == nil {
				at.key(key).invalid(value, "invalid AppArmor profile name: "+strconv.Quote(value))
			}
		}
	}
}

func hasContainer(spec *corev1.PodSpec, name string) bool {
	for c := range containersOf(spec) {
		if c.Name == name {
			return true
		}
	}
	return false
}

func checkFixedAnnotations(root spot, pod, old *corev1.Pod) {
	at := root.in("metadata", "annotations")
	fixed := func(key string) bool {
		return key == corev1.MirrorPodAnnotationKey || strings.HasPrefix(key, appArmorPrefix)
	}
	for key, was := range sorted(at, old.Annotations) {
		value, kept := pod.Annotations[key]
		at.key(key).forbidIf(fixed(key) && (!kept || value != was), "may not remove or update this annotation")
	}
	for key := range sorted(at, pod.Annotations) {
		_, had := old.Annotations[key]
		at.key(key).forbidIf(fixed(key) && !had, "may not add this annotation")
	}
}

// PodFinished reports whether a pod has succeeded or failed.
func PodFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
