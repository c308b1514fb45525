package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/podresources"
)

func podCells(pod *corev1.Pod, now clock) []any {
	running := slices.Clone(pod.Status.ContainerStatuses)
	total := len(pod.Spec.Containers)
	for _, c := range pod.Spec.InitContainers {
		if podresources.IsSidecar(&c) {
			total++
		}
	}
	for _, status := range pod.Status.InitContainerStatuses {
		if isSidecar(pod, status.Name) {
			running = append(running, status)
		}
	}
	if initStatus(pod) != "" && !podIs(pod, corev1.PodInitialized) {
		running = pod.Status.InitContainerStatuses
	}
	var ready, restarts int32
	var lastRestart time.Time
	for _, status := range running {
		if status.Ready && status.State.Running != nil {
			ready++
		}
		restarts += status.RestartCount
		if last := status.LastTerminationState.Terminated; last != nil && last.FinishedAt.After(lastRestart) {
			lastRestart = last.FinishedAt.Time
		}
	}
	restarted := strconv.Itoa(int(restarts))
	if restarts > 0 && !lastRestart.IsZero() {
		restarted += " (" + now.since(lastRestart) + " ago)"
	}
	gates := none
	if all := pod.Spec.ReadinessGates; len(all) > 0 {
		open := slices.DeleteFunc(slices.Clone(all), func(gate corev1.PodReadinessGate) bool { return !podIs(pod, gate.ConditionType) })
		gates = fmt.Sprintf("%d/%d", len(open), len(all))
	}
	return []any{
		fmt.Sprintf("%d/%d", ready, total), podStatus(pod), restarted,
		cmp.Or(pod.Status.PodIP, none), cmp.Or(pod.Spec.NodeName, none), cmp.Or(pod.Status.NominatedNodeName, none), gates,
	}
}

func podIs(pod *corev1.Pod, condition corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == condition && c.Status == corev1.ConditionTrue
	})
}

func isSidecar(pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
		return c.Name == name && podresources.IsSidecar(&c)
	})
}

// podStatus is the one word that says most about a pod.
func podStatus(pod *corev1.Pod) string {
	finished := kinds.PodFinished(pod)
	switch {
	case pod.DeletionTimestamp != nil && pod.Status.Reason == "NodeLost":
		return "Unknown"
	case pod.DeletionTimestamp != nil && !finished:
		return "Terminating"
	}
	initializing := initStatus(pod)
	if initializing != "" && !podIs(pod, corev1.PodInitialized) {
		return initializing
	}
	var reason string
	var someRun bool
	for _, status := range pod.Status.ContainerStatuses {
		reason = cmp.Or(reason, stateReason(status.State))
		someRun = someRun || status.Ready && status.State.Running != nil
	}
	switch {
	case reason == "Completed" && someRun && podIs(pod, corev1.PodReady):
		return "Running"
	case reason == "Completed" && someRun:
		return "NotReady"
	}
	var gated string
	if slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonSchedulingGated }) {
		gated = corev1.PodReasonSchedulingGated
	}
	return cmp.Or(reason, initializing, gated, pod.Status.Reason, string(pod.Status.Phase))
}

// initStatus describes the first init container that has yet to do its part, if there is one.
func initStatus(pod *corev1.Pod) string {
	for i, status := range pod.Status.InitContainerStatuses {
		if ended := status.State.Terminated; ended != nil && ended.ExitCode == 0 || isSidecar(pod, status.Name) && ptr.Deref(status.Started, false) {
			continue
		}
		if reason := stateReason(status.State); reason != "" && reason != "PodInitializing" {
			return "Init:" + reason
		}
		return fmt.Sprintf("Init:%d/%d", i, len(pod.Spec.InitContainers))
	}
	return ""
}

func stateReason(state corev1.ContainerState) string {
	switch ended := state.Terminated; {
	case state.Waiting != nil:
		return state.Waiting.Reason
	case ended == nil:
		return ""
	case ended.Reason != "":
		return ended.Reason
	case ended.Signal != 0:
		return fmt.Sprintf("Signal:%d", ended.Signal)
	default:
		return fmt.Sprintf("ExitCode:%d", ended.ExitCode)
	}
}

func nodeCells(node *corev1.Node, _ clock) []any {
	status := "Unknown"
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			if status = "NotReady"; c.Status == corev1.ConditionTrue {
				status = "Ready"
			}
		}
	}
	if node.Spec.Unschedulable {
		status += ",SchedulingDisabled"
	}
	roles := sets.New(node.Labels["kubernetes.io/role"])
	for label := range node.Labels {
		if role, ok := strings.CutPrefix(label, "node-role.kubernetes.io/"); ok {
			roles.Insert(role)
		}
	}
	address := func(kind corev1.NodeAddressType) string {
		for _, a := range node.Status.Addresses {
			if a.Type == kind {
				return a.Address
			}
		}
		return none
	}
	info := node.Status.NodeInfo
	return []any{
		status, cmp.Or(strings.Join(sets.List(roles.Delete("")), ","), none), info.KubeletVersion,
		address(corev1.NodeInternalIP), address(corev1.NodeExternalIP),
		cmp.Or(info.OSImage, unknown), cmp.Or(info.KernelVersion, unknown), cmp.Or(info.ContainerRuntimeVersion, unknown),
	}
}

func jobCells(job *batchv1.Job, now clock) []any {
	holds := func(conditions ...batchv1.JobConditionType) string {
		for _, condition := range conditions {
			if slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == condition && c.Status == corev1.ConditionTrue }) {
				return string(condition)
			}
		}
		return ""
	}
	var terminating string
	if job.DeletionTimestamp != nil {
		terminating = "Terminating"
	}
	status := cmp.Or(holds(batchv1.JobComplete, batchv1.JobFailed), terminating,
		holds(batchv1.JobSuspended, batchv1.JobFailureTarget, batchv1.JobSuccessCriteriaMet), "Running")
	completions := outOf(job.Status.Succeeded, job.Spec.Completions)
	if parallelism := ptr.Deref(job.Spec.Parallelism, 0); job.Spec.Completions == nil && parallelism > 1 {
		completions += fmt.Sprintf(" of %d", parallelism)
	}
	var took string
	if job.Status.CompletionTime != nil {
		now = clock(job.Status.CompletionTime.Time)
	}
	if job.Status.StartTime != nil {
		took = now.since(job.Status.StartTime.Time)
	}
	names, images := containers(job.Spec.Template)
	return []any{status, completions, took, names, images, metav1.FormatLabelSelector(job.Spec.Selector)}
}

func eventCells(event *corev1.Event, now clock) []any {
	first := cmp.Or(event.FirstTimestamp.Time, event.EventTime.Time)
	last, count := cmp.Or(event.LastTimestamp.Time, first), max(event.Count, 1)
	if event.Series != nil {
		last, count = event.Series.LastObservedTime.Time, event.Series.Count
	}
	object := strings.ToLower(event.InvolvedObject.Kind)
	if event.InvolvedObject.Name != "" {
		object += "/" + event.InvolvedObject.Name
	}
	source := cmp.Or(event.Source.Component, event.ReportingController)
	if instance := cmp.Or(event.Source.Host, event.ReportingInstance); instance != "" {
		source += ", " + instance
	}
	return []any{now.since(last), event.Type, event.Reason, object, event.InvolvedObject.FieldPath, source, strings.TrimSpace(event.Message), now.since(first), count}
}
