package kinds

import (
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
)

// The server compiles these kinds' expressions. All else about them is checked here.

type (
	admissionPolicy        = admissionv1.ValidatingAdmissionPolicy
	admissionPolicyBinding = admissionv1.ValidatingAdmissionPolicyBinding
)

var admissionPolicyRules = rules[admissionPolicy]{
	defaults: func(p *admissionPolicy) {
		fillPointer(&p.Spec.FailurePolicy, admissionv1.Fail)
		defaultMatchResources(p.Spec.MatchConstraints)
	},
	halves: split(func(p *admissionPolicy) (*admissionv1.ValidatingAdmissionPolicySpec,
		*admissionv1.ValidatingAdmissionPolicyStatus) {
		return &p.Spec, &p.Status
	}),
	statusUpdate: keepMetadata[admissionPolicy],
	changed:      func(p, old *admissionPolicy) bool { return differ(&p.Spec, &old.Spec) },
	check:        checkAdmissionPolicy,
	needsVersion: true,
}

var admissionPolicyBindingRules = rules[admissionPolicyBinding]{
	defaults:     func(b *admissionPolicyBinding) { defaultMatchResources(b.Spec.MatchResources) },
	changed:      func(b, old *admissionPolicyBinding) bool { return differ(&b.Spec, &old.Spec) },
	check:        checkAdmissionPolicyBinding,
	needsVersion: true,
}

func defaultMatchResources(match *admissionv1.MatchResources) {
	if match == nil {
		return
	}
	defaultMatching(&match.MatchPolicy, &match.NamespaceSelector, &match.ObjectSelector)
	for _, rules := range [][]admissionv1.NamedRuleWithOperations{match.ResourceRules, match.ExcludeResourceRules} {
		for i := range rules {
			fillPointer(&rules[i].Scope, admissionv1.AllScopes)
		}
	}
}

var celIdentifier = regexp.MustCompile(`^[_a-zA-Z][_a-zA-Z0-9]*$`)

func (s spot) needText(text string) bool { return s.need(strings.TrimSpace(text) != "") }

func checkAdmissionPolicy(root spot, p, _ *admissionPolicy) {
	at, spec := root.in("spec"), &p.Spec
	optionalOneOf(at.in("failurePolicy"), spec.FailurePolicy, "Fail", "Ignore")
	if kind := spec.ParamKind; kind != nil {
		at := at.in("paramKind")
		at.in("apiVersion").need(kind.APIVersion != "")
		if _, err := schema.ParseGroupVersion(kind.APIVersion); err != nil {
			at.in("apiVersion").invalid(kind.APIVersion, err.Error())
		}
		at.in("kind").isRequired(utilvalidation.IsDNS1035Label, strings.ToLower(kind.Kind))
	}
	if match := at.in("matchConstraints"); match.need(spec.MatchConstraints != nil) {
		checkMatchResources(match, spec.MatchConstraints)
		match.in("resourceRules").need(len(spec.MatchConstraints.ResourceRules) > 0)
	}
	checkMatchConditions(at.in("matchConditions"), spec.MatchConditions)
	for i, variable := range spec.Variables {
		at := at.in("variables").item(i)
		if at.in("name").needText(variable.Name) && !celIdentifier.MatchString(variable.Name) {
			at.in("name").invalid(variable.Name, "name is not a valid CEL identifier")
		}
		at.in("expression").needText(variable.Expression)
	}
	if len(spec.Validations)+len(spec.AuditAnnotations) == 0 {
		const why = "validations or auditAnnotations must contain at least one item"
		at.in("validations").required(why)
		at.in("auditAnnotations").required(why)
	}
	for i, validation := range spec.Validations {
		at := at.in("validations").item(i)
		at.in("expression").needText(validation.Expression)
		if message := strings.TrimSpace(validation.Message); validation.Message != "" && message == "" ||
			strings.Contains(message, "\n") {
			at.in("message").invalid(validation.Message, "message must be one line, and not blank")
		}
		optionalOneOf(at.in("reason"), validation.Reason, "Forbidden", "Invalid", "RequestEntityTooLarge")
	}
	for i, annotation := range spec.AuditAnnotations {
		at := at.in("auditAnnotations").item(i)
		at.in("key").is(qualifiedName, p.Name+"/"+annotation.Key)
		at.in("valueExpression").needText(annotation.ValueExpression)
		if repeats(spec.AuditAnnotations, i, func(a *admissionv1.AuditAnnotation) string { return a.Key }) {
			at.in("key").duplicate(annotation.Key)
		}
	}
}

func checkMatchConditions(list spot, conditions []admissionv1.MatchCondition) {
	list.maxItems(len(conditions), 64)
	for i, condition := range conditions {
		list.item(i).in("expression").needText(condition.Expression)
		list.item(i).in("name").isRequired(qualifiedName, condition.Name)
		if condition.Name != "" && repeats(conditions, i, func(c *admissionv1.MatchCondition) string { return c.Name }) {
			list.item(i).in("name").duplicate(condition.Name)
		}
	}
}

func checkMatchResources(at spot, match *admissionv1.MatchResources) {
	optionalOneOf(at.in("matchPolicy"), match.MatchPolicy, "Equivalent", "Exact")
	at.in("namespaceSelector").selector(match.NamespaceSelector)
	at.in("labelSelector").selector(match.ObjectSelector)
	checkRules := func(list spot, rules []admissionv1.NamedRuleWithOperations) {
		for i, rule := range rules {
			list.item(i).in("resourceNames").distinct(rule.ResourceNames)
			checkAdmissionRule(list.item(i), rule.RuleWithOperations)
		}
	}
	checkRules(at.in("resourceRules"), match.ResourceRules)
	checkRules(at.in("excludeResourceRules"), match.ExcludeResourceRules)
}

func checkAdmissionPolicyBinding(root spot, b, _ *admissionPolicyBinding) {
	at, spec := root.in("spec"), &b.Spec
	at.in("policyName").isRequired(dnsSubdomain, spec.PolicyName)
	if ref := spec.ParamRef; ref != nil {
		at := at.in("paramRef")
		at.in("name").forbidIf(ref.Name != "" && ref.Selector != nil, "name and selector are mutually exclusive")
		at.in("selector").forbidIf(ref.Name != "" && ref.Selector != nil, "name and selector are mutually exclusive")
		at.in("selector").selector(ref.Selector)
		at.need(ref.Name != "" || ref.Selector != nil)
		at.in("parameterNotFoundAction").need(ref.ParameterNotFoundAction != nil)
		optionalOneOf(at.in("parameterNotFoundAction"), ref.ParameterNotFoundAction, "Deny", "Allow")
	}
	if spec.MatchResources != nil {
		checkMatchResources(at.in("matchResources"), spec.MatchResources)
	}
	actions, at := spec.ValidationActions, at.in("validationActions")
	at.need(len(actions) > 0)
	for i, action := range actions {
		oneOf(at.item(i), action, admissionv1.Audit, admissionv1.Deny, admissionv1.Warn)
		if slices.Contains(actions[:i], action) {
			at.item(i).duplicate(action)
		}
	}
	if slices.Contains(actions, admissionv1.Deny) && slices.Contains(actions, admissionv1.Warn) {
		at.invalid(actions, "must not contain both Deny and Warn")
	}
}
