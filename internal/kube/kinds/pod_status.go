package kinds

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	netutils "k8s.io/utils/net"

	"github.com/reconsim/reconsim/internal/kube/podresources"
)

func preparePodStatus(pod, old *corev1.Pod) {
	pod.OwnerReferences = old.OwnerReferences
	fill(&pod.Status.QOSClass, old.Status.QOSClass)
	fill(&pod.Status.ObservedGeneration, old.Status.ObservedGeneration)
	for i := range pod.Status.Conditions {
		condition := &pod.Status.Conditions[i]
		for _, was := range old.Status.Conditions {
			if was.Type == condition.Type {
				fill(&condition.ObservedGeneration, was.ObservedGeneration)
			}
		}
	}
}

func checkPodStatus(root spot, pod, old *corev1.Pod) {
	checkFixedAnnotations(root, pod, old)
	at, status := root.in("status"), &pod.Status
	for i, condition := range status.Conditions {
		at.in("conditions").item(i).in("Type").is(qualifiedName, string(condition.Type))
		nonNegative(at.in("conditions").item(i).in("observedGeneration"), condition.ObservedGeneration)
	}
	nonNegative(at.in("observedGeneration"), status.ObservedGeneration)
	if status.NominatedNodeName != old.Status.NominatedNodeName {
		at.in("nominatedNodeName").isIfSet(dnsSubdomain, status.NominatedNodeName)
	}
	if status.QOSClass != old.Status.QOSClass {
		at.in("qosClass").invalid(status.QOSClass, "field is immutable")
	}
	policy := old.Spec.RestartPolicy
	checkStaysTerminated(at.in("containerStatuses"), status.ContainerStatuses, old.Status.ContainerStatuses, policy, nil)
	checkStaysTerminated(at.in("initContainerStatuses"), status.InitContainerStatuses, old.Status.InitContainerStatuses, policy, old.Spec.InitContainers)
	checkStaysTerminated(at.in("ephemeralContainerStatuses"), status.EphemeralContainerStatuses, old.Status.EphemeralContainerStatuses, corev1.RestartPolicyNever, nil)

	checkAddressPair(at.in("podIPs"), status.PodIPs, func(a corev1.PodIP) string { return a.IP })
	checkAddressPair(at.in("hostIPs"), status.HostIPs, func(a corev1.HostIP) string { return a.IP })
	if len(status.HostIPs) > 0 && status.HostIPs[0].IP != status.HostIP {
		at.in("hostIPs").item(0).in("ip").invalid(status.HostIPs[0].IP, "must be equal to `hostIP`")
	}
}

// checkAddressPair allows one address of each IP family.
func checkAddressPair[T any](at spot, list []T, ip func(T) string) {
	valid := true
	for i, address := range list {
		valid = at.item(i).ip(ip(address)) && valid
	}
	if valid && (len(list) > 2 || len(list) == 2 && netutils.IsIPv6String(ip(list[0])) == netutils.IsIPv6String(ip(list[1]))) {
		at.invalid(list, "may specify no more than one IP for each IP family")
	}
}

// checkStaysTerminated refuses to revive a container that its restart policy would not run again.
func checkStaysTerminated(at spot, statuses, old []corev1.ContainerStatus, policy corev1.RestartPolicy, inits []corev1.Container) {
	for _, was := range old {
		ended := was.State.Terminated
		sidecar := func(c corev1.Container) bool { return c.Name == was.Name && podresources.IsSidecar(&c) }
		if ended == nil || policy == corev1.RestartPolicyAlways ||
			policy == corev1.RestartPolicyOnFailure && ended.ExitCode != 0 || slices.ContainsFunc(inits, sidecar) {
			continue
		}
		for i, status := range statuses {
			at.item(i).in("state").forbidIf(status.Name == was.Name && status.State.Terminated == nil, "may not be transitioned to non-terminated state")
		}
	}
}
