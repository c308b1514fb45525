package kinds

import (
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"
)

// Operators seldom write the kinds in this file. They have their generation and status rules, and little validation.

var serviceCIDRRules = rules[networkingv1.ServiceCIDR]{
	halves: split(func(c *networkingv1.ServiceCIDR) (*networkingv1.ServiceCIDRSpec, *networkingv1.ServiceCIDRStatus) {
		return &c.Spec, &c.Status
	}),
	statusUpdate: keepMetadata[networkingv1.ServiceCIDR],
}

var deviceClassRules = rules[resourcev1.DeviceClass]{
	changed:        func(c, old *resourcev1.DeviceClass) bool { return differ(&c.Spec, &old.Spec) },
	returnsDeleted: true,
}

var resourceSliceRules = rules[resourcev1.ResourceSlice]{
	changed: func(s, old *resourcev1.ResourceSlice) bool { return differ(&s.Spec, &old.Spec) },
	fields: map[string]func(*resourcev1.ResourceSlice) string{
		"spec.driver":   func(s *resourcev1.ResourceSlice) string { return s.Spec.Driver },
		"spec.nodeName": func(s *resourcev1.ResourceSlice) string { return ptr.Deref(s.Spec.NodeName, "") },
	},
	returnsDeleted: true,
}

var resourceClaimRules = rules[resourcev1.ResourceClaim]{
	defaults: func(c *resourcev1.ResourceClaim) { defaultDeviceRequests(&c.Spec) },
	halves: split(func(c *resourcev1.ResourceClaim) (*resourcev1.ResourceClaimSpec, *resourcev1.ResourceClaimStatus) {
		return &c.Spec, &c.Status
	}),
	statusUpdate: keepMetadata[resourcev1.ResourceClaim],
	check: func(root spot, c, old *resourcev1.ResourceClaim) {
		if old != nil {
			root.in("spec").immutable(c.Spec, old.Spec)
		}
	},
	returnsDeleted: true,
}

var resourceClaimTemplateRules = rules[resourcev1.ResourceClaimTemplate]{
	defaults: func(t *resourcev1.ResourceClaimTemplate) { defaultDeviceRequests(&t.Spec.Spec) },
	check: func(root spot, t, old *resourcev1.ResourceClaimTemplate) {
		if old != nil {
			root.in("spec").immutable(t.Spec, old.Spec)
		}
	},
	returnsDeleted: true,
}

func defaultDeviceRequests(spec *resourcev1.ResourceClaimSpec) {
	one := func(mode *resourcev1.DeviceAllocationMode, count *int64) {
		if fill(mode, resourcev1.DeviceAllocationModeExactCount); *mode == resourcev1.DeviceAllocationModeExactCount {
			fill(count, 1)
		}
	}
	for _, request := range spec.Devices.Requests {
		if request.Exactly != nil {
			one(&request.Exactly.AllocationMode, &request.Exactly.Count)
		}
		for i := range request.FirstAvailable {
			one(&request.FirstAvailable[i].AllocationMode, &request.FirstAvailable[i].Count)
		}
	}
}

var flowSchemaRules = rules[flowcontrolv1.FlowSchema]{
	defaults: func(f *flowcontrolv1.FlowSchema) { fill(&f.Spec.MatchingPrecedence, 1000) },
	halves: split(func(f *flowcontrolv1.FlowSchema) (*flowcontrolv1.FlowSchemaSpec, *flowcontrolv1.FlowSchemaStatus) {
		return &f.Spec, &f.Status
	}),
	statusUpdate: keepMetadata[flowcontrolv1.FlowSchema],
	changed:      func(f, old *flowcontrolv1.FlowSchema) bool { return differ(&f.Spec, &old.Spec) },
}

type priorityLevel = flowcontrolv1.PriorityLevelConfiguration

var priorityLevelRules = rules[priorityLevel]{
	defaults: func(p *priorityLevel) {
		if limited := p.Spec.Limited; limited != nil {
			fillPointer(&limited.NominalConcurrencyShares, 30)
			fillPointer(&limited.LendablePercent, 0)
			if queuing := limited.LimitResponse.Queuing; queuing != nil {
				fill(&queuing.HandSize, 8)
				fill(&queuing.Queues, 64)
				fill(&queuing.QueueLengthLimit, 50)
			}
		}
	},
	halves: split(func(p *priorityLevel) (*flowcontrolv1.PriorityLevelConfigurationSpec, *flowcontrolv1.PriorityLevelConfigurationStatus) {
		return &p.Spec, &p.Status
	}),
	statusUpdate: keepMetadata[priorityLevel],
	changed:      func(p, old *priorityLevel) bool { return differ(&p.Spec, &old.Spec) },
}
