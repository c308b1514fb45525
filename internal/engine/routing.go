package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/injector"
)

// webhooks implements [apiserver.Webhooks].
type webhooks struct{ *engine }

// Find goes by the Service where it is known whose that is, and otherwise by the path.
func (w webhooks) Find(address apiserver.WebhookAddress) (found []apiserver.Handler) {
	if address.Service == injector.Host {
		post := func(review []byte, _ time.Duration) ([]byte, error) { return injector.Review(address.Path, review) }
		return []apiserver.Handler{{Manager: injector.Host, Post: post}}
	}
	serving := slices.DeleteFunc(slices.Clone(w.controllers), func(c *controller) bool {
		_, handler := c.handler(address.Path)
		return handler == nil || address.Service != "" && c.spec.WebhookService != ""
	})
	if owner := w.behind(address.Service); owner != nil {
		serving = []*controller{owner}
	} else if len(serving) > 1 {
		if named := namedIn(address.Service, serving); len(named) == 1 {
			serving = named
		}
	}
	for _, c := range serving {
		found = append(found, apiserver.Handler{Manager: c.spec.Name,
			Post: func(review []byte, timeout time.Duration) ([]byte, error) {
				p, handler := c.handler(address.Path)
				if handler == nil {
					return nil, errors.New("the server could not find the requested resource")
				}
				return w.post(p, handler, address.Path, review, timeout)
			}})
	}
	return found
}

// behind returns the controller that a Service leads to, if the scenario says: with webhookService, or with
// a Service that selects the pods of the controller's deployment, or of one that has its serviceAccount.
func (w webhooks) behind(service string) *controller {
	if service == "" {
		return nil
	}
	var deployments, accounts []string
	namespace, name := splitName(service)
	if stored, found := w.server.Get("services", namespace, name).(*corev1.Service); found &&
		len(stored.Spec.Selector) > 0 {
		for _, obj := range w.server.List("deployments.apps", namespace) {
			pod := &obj.(*appsv1.Deployment).Spec.Template
			if labels.SelectorFromSet(stored.Spec.Selector).Matches(labels.Set(pod.Labels)) {
				deployments = append(deployments, namespace+"/"+obj.GetName())
				accounts = append(accounts, namespace+"/"+cmp.Or(pod.Spec.ServiceAccountName, "default"))
			}
		}
	}
	var runAs []*controller
	for _, c := range w.controllers {
		if c.spec.WebhookService == service {
			return c
		}
		if isAmong(c.spec.Deployment, deployments) || isAmong(c.spec.ServiceAccount, accounts) && len(c.paths()) > 0 {
			runAs = append(runAs, c)
		}
	}
	if len(runAs) == 1 {
		return runAs[0]
	}
	return nil
}

func isAmong(name string, qualified []string) bool {
	namespace, name := splitName(name)
	return slices.Contains(qualified, namespace+"/"+name)
}

// namedIn returns the controllers whose name is a word of a Service's, as web is of web-system/web-webhook-service.
func namedIn(service string, controllers []*controller) []*controller {
	words := "-" + strings.NewReplacer("/", "-", ".", "-").Replace(service) + "-"
	return slices.DeleteFunc(slices.Clone(controllers),
		func(c *controller) bool { return !strings.Contains(words, "-"+c.spec.Name+"-") })
}

// paths returns where a controller's latest life has handlers.
func (c *controller) paths() []string {
	c.engine.mu.Lock()
	defer c.engine.mu.Unlock()
	for _, p := range slices.Backward(c.lives) {
		if len(p.served()) > 0 {
			return slices.Sorted(maps.Keys(p.handlers))
		}
	}
	return nil
}

// idleHandlers returns, by controller, the paths of the admission handlers that no configuration leads to.
// In format 1 the server calls them all the same.
func (e *engine) idleHandlers() (idle map[string][]string) {
	if e.Scenario.Version < 2 {
		return nil
	}
	configured := e.server.WebhookAddresses()
	for _, c := range e.controllers {
		for _, path := range c.paths() {
			isAdmission := strings.HasPrefix(path, "/mutate") || strings.HasPrefix(path, "/validate")
			if !isAdmission {
				continue
			}
			if idle == nil {
				idle = map[string][]string{}
			}
			paths := append([]string{}, idle[c.spec.Name]...) // An empty list shows that there was something to judge.
			if !slices.ContainsFunc(configured, func(a apiserver.WebhookAddress) bool { return a.Path == path }) {
				paths = append(paths, path)
			}
			idle[c.spec.Name] = paths
		}
	}
	return idle
}
