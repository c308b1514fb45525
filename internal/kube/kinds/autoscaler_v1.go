package kinds

import (
	"encoding/json"
	"maps"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// autoscaling/v1 knows one metric, CPU utilization. It shows the rest of an autoscaler in annotations, so that
// an update loses nothing. They have the real server's names, but hold the JSON of autoscaling/v2.
const (
	metricsAnnotation        = "autoscaling.alpha.kubernetes.io/metrics"
	behaviorAnnotation       = "autoscaling.alpha.kubernetes.io/behavior"
	currentMetricsAnnotation = "autoscaling.alpha.kubernetes.io/current-metrics"
	conditionsAnnotation     = "autoscaling.alpha.kubernetes.io/conditions"
)

type autoscalerV1 = autoscalingv1.HorizontalPodAutoscaler

var autoscalerV1Rules = rules[autoscalerV1]{
	defaults:     func(a *autoscalerV1) { fillPointer(&a.Spec.MinReplicas, 1) },
	create:       func(a *autoscalerV1) { asV2(a, autoscalerRules.halves.clearStatus) },
	update:       func(a, old *autoscalerV1) { asV2(a, func(v2 *autoscaler) { v2.Status = autoscalerToV2(old).Status }) },
	statusUpdate: func(a, old *autoscalerV1) { asV2(a, func(v2 *autoscaler) { v2.Spec = autoscalerToV2(old).Spec }) },
	check:        func(root spot, a, _ *autoscalerV1) { checkAutoscaler(root, autoscalerToV2(a), nil) },
	checkStatus:  func(root spot, a, _ *autoscalerV1) { autoscalerRules.checkStatus(root, autoscalerToV2(a), nil) },
}

func asV2(a *autoscalerV1, edit func(*autoscaler)) {
	v2 := autoscalerToV2(a)
	edit(v2)
	typeMeta := a.TypeMeta
	*a = *autoscalerFromV2(v2)
	a.TypeMeta = typeMeta
}

func autoscalerToV2(a *autoscalerV1) *autoscaler {
	out := &autoscaler{
		ObjectMeta: a.ObjectMeta,
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference(a.Spec.ScaleTargetRef), MinReplicas: a.Spec.MinReplicas, MaxReplicas: a.Spec.MaxReplicas,
		},
		Status: autoscalingv2.HorizontalPodAutoscalerStatus{
			ObservedGeneration: a.Status.ObservedGeneration, LastScaleTime: a.Status.LastScaleTime,
			CurrentReplicas: a.Status.CurrentReplicas, DesiredReplicas: a.Status.DesiredReplicas,
		},
	}
	out.Annotations = maps.Clone(a.Annotations)
	unpack(out.Annotations, metricsAnnotation, &out.Spec.Metrics)
	unpack(out.Annotations, behaviorAnnotation, &out.Spec.Behavior)
	unpack(out.Annotations, currentMetricsAnnotation, &out.Status.CurrentMetrics)
	unpack(out.Annotations, conditionsAnnotation, &out.Status.Conditions)
	if target := a.Spec.TargetCPUUtilizationPercentage; target != nil {
		out.Spec.Metrics = append(out.Spec.Metrics, utilization(*target))
	}
	if current := a.Status.CurrentCPUUtilizationPercentage; current != nil && out.Status.CurrentMetrics == nil {
		out.Status.CurrentMetrics = []autoscalingv2.MetricStatus{{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricStatus{
			Name: corev1.ResourceCPU, Current: autoscalingv2.MetricValueStatus{AverageUtilization: current},
		}}}
	}
	defaultAutoscaler(out)
	return out
}

func autoscalerFromV2(a *autoscaler) *autoscalerV1 {
	out := &autoscalerV1{
		ObjectMeta: a.ObjectMeta,
		Spec: autoscalingv1.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv1.CrossVersionObjectReference(a.Spec.ScaleTargetRef), MinReplicas: a.Spec.MinReplicas, MaxReplicas: a.Spec.MaxReplicas,
		},
		Status: autoscalingv1.HorizontalPodAutoscalerStatus{
			ObservedGeneration: a.Status.ObservedGeneration, LastScaleTime: a.Status.LastScaleTime,
			CurrentReplicas: a.Status.CurrentReplicas, DesiredReplicas: a.Status.DesiredReplicas,
		},
	}
	others := slices.DeleteFunc(slices.Clone(a.Spec.Metrics), func(m autoscalingv2.MetricSpec) bool {
		isCPU := m.Resource != nil && m.Resource.Name == corev1.ResourceCPU && m.Resource.Target.AverageUtilization != nil
		if isCPU {
			fill(&out.Spec.TargetCPUUtilizationPercentage, m.Resource.Target.AverageUtilization)
		}
		return isCPU
	})
	for _, m := range a.Status.CurrentMetrics {
		if m.Resource != nil && m.Resource.Name == corev1.ResourceCPU {
			fill(&out.Status.CurrentCPUUtilizationPercentage, m.Resource.Current.AverageUtilization)
		}
	}
	out.Annotations = maps.Clone(a.Annotations)
	pack(&out.ObjectMeta, metricsAnnotation, others)
	pack(&out.ObjectMeta, behaviorAnnotation, a.Spec.Behavior)
	pack(&out.ObjectMeta, currentMetricsAnnotation, a.Status.CurrentMetrics)
	pack(&out.ObjectMeta, conditionsAnnotation, a.Status.Conditions)
	return out
}

func pack[T any](meta *metav1.ObjectMeta, key string, value T) {
	if text, err := json.Marshal(value); err == nil && string(text) != "null" && string(text) != "[]" {
		metav1.SetMetaDataAnnotation(meta, key, string(text))
	}
}

// unpack ignores an annotation that it cannot read, as the real server does.
func unpack[T any](annotations map[string]string, key string, into *T) {
	var value T
	if json.Unmarshal([]byte(annotations[key]), &value) == nil {
		*into = value
	}
	delete(annotations, key)
}
