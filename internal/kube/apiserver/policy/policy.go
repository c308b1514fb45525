// Package policy compiles and runs the CEL of admission: webhooks' matchConditions and ValidatingAdmissionPolicies.
// The work is k8s.io/apiserver's. What is compiled is kept for later runs.
package policy

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
)

// base is the CEL that a 1.34 server takes in new expressions: that of the release before it.
var base = sync.OnceValue(func() *environment.EnvSet { return environment.MustBaseEnvSet(version.MajorMinor(1, 33)) })

var plainCompiler = sync.OnceValue(func() cel.Compiler { return cel.NewCompiler(base()) })

// Input is a write as expressions see it.
type Input struct {
	*admission.VersionedAttributes
	// Resource is the one that the rules matched, which may be another version than the request's.
	Resource   schema.GroupVersionResource
	Authorizer authorizer.AuthorizerFunc
}

// faults collects the expressions that do not compile. Their paths start at the field that was compiled.
type faults []fault

type fault struct {
	at                 func(*field.Path) *field.Path
	expression, detail string
}

// note keeps the error, if any, of an expression that is the named field of item i of a list.
func (f *faults) note(result cel.CompilationResult, list string, i int, name string) cel.CompilationResult {
	// An empty expression is reported as missing, with the object's other fields.
	expression := strings.TrimSpace(result.ExpressionAccessor.GetExpression())
	if result.Error != nil && expression != "" {
		at := func(root *field.Path) *field.Path { return root.Child(list).Index(i).Child(name) }
		*f = append(*f, fault{at, expression, result.Error.Detail})
	}
	return result
}

// Errors returns the expressions that do not compile, below the path of what holds them.
func (f faults) Errors(root *field.Path) (errs field.ErrorList) {
	for _, fault := range f {
		errs = append(errs, field.Invalid(fault.at(root), fault.expression, fault.detail))
	}
	return errs
}

func remembered[V any](cache crd.Cache[string, V], source any, compile func() V) V {
	key, err := json.Marshal(source)
	utilruntime.Must(err) // It is part of an API object.
	value, _ := cache.Get(string(key), func() (V, error) { return compile(), nil })
	return value
}

// Conditions are a webhook's compiled matchConditions.
type Conditions struct {
	faults
	evaluator cel.ConditionEvaluator
}

var conditionCache = crd.NewCache[string, *Conditions]()

// CompileConditions never fails: see Errors.
func CompileConditions(conditions []registrationv1.MatchCondition) *Conditions {
	return remembered(conditionCache, conditions, func() *Conditions {
		c := &Conditions{}
		results := make([]cel.CompilationResult, len(conditions))
		for i, condition := range conditions {
			compiled := plainCompiler().CompileCELExpression(new(matchconditions.MatchCondition(condition)),
				cel.OptionalVariableDeclarations{HasAuthorizer: true}, environment.NewExpressions)
			results[i] = c.note(compiled, "matchConditions", i, "expression")
		}
		c.evaluator = cel.NewCondition(results)
		return c
	})
}

// Match reports whether the webhook is to be called. An error refuses the write.
func (c *Conditions) Match(in Input, webhook string, onFailure *registrationv1.FailurePolicyType) (bool, error) {
	matcher := matchconditions.NewMatcher(c.evaluator, onFailure, "webhook", "admit", webhook)
	result := matcher.Match(context.Background(), in.VersionedAttributes, nil, in.Authorizer)
	return result.Matches, result.Error
}

// Policy is a compiled ValidatingAdmissionPolicy.
type Policy struct {
	faults
	validator validating.Validator
}

var policyCache = crd.NewCache[string, *Policy]()

// Compile never fails: see Errors.
func Compile(spec *registrationv1.ValidatingAdmissionPolicySpec) *Policy {
	return remembered(policyCache, spec, func() *Policy { return compile(spec) })
}

func compile(spec *registrationv1.ValidatingAdmissionPolicySpec) *Policy {
	const mode = environment.NewExpressions
	p := &Policy{}
	compiler, err := cel.NewCompositedCompiler(base())
	utilruntime.Must(err) // It depends on nothing but the library.
	all := cel.OptionalVariableDeclarations{HasParams: spec.ParamKind != nil, HasAuthorizer: true}
	inMessages := cel.OptionalVariableDeclarations{HasParams: all.HasParams}

	var conditions, validations, messages, annotations []cel.ExpressionAccessor
	for _, condition := range spec.MatchConditions {
		conditions = append(conditions, new(matchconditions.MatchCondition(condition)))
	}
	for _, v := range spec.Validations {
		validations = append(validations,
			&validating.ValidationCondition{Expression: v.Expression, Message: v.Message, Reason: v.Reason})
		var message cel.ExpressionAccessor
		if v.MessageExpression != "" {
			message = &validating.MessageExpressionCondition{MessageExpression: v.MessageExpression}
		}
		messages = append(messages, message)
	}
	for _, a := range spec.AuditAnnotations {
		annotations = append(annotations,
			&validating.AuditAnnotationCondition{Key: a.Key, ValueExpression: a.ValueExpression})
	}
	together := func(list, name string, of []cel.ExpressionAccessor,
		options cel.OptionalVariableDeclarations) cel.ConditionEvaluator {
		for i, expression := range of {
			if expression != nil {
				p.note(compiler.CompileCELExpression(expression, options, mode), list, i, name)
			}
		}
		return compiler.CompileCondition(of, options, mode)
	}
	var matcher matchconditions.Matcher
	if len(conditions) > 0 { // They come first, since they cannot use variables.
		matcher = matchconditions.NewMatcher(together("matchConditions", "expression", conditions, all),
			spec.FailurePolicy, "policy", "validate", "")
	}
	for i, v := range spec.Variables {
		variable := &validating.Variable{Name: v.Name, Expression: v.Expression}
		p.note(compiler.CompileAndStoreVariable(variable, all, mode), "variables", i, "expression")
	}
	checks := together("validations", "expression", validations, all)
	texts := together("validations", "messageExpression", messages, inMessages)
	audits := together("auditAnnotations", "valueExpression", annotations, all)
	p.validator = validating.NewValidator(checks, matcher, audits, texts, spec.FailurePolicy, nil)
	return p
}

// Failures returns each validation that the write fails. The parameters and the namespace may be nil.
func (p *Policy) Failures(in Input, params runtime.Object,
	namespace *corev1.Namespace) (failed []validating.PolicyDecision) {
	result := p.validator.Validate(context.Background(), in.Resource, in.VersionedAttributes, params, namespace,
		celconfig.RuntimeCELCostBudget, in.Authorizer)
	for _, decision := range result.Decisions {
		if decision.Action == validating.ActionDeny {
			failed = append(failed, decision)
		}
	}
	for _, annotation := range result.AuditAnnotations {
		if annotation.Action == validating.AuditAnnotationActionError {
			failed = append(failed, validating.PolicyDecision{Message: annotation.Error})
		}
	}
	return failed
}
