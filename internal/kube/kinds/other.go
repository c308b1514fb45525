package kinds

import (
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// Operators seldom write the kinds in this file. They have their generation and status rules, and little validation.

type signingRequest = certificatesv1.CertificateSigningRequest

var signingRequestRules = rules[signingRequest]{
	name: segmentName,
	halves: split(func(r *signingRequest) (*certificatesv1.CertificateSigningRequestSpec, *certificatesv1.CertificateSigningRequestStatus) {
		return &r.Spec, &r.Status
	}),
	update: func(r, old *signingRequest) { r.Spec = old.Spec },
	statusUpdate: func(r, old *signingRequest) { // Only the approval subresource decides.
		decides := func(c certificatesv1.CertificateSigningRequestCondition) bool {
			return c.Type == certificatesv1.CertificateApproved || c.Type == certificatesv1.CertificateDenied
		}
		decisions := slices.DeleteFunc(slices.Clone(old.Status.Conditions), func(c certificatesv1.CertificateSigningRequestCondition) bool { return !decides(c) })
		r.Status.Conditions = append(decisions, slices.DeleteFunc(r.Status.Conditions, decides)...)
	},
	parts: map[string]part[signingRequest]{"approval": {prepare: func(r, old *signingRequest) {
		r.Spec, r.Status.Certificate = old.Spec, old.Status.Certificate
	}}},
	stamp: func(r, _ *signingRequest, now time.Time) {
		r.Status.Conditions = slices.Clone(r.Status.Conditions)
		for i := range r.Status.Conditions {
			condition := &r.Status.Conditions[i]
			fill(&condition.Status, corev1.ConditionTrue)
			fill(&condition.LastUpdateTime, metav1.NewTime(now))
			fill(&condition.LastTransitionTime, metav1.NewTime(now))
		}
	},
	fields: map[string]func(*signingRequest) string{"spec.signerName": func(r *signingRequest) string { return r.Spec.SignerName }},
}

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
