package invariants

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/replay"
)

const (
	claims  = "persistentvolumeclaims"
	volumes = "persistentvolumes"
	classes = "storageclasses.storage.k8s.io"
)

// Scheduling holds the parameters of [MissingVolumeIsUnschedulable].
type Scheduling struct {
	// Controller and Reconciler narrow whose attempts count.
	Controller string `json:"controller,omitempty"`
	Reconciler string `json:"reconciler,omitempty"`
	// ErrorReason is the PodScheduled reason that stands for Error. The default is SchedulerError.
	ErrorReason string `json:"errorReason,omitempty"`
	// SchedulerName says which pods must come to be bound.
	// By default they are those that share a schedulerName with a pod that was attempted.
	SchedulerName string `json:"schedulerName,omitempty"`
	// MayStayPending drops the promise that placeable pods are bound, for a scheduler with filters of its own.
	MayStayPending bool `json:"mayStayPending,omitempty"`
}

// Validate reports a mistake in the parameters.
func (p Scheduling) Validate() error {
	if p.ErrorReason == corev1.PodReasonUnschedulable {
		return fmt.Errorf("errorReason must differ from %s", p.ErrorReason)
	}
	return nil
}

// MissingVolumeIsUnschedulable promises that an attempt to schedule a pod yields Error exactly
// when one of its operations failed other than by NotFound, and that once the cluster has settled
// placeable pods are bound. An attempt yields Error if it returns one or writes the error reason.
func MissingVolumeIsUnschedulable(p Scheduling) Invariant {
	p.ErrorReason = cmp.Or(p.ErrorReason, corev1.PodReasonSchedulerError)
	return ready("missing-volume-is-unschedulable", p.Validate(), func() Observer {
		return (&scheduling{
			Scheduling: p, open: map[actorPass]*placement{}, lastOutcome: map[replay.Ref]int{},
			schedulers: map[string]bool{},
		}).observe
	})
}

type scheduling struct {
	Scheduling
	open map[actorPass]*placement
	// lastOutcome holds the Seq of the last outcome written for each pod.
	lastOutcome map[replay.Ref]int
	// schedulers holds the schedulerNames of the pods that were attempted.
	schedulers map[string]bool
}

// placement is what one pass has done so far.
type placement struct {
	// excuse is its last operation that failed other than by NotFound, and lookups the failed ones that stand.
	excuse  *replay.Event
	lookups failures
	// lookup is its last read of storage, and wrote is set once it has written an outcome.
	lookup *replay.Event
	wrote  bool
}

func isStorage(resource string) bool {
	return resource == claims || resource == volumes || resource == classes
}

func (s *scheduling) observe(run *Run, event *replay.Event) {
	if atRest(event) && !s.MayStayPending {
		s.requireBound(run, event)
	}
	if !from(event, s.Controller, s.Reconciler) {
		return
	}
	key := actorPass{actor: event.Actor}
	if keyed(run, event.Pass) {
		key.pass = event.Pass
	}
	pass := s.open[key]
	if event.Type == replay.Ended && key.pass != 0 {
		if delete(s.open, key); pass != nil {
			s.judgeResult(run, pass, event)
		}
		return
	}
	call := event.Call
	if call == nil || call.Verb == "watch" || !call.Failed() && !isStorage(call.Ref.Resource) && call.Ref.Resource != pods && call.Ref.Resource != "bindings" {
		return
	}
	if pass == nil {
		pass = &placement{}
		s.open[key] = pass
	}
	broke := call.Failed() && (call.Code != http.StatusNotFound || call.Writes())
	if isStorage(call.Ref.Resource) && !call.Writes() {
		pass.lookup = event
		if pass.lookups.note(event); !broke && call.Failed() {
			pass.lookups = pass.lookups[:len(pass.lookups)-1]
		}
	}
	if broke {
		pass.excuse = event
	}
	if call.Subresource == "binding" || call.Ref.Resource == "bindings" {
		pass.wrote = true
		s.attempted(run, replay.Ref{Resource: pods, Namespace: call.Ref.Namespace, Name: call.Ref.Name})
	}
	for _, change := range event.Changes {
		if change.Ref.Resource == pods && change.Before != nil {
			s.judgeCondition(run, pass, event, change)
		}
	}
}

func (s *scheduling) attempted(run *Run, ref replay.Ref) {
	run.Judged()
	if pod := typed[corev1.Pod](run.State().Get(ref)); pod != nil {
		s.schedulers[pod.Spec.SchedulerName] = true
	}
}

func scheduledCondition(object *replay.Object) corev1.PodCondition {
	for _, condition := range typed[corev1.Pod](object).Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// judgeCondition judges the outcome that a write of a pod's PodScheduled condition reports.
func (s *scheduling) judgeCondition(run *Run, pass *placement, event *replay.Event, change replay.Change) {
	before, now := scheduledCondition(change.Before), scheduledCondition(change.Object)
	if now.Reason == "" || now.Reason == before.Reason && now.Message == before.Message {
		return
	}
	s.attempted(run, change.Ref)
	pass.wrote = true
	excused, hidden := pass.excuse != nil, pass.lookups
	if !keyed(run, event.Pass) {
		// Attempts are not marked. Any failure since the pod's last outcome may be this
		// attempt's, but only a lookup for this pod just before the write is known to be.
		excused = excused && pass.excuse.Seq >= s.lastOutcome[change.Ref]
		hidden = slices.DeleteFunc(slices.Clone(hidden), func(failed *replay.Event) bool {
			return failed != pass.lookup || event.At-failed.At > 10*time.Millisecond || !looksUp(run, typed[corev1.Pod](change.Object), failed.Call.Ref)
		})
		s.lastOutcome[change.Ref] = event.Seq
	}
	switch {
	case now.Reason == s.ErrorReason && !excused:
		failFalseError(run, pass, event, change.Ref, now.Message)
	case now.Reason == corev1.PodReasonUnschedulable && len(hidden) > 0:
		run.Fail(replay.Finding{
			Message:  fmt.Sprintf("%s called %s unschedulable, although its lookup of %s had failed with %d.", event.Actor, change.Ref, hidden[0].Call.Ref, hidden[0].Call.Code),
			Evidence: []int{event.Pass, hidden[0].Seq, event.Seq},
			Details:  []string{"it now waits for a change that may never come, instead of retrying"},
			Cause:    event.Actor + " hid an error",
		})
	}
}

// judgeResult judges the error that a reconcile of a pod returned.
func (s *scheduling) judgeResult(run *Run, pass *placement, ended *replay.Event) {
	ref := replay.Ref{Resource: pods, Kind: "Pod"}
	ref.Namespace, ref.Name, _ = strings.Cut(ended.Reconcile.Key, "/")
	pod := typed[corev1.Pod](run.State().Get(ref))
	if pod == nil || !isAbout(ended.Reconcile, ref) || pod.Spec.NodeName != "" || !pass.wrote && pass.lookup == nil {
		return
	}
	if !pass.wrote {
		run.Judged()
	}
	if len(ended.Result.Errors) > 0 && pass.excuse == nil {
		failFalseError(run, pass, ended, ref, ended.Result.Errors[0].Message)
	}
}

func failFalseError(run *Run, pass *placement, event *replay.Event, pod replay.Ref, message string) {
	finding := replay.Finding{
		Message:  fmt.Sprintf("%s reported an error for %s, although nothing had failed other than by NotFound.", event.Actor, pod),
		Evidence: []int{event.Pass, event.Seq},
		Details:  []string{"error: " + message, "storage that is missing or unbound makes a pod unschedulable; it is not a fault of the scheduler"},
		Cause:    event.Actor + " made up an error",
	}
	if pass.lookup != nil {
		finding.Evidence = append(finding.Evidence, pass.lookup.Seq)
	}
	run.Fail(finding)
}

func (s *scheduling) requireBound(run *Run, settled *replay.Event) {
	if len(s.schedulers) == 0 && s.SchedulerName == "" {
		return
	}
	var room *capacity
	for _, object := range run.State().List(pods) {
		pod := typed[corev1.Pod](object)
		ours := s.SchedulerName == "" && s.schedulers[pod.Spec.SchedulerName] || s.SchedulerName == pod.Spec.SchedulerName
		if !ours || pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil {
			continue
		}
		run.Judged()
		if room == nil {
			room = newCapacity(run.State())
		}
		if node := room.nodeFor(pod); node != "" {
			ref := replay.Ref{Resource: pods, Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
			run.Fail(replay.Finding{
				Message:  fmt.Sprintf("%s is still pending, although it and its storage fit node/%s.", ref, node),
				Evidence: append(lastChanges(run, pod), settled.Seq),
				Cause:    "placeable pod left pending",
			})
			return
		}
	}
}

// lastChanges returns the last changes to a pod, and to its storage or the nodes.
func lastChanges(run *Run, pod *corev1.Pod) []int {
	var own, other int
	for _, event := range run.Events() {
		for _, change := range event.Changes {
			if ref := change.Ref; ref.Resource == pods && ref.Namespace == pod.Namespace && ref.Name == pod.Name {
				own = event.Seq
			} else if ref.Resource == nodes || isStorage(ref.Resource) && looksUp(run, pod, ref) {
				other = event.Seq
			}
		}
	}
	return []int{own, other}
}
