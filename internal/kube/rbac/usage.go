package rbac

import (
	"cmp"

	"k8s.io/component-helpers/auth/rbac/validation"
)

// Permission is one verb on one resource or path, as a role grants it.
type Permission struct {
	// Role is "ClusterRole NAME" or "Role NAMESPACE/NAME".
	Role string
	// Resource has the path of a non-resource rule.
	Group, Resource, Verb string
}

// Usage says of each permission that a user holds whether it would allow an action in [User.Taken].
// It leaves out the default roles, which are not the user's to trim.
func (p Policy) Usage(u *User) map[Permission]bool {
	byVerb := map[string][]Action{}
	for action := range u.Taken {
		byVerb[action.Verb] = append(byVerb[action.Verb], action)
		byVerb["*"] = append(byVerb["*"], action)
	}
	usage := map[Permission]bool{}
	held, _ := p.grants(u, anyNamespace)
	for _, g := range held {
		role, isDefault := "ClusterRole "+g.role.Name, IsDefault(ClusterRoles, "", g.role.Name)
		if g.role.Kind == roleKind {
			role, isDefault = "Role "+g.namespace+"/"+g.role.Name, IsDefault(Roles, g.namespace, g.role.Name)
		}
		if isDefault {
			continue
		}
		for _, rule := range g.rules {
			for _, single := range validation.BreakdownRule(rule) {
				granted := actionOf(single, "")
				permission := Permission{role, granted.Group, cmp.Or(granted.Path, granted.fullResource()), granted.Verb}
				used := usage[permission]
				for _, action := range byVerb[granted.Verb] {
					used = used || (g.namespace == "" || g.namespace == action.Namespace) && action.allowedBy(single)
				}
				usage[permission] = used
			}
		}
	}
	return usage
}
