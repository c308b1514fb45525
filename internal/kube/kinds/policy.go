package kinds

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

var budgetRules = rules[policyv1.PodDisruptionBudget]{
	name: segmentName,
	halves: split(func(b *policyv1.PodDisruptionBudget) (*policyv1.PodDisruptionBudgetSpec, *policyv1.PodDisruptionBudgetStatus) {
		return &b.Spec, &b.Status
	}),
	changed: func(b, old *policyv1.PodDisruptionBudget) bool { return differ(&b.Spec, &old.Spec) },
	check: func(root spot, b, _ *policyv1.PodDisruptionBudget) {
		at, spec := root.in("spec"), &b.Spec
		if spec.MinAvailable != nil && spec.MaxUnavailable != nil {
			at.invalid(spec, "minAvailable and maxUnavailable cannot be both set")
		}
		if spec.MinAvailable != nil {
			at.in("minAvailable").share(*spec.MinAvailable)
		}
		if spec.MaxUnavailable != nil {
			at.in("maxUnavailable").share(*spec.MaxUnavailable)
		}
		at.in("selector").selector(spec.Selector)
		optionalOneOf(at.in("unhealthyPodEvictionPolicy"), spec.UnhealthyPodEvictionPolicy, policyv1.AlwaysAllow, policyv1.IfHealthyBudget)
	},
	checkStatus: func(root spot, b, _ *policyv1.PodDisruptionBudget) {
		at := root.in("status")
		at.in("conditions").conditions(b.Status.Conditions)
		nonNegative(at.in("disruptionsAllowed"), b.Status.DisruptionsAllowed)
		nonNegative(at.in("currentHealthy"), b.Status.CurrentHealthy)
		nonNegative(at.in("desiredHealthy"), b.Status.DesiredHealthy)
		nonNegative(at.in("expectedPods"), b.Status.ExpectedPods)
	},
	needsVersion: true,
}

var quotaRules = rules[corev1.ResourceQuota]{
	defaults: func(q *corev1.ResourceQuota) { roundUp(q.Spec.Hard, q.Status.Hard, q.Status.Used) },
	halves: split(func(q *corev1.ResourceQuota) (*corev1.ResourceQuotaSpec, *corev1.ResourceQuotaStatus) {
		return &q.Spec, &q.Status
	}),
	check: func(root spot, q, old *corev1.ResourceQuota) {
		checkQuota(root.in("spec", "hard"), q.Spec.Hard)
		at := root.in("spec", "scopes")
		for _, scope := range q.Spec.Scopes {
			switch {
			case !slices.Contains(quotaScopes, scope):
				at.invalid(q.Spec.Scopes, "unsupported scope")
			case slices.Contains(q.Spec.Scopes, "Not"+scope):
				at.invalid(q.Spec.Scopes, "conflicting scopes")
			case slices.ContainsFunc(slices.Collect(maps.Keys(q.Spec.Hard)), func(name corev1.ResourceName) bool { return !scopeCovers(scope, name) }):
				at.invalid(q.Spec.Scopes, "unsupported scope applied to resource")
			}
		}
		if selector := q.Spec.ScopeSelector; selector != nil {
			checkScopeSelector(root.in("spec", "scopeSelector", "matchExpressions"), selector, q.Spec.Hard)
		}
		if old != nil {
			at.immutable(sets.List(sets.New(q.Spec.Scopes...)), sets.List(sets.New(old.Spec.Scopes...)))
		}
	},
	checkStatus: func(root spot, q, _ *corev1.ResourceQuota) {
		checkQuota(root.in("status", "hard"), q.Status.Hard)
		checkQuota(root.in("status", "used"), q.Status.Used)
	},
	returnsDeleted: true,
}

var quotaScopes = []corev1.ResourceQuotaScope{
	"Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "PriorityClass", "CrossNamespacePodAffinity", "VolumeAttributesClass",
}

func checkScopeSelector(at spot, selector *corev1.ScopeSelector, hard corev1.ResourceList) {
	for _, term := range selector.MatchExpressions {
		scope := term.ScopeName
		if !slices.Contains(quotaScopes, scope) {
			at.in("scopeName").invalid(scope, "unsupported scope")
		} else if slices.ContainsFunc(slices.Collect(maps.Keys(hard)), func(name corev1.ResourceName) bool { return !scopeCovers(scope, name) }) {
			at.invalid(selector, "unsupported scope applied to resource")
		}
		hasValues := scope == corev1.ResourceQuotaScopePriorityClass || scope == corev1.ResourceQuotaScopeVolumeAttributesClass
		if slices.Contains(quotaScopes, scope) && !hasValues && term.Operator != corev1.ScopeSelectorOpExists {
			at.in("operator").invalid(term.Operator, "must be 'Exists' for this scope")
		}
		switch term.Operator {
		case corev1.ScopeSelectorOpIn, corev1.ScopeSelectorOpNotIn:
			if len(term.Values) == 0 {
				at.in("values").required("must be at least one value when `operator` is 'In' or 'NotIn' for scope selector")
			}
		case corev1.ScopeSelectorOpExists, corev1.ScopeSelectorOpDoesNotExist:
			if len(term.Values) > 0 {
				at.in("values").invalid(term.Values, "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector")
			}
		default:
			at.in("operator").invalid(term.Operator, "not a valid selector operator")
		}
		if slices.ContainsFunc(selector.MatchExpressions, func(t corev1.ScopedResourceSelectorRequirement) bool { return t.ScopeName == "Not"+scope }) {
			at.invalid(selector, "conflicting scopes")
		}
	}
}

func scopeCovers(scope corev1.ResourceQuotaScope, name corev1.ResourceName) bool {
	_, bare, _ := strings.Cut(string(name), ".")
	switch {
	case !isQuotaResource(name):
		return true
	case scope == corev1.ResourceQuotaScopeVolumeAttributesClass:
		return name == corev1.ResourcePersistentVolumeClaims || name == corev1.ResourceRequestsStorage
	case scope == corev1.ResourceQuotaScopeBestEffort:
		return name == corev1.ResourcePods
	}
	return name == corev1.ResourcePods || isCPUOrMemory(name) || isCPUOrMemory(corev1.ResourceName(bare))
}

func checkQuota(list spot, amounts corev1.ResourceList) {
	for name, quantity := range sorted(list, amounts) {
		at := list.key(string(name))
		at.is(qualifiedName, string(name))
		if !strings.Contains(string(name), "/") && !isQuotaResource(name) {
			at.invalid(name, "must be a standard resource for quota")
		}
		checkQuantity(at, name, quantity)
	}
}

var limitRangeRules = rules[corev1.LimitRange]{
	defaults: func(r *corev1.LimitRange) {
		all := func(corev1.ResourceName) bool { return true }
		for i := range r.Spec.Limits {
			limit := &r.Spec.Limits[i]
			roundUp(limit.Max, limit.Min, limit.Default, limit.DefaultRequest, limit.MaxLimitRequestRatio)
			if limit.Type == corev1.LimitTypeContainer {
				fillResources(&limit.Default, limit.Max, all)
				fillResources(&limit.DefaultRequest, limit.Default, all)
				fillResources(&limit.DefaultRequest, limit.Min, all)
			}
		}
	},
	check: func(root spot, r, _ *corev1.LimitRange) {
		for i := range r.Spec.Limits {
			checkLimit(root.in("spec", "limits").item(i), r.Spec.Limits, i)
		}
	},
	createOnUpdate: true,
}

func checkLimit(at spot, limits []corev1.LimitRangeItem, i int) {
	limit := &limits[i]
	at.in("type").is(qualifiedName, string(limit.Type))
	if !strings.Contains(string(limit.Type), "/") && !slices.Contains([]corev1.LimitType{"Pod", "Container", "PersistentVolumeClaim"}, limit.Type) {
		at.in("type").invalid(limit.Type, "must be a standard limit type or fully qualified")
	}
	if repeats(limits, i, func(l *corev1.LimitRangeItem) corev1.LimitType { return l.Type }) {
		at.in("type").duplicate(limit.Type)
	}
	if limit.Type == corev1.LimitTypePod {
		at.in("default").forbidIf(len(limit.Default) > 0, "may not be specified when `type` is 'Pod'")
		at.in("defaultRequest").forbidIf(len(limit.DefaultRequest) > 0, "may not be specified when `type` is 'Pod'")
	}
	checkLimitAmounts(at, limit)
	ordered := func(blamed string, low, high corev1.ResourceList) {
		for name, small := range sorted(at, low) {
			if large, set := high[name]; set && small.Cmp(large) > 0 {
				at.in(blamed).key(string(name)).invalid(text(small), "value "+text(small)+" is greater than "+text(large))
			}
		}
	}
	ordered("min", limit.Min, limit.Max)
	ordered("defaultRequest", limit.Min, limit.DefaultRequest)
	ordered("defaultRequest", limit.DefaultRequest, limit.Max)
	ordered("defaultRequest", limit.DefaultRequest, limit.Default)
	ordered("default", limit.Min, limit.Default)
	ordered("default", limit.Default, limit.Max)
}

func checkLimitAmounts(at spot, limit *corev1.LimitRangeItem) {
	switch limit.Type {
	case corev1.LimitTypePod, corev1.LimitTypeContainer:
		names := func(list string, amounts corev1.ResourceList) {
			for name := range sorted(at, amounts) {
				checkContainerResourceName(at.in(list).key(string(name)), name)
			}
		}
		names("max", limit.Max)
		names("min", limit.Min)
		names("default", limit.Default)
		names("defaultRequest", limit.DefaultRequest)
		names("maxLimitRequestRatio", limit.MaxLimitRequestRatio)
	case corev1.LimitTypePersistentVolumeClaim:
		_, hasMin := limit.Min[corev1.ResourceStorage]
		if _, hasMax := limit.Max[corev1.ResourceStorage]; !hasMin && !hasMax {
			at.in("limits").required("either minimum or maximum storage value is required, but neither was provided")
		}
	}
	for name, ratio := range sorted(at, limit.MaxLimitRequestRatio) {
		at, low, high := at.in("maxLimitRequestRatio").key(string(name)), limit.Min[name], limit.Max[name]
		if ratio.MilliValue() < 1000 {
			at.invalid(text(ratio), "ratio "+text(ratio)+" is less than 1")
		}
		if most := high.AsApproximateFloat64() / low.AsApproximateFloat64(); !high.IsZero() && ratio.AsApproximateFloat64() > most {
			at.invalid(text(ratio), fmt.Sprintf("ratio %s is greater than max/min = %f", text(ratio), most))
		}
	}
	for name, request := range sorted(at, limit.DefaultRequest) {
		if given, set := limit.Default[name]; set && (isExtended(name) || isHugePages(name)) && !given.Equal(request) {
			at.in("defaultRequest").key(string(name)).invalid(text(request),
				fmt.Sprintf("default value %s must equal to defaultRequest value %s in %s", text(given), text(request), name))
		}
	}
}
