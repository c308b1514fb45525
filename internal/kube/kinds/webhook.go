package kinds

import (
	"net/url"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
)

var validatingWebhookRules = rules[admissionv1.ValidatingWebhookConfiguration]{
	defaults: func(c *admissionv1.ValidatingWebhookConfiguration) {
		for i := range c.Webhooks {
			h := &c.Webhooks[i]
			defaultWebhook(&h.FailurePolicy, &h.MatchPolicy, &h.NamespaceSelector, &h.ObjectSelector, &h.TimeoutSeconds, h.Rules, h.ClientConfig.Service)
		}
	},
	changed:      func(c, old *admissionv1.ValidatingWebhookConfiguration) bool { return !equal(c.Webhooks, old.Webhooks) },
	check:        func(root spot, c, _ *admissionv1.ValidatingWebhookConfiguration) { checkWebhooks(root, c.Webhooks) },
	needsVersion: true,
}

var mutatingWebhookRules = rules[admissionv1.MutatingWebhookConfiguration]{
	defaults: func(c *admissionv1.MutatingWebhookConfiguration) {
		for i := range c.Webhooks {
			h := &c.Webhooks[i]
			defaultWebhook(&h.FailurePolicy, &h.MatchPolicy, &h.NamespaceSelector, &h.ObjectSelector, &h.TimeoutSeconds, h.Rules, h.ClientConfig.Service)
			fillPointer(&h.ReinvocationPolicy, admissionv1.NeverReinvocationPolicy)
		}
	},
	changed: func(c, old *admissionv1.MutatingWebhookConfiguration) bool { return !equal(c.Webhooks, old.Webhooks) },
	check: func(root spot, c, _ *admissionv1.MutatingWebhookConfiguration) {
		common := make([]admissionv1.ValidatingWebhook, len(c.Webhooks))
		for i, h := range c.Webhooks {
			optionalOneOf(root.in("webhooks").item(i).in("reinvocationPolicy"), h.ReinvocationPolicy, "IfNeeded", "Never")
			common[i] = admissionv1.ValidatingWebhook{
				Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules, FailurePolicy: h.FailurePolicy, MatchPolicy: h.MatchPolicy,
				NamespaceSelector: h.NamespaceSelector, ObjectSelector: h.ObjectSelector, SideEffects: h.SideEffects,
				TimeoutSeconds: h.TimeoutSeconds, AdmissionReviewVersions: h.AdmissionReviewVersions, MatchConditions: h.MatchConditions,
			}
		}
		checkWebhooks(root, common)
	},
	needsVersion: true,
}

func defaultWebhook(failure **admissionv1.FailurePolicyType, match **admissionv1.MatchPolicyType, namespaces, objects **metav1.LabelSelector,
	timeout **int32, rules []admissionv1.RuleWithOperations, service *admissionv1.ServiceReference) {
	fillPointer(failure, admissionv1.Fail)
	fillPointer(timeout, 10)
	defaultMatching(match, namespaces, objects)
	for i := range rules {
		fillPointer(&rules[i].Scope, admissionv1.AllScopes)
	}
	if service != nil {
		fillPointer(&service.Port, 443)
	}
}

func defaultMatching(match **admissionv1.MatchPolicyType, namespaces, objects **metav1.LabelSelector) {
	fillPointer(match, admissionv1.Equivalent)
	fillPointer(namespaces, metav1.LabelSelector{})
	fillPointer(objects, metav1.LabelSelector{})
}

func checkWebhooks(root spot, hooks []admissionv1.ValidatingWebhook) {
	for i, hook := range hooks {
		at := root.in("webhooks").item(i)
		at.add(utilvalidation.IsFullyQualifiedName(at.in("name").path, hook.Name)...)
		if hook.Name != "" && repeats(hooks, i, func(h *admissionv1.ValidatingWebhook) string { return h.Name }) {
			at.in("name").duplicate(hook.Name)
		}
		for j, rule := range hook.Rules {
			checkAdmissionRule(at.in("rules").item(j), rule)
		}
		optionalOneOf(at.in("failurePolicy"), hook.FailurePolicy, "Fail", "Ignore")
		optionalOneOf(at.in("matchPolicy"), hook.MatchPolicy, "Equivalent", "Exact")
		at.in("sideEffects").need(hook.SideEffects != nil)
		optionalOneOf(at.in("sideEffects"), hook.SideEffects, "None", "NoneOnDryRun")
		betweenIfSet(at.in("timeoutSeconds"), hook.TimeoutSeconds, 1, 30)
		at.in("namespaceSelector").selector(hook.NamespaceSelector)
		at.in("objectSelector").selector(hook.ObjectSelector)
		checkWebhookClient(at.in("clientConfig"), hook.ClientConfig)
		checkMatchConditions(at.in("matchConditions"), hook.MatchConditions)

		versions, at := hook.AdmissionReviewVersions, at.in("admissionReviewVersions")
		if at.need(len(versions) > 0) && !slices.Contains(versions, "v1") && !slices.Contains(versions, "v1beta1") {
			at.invalid(versions, "must include at least one of v1, v1beta1")
		}
		for j, version := range versions {
			at.item(j).is(utilvalidation.IsDNS1035Label, version)
			if slices.Contains(versions[:j], version) {
				at.item(j).invalid(version, "duplicate version")
			}
		}
	}
}

func checkAdmissionRule(at spot, rule admissionv1.RuleWithOperations) {
	checkWildcardList(at.in("operations"), rule.Operations)
	checkWildcardList(at.in("apiGroups"), rule.APIGroups)
	checkWildcardList(at.in("apiVersions"), rule.APIVersions)
	for i, operation := range rule.Operations {
		oneOf(at.in("operations").item(i), operation, "*", "CONNECT", "CREATE", "DELETE", "UPDATE")
	}
	for i, version := range rule.APIVersions {
		at.in("apiVersions").item(i).need(version != "")
	}
	at.in("resources").need(len(rule.Resources) > 0)
	for i, resource := range rule.Resources {
		at.in("resources").item(i).need(resource != "")
		if parent, sub, nested := strings.Cut(resource, "/"); nested {
			for _, wider := range [...]string{parent + "/*", "*/" + sub} {
				if slices.Contains(rule.Resources[:i], wider) {
					at.in("resources").item(i).invalid(resource, "if '"+wider+"' is present, must not specify "+resource)
				}
			}
		}
	}
	if slices.Contains(rule.Resources, "*/*") && len(rule.Resources) > 1 ||
		slices.Contains(rule.Resources, "*") && !strings.ContainsAny(rule.Resources[len(rule.Resources)-1], "*/") {
		at.in("resources").invalid(rule.Resources, "if a wildcard is present, must not specify other resources that it covers")
	}
	optionalOneOf(at.in("scope"), rule.Scope, "*", "Cluster", "Namespaced")
}

func checkWildcardList[T ~string](at spot, list []T) {
	if at.need(len(list) > 0) && len(list) > 1 && slices.Contains(list, "*") {
		at.invalid(list, "if '*' is present, must not specify other values")
	}
}

func checkWebhookClient(at spot, config admissionv1.WebhookClientConfig) {
	switch service := config.Service; {
	case (config.URL == nil) == (service == nil):
		at.required("exactly one of url or service is required")
	case service == nil:
		if u, err := url.Parse(*config.URL); err != nil {
			at.in("url").required("url must be a valid URL: " + err.Error())
		} else if u.Scheme != "https" || u.Host == "" || u.User != nil || u.Fragment != "" || u.RawQuery != "" {
			at.in("url").invalid(*config.URL, "desired format: https://host[/path]")
		}
	default:
		at := at.in("service")
		at.in("namespace").need(service.Name != "") // The real server has these two crossed.
		at.in("name").need(service.Namespace != "")
		at.in("port").port(*service.Port)
		if service.Path == nil || *service.Path == "" || *service.Path == "/" {
			return
		}
		path, rooted := strings.CutPrefix(*service.Path, "/")
		if !rooted || slices.ContainsFunc(strings.Split(strings.TrimSuffix(path, "/"), "/"), func(segment string) bool { return dnsSubdomain(segment) != nil }) {
			at.in("path").invalid(*service.Path, "must start with a '/', and each segment must be a lowercase RFC 1123 subdomain")
		}
	}
}
