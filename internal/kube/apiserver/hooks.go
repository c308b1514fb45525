package apiserver

import (
	"net/url"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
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
	path string
	// kind is the version in which the webhook is to see the object.
	kind *kinds.Kind
}

func (s *Server) hasWebhooks() bool { return s.options.Webhooks != nil }

func (s *Server) serves(path string) bool {
	return path != "" && s.hasWebhooks() && s.options.Webhooks.Serves(path)
}

// updateMayCallOut reports whether a webhook may change an update, or let other requests in during it.
func (c *call) updateMayCallOut() bool {
	return c.hasWebhooks() && (c.kind.Custom && len(c.kind.Definition.Spec.Versions) > 1 ||
		len(c.hooks(mutatingConfigurations, admissionv1.Update)) > 0 || len(c.hooks(validatingConfigurations, admissionv1.Update)) > 0)
}

// configured returns the webhooks of a resource of configurations, in the order in which they are called.
func (s *Server) configured(resource string) (all []registrationv1.MutatingWebhook) {
	for _, e := range s.tables[resource].in("") {
		switch configuration := e.obj.(type) {
		case *registrationv1.MutatingWebhookConfiguration:
			all = append(all, configuration.Webhooks...)
		case *registrationv1.ValidatingWebhookConfiguration:
			for _, w := range configuration.Webhooks {
				all = append(all, registrationv1.MutatingWebhook{
					Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy, MatchPolicy: w.MatchPolicy,
					NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
				})
			}
		}
	}
	return all
}

// hooks returns the configured webhooks that match, then any handler at controller-runtime's conventional
// path for the kind that no configuration names.
func (c *call) hooks(resource string, operation admissionv1.Operation) (matching []hook) {
	all := c.configured(resource)
	if len(all) == 0 && !c.hasWebhooks() || c.kind.GVK.Group == registrationv1.GroupName {
		return nil
	}
	equivalent := c.appendEquivalentKinds(make([]*kinds.Kind, 0, 4))
	var named []string
	for _, w := range all {
		path := pathOfClient(w.ClientConfig)
		named = append(named, path)
		candidates := equivalent
		if ptr.Deref(w.MatchPolicy, registrationv1.Equivalent) == registrationv1.Exact {
			candidates = equivalent[:1]
		}
		for _, kind := range candidates {
			if slices.ContainsFunc(w.Rules, func(rule registrationv1.RuleWithOperations) bool { return c.matchesRule(rule, operation, kind) }) {
				matching = append(matching, hook{w, path, kind})
				break
			}
		}
	}
	mutating := resource == mutatingConfigurations
	if c.req.Subresource != "" || mutating && operation == admissionv1.Delete {
		return matching
	}
	for _, kind := range equivalent {
		path, initial := kind.ValidatePath, "v"
		if mutating {
			path, initial = kind.MutatePath, "m"
		}
		if c.serves(path) && !slices.Contains(named, path) {
			name := initial + strings.ToLower(kind.GVK.Kind) + "-" + kind.GVK.Version + ".kb.io" // As kubebuilder scaffolds it.
			matching = append(matching, hook{registrationv1.MutatingWebhook{Name: name}, path, kind})
		}
	}
	return matching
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

func pathOfClient(config registrationv1.WebhookClientConfig) string {
	if config.Service != nil {
		return ptr.Deref(config.Service.Path, "/")
	}
	if address, err := url.Parse(ptr.Deref(config.URL, "")); err == nil && address.Path != "" {
		return address.Path
	}
	return "/"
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

// concerns applies a webhook's selectors to the object as it now stands.
func (c *call) concerns(h *hook, a *admission) bool {
	if h.NamespaceSelector != nil && (c.kind.Namespaced || c.kind.Resource == namespaces) && !selects(h.NamespaceSelector, c.namespaceLabels(a)) {
		return false
	}
	return h.ObjectSelector == nil || a.obj != nil && selects(h.ObjectSelector, a.obj.GetLabels()) || a.old != nil && selects(h.ObjectSelector, a.old.GetLabels())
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
