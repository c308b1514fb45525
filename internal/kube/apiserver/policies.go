package apiserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	k8sadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver/policy"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/rbac"
)

const (
	policies       = "validatingadmissionpolicies.admissionregistration.k8s.io"
	policyBindings = "validatingadmissionpolicybindings.admissionregistration.k8s.io"
)

// validateExpressions refuses a webhook configuration or a policy whose CEL does not compile.
func validateExpressions(obj kinds.Object) (errs field.ErrorList) {
	if p, ok := obj.(*registrationv1.ValidatingAdmissionPolicy); ok {
		return policy.Compile(&p.Spec).Errors(field.NewPath("spec"))
	}
	for i, w := range webhooksOf(obj) {
		if len(w.MatchConditions) > 0 {
			errs = append(errs, policy.CompileConditions(w.MatchConditions).Errors(field.NewPath("webhooks").Index(i))...)
		}
	}
	return errs
}

// celInput shows a write to expressions, in the version of kind.
func (c *call) celInput(a *admission, kind *kinds.Kind) (in policy.Input, err error) {
	obj, err := c.inReview(a.obj, kind)
	if err != nil {
		return in, err
	}
	old, err := c.inReview(a.old, kind)
	if err != nil {
		return in, err
	}
	r := c.review(kind, a.operation, obj, old).Request
	attributes := k8sadmission.NewAttributesRecord(obj, old, schema.GroupVersionKind(*r.RequestKind), r.Namespace, r.Name,
		c.kind.GVR(), r.SubResource, k8sadmission.Operation(a.operation), r.Options.Object, c.dryRun, c.user)
	in.Resource, in.Authorizer = kind.GVR(), c.authorizeForCEL
	// The objects are in the version asked for, so nothing is needed to convert them.
	in.VersionedAttributes, err = k8sadmission.NewVersionedAttributes(attributes,
		cmp.Or(obj, old).GetObjectKind().GroupVersionKind(), nil)
	return in, err
}

func (c *call) authorizeForCEL(_ context.Context, of authorizer.Attributes) (authorizer.Decision, string, error) {
	user, own := of.GetUser().(*rbac.User)
	if !own {
		user = rbac.UserOf(authenticationv1.UserInfo{Username: of.GetUser().GetName(), Groups: of.GetUser().GetGroups()})
	}
	allowed, reason := c.RBAC().Allows(user, rbac.Action{
		Verb: of.GetVerb(), Group: of.GetAPIGroup(), Resource: of.GetResource(), Subresource: of.GetSubresource(),
		Namespace: of.GetNamespace(), Name: of.GetName(), Path: of.GetPath(),
	})
	if allowed {
		return authorizer.DecisionAllow, reason, nil
	}
	return authorizer.DecisionNoOpinion, reason, nil
}

// checkPolicies runs each bound ValidatingAdmissionPolicy. All may warn, and the first denial is the answer.
func (c *call) checkPolicies(a *admission) (denial error) {
	if c.tables[policyBindings] == nil || c.kind.Resource == policies || c.kind.Resource == policyBindings ||
		c.kind.CreateOnly {
		return nil
	}
	for _, obj := range c.List(policyBindings, "") {
		binding := obj.(*registrationv1.ValidatingAdmissionPolicyBinding)
		p, found := c.Get(policies, "", binding.Spec.PolicyName).(*registrationv1.ValidatingAdmissionPolicy)
		if !found || p.Spec.MatchConstraints == nil {
			continue
		}
		kind := c.matchResources(p.Spec.MatchConstraints, a)
		if kind != nil && (binding.Spec.MatchResources == nil || c.matchResources(binding.Spec.MatchResources, a) != nil) {
			denial = cmp.Or(denial, c.checkPolicy(a, kind, p, binding))
		}
	}
	return denial
}

// matchResources returns the version in which the write matches, or nil.
func (c *call) matchResources(match *registrationv1.MatchResources, a *admission) *kinds.Kind {
	candidates := c.candidateKinds(match.MatchPolicy)
	firstMatch := func(rules []registrationv1.NamedRuleWithOperations) *kinds.Kind {
		for _, kind := range candidates {
			for _, rule := range rules {
				if c.matchesRule(rule.RuleWithOperations, a.operation, kind) &&
					(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, c.key.name)) {
					return kind
				}
			}
		}
		return nil
	}
	switch {
	case !c.selected(match.NamespaceSelector, match.ObjectSelector, a), firstMatch(match.ExcludeResourceRules) != nil:
		return nil
	case len(match.ResourceRules) == 0:
		return c.kind
	}
	return firstMatch(match.ResourceRules)
}

var policyCodes = map[metav1.StatusReason]int32{
	metav1.StatusReasonForbidden:             http.StatusForbidden,
	metav1.StatusReasonRequestEntityTooLarge: http.StatusRequestEntityTooLarge,
}

func (c *call) checkPolicy(a *admission, kind *kinds.Kind, p *registrationv1.ValidatingAdmissionPolicy,
	binding *registrationv1.ValidatingAdmissionPolicyBinding,
) (denial error) {
	who := fmt.Sprintf("ValidatingAdmissionPolicy '%s' with binding '%s'", p.Name, binding.Name)
	deny := func(reason metav1.StatusReason, why string) error {
		message := who + " denied request: " + why
		refusal := c.forbidden(a, "%s", message)
		status := &refusal.ErrStatus
		status.Reason = cmp.Or(reason, metav1.StatusReasonInvalid)
		status.Code = cmp.Or(policyCodes[reason], http.StatusUnprocessableEntity)
		status.Details.Causes = []metav1.StatusCause{{Message: message}}
		return refusal
	}
	params, err := c.paramsOf(p.Spec.ParamKind, binding.Spec.ParamRef)
	if err != nil && ptr.Deref(p.Spec.FailurePolicy, "") == registrationv1.Ignore {
		return nil
	} else if err != nil {
		return deny("", "failed to configure binding: "+err.Error())
	}
	in, err := c.celInput(a, kind)
	if err != nil {
		return err
	}
	namespace, _ := c.Get(namespaces, "", c.key.namespace).(*corev1.Namespace)
	for _, param := range params {
		for _, failure := range policy.Compile(&p.Spec).Failures(in, param, namespace) {
			if slices.Contains(binding.Spec.ValidationActions, registrationv1.Warn) {
				c.warn("Validation failed for " + who + ": " + failure.Message)
			}
			if slices.Contains(binding.Spec.ValidationActions, registrationv1.Deny) {
				denial = cmp.Or(denial, deny(failure.Reason, failure.Message))
			}
		}
	}
	return denial
}

// paramsOf returns the objects that a policy is run with, one at a time. A policy without parameters gets one nil.
func (c *call) paramsOf(of *registrationv1.ParamKind, ref *registrationv1.ParamRef) (params []kinds.Object, _ error) {
	if of == nil || ref == nil {
		return []kinds.Object{nil}, nil
	}
	kind, namespace := c.Kinds().ByGVK(schema.FromAPIVersionAndKind(of.APIVersion, of.Kind)), ""
	switch {
	case kind == nil:
		return nil, fmt.Errorf("failed to find resource referenced by paramKind: '%s'",
			schema.FromAPIVersionAndKind(of.APIVersion, of.Kind))
	case kind.Namespaced:
		if namespace = cmp.Or(ref.Namespace, c.key.namespace); namespace == "" {
			return nil, errors.New("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
		}
	case ref.Namespace != "":
		return nil, errors.New("paramRef.namespace must not be provided for a cluster-scoped `paramKind`")
	}
	t := c.tableOf(kind)
	for _, stored := range c.List(t.kind.Resource, namespace) {
		if stored.GetName() == ref.Name || selects(ref.Selector, stored.GetLabels()) {
			param, err := c.inVersion(t, kind, stored)
			if err != nil {
				return nil, err
			}
			params = append(params, param)
		}
	}
	if len(params) == 0 && ptr.Deref(ref.ParameterNotFoundAction, "") == registrationv1.DenyAction {
		return nil, errors.New("no params found for policy binding with `Deny` parameterNotFoundAction")
	}
	return params, nil
}
