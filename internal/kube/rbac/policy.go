package rbac

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// The resources of RBAC, as the store names them.
const (
	Roles               = "roles.rbac.authorization.k8s.io"
	ClusterRoles        = "clusterroles.rbac.authorization.k8s.io"
	roleBindings        = "rolebindings.rbac.authorization.k8s.io"
	clusterRoleBindings = "clusterrolebindings.rbac.authorization.k8s.io"
)

const roleKind, clusterRoleKind = "Role", "ClusterRole"

// Store holds the roles and bindings.
type Store interface {
	Get(resource, namespace, name string) kinds.Object
	List(resource, namespace string) []kinds.Object
}

// Policy is the roles and bindings in force.
type Policy struct {
	Store Store
	// Implied puts the default roles and bindings in force where the store has none of their name.
	Implied bool
	// Unaggregated takes a ClusterRole's rules as stored. Otherwise its aggregationRule, if any, decides them.
	Unaggregated bool
}

func (p Policy) get(resource, namespace, name string) kinds.Object {
	if obj := p.Store.Get(resource, namespace, name); obj != nil || !p.Implied {
		return obj
	}
	return defaults().byKey[objectKey{resource, namespace, name}]
}

func (p Policy) list(resource, namespace string) []kinds.Object {
	all := p.Store.List(resource, namespace)
	if !p.Implied {
		return all
	}
	for _, obj := range defaults().byResource[resource] {
		if own := obj.GetNamespace(); own == cmp.Or(namespace, own) && p.Store.Get(resource, own, obj.GetName()) == nil {
			all = append(all, obj)
		}
	}
	return all
}

// RulesOf returns the rules of the role that a binding in the namespace refers to.
func (p Policy) RulesOf(ref rbacv1.RoleRef, namespace string) ([]rbacv1.PolicyRule, error) {
	switch ref.Kind {
	case roleKind:
		if role, found := p.get(Roles, namespace, ref.Name).(*rbacv1.Role); found {
			return role.Rules, nil
		}
	case clusterRoleKind:
		role, found := p.get(ClusterRoles, "", ref.Name).(*rbacv1.ClusterRole)
		if found && role.AggregationRule != nil && !p.Unaggregated {
			return p.Aggregate(role), nil
		} else if found {
			return role.Rules, nil
		}
	default:
		return nil, fmt.Errorf("unsupported role reference kind: %q", ref.Kind)
	}
	return nil, apierrors.NewNotFound(rbacv1.Resource(strings.ToLower(ref.Kind)), ref.Name)
}

// Aggregate returns the rules that a role's aggregationRule gathers, once every aggregated role has been filled in.
func (p Policy) Aggregate(role *rbacv1.ClusterRole) (rules []rbacv1.PolicyRule) {
	all := p.list(ClusterRoles, "")
	slices.SortFunc(all, func(a, b kinds.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
	visited := map[string]bool{role.Name: true}
	var gather func(*rbacv1.ClusterRole)
	gather = func(from *rbacv1.ClusterRole) {
		if from.AggregationRule == nil {
			for _, rule := range from.Rules {
				if !slices.ContainsFunc(rules, func(r rbacv1.PolicyRule) bool { return equality.Semantic.DeepEqual(r, rule) }) {
					rules = append(rules, rule)
				}
			}
			return
		}
		for _, written := range from.AggregationRule.ClusterRoleSelectors {
			selector, err := metav1.LabelSelectorAsSelector(&written)
			for _, other := range all {
				if err == nil && !visited[other.GetName()] && selector.Matches(labels.Set(other.GetLabels())) {
					visited[other.GetName()] = true
					gather(other.(*rbacv1.ClusterRole))
				}
			}
		}
	}
	gather(role)
	return rules
}

// grant is one role that a user holds.
type grant struct {
	role rbacv1.RoleRef
	// namespace is where it applies, or empty for everywhere.
	namespace string
	rules     []rbacv1.PolicyRule
	// binding is empty for a role that is held without one.
	binding string
	subject rbacv1.Subject
}

func (g grant) String() string {
	role, subject := fmt.Sprintf("%s %q", g.role.Kind, g.role.Name), g.subject.Name
	if g.subject.Kind == rbacv1.ServiceAccountKind {
		subject += "/" + cmp.Or(g.subject.Namespace, g.namespace)
	}
	switch {
	case g.binding == "":
		return role
	case g.namespace == "":
		return fmt.Sprintf("ClusterRoleBinding %q of %s to %s %q", g.binding, role, g.subject.Kind, subject)
	}
	return fmt.Sprintf("RoleBinding %q of %s to %s %q", g.binding+"/"+g.namespace, role, g.subject.Kind, subject)
}

// anyNamespace asks for what a user holds in one namespace or another.
const anyNamespace = "*"

// grants returns what a user holds in a namespace, or at the cluster scope if that is empty.
// Each error is a binding whose role does not exist.
func (p Policy) grants(u *User, namespace string) (held []grant, errs []error) {
	follow := func(resource string, binding kinds.Object, ref rbacv1.RoleRef, subjects []rbacv1.Subject) {
		own := binding.GetNamespace()
		at := slices.IndexFunc(subjects, func(s rbacv1.Subject) bool { return u.is(s, own) })
		if at < 0 || u.Unbound && !IsDefault(resource, own, binding.GetName()) {
			return
		}
		if rules, err := p.RulesOf(ref, own); err != nil {
			errs = append(errs, err)
		} else {
			held = append(held, grant{ref, own, rules, binding.GetName(), subjects[at]})
		}
	}
	for _, name := range u.Roles {
		ref := rbacv1.RoleRef{Kind: clusterRoleKind, Name: name}
		if rules, err := p.RulesOf(ref, ""); err == nil {
			held = append(held, grant{role: ref, rules: rules})
		}
	}
	for _, obj := range p.list(clusterRoleBindings, "") {
		binding := obj.(*rbacv1.ClusterRoleBinding)
		follow(clusterRoleBindings, obj, binding.RoleRef, binding.Subjects)
	}
	if namespace == "" {
		return held, errs
	}
	namespace = strings.TrimPrefix(namespace, anyNamespace)
	for _, obj := range p.list(Roles, namespace) {
		role := obj.(*rbacv1.Role)
		if slices.Contains(u.Roles, role.Name) || slices.Contains(u.Roles, role.Namespace+"/"+role.Name) {
			held = append(held, grant{role: rbacv1.RoleRef{Kind: roleKind, Name: role.Name}, namespace: role.Namespace,
				rules: role.Rules})
		}
	}
	for _, obj := range p.list(roleBindings, namespace) {
		binding := obj.(*rbacv1.RoleBinding)
		follow(roleBindings, obj, binding.RoleRef, binding.Subjects)
	}
	return held, errs
}

// Allows decides an action. The reason names the binding that allows it or, in a denial, any role that is missing.
func (p Policy) Allows(u *User, action Action) (allowed bool, reason string) {
	if u.Privileged() {
		return true, ""
	}
	held, errs := p.grants(u, action.Namespace)
	for _, g := range held {
		if slices.ContainsFunc(g.rules, action.allowedBy) {
			u.took(action)
			return true, "RBAC: allowed by " + g.String()
		}
	}
	if len(errs) > 0 {
		reason = "RBAC: " + utilerrors.NewAggregate(errs).Error()
	}
	return false, reason
}

func (u *User) took(action Action) {
	if u.Taken != nil {
		u.Taken[action] = true
	}
}

// Rules returns every rule that a user holds in a namespace, and an error for each binding whose role is missing.
func (p Policy) Rules(u *User, namespace string) (rules []rbacv1.PolicyRule, errs []error) {
	held, errs := p.grants(u, namespace)
	for _, g := range held {
		rules = append(rules, g.rules...)
	}
	return rules, errs
}
