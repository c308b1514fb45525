package apiserver

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/rbac"
)

// The checks in this file are of writes that take more than their verb, because of what the object says.

func (c *call) may(action rbac.Action) bool {
	allowed, _ := c.RBAC().Allows(c.user, action)
	return allowed
}

// checkEscalation keeps a user from granting more than they hold, unless they may escalate or bind.
func (c *call) checkEscalation(a *admission) error {
	if c.user.Privileged() || c.kind.GVK.Group != rbacv1.GroupName || a.obj == nil ||
		onlyCollectorFieldsDiffer(a.obj, a.old) {
		return nil
	}
	switch obj := a.obj.(type) {
	case *rbacv1.RoleBinding:
		return c.checkBinding(obj.RoleRef)
	case *rbacv1.ClusterRoleBinding:
		return c.checkBinding(obj.RoleRef)
	}
	escalate := c.req.Action()
	if escalate.Verb = "escalate"; c.may(escalate) {
		return nil
	}
	role, isClusterRole := a.obj.(*rbacv1.ClusterRole)
	if !isClusterRole {
		return c.checkHeld(a.obj.(*rbacv1.Role).Rules)
	}
	if err := c.checkHeld(role.Rules); err != nil {
		return err
	}
	// An aggregationRule can gather any rule at all.
	if (aggregates(a.obj) || aggregates(a.old)) && c.RBAC().Holds(c.user, "", rbac.Everything) != nil {
		why := errors.New("must have cluster-admin privileges to use the aggregationRule")
		return lacking(c.user, escalate, apierrors.NewForbidden(c.resource(), c.key.name, why))
	}
	return nil
}

func aggregates(obj kinds.Object) bool {
	role, ok := obj.(*rbacv1.ClusterRole)
	return ok && role.AggregationRule != nil && len(role.AggregationRule.ClusterRoleSelectors) > 0
}

func onlyCollectorFieldsDiffer(obj, old kinds.Object) bool {
	if old == nil {
		return false
	}
	rest := shallowCopy(obj)
	rest.SetOwnerReferences(old.GetOwnerReferences())
	rest.SetFinalizers(old.GetFinalizers())
	rest.SetManagedFields(old.GetManagedFields())
	return equality.Semantic.DeepEqual(rest, old)
}

func (c *call) checkBinding(ref rbacv1.RoleRef) error {
	bind := rbac.Action{Verb: "bind", Group: ref.APIGroup, Resource: strings.ToLower(ref.Kind) + "s",
		Namespace: c.key.namespace, Name: ref.Name}
	if c.may(bind) {
		return nil
	}
	rules, err := c.RBAC().RulesOf(ref, c.key.namespace)
	if apierrors.IsNotFound(err) { // The real server's storage puts the binding's resource in place of the role's.
		return apierrors.NewNotFound(c.resource(), ref.Name)
	} else if err != nil {
		return err
	}
	return c.checkHeld(rules)
}

func (c *call) checkHeld(rules []rbacv1.PolicyRule) error {
	if excess := c.RBAC().Holds(c.user, c.key.namespace, rules); excess != nil {
		return &denied{apierrors.NewForbidden(c.resource(), c.key.name, excess), c.user,
			Missing{c.key.namespace, excess.Missing}}
	}
	return nil
}

// checkOwnerReferences is the plugin OwnerReferencesPermissionEnforcement, which OpenShift turns on.
// It looks even while it is off, so that the permissions which it needs count as used.
func (c *call) checkOwnerReferences(a *admission) error {
	if err := c.ownerReferenceRefusal(a); c.options.OwnerReferencePermissions {
		return err
	}
	return nil
}

func (c *call) ownerReferenceRefusal(a *admission) error {
	if c.user.Privileged() || a.obj == nil || c.kind.Resource == pods && c.req.Subresource == "status" {
		return nil
	}
	var before []metav1.OwnerReference
	if a.old != nil {
		before = a.old.GetOwnerReferences()
	}
	if equality.Semantic.DeepEqual(a.obj.GetOwnerReferences(), before) {
		return nil
	}
	require := func(action rbac.Action, refusal string) error {
		if allowed, reason := c.RBAC().Allows(c.user, action); !allowed {
			return lacking(c.user, action, c.forbidden(a, "%s: %s, <nil>", refusal, reason))
		}
		return nil
	}
	if deletion := c.req.Action(); a.operation != admissionv1.Create {
		deletion.Verb = string(Delete)
		if err := require(deletion, "cannot set an ownerRef on a resource you can't delete"); err != nil {
			return err
		}
	}
	blocks := func(ref metav1.OwnerReference) bool { return ptr.Deref(ref.BlockOwnerDeletion, false) }
	for _, ref := range a.obj.GetOwnerReferences() {
		if !blocks(ref) || slices.ContainsFunc(before,
			func(was metav1.OwnerReference) bool { return was.UID == ref.UID && blocks(was) }) {
			continue
		}
		gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
		owner := c.Kinds().ByGVK(gvk)
		if owner == nil && c.may(rbac.Action{Verb: string(Update), Group: "*", Resource: "*", Subresource: "finalizers"}) {
			continue
		} else if owner == nil {
			return c.forbidden(a, "cannot set blockOwnerDeletion in this case because cannot find RESTMapping "+
				"for APIVersion %s Kind %s: no matches for kind %[2]q in version %[1]q", ref.APIVersion, ref.Kind)
		}
		finalize := rbac.Action{Verb: string(Update), Group: gvk.Group, Resource: owner.Plural, Subresource: "finalizers",
			Name: ref.Name}
		if owner.Namespaced {
			finalize.Namespace = c.key.namespace
		}
		err := require(finalize,
			"cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on")
		if err != nil {
			return err
		}
	}
	return nil
}

// checkSigner is the plugins CertificateApproval and CertificateSigning.
func (c *call) checkSigner(a *admission) error {
	old, ok := a.old.(*certificatesv1.CertificateSigningRequest)
	if !ok || c.user.Privileged() || c.req.Subresource == "" {
		return nil
	}
	verb := "approve"
	if c.req.Subresource == "status" {
		if verb = "sign"; equality.Semantic.DeepEqual(old.Status, a.obj.(*certificatesv1.CertificateSigningRequest).Status) {
			return nil
		}
	}
	action := rbac.Action{Verb: verb, Group: certificatesv1.GroupName, Resource: "signers", Name: old.Spec.SignerName}
	domain, _, _ := strings.Cut(action.Name, "/")
	wide := action
	if wide.Name = domain + "/*"; c.may(action) || c.may(wide) {
		return nil
	}
	why := fmt.Errorf("user not permitted to %s requests with signerName %q", verb, action.Name)
	return lacking(c.user, action, apierrors.NewForbidden(c.resource(), c.key.name, why))
}

// nameRequester records in a new CertificateSigningRequest who asks.
func (c *call) nameRequester(request *certificatesv1.CertificateSigningRequest) {
	spec := &request.Spec
	spec.Username, spec.UID, spec.Groups, spec.Extra = c.user.Name, c.user.UID, c.user.Groups, nil
	if len(c.user.Extra) > 0 {
		spec.Extra = map[string]certificatesv1.ExtraValue{}
	}
	for key, values := range c.user.Extra {
		spec.Extra[key] = values
	}
}
