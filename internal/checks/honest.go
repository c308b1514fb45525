package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// catchUp is how long a status may trail the workloads that it speaks of.
const catchUp = 5 * time.Minute

var workloads = []string{"deployments.apps", "statefulsets.apps", "daemonsets.apps"}

// honesty is honest-status: a resource must not say that it is ready while a workload of its own has not rolled out.
type honesty struct {
	rules
	// writers holds the last write of a controller under test to each object's status, by its UID.
	writers map[types.UID]*replay.Event
	// behind holds the workloads that have not rolled out, and since when.
	behind map[replay.Ref]*replay.Event
	looked time.Duration
}

func honestStatus(rules rules) invariants.Observer {
	return (&honesty{rules: rules, writers: map[types.UID]*replay.Event{}, behind: map[replay.Ref]*replay.Event{}}).observe
}

func (h *honesty) observe(run *invariants.Run, event *replay.Event) {
	for _, change := range event.Changes {
		if event.Hosted() && event.Call.Subresource == "status" {
			h.writers[change.Object.Meta().GetUID()] = event
		}
		switch {
		case !slices.Contains(workloads, change.Ref.Resource) || metav1.GetControllerOfNoCopy(change.Object.Meta()) == nil:
		case change.Deleted || terminating(change.Object) || rolledOut(change.Ref.Resource, change.Object):
			delete(h.behind, change.Ref)
		case h.behind[change.Ref] == nil:
			h.behind[change.Ref] = event
		}
	}
	if event.Type == replay.Settled {
		run.Judged()
	} else if len(h.behind) == 0 || event.At < h.looked+time.Minute {
		return
	}
	h.looked = event.At
	for _, ref := range slices.SortedFunc(maps.Keys(h.behind), compareRefs) {
		if event.At-h.behind[ref].At >= catchUp && !h.disturbed(run, h.behind[ref], event) {
			h.judge(run, ref)
		}
	}
}

// disturbed reports whether a fault may have kept a controller from looking.
func (h *honesty) disturbed(run *invariants.Run, since, now *replay.Event) bool {
	return now.Type != replay.Settled && slices.ContainsFunc(run.Events(), func(event *replay.Event) bool {
		return event.Type == replay.Faulted && event.Fault.Node == "" && event.At+event.Fault.For >= since.At
	})
}

func (h *honesty) judge(run *invariants.Run, workload replay.Ref) {
	written := h.writers[metav1.GetControllerOfNoCopy(run.State().Get(workload).Meta()).UID]
	if written == nil {
		return
	}
	ref := written.Call.Ref
	resource := run.State().Get(ref)
	if resource == nil || terminating(resource) || h.waivers.Covers(written.Actor, ref, "status") {
		return
	}
	if claim := readyClaim(resource); claim != "" {
		run.Fail(replay.Finding{
			Message:  fmt.Sprintf("%s says %s, but its %s has not rolled out.", shortRef(ref), claim, shortRef(workload)),
			Evidence: []int{written.Seq, h.behind[workload].Seq},
			Cause:    ref.Resource + " " + workload.Resource,
			Waiver:   h.waiver(written.Actor, stableRef(ref, resource), "status"),
		})
	}
}

// readyClaim returns how a resource says that its present generation is ready, or nothing.
func readyClaim(resource *replay.Object) string {
	generation := resource.Meta().GetGeneration()
	observed, _ := statusOf(resource)["observedGeneration"].(int64)
	for _, c := range conditionsOf(resource) {
		if (c.kind == "Ready" || c.kind == "Available") && c.status == "True" && cmp.Or(c.generation, observed, generation) == generation {
			return c.kind + "=True"
		}
	}
	phase := phaseOf(resource)
	if (strings.EqualFold(phase, "Ready") || strings.EqualFold(phase, "Available")) && cmp.Or(observed, generation) == generation {
		return phase
	}
	return ""
}

// rolledOut reports whether a workload has all the pods that it is due, up to date and ready.
func rolledOut(resource string, workload *replay.Object) bool {
	var wanted, ready, updated, existing int32
	var byHand bool
	// The types are those of the resources, so no conversion fails.
	switch resource {
	case "deployments.apps":
		d, _ := replay.As[appsv1.Deployment](workload)
		wanted, ready, updated, existing = ptr.Deref(d.Spec.Replicas, 0), d.Status.ReadyReplicas, d.Status.UpdatedReplicas, d.Status.Replicas
		byHand = d.Spec.Paused
	case "statefulsets.apps":
		s, _ := replay.As[appsv1.StatefulSet](workload)
		wanted, ready, updated, existing = ptr.Deref(s.Spec.Replicas, 0), s.Status.ReadyReplicas, s.Status.UpdatedReplicas, s.Status.Replicas
		rolling := s.Spec.UpdateStrategy.RollingUpdate
		byHand = s.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType || rolling != nil && ptr.Deref(rolling.Partition, 0) > 0
	default:
		d, _ := replay.As[appsv1.DaemonSet](workload)
		wanted, ready, updated = d.Status.DesiredNumberScheduled, d.Status.NumberReady, d.Status.UpdatedNumberScheduled
		byHand = d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
	}
	return ready >= wanted && (updated >= max(wanted, existing) || byHand)
}
