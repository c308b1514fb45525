package kinds

import rbacv1 "k8s.io/api/rbac/v1"

var roleRules = rules[rbacv1.Role]{
	name: segmentName, createOnUpdate: true,
	check: func(root spot, r, _ *rbacv1.Role) { checkPolicyRules(root, r.Rules, namespaced) },
}

var clusterRoleRules = rules[rbacv1.ClusterRole]{
	name: segmentName, createOnUpdate: true,
	check: func(root spot, r, _ *rbacv1.ClusterRole) {
		checkPolicyRules(root, r.Rules, clusterWide)
		if at := root.in("aggregationRule", "clusterRoleSelectors"); r.AggregationRule != nil {
			at.need(len(r.AggregationRule.ClusterRoleSelectors) > 0)
			for i, selector := range r.AggregationRule.ClusterRoleSelectors {
				at.item(i).selector(&selector)
				if _, err := selects(&selector, nil); err != nil {
					at.item(i).invalid(selector, "invalid label selector.")
				}
			}
		}
	},
}

var roleBindingRules = rules[rbacv1.RoleBinding]{
	name: segmentName, createOnUpdate: true,
	defaults: func(b *rbacv1.RoleBinding) { defaultBinding(&b.RoleRef, b.Subjects) },
	check: func(root spot, b, old *rbacv1.RoleBinding) {
		oneOf(root.in("roleRef", "kind"), b.RoleRef.Kind, "Role", "ClusterRole")
		checkBinding(root, b.RoleRef, b.Subjects, namespaced)
		if old != nil && b.RoleRef != old.RoleRef {
			root.in("roleRef").invalid(b.RoleRef, "cannot change roleRef")
		}
	},
}

var clusterRoleBindingRules = rules[rbacv1.ClusterRoleBinding]{
	name: segmentName, createOnUpdate: true,
	defaults: func(b *rbacv1.ClusterRoleBinding) { defaultBinding(&b.RoleRef, b.Subjects) },
	check: func(root spot, b, old *rbacv1.ClusterRoleBinding) {
		oneOf(root.in("roleRef", "kind"), b.RoleRef.Kind, "ClusterRole")
		checkBinding(root, b.RoleRef, b.Subjects, clusterWide)
		if old != nil && b.RoleRef != old.RoleRef {
			root.in("roleRef").invalid(b.RoleRef, "cannot change roleRef")
		}
	},
}

func checkPolicyRules(root spot, rules []rbacv1.PolicyRule, inNamespace bool) {
	for i, rule := range rules {
		at := root.in("rules").item(i)
		at.in("verbs").need(len(rule.Verbs) > 0)
		switch {
		case len(rule.NonResourceURLs) == 0:
			at.in("apiGroups").need(len(rule.APIGroups) > 0)
			at.in("resources").need(len(rule.Resources) > 0)
		case inNamespace:
			at.in("nonResourceURLs").invalid(rule.NonResourceURLs, "namespaced rules cannot apply to non-resource URLs")
		case len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0:
			at.in("nonResourceURLs").invalid(rule.NonResourceURLs, "rules cannot apply to both regular resources and non-resource URLs")
		}
	}
}

func defaultBinding(role *rbacv1.RoleRef, subjects []rbacv1.Subject) {
	fill(&role.APIGroup, rbacv1.GroupName)
	for i, subject := range subjects {
		if subject.Kind == rbacv1.UserKind || subject.Kind == rbacv1.GroupKind {
			fill(&subjects[i].APIGroup, rbacv1.GroupName)
		}
	}
}

func checkBinding(root spot, role rbacv1.RoleRef, subjects []rbacv1.Subject, inNamespace bool) {
	oneOf(root.in("roleRef", "apiGroup"), role.APIGroup, rbacv1.GroupName)
	root.in("roleRef", "name").isRequired(pathSegment, role.Name)
	for i, subject := range subjects {
		at := root.in("subjects").item(i)
		at.in("name").need(subject.Name != "")
		if subject.Kind == rbacv1.ServiceAccountKind {
			at.in("name").isIfSet(dnsSubdomain, subject.Name)
			oneOf(at.in("apiGroup"), subject.APIGroup, "")
			at.in("namespace").need(inNamespace || subject.Namespace != "")
		} else if oneOf(at.in("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind) {
			oneOf(at.in("apiGroup"), subject.APIGroup, rbacv1.GroupName)
		}
	}
}
