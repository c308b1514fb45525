package kinds

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/podresources"
)

// templateOf returns an object's pod template, or nil, and the path of that.
func templateOf(obj Object) (*corev1.PodTemplateSpec, string) {
	const usual = "spec.template"
	switch obj := obj.(type) {
	case *corev1.PodTemplate:
		return &obj.Template, "template"
	case *corev1.ReplicationController:
		return obj.Spec.Template, usual
	case *appsv1.Deployment:
		return &obj.Spec.Template, usual
	case *appsv1.ReplicaSet:
		return &obj.Spec.Template, usual
	case *appsv1.StatefulSet:
		return &obj.Spec.Template, usual
	case *appsv1.DaemonSet:
		return &obj.Spec.Template, usual
	case *batchv1.Job:
		return &obj.Spec.Template, usual
	case *batchv1.CronJob:
		return &obj.Spec.JobTemplate.Spec.Template, "spec.jobTemplate." + usual
	}
	return nil, ""
}

// dropGatedFields removes the fields whose feature gates are off by default. That comes after the field manager
// and mutating admission have seen them, so managedFields go on naming them.
func dropGatedFields(obj Object) {
	if template, _ := templateOf(obj); template != nil {
		dropGated(&template.Spec)
	}
	switch obj := obj.(type) {
	case *corev1.Pod:
		dropGated(&obj.Spec)
	case *appsv1.Deployment:
		drop(&obj.Status.TerminatingReplicas)
	case *appsv1.ReplicaSet:
		drop(&obj.Status.TerminatingReplicas)
	case *appsv1.StatefulSet:
		if rolling := obj.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
			drop(&rolling.MaxUnavailable)
		}
	case *autoscalingv2.HorizontalPodAutoscaler:
		if behavior := obj.Spec.Behavior; behavior != nil {
			drop(&behavior.ScaleUp.Tolerance)
			drop(&behavior.ScaleDown.Tolerance)
		}
	}
}

func dropGated(spec *corev1.PodSpec) {
	drop(&spec.HostnameOverride)
	for i := range spec.Containers {
		drop(&spec.Containers[i].RestartPolicy)
	}
	for c := range containersOf(spec) {
		if !podresources.IsSidecar(c) {
			drop(&c.RestartPolicy)
		}
		if c.RestartPolicyRules != nil {
			c.RestartPolicyRules = nil
		}
		if life := c.Lifecycle; life != nil && life.StopSignal != nil {
			if life.StopSignal = nil; *life == (corev1.Lifecycle{}) {
				c.Lifecycle = nil
			}
		}
		for _, env := range c.Env {
			if env.ValueFrom != nil {
				drop(&env.ValueFrom.FileKeyRef)
			}
		}
	}
	for _, volume := range spec.Volumes {
		if volume.Image != nil {
			dropVolume(spec, volume.Name)
		}
		if volume.Projected != nil {
			for j := range volume.Projected.Sources {
				source := &volume.Projected.Sources[j]
				drop(&source.ClusterTrustBundle)
				drop(&source.PodCertificate)
			}
		}
	}
}

func dropVolume(spec *corev1.PodSpec, name string) {
	spec.Volumes = slices.DeleteFunc(slices.Clone(spec.Volumes), func(v corev1.Volume) bool { return v.Name == name })
	for c := range containersOf(spec) {
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == name })
	}
}
