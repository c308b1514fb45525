package apiserver

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

const (
	mutatingConfigurations   = "mutatingwebhookconfigurations.admissionregistration.k8s.io"
	validatingConfigurations = "validatingwebhookconfigurations.admissionregistration.k8s.io"
)

// hook is an admission webhook whose rules match a request.
type hook struct {
	// MutatingWebhook has every field of a validating one.
	registrationv1.MutatingWebhook
	address WebhookAddress
	// kind is the version in which the webhook is to see the object.
	kind *kinds.Kind
}

func (s *Server) hasWebhooks() bool { return s.options.Webhooks != nil }

func (s *Server) handlersAt(address WebhookAddress) []Handler {
	if address.Path == "" || !s.hasWebhooks() {
		return nil
	}
	return s.options.Webhooks.Find(address)
}

// updateMayCallOut reports whether a webhook may change an update, or let other requests in during it.
func (c *call) updateMayCallOut() bool {
	return c.hasWebhooks() && (c.kind.Custom && len(c.kind.Definition.Spec.Versions) > 1 ||
		len(c.hooks(mutatingConfigurations, admissionv1.Update)) > 0 || len(c.hooks(validatingConfigurations, admissionv1.Update)) > 0)
}

// configured returns the webhooks of a resource of configurations, in the order in which they are called.
func (s *Server) configured(resource string) (all []registrationv1.MutatingWebhook) {
	for _, e := range s.tables[resource].in("") {
		all = append(all, webhooksOf(e.obj)...)
	}
	return all
}

// webhooksOf returns nil for an object that is not a configuration.
func webhooksOf(obj kinds.Object) (all []registrationv1.MutatingWebhook) {
	switch configuration := obj.(type) {
	case *registrationv1.MutatingWebhookConfiguration:
		return configuration.Webhooks
	case *registrationv1.ValidatingWebhookConfiguration:
		for _, w := range configuration.Webhooks {
			all = append(all, registrationv1.MutatingWebhook{
				Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy, MatchPolicy: w.MatchPolicy,
				NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
				TimeoutSeconds: w.TimeoutSeconds,
			})
		}
	}
	return all
}

// WebhookAddresses returns the address of every admission webhook that is configured.
func (s *Server) WebhookAddresses() (all []WebhookAddress) {
	for _, w := range slices.Concat(s.configured(mutatingConfigurations), s.configured(validatingConfigurations)) {
		all = append(all, addressOfClient(w.ClientConfig))
	}
	return all
}

// hooks returns the configured webhooks that match and then, under GuessWebhooks, those that no configuration names.
func (c *call) hooks(resource string, operation admissionv1.Operation) (matching []hook) {
	all, guess := c.configured(resource), c.options.GuessWebhooks && c.hasWebhooks()
	if len(all) == 0 && !guess || c.kind.GVK.Group == registrationv1.GroupName {
		return nil
	}
	var named []string
	for _, w := range all {
		address := addressOfClient(w.ClientConfig)
		named = append(named, address.Path)
		for _, kind := range c.candidateKinds(w.MatchPolicy) {
			if slices.ContainsFunc(w.Rules, func(rule registrationv1.RuleWithOperations) bool { return c.matchesRule(rule, operation, kind) }) {
				matching = append(matching, hook{w, address, kind})
				break
			}
		}
	}
	mutating := resource == mutatingConfigurations
	if !guess || c.req.Subresource != "" || mutating && operation == admissionv1.Delete {
		return matching
	}
	for _, kind := range c.appendEquivalentKinds(make([]*kinds.Kind, 0, 4)) {
		address, initial := WebhookAddress{Path: kind.ValidatePath}, "v"
		if mutating {
			address.Path, initial = kind.MutatePath, "m"
		}
		if len(c.handlersAt(address)) > 0 && !slices.Contains(named, address.Path) {
			name := initial + strings.ToLower(kind.GVK.Kind) + "-" + kind.GVK.Version + ".kb.io" // As kubebuilder scaffolds it.
			matching = append(matching, hook{registrationv1.MutatingWebhook{Name: name}, address, kind})
		}
	}
	return matching
}

// candidateKinds returns the versions that a rule may name to match the request.
func (c *call) candidateKinds(match *registrationv1.MatchPolicyType) []*kinds.Kind {
	if ptr.Deref(match, registrationv1.Equivalent) == registrationv1.Exact {
		return []*kinds.Kind{c.kind}
	}
	return c.appendEquivalentKinds(nil)
}

// appendEquivalentKinds adds the request's kind, then the other served versions of a custom resource.
func (c *call) appendEquivalentKinds(equivalent []*kinds.Kind) []*kinds.Kind {
	equivalent = append(equivalent, c.kind)
	if definition := c.table.definition; definition != nil {
		for _, kind := range definition.Served {
			if kind.GVK != c.kind.GVK {
				equivalent = append(equivalent, kind)
			}
		}
	}
	return equivalent
}

func addressOfClient(config registrationv1.WebhookClientConfig) WebhookAddress {
	if service := config.Service; service != nil {
		return addressOfService(service.Namespace, service.Name, service.Path)
	}
	return addressOfURL(config.URL)
}

func addressOfService(namespace, name string, at *string) WebhookAddress {
	return WebhookAddress{namespace + "/" + name, cmp.Or(ptr.Deref(at, ""), "/")}
}

func addressOfURL(text *string) WebhookAddress {
	if parsed, err := url.Parse(ptr.Deref(text, "")); err == nil {
		return WebhookAddress{parsed.Host, path.Clean("/" + parsed.Path)}
	}
	return WebhookAddress{}
}

func (c *call) matchesRule(rule registrationv1.RuleWithOperations, operation admissionv1.Operation, kind *kinds.Kind) bool {
	scope := registrationv1.ClusterScope
	if kind.Namespaced {
		scope = registrationv1.NamespacedScope
	}
	return lists(rule.Operations, registrationv1.OperationType(operation)) &&
		lists(rule.APIGroups, kind.GVK.Group) && lists(rule.APIVersions, kind.GVK.Version) &&
		lists([]registrationv1.ScopeType{ptr.Deref(rule.Scope, scope)}, scope) &&
		slices.ContainsFunc(rule.Resources, func(pattern string) bool {
			resource, subresource, _ := strings.Cut(pattern, "/")
			return (resource == "*" || resource == kind.Plural) && (subresource == "*" || subresource == c.req.Subresource)
		})
}

func lists[T ~string](patterns []T, value T) bool {
	return slices.Contains(patterns, "*") || slices.Contains(patterns, value)
}

// selected applies a webhook's or a policy's selectors to the object as it now stands.
func (c *call) selected(namespace, object *metav1.LabelSelector, a *admission) bool {
	if namespace != nil && (c.kind.Namespaced || c.kind.Resource == namespaces) && !selects(namespace, c.namespaceLabels(a)) {
		return false
	}
	return object == nil || a.obj != nil && selects(object, a.obj.GetLabels()) || a.old != nil && selects(object, a.old.GetLabels())
}

func (c *call) namespaceLabels(a *admission) map[string]string {
	namespace := c.Get(namespaces, "", c.key.namespace)
	if c.kind.Resource == namespaces {
		if namespace = a.obj; namespace == nil {
			namespace = a.old
		}
	}
	if namespace == nil {
		return nil
	}
	return namespace.GetLabels()
}
