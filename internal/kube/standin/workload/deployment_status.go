package workload

import (
	"math"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	reasonRolledOut = "NewReplicaSetAvailable"
	reasonTimedOut  = "ProgressDeadlineExceeded"
	reasonPaused    = "DeploymentPaused"
)

func (r *rollout) condition(kind appsv1.DeploymentConditionType) *appsv1.DeploymentCondition {
	for i := range r.status.Conditions {
		if r.status.Conditions[i].Type == kind {
			return &r.status.Conditions[i]
		}
	}
	return nil
}

func (r *rollout) dropCondition(kind appsv1.DeploymentConditionType) {
	r.status.Conditions = slices.DeleteFunc(r.status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == kind })
}

// setCondition moves a condition to the end of the list if its status or reason changes, and otherwise leaves it.
func (r *rollout) setCondition(kind appsv1.DeploymentConditionType, status corev1.ConditionStatus, reason, message string) {
	next := appsv1.DeploymentCondition{Type: kind, Status: status, Reason: reason, Message: message, LastUpdateTime: r.Stamp(), LastTransitionTime: r.Stamp()}
	if old := r.condition(kind); old != nil && old.Status == status {
		if old.Reason == reason {
			return
		}
		next.LastTransitionTime = old.LastTransitionTime
	}
	r.dropCondition(kind)
	r.status.Conditions = append(r.status.Conditions, next)
}

func (r *rollout) hasDeadline() bool {
	return ptr.Deref(r.d.Spec.ProgressDeadlineSeconds, math.MaxInt32) != math.MaxInt32
}

func (r *rollout) progressing(status corev1.ConditionStatus, reason, message string) {
	if r.hasDeadline() {
		r.setCondition(appsv1.DeploymentProgressing, status, reason, message)
	}
}

func (r *rollout) progressReason() string {
	if c := r.condition(appsv1.DeploymentProgressing); c != nil {
		return c.Reason
	}
	return ""
}

func (r *rollout) notePause() {
	switch reason := r.progressReason(); {
	case reason == reasonTimedOut:
	case r.d.Spec.Paused:
		r.progressing(corev1.ConditionUnknown, reasonPaused, "Deployment is paused")
	case reason == reasonPaused:
		r.progressing(corev1.ConditionUnknown, "DeploymentResumed", "Deployment is resumed")
	}
}

// tally sums the ReplicaSets' counts into the status.
func (r *rollout) tally() {
	s := r.status
	s.ObservedGeneration, s.Replicas, s.UpdatedReplicas, s.ReadyReplicas, s.AvailableReplicas = r.d.Generation, 0, 0, 0, 0
	for _, set := range r.all() {
		s.Replicas += set.Status.Replicas
		s.ReadyReplicas += set.Status.ReadyReplicas
		s.AvailableReplicas += set.Status.AvailableReplicas
	}
	if r.current != nil {
		s.UpdatedReplicas = r.current.Status.Replicas
	}
	s.UnavailableReplicas = max(total(r.all())-s.AvailableReplicas, 0)
	if s.AvailableReplicas >= r.leastAvailable() {
		r.setCondition(appsv1.DeploymentAvailable, corev1.ConditionTrue, "MinimumReplicasAvailable", "Deployment has minimum availability.")
	} else {
		r.setCondition(appsv1.DeploymentAvailable, corev1.ConditionFalse, "MinimumReplicasUnavailable", "Deployment does not have minimum availability.")
	}
}

func (r *rollout) complete() bool {
	s := r.status
	return s.UpdatedReplicas == r.desired && s.Replicas == r.desired && s.AvailableReplicas == r.desired
}

// noteProgress works out the status after a step of the rollout. A step that failed leaves the counts alone.
func (r *rollout) noteProgress(failure error) {
	if failure != nil {
		return
	}
	r.tally()
	r.noteReplicaFailure()
	if !r.hasDeadline() {
		r.dropCondition(appsv1.DeploymentProgressing)
		return
	}
	was, is := &r.d.Status, r.status
	if is.Replicas == is.UpdatedReplicas && r.progressReason() == reasonRolledOut {
		return
	}
	subject := "Deployment " + strconv.Quote(r.d.Name)
	if r.current != nil {
		subject = "ReplicaSet " + strconv.Quote(r.current.Name)
	}
	switch {
	case r.complete():
		r.progressing(corev1.ConditionTrue, reasonRolledOut, subject+" has successfully progressed.")
	case is.UpdatedReplicas > was.UpdatedReplicas || is.Replicas-is.UpdatedReplicas < was.Replicas-was.UpdatedReplicas ||
		is.ReadyReplicas > was.ReadyReplicas || is.AvailableReplicas > was.AvailableReplicas:
		r.progressing(corev1.ConditionTrue, "ReplicaSetUpdated", subject+" is progressing.")
		c := r.condition(appsv1.DeploymentProgressing)
		c.LastUpdateTime, c.Message = r.Stamp(), subject+" is progressing."
	}
	if reason := r.progressReason(); reason != "" && reason != reasonRolledOut && reason != reasonTimedOut {
		since := r.condition(appsv1.DeploymentProgressing).LastUpdateTime
		if r.Due(r.key, since.Add(seconds(*r.d.Spec.ProgressDeadlineSeconds)+time.Second)) {
			r.progressing(corev1.ConditionFalse, reasonTimedOut, subject+" has timed out progressing.")
		}
	}
}

func (r *rollout) noteReplicaFailure() {
	for _, set := range slices.Backward(r.all()) {
		for _, c := range set.Status.Conditions {
			if c.Type == appsv1.ReplicaSetReplicaFailure {
				r.setCondition(appsv1.DeploymentReplicaFailure, c.Status, c.Reason, c.Message)
				return
			}
		}
	}
	r.dropCondition(appsv1.DeploymentReplicaFailure)
}

// report writes the status. The revision goes with it, since a change of annotations by any other way moves the generation.
func (r *rollout) report() error {
	revision := r.d.Annotations[revisionAnnotation]
	if r.current != nil && r.d.DeletionTimestamp == nil {
		revision = r.current.Annotations[revisionAnnotation]
	}
	if revision == r.d.Annotations[revisionAnnotation] && equality.Semantic.DeepEqual(r.status, &r.d.Status) {
		return nil
	}
	next := r.d.DeepCopy()
	if next.Status = *r.status; revision != "" {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, revisionAnnotation, revision)
	}
	return r.UpdateStatus(actor.Deployments, next)
}
