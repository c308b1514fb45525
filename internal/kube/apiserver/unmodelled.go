package apiserver

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
)

const podSecurityLabel = "pod-security.kubernetes.io/enforce"

// checkUnmodelledPolicies stops a write that a real server would show to a policy which this one cannot evaluate.
func (c *call) checkUnmodelledPolicies(a *admission) error {
	for _, e := range c.tables["validatingadmissionpolicybindings.admissionregistration.k8s.io"].in("") {
		name := e.obj.(*registrationv1.ValidatingAdmissionPolicyBinding).Spec.PolicyName
		policy, found := c.Get("validatingadmissionpolicies.admissionregistration.k8s.io", "", name).(*registrationv1.ValidatingAdmissionPolicy)
		if found && policy.Spec.MatchConstraints != nil && slices.ContainsFunc(policy.Spec.MatchConstraints.ResourceRules, func(rule registrationv1.NamedRuleWithOperations) bool {
			return c.matchesRule(rule.RuleWithOperations, a.operation, c.kind)
		}) {
			return notModelled("the ValidatingAdmissionPolicy " + name)
		}
	}
	if !c.kind.Namespaced || !c.consumes(a) {
		return nil
	}
	namespace := c.key.namespace
	for _, e := range c.tables["resourcequotas"].in(namespace) {
		for limited := range e.obj.(*corev1.ResourceQuota).Spec.Hard {
			if c.countsTowards(string(limited)) {
				return notModelled("the ResourceQuota " + namespace + "/" + e.key.name)
			}
		}
	}
	if ranges := c.tables["limitranges"].in(namespace); len(ranges) > 0 && (c.kind.Resource == pods || c.kind.Resource == claims) {
		return notModelled("the LimitRange " + namespace + "/" + ranges[0].key.name)
	}
	if c.kind.Resource == pods {
		if level := c.namespaceLabels(a)[podSecurityLabel]; level != "" && level != "privileged" {
			return notModelled("Pod Security admission, which the namespace " + namespace + " enforces")
		}
	}
	return nil
}

// consumes reports whether the write can raise what its namespace uses.
func (c *call) consumes(a *admission) bool {
	if a.operation != admissionv1.Update || c.req.Subresource != "" {
		return c.req.Subresource == "resize" || a.operation == admissionv1.Create && c.req.Subresource == ""
	}
	switch obj := a.obj.(type) {
	case *corev1.PersistentVolumeClaim:
		return grows(obj, a.old.(*corev1.PersistentVolumeClaim))
	case *corev1.Service:
		return obj.Spec.Type != a.old.(*corev1.Service).Spec.Type
	}
	return false
}

// countsTowards reports whether objects of the call's kind count towards a quota's limit.
func (c *call) countsTowards(limit string) bool {
	counted := pods
	switch {
	case strings.HasPrefix(limit, "count/"):
		counted = strings.TrimPrefix(limit, "count/")
	case limit == "requests.storage", limit == claims, strings.Contains(limit, ".storageclass.storage.k8s.io/"):
		counted = claims
	case strings.HasPrefix(limit, services):
		counted = services
	case slices.Contains([]string{"configmaps", "secrets", "replicationcontrollers", "resourcequotas"}, limit):
		counted = limit
	}
	return counted == c.kind.Resource
}
