package rbac

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/component-helpers/auth/rbac/validation"
)

// Everything is what cluster-admin holds.
var Everything = []rbacv1.PolicyRule{
	{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}},
	{Verbs: []string{"*"}, NonResourceURLs: []string{"*"}},
}

// Escalation is the error of a user who grants more than they hold.
type Escalation struct {
	user *User
	// Missing is what they lack.
	Missing    []rbacv1.PolicyRule
	unresolved []error
}

// Holds returns nil if the user has all the rules in the namespace, and so may grant them there.
func (p Policy) Holds(u *User, namespace string, rules []rbacv1.PolicyRule) *Escalation {
	held, errs := p.Rules(u, namespace)
	if covered, missing := validation.Covers(held, rules); !covered {
		return &Escalation{u, joinVerbs(missing), errs}
	}
	for _, rule := range rules { // A permission that is only ever passed on is still needed.
		for _, single := range validation.BreakdownRule(rule) {
			u.took(actionOf(single, namespace))
		}
	}
	return nil
}

func actionOf(single rbacv1.PolicyRule, namespace string) Action {
	one := func(list []string) string { return strings.Join(list, "") }
	resource, subresource, _ := strings.Cut(one(single.Resources), "/")
	return Action{
		Verb: one(single.Verbs), Group: one(single.APIGroups), Resource: resource, Subresource: subresource,
		Namespace: namespace, Name: one(single.ResourceNames), Path: one(single.NonResourceURLs),
	}
}

// joinVerbs makes one rule of the single rules for each resource.
func joinVerbs(singles []rbacv1.PolicyRule) (rules []rbacv1.PolicyRule) {
	for _, single := range singles {
		at := slices.IndexFunc(rules, func(r rbacv1.PolicyRule) bool {
			return len(r.Resources) > 0 && slices.Equal(r.APIGroups, single.APIGroups) &&
				slices.Equal(r.Resources, single.Resources) && slices.Equal(r.ResourceNames, single.ResourceNames)
		})
		if at < 0 {
			rules = append(rules, single)
		} else if !slices.Contains(rules[at].Verbs, single.Verbs[0]) {
			rules[at].Verbs = append(rules[at].Verbs, single.Verbs...)
		}
	}
	return rules
}

func (e *Escalation) Error() string {
	var lines []string
	for _, rule := range e.Missing {
		var parts []string
		add := func(name string, values []string) {
			if len(values) > 0 {
				parts = append(parts, fmt.Sprintf("%s:%q", name, values))
			}
		}
		add("APIGroups", rule.APIGroups)
		add("Resources", rule.Resources)
		add("NonResourceURLs", rule.NonResourceURLs)
		add("ResourceNames", rule.ResourceNames)
		add("Verbs", rule.Verbs)
		lines = append(lines, "{"+strings.Join(parts, ", ")+"}")
	}
	slices.Sort(lines)
	message := fmt.Sprintf("user %q (groups=%q) is attempting to grant RBAC permissions not currently held:\n%s",
		e.user.Name, e.user.Groups, strings.Join(slices.Compact(lines), "\n"))
	if len(e.unresolved) > 0 {
		message += fmt.Sprintf("; resolution errors: %v", e.unresolved)
	}
	return message
}
