package kinds

import (
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var deploymentRules = rules[appsv1.Deployment]{
	defaults: func(d *appsv1.Deployment) {
		fillPointer(&d.Spec.Replicas, 1)
		fillPointer(&d.Spec.RevisionHistoryLimit, 10)
		fillPointer(&d.Spec.ProgressDeadlineSeconds, 600)
		strategy := &d.Spec.Strategy
		if fill(&strategy.Type, appsv1.RollingUpdateDeploymentStrategyType); strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
			fillPointer(&strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
			fillPointer(&strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
			fillPointer(&strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
		}
		defaultTemplate(&d.Spec.Template)
	},
	halves: split(func(d *appsv1.Deployment) (*appsv1.DeploymentSpec, *appsv1.DeploymentStatus) {
		return &d.Spec, &d.Status
	}),
	// Annotations count, because they are copied to ReplicaSets.
	changed: func(d, old *appsv1.Deployment) bool {
		return !maps.Equal(d.Annotations, old.Annotations) || differ(&d.Spec, &old.Spec)
	},
	statusUpdate: func(d, old *appsv1.Deployment) { d.Labels = old.Labels },
	check:        checkDeployment,
	checkStatus: func(root spot, d, old *appsv1.Deployment) {
		at, s := root.in("status"), &d.Status
		checkReplicaCounts(at, s.ObservedGeneration, s.Replicas, s.ReadyReplicas, s.AvailableReplicas)
		checkPartOfReplicas(at.in("updatedReplicas"), s.UpdatedReplicas, s.Replicas)
		nonNegative(at.in("unavailableReplicas"), s.UnavailableReplicas)
		checkCollisions(at, s.CollisionCount, old.Status.CollisionCount)
	},
}

func checkDeployment(root spot, d, old *appsv1.Deployment) {
	at, spec := root.in("spec"), &d.Spec
	if old != nil {
		checkSameSelector(at, spec.Selector, old.Spec.Selector)
	}
	nonNegative(at.in("replicas"), *spec.Replicas)
	nonNegative(at.in("minReadySeconds"), spec.MinReadySeconds)
	nonNegativeIfSet(at.in("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	nonNegativeIfSet(at.in("progressDeadlineSeconds"), spec.ProgressDeadlineSeconds)
	if *spec.ProgressDeadlineSeconds <= spec.MinReadySeconds {
		at.in("progressDeadlineSeconds").invalid(*spec.ProgressDeadlineSeconds, "must be greater than minReadySeconds")
	}
	if checkOwnSelector(at, spec.Selector, &spec.Template, "deployment") {
		checkLastingTemplate(at.in("template"), &spec.Template, "ReplicaSet")
	}

	rolling, at := spec.Strategy.RollingUpdate, at.in("strategy")
	switch {
	case !oneOf(at, spec.Strategy.Type, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType):
	case spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		at.in("rollingUpdate").forbidIf(rolling != nil, "may not be specified when strategy `type` is 'Recreate'")
	default:
		at = at.in("rollingUpdate")
		if unavailable, surge := at.in("maxUnavailable").share(*rolling.MaxUnavailable), at.in("maxSurge").amount(*rolling.MaxSurge); unavailable == 0 && surge == 0 {
			at.in("maxUnavailable").invalid(rolling.MaxUnavailable, "may not be 0 when `maxSurge` is 0")
		}
	}
}

func checkSameSelector(spec spot, selector, old *metav1.LabelSelector) {
	if selector == nil || old == nil || differ(selector, old) {
		spec.in("selector").immutable(selector, old)
	}
}

// checkOwnSelector checks that a workload selects the pods that it makes. It reports whether the selector can be used at all.
func checkOwnSelector(spec spot, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec, kind string) bool {
	if spec.in("selector").need(selector != nil) && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		spec.in("selector").invalid(selector, "empty selector is invalid for "+kind)
	}
	spec.in("selector").selector(selector)
	matches, err := selects(selector, template.Labels)
	if err != nil {
		spec.in("selector").invalid(selector, "invalid label selector")
	} else if !matches {
		reportUnselected(spec, template)
	}
	return err == nil
}

func reportUnselected(spec spot, template *corev1.PodTemplateSpec) {
	spec.in("template", "metadata", "labels").invalid(template.Labels, "`selector` does not match template `labels`")
}

func selects(selector *metav1.LabelSelector, set map[string]string) (bool, error) {
	if selector != nil && len(selector.MatchExpressions) == 0 && plainLabels(selector.MatchLabels) {
		return labels.ValidatedSetSelector(selector.MatchLabels).Matches(labels.Set(set)), nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(set)), err
}

// checkLastingTemplate checks the template of a workload whose pods never finish.
func checkLastingTemplate(at spot, template *corev1.PodTemplateSpec, kind string) {
	checkTemplate(at, template)
	oneOf(at.in("spec", "restartPolicy"), template.Spec.RestartPolicy, corev1.RestartPolicyAlways)
	if template.Spec.ActiveDeadlineSeconds != nil {
		at.in("spec", "activeDeadlineSeconds").forbidden("activeDeadlineSeconds in " + kind + " is not Supported")
	}
}

func checkReplicaCounts(status spot, observed int64, replicas, ready, available int32) {
	nonNegative(status.in("observedGeneration"), observed)
	nonNegative(status.in("replicas"), replicas)
	checkPartOfReplicas(status.in("readyReplicas"), ready, replicas)
	checkPartOfReplicas(status.in("availableReplicas"), available, replicas)
	if available > ready {
		status.in("availableReplicas").invalid(available, "cannot be greater than readyReplicas")
	}
}

func checkPartOfReplicas(at spot, part, replicas int32) {
	nonNegative(at, part)
	if part > replicas {
		at.invalid(part, "cannot be greater than status.replicas")
	}
}

func checkCollisions(status spot, collisions, old *int32) {
	nonNegativeIfSet(status.in("collisionCount"), collisions)
	if old != nil && (collisions == nil || *collisions < *old) {
		status.in("collisionCount").invalid(collisions, "cannot be decremented")
	}
}

func decimal(n int32) string { return strconv.Itoa(int(n)) }

var replicaSetRules = rules[appsv1.ReplicaSet]{
	defaults: func(r *appsv1.ReplicaSet) {
		fillPointer(&r.Spec.Replicas, 1)
		defaultTemplate(&r.Spec.Template)
	},
	halves: split(func(r *appsv1.ReplicaSet) (*appsv1.ReplicaSetSpec, *appsv1.ReplicaSetStatus) {
		return &r.Spec, &r.Status
	}),
	changed: func(r, old *appsv1.ReplicaSet) bool { return differ(&r.Spec, &old.Spec) },
	check: func(root spot, r, old *appsv1.ReplicaSet) {
		at := root.in("spec")
		if old != nil {
			checkSameSelector(at, r.Spec.Selector, old.Spec.Selector)
		}
		nonNegative(at.in("replicas"), *r.Spec.Replicas)
		nonNegative(at.in("minReadySeconds"), r.Spec.MinReadySeconds)
		if checkOwnSelector(at, r.Spec.Selector, &r.Spec.Template, "deployment") {
			checkLastingTemplate(at.in("template"), &r.Spec.Template, "ReplicaSet")
		}
	},
	checkStatus: func(root spot, r, _ *appsv1.ReplicaSet) {
		s := &r.Status
		checkReplicaCounts(root.in("status"), s.ObservedGeneration, s.Replicas, s.ReadyReplicas, s.AvailableReplicas)
		checkPartOfReplicas(root.in("status", "fullyLabeledReplicas"), s.FullyLabeledReplicas, s.Replicas)
	},
}

var replicationControllerRules = rules[corev1.ReplicationController]{
	defaults: func(r *corev1.ReplicationController) {
		fillPointer(&r.Spec.Replicas, 1)
		if template := r.Spec.Template; template != nil {
			defaultTemplate(template)
			if len(r.Spec.Selector) == 0 {
				r.Spec.Selector = template.Labels
			}
			if len(r.Labels) == 0 {
				r.Labels = maps.Clone(template.Labels)
			}
		}
	},
	halves: split(func(r *corev1.ReplicationController) (*corev1.ReplicationControllerSpec, *corev1.ReplicationControllerStatus) {
		return &r.Spec, &r.Status
	}),
	changed: func(r, old *corev1.ReplicationController) bool { return differ(&r.Spec, &old.Spec) },
	check: func(root spot, r, _ *corev1.ReplicationController) {
		at := root.in("spec")
		nonNegative(at.in("replicas"), *r.Spec.Replicas)
		nonNegative(at.in("minReadySeconds"), r.Spec.MinReadySeconds)
		at.in("selector").need(len(r.Spec.Selector) > 0)
		if template := r.Spec.Template; at.in("template").need(template != nil) {
			if !labels.ValidatedSetSelector(r.Spec.Selector).Matches(labels.Set(template.Labels)) {
				reportUnselected(at, template)
			}
			checkLastingTemplate(at.in("template"), template, "ReplicationController")
		}
	},
	checkStatus: func(root spot, r, _ *corev1.ReplicationController) {
		s := &r.Status
		checkReplicaCounts(root.in("status"), s.ObservedGeneration, s.Replicas, s.ReadyReplicas, s.AvailableReplicas)
		checkPartOfReplicas(root.in("status", "fullyLabeledReplicas"), s.FullyLabeledReplicas, s.Replicas)
	},
	fields: map[string]func(*corev1.ReplicationController) string{
		"status.replicas": func(r *corev1.ReplicationController) string { return decimal(r.Status.Replicas) },
	},
	orphansByDefault: true,
}

var controllerRevisionRules = rules[appsv1.ControllerRevision]{
	check: func(root spot, r, old *appsv1.ControllerRevision) {
		nonNegative(root.in("revision"), r.Revision)
		if old == nil {
			root.in("data").need(len(r.Data.Raw) > 0 || r.Data.Object != nil)
		} else {
			root.in("data").immutable(r.Data, old.Data)
		}
	},
}
