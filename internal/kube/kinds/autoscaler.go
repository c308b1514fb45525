package kinds

import (
	"slices"
	"strconv"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

type autoscaler = autoscalingv2.HorizontalPodAutoscaler

var autoscalerRules = rules[autoscaler]{
	defaults: defaultAutoscaler,
	halves: split(func(a *autoscaler) (*autoscalingv2.HorizontalPodAutoscalerSpec, *autoscalingv2.HorizontalPodAutoscalerStatus) {
		return &a.Spec, &a.Status
	}),
	check: checkAutoscaler,
	checkStatus: func(root spot, a, _ *autoscaler) {
		nonNegative(root.in("status", "currentReplicas"), a.Status.CurrentReplicas)
		nonNegative(root.in("status", "desiredReplicas"), a.Status.DesiredReplicas)
	},
}

func utilization(percent int32) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{
		Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: &percent},
	}}
}

func defaultAutoscaler(a *autoscaler) {
	fillPointer(&a.Spec.MinReplicas, 1)
	if len(a.Spec.Metrics) == 0 {
		a.Spec.Metrics = []autoscalingv2.MetricSpec{utilization(80)}
	}
	behavior := a.Spec.Behavior
	if behavior == nil {
		return
	}
	direction := func(rules **autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) {
		fillPointer(rules, autoscalingv2.HPAScalingRules{})
		fillPointer(&(*rules).SelectPolicy, autoscalingv2.MaxChangePolicySelect)
		if (*rules).Policies == nil {
			(*rules).Policies = policies
		}
	}
	double := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
	direction(&behavior.ScaleUp, autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}, double)
	direction(&behavior.ScaleDown, double)
	fillPointer(&behavior.ScaleUp.StabilizationWindowSeconds, 0)
}

func checkAutoscaler(root spot, a, _ *autoscaler) {
	at, spec := root.in("spec"), &a.Spec
	positiveIfSet(at.in("minReplicas"), spec.MinReplicas)
	if spec.MaxReplicas < max(1, *spec.MinReplicas) {
		at.in("maxReplicas").invalid(spec.MaxReplicas, "must be greater than 0, and greater than or equal to `minReplicas`")
	}
	target := spec.ScaleTargetRef
	checkReference(at.in("scaleTargetRef"), nil, target.Kind, target.Name)
	if version, err := schema.ParseGroupVersion(target.APIVersion); err != nil || version.Group == "" && target.Kind != "ReplicationController" {
		at.in("scaleTargetRef", "apiVersion").invalid(target.APIVersion, "apiVersion must specify API group")
	}
	for i := range spec.Metrics {
		checkMetric(at.in("metrics").item(i), &spec.Metrics[i])
	}
	if *spec.MinReplicas == 0 && !slices.ContainsFunc(spec.Metrics, func(m autoscalingv2.MetricSpec) bool { return m.Type == "Object" || m.Type == "External" }) {
		at.in("metrics").forbidden("must specify at least one Object or External metric to support scaling to zero replicas")
	}
	if spec.Behavior != nil {
		checkScalingRules(at.in("behavior", "scaleUp"), spec.Behavior.ScaleUp)
		checkScalingRules(at.in("behavior", "scaleDown"), spec.Behavior.ScaleDown)
	}
}

func checkScalingRules(at spot, rules *autoscalingv2.HPAScalingRules) {
	betweenIfSet(at.in("stabilizationWindowSeconds"), rules.StabilizationWindowSeconds, 0, 3600)
	optionalOneOf(at.in("selectPolicy"), rules.SelectPolicy, "Disabled", "Max", "Min")
	at.in("policies").need(len(rules.Policies) > 0)
	for i, policy := range rules.Policies {
		at := at.in("policies").item(i)
		oneOf(at.in("type"), policy.Type, "Percent", "Pods")
		positiveIfSet(at.in("value"), &policy.Value)
		between(at.in("periodSeconds"), policy.PeriodSeconds, 1, 1800)
	}
}

var metricFields = map[autoscalingv2.MetricSourceType]string{
	"Object": "object", "External": "external", "Pods": "pods", "Resource": "resource", "ContainerResource": "containerResource",
}

func checkMetric(metric spot, m *autoscalingv2.MetricSpec) {
	metric.in("type").need(m.Type != "")
	oneOf(metric.in("type"), m.Type, "ContainerResource", "External", "Object", "Pods", "Resource")
	sources := []choice{{"object", m.Object != nil}, {"external", m.External != nil}, {"pods", m.Pods != nil}, {"resource", m.Resource != nil}, {"containerResource", m.ContainerResource != nil}}
	first := slices.IndexFunc(sources, func(c choice) bool { return c.set })
	several := first >= 0 && slices.ContainsFunc(sources[first+1:], func(c choice) bool { return c.set })
	for _, source := range sources {
		if source.name == metricFields[m.Type] {
			metric.in(source.name).need(source.set)
		} else {
			metric.in(source.name).forbidIf(source.set && several, "must populate the given metric source only, of type "+strconv.Quote(string(m.Type)))
		}
	}
	if first < 0 {
		return
	}
	switch at := metric.in(sources[first].name); sources[first].name {
	case "object":
		checkReference(at.in("describedObject"), nil, m.Object.DescribedObject.Kind, m.Object.DescribedObject.Name)
		at.in("metric", "name").isRequired(pathSegment, m.Object.Metric.Name)
		checkMetricTarget(at, m.Object.Target)
		at.in("target", "averageValue").need(m.Object.Target.Value != nil || m.Object.Target.AverageValue != nil)
	case "external":
		target := m.External.Target
		at.in("metric", "name").isRequired(pathSegment, m.External.Metric.Name)
		checkMetricTarget(at, target)
		at.in("target", "averageValue").need(target.Value != nil || target.AverageValue != nil)
		at.in("target", "value").forbidIf(target.Value != nil && target.AverageValue != nil, "may not set both a target value for metric and a per-pod target")
	case "pods":
		at.in("metric", "name").isRequired(pathSegment, m.Pods.Metric.Name)
		checkMetricTarget(at, m.Pods.Target)
		at.in("target", "averageValue").need(m.Pods.Target.AverageValue != nil)
	case "resource":
		checkResourceMetric(at, m.Resource.Name, m.Resource.Target)
	case "containerResource":
		checkResourceMetric(at, m.ContainerResource.Name, m.ContainerResource.Target)
		if m.ContainerResource.Name != "" {
			checkContainerResourceName(at.in("name"), m.ContainerResource.Name)
		}
		at.in("container").isRequired(dnsLabel, m.ContainerResource.Container)
	}
}

func checkResourceMetric(at spot, name corev1.ResourceName, target autoscalingv2.MetricTarget) {
	at.in("name").need(name != "")
	checkMetricTarget(at, target)
	at.in("target", "averageUtilization").need(target.AverageUtilization != nil || target.AverageValue != nil)
	at.in("target", "averageValue").forbidIf(target.AverageUtilization != nil && target.AverageValue != nil, "may not set both a target raw value and a target utilization")
}

func checkMetricTarget(source spot, target autoscalingv2.MetricTarget) {
	at := source.in("target")
	at.in("type").need(target.Type != "")
	if target.Type != "Utilization" && target.Type != "Value" && target.Type != "AverageValue" {
		at.in("type").invalid(target.Type, "must be either Utilization, Value, or AverageValue")
	}
	positive := func(name string, value *resource.Quantity) {
		if value != nil && value.Sign() <= 0 {
			at.in(name).invalid(text(*value), "must be positive")
		}
	}
	positive("value", target.Value)
	positive("averageValue", target.AverageValue)
	positiveIfSet(at.in("averageUtilization"), target.AverageUtilization)
}
