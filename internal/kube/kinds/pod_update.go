package kinds

import (
	"maps"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/podresources"
)

// checkPodSpecChange allows the few changes that a pod's spec can take. It undoes each in a copy, which must then be the old spec.
func checkPodSpecChange(at spot, spec, old *corev1.PodSpec) {
	undone := *spec
	for _, list := range []struct {
		name string
		now  *[]corev1.Container
		was  []corev1.Container
	}{{"containers", &undone.Containers, old.Containers}, {"initContainers", &undone.InitContainers, old.InitContainers}} {
		if len(*list.now) != len(list.was) {
			at.in(list.name).forbidden("pod updates may not add or remove containers")
			return
		}
		*list.now = slices.Clone(*list.now)
		for i := range list.was {
			(*list.now)[i].Image = list.was[i].Image
		}
	}

	switch deadline, was := spec.ActiveDeadlineSeconds, old.ActiveDeadlineSeconds; {
	case deadline == nil && was != nil:
		at.in("activeDeadlineSeconds").invalid(deadline, "must not update from a positive integer to nil value")
	case deadline != nil && (*deadline < 0 || *deadline > math.MaxInt32):
		return // Reported as for any pod.
	case deadline != nil && was != nil && *deadline > *was:
		at.in("activeDeadlineSeconds").invalid(*deadline, "must be less than or equal to previous value")
		return
	}
	undone.ActiveDeadlineSeconds = old.ActiveDeadlineSeconds

	for _, was := range old.Tolerations {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&was) }) {
			at.in("tolerations").forbidden("existing toleration can not be modified except its tolerationSeconds")
			break
		}
	}
	undone.Tolerations = old.Tolerations

	for i, gate := range spec.SchedulingGates {
		at.in("schedulingGates").item(i).in("name").
			forbidIf(!slices.Contains(old.SchedulingGates, gate), "only deletion is allowed, but found new scheduling gate '"+gate.Name+"'")
	}
	undone.SchedulingGates = old.SchedulingGates

	if len(old.SchedulingGates) > 0 {
		checkGatedPlacement(at, &undone, old)
	}
	at.forbidIf(differ(&undone, old), "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`,"+
		"`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),"+
		"`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)")
}

// checkGatedPlacement lets a gated pod narrow its choice of nodes, and undoes that in spec.
func checkGatedPlacement(at spot, spec, old *corev1.PodSpec) {
	for key, was := range old.NodeSelector {
		if value, kept := spec.NodeSelector[key]; !kept || value != was {
			at.in("nodeSelector").invalid(spec.NodeSelector, "only additions to spec.nodeSelector are allowed (no mutations or deletions)")
			break
		}
	}
	spec.NodeSelector = old.NodeSelector

	apart := func(affinity *corev1.Affinity) (terms []corev1.NodeSelectorTerm, rest corev1.Affinity) {
		if affinity == nil {
			return nil, rest
		}
		if node := affinity.NodeAffinity; node != nil && node.RequiredDuringSchedulingIgnoredDuringExecution != nil {
			terms = node.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
		}
		return terms, corev1.Affinity{PodAffinity: affinity.PodAffinity, PodAntiAffinity: affinity.PodAntiAffinity}
	}
	terms, rest := apart(spec.Affinity)
	oldTerms, oldRest := apart(old.Affinity)
	if equal(rest, oldRest) {
		spec.Affinity = old.Affinity
	}
	at = at.in("affinity", "nodeAffinity", requiredTerms, "nodeSelectorTerms")
	if len(oldTerms) > 0 && len(terms) != len(oldTerms) {
		at.invalid(terms, "no additions/deletions to non-empty NodeSelectorTerms list are allowed")
		return
	}
	extends := func(list, was []corev1.NodeSelectorRequirement) bool {
		return len(list) >= len(was) && equal(list[:len(was)], was)
	}
	for i, was := range oldTerms {
		if !extends(terms[i].MatchExpressions, was.MatchExpressions) || !extends(terms[i].MatchFields, was.MatchFields) {
			at.item(i).invalid(terms[i], "only additions are allowed (no mutations or deletions)")
		}
	}
}

// keepAllButSpec is for the subresources that may change one part of a pod's spec and nothing else.
func keepAllButSpec(pod, old *corev1.Pod) (asked corev1.PodSpec) {
	asked = pod.Spec
	dropGated(&asked)
	pod.Spec, pod.Status = old.Spec, old.Status
	keepMetadata(pod, old)
	return asked
}

func prepareEphemeralContainers(pod, old *corev1.Pod) {
	asked := keepAllButSpec(pod, old)
	pod.Spec.EphemeralContainers = asked.EphemeralContainers
}

func checkEphemeralContainersUpdate(root spot, pod, old *corev1.Pod) {
	checkPodSpec(root.in("spec"), &pod.Spec, true)
	at := root.in("spec", "ephemeralContainers")
	for _, was := range old.Spec.EphemeralContainers {
		i := slices.IndexFunc(pod.Spec.EphemeralContainers, func(c corev1.EphemeralContainer) bool { return c.Name == was.Name })
		if i < 0 {
			at.forbidden("existing ephemeral containers " + strconv.Quote(was.Name) + " may not be removed")
		} else if differ(&pod.Spec.EphemeralContainers[i], &was) {
			at.forbidden("existing ephemeral containers " + strconv.Quote(was.Name) + " may not be changed")
		}
	}
}

func prepareResize(pod, old *corev1.Pod) {
	asked := keepAllButSpec(pod, old)
	resized := func(asked, stored []corev1.Container) []corev1.Container {
		if len(asked) != len(stored) {
			return asked // For checkResize to refuse.
		}
		list := slices.Clone(stored)
		for i, c := range asked {
			list[i].Name, list[i].Resources, list[i].ResizePolicy = c.Name, c.Resources, c.ResizePolicy
		}
		return list
	}
	pod.Spec.Containers = resized(asked.Containers, old.Spec.Containers)
	pod.Spec.InitContainers = resized(asked.InitContainers, old.Spec.InitContainers)
}

func checkResize(root spot, pod, old *corev1.Pod) {
	at := root.in("spec")
	checkPodSpec(at, &pod.Spec, true)
	if old.Spec.Resources != nil {
		at.forbidden("pods with pod-level resources cannot be resized")
		return
	}
	if qosClass(&pod.Spec) != old.Status.QOSClass {
		at.invalid(old.Status.QOSClass, "Pod QOS Class may not change as a result of resizing")
	}
	for _, status := range old.Status.ContainerStatuses {
		if status.State.Running != nil {
			at.forbidIf(status.Resources == nil, "Pod running on node without support for resize")
			break
		}
	}
	checkResizedContainers(at, "containers", pod.Spec.Containers, old.Spec.Containers)
	checkResizedContainers(at, "initContainers", pod.Spec.InitContainers, old.Spec.InitContainers)
}

func checkResizedContainers(spec spot, list string, containers, old []corev1.Container) {
	if len(containers) != len(old) {
		spec.in(list).forbidden("containers may not be added or removed on resize")
		return
	}
	for i := range containers {
		c, was, at := &containers[i], &old[i], spec.in(list).item(i)
		at.in("name").forbidIf(c.Name != was.Name, "containers may not be renamed or reordered on resize")
		spec.forbidIf(!slices.Equal(c.ResizePolicy, was.ResizePolicy), "only cpu and memory resources are mutable")
		if list == "initContainers" && !podresources.IsSidecar(c) {
			spec.forbidIf(differ(&c.Resources, &was.Resources), "resources for non-sidecar init containers are immutable")
			continue
		}
		compare := func(name string, now, before corev1.ResourceList) {
			removed := slices.ContainsFunc(slices.Collect(maps.Keys(before)), func(r corev1.ResourceName) bool { _, kept := now[r]; return !kept })
			at.in("resources", name).forbidIf(removed, "resource "+name+" cannot be removed")
			now, before = maps.Clone(now), maps.Clone(before)
			for _, others := range []corev1.ResourceList{now, before} {
				delete(others, corev1.ResourceCPU)
				delete(others, corev1.ResourceMemory)
			}
			spec.forbidIf(!equal(now, before), "only cpu and memory resources are mutable")
		}
		compare("requests", c.Resources.Requests, was.Resources.Requests)
		compare("limits", c.Resources.Limits, was.Resources.Limits)
	}
}
