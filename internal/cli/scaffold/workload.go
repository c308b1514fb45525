package scaffold

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/scenarios"
)

const workloadKind = "Deployment"

// workload is a Deployment that may be the operator's.
type workload struct {
	*appsv1.Deployment
	account string
	// isBound is set if a binding names its account.
	isBound   bool
	container corev1.Container
}

var (
	operatorWords = []string{"operator", "controller", "manager"}
	// helperWords name what is deployed beside an operator.
	helperWords = []string{"webhook", "webhooks", "admission", "metrics", "proxy", "cert", "cainjector", "apiserver", "dashboard", "ui"}
)

// likeOperator scores a name. Its last word counts most, since all of a project's names may start alike.
func likeOperator(name string) int {
	last := name[strings.LastIndex(name, "-")+1:]
	return points(2, mentions(last, operatorWords...)) + points(1, mentions(name, operatorWords...)) - points(3, mentions(name, helperWords...))
}

func workloadsOf(sources []*source) (all []*workload) {
	bindings := typed[rbacv1.RoleBinding](sources, bindingKinds...)
	for _, deployment := range typed[appsv1.Deployment](sources, workloadKind) {
		pod := deployment.Spec.Template.Spec
		if len(pod.Containers) == 0 {
			continue
		}
		deployment.Namespace = cmp.Or(deployment.Namespace, metav1.NamespaceDefault)
		w := &workload{Deployment: deployment, account: cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default")}
		w.container = best(pod.Containers, func(c corev1.Container) int { return likeOperator(c.Name) })[0]
		w.isBound = slices.ContainsFunc(bindings, func(binding *rbacv1.RoleBinding) bool {
			return slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool {
				namespace := cmp.Or(subject.Namespace, binding.Namespace, metav1.NamespaceDefault)
				return subject.Kind == rbacv1.ServiceAccountKind && subject.Name == w.account && namespace == w.Namespace
			})
		})
		all = append(all, w)
	}
	return all
}

func (w *workload) isNamedAfter(project string) bool {
	return strings.Contains(w.Name, project) || strings.Contains(w.container.Image, project)
}

// chooseWorkload returns nil if there is no Deployment.
func (s *setup) chooseWorkload(sources []*source) (*workload, error) {
	all := workloadsOf(sources)
	names := func(workloads []*workload) (names []string) {
		for _, w := range workloads {
			names = append(names, w.Name)
		}
		return names
	}
	if s.Deployment != "" {
		i := slices.IndexFunc(all, func(w *workload) bool { return w.Name == s.Deployment || w.Namespace+"/"+w.Name == s.Deployment })
		if i < 0 {
			return nil, fmt.Errorf("--deployment: the manifests have no Deployment %q; %s", s.Deployment, words.Suggest(s.Deployment, names(all)))
		}
		return all[i], nil
	}
	switch top := best(all, func(w *workload) int { return points(10, w.isBound) + likeOperator(w.Name) }); len(top) {
	case 0:
		return nil, nil
	case 1:
		return top[0], nil
	default:
		return nil, fmt.Errorf("cannot tell which Deployment is the operator's; add --deployment with %s", words.Or(names(top)))
	}
}

var (
	electionFlag     = regexp.MustCompile(`^(--?(?:enable-)?leader-elect(?:ion)?(?:-enabled)?)(=true)?$`)
	electionVariable = regexp.MustCompile(`LEADER_?ELECT(ION)?(_ENABLED)?$`)
)

// controller says how the starter starts the operator. entrypoint is that of its image.
func (w *workload) controller(entrypoint []string) scenarios.Controller {
	c := scenarios.Controller{Name: controllerName}
	if w == nil {
		return c
	}
	if c.Deployment = w.Namespace + "/" + w.Name; w.isBound {
		c.ServiceAccount = w.Namespace + "/" + w.account
	}
	if len(w.Spec.Template.Spec.Containers) > 1 {
		c.Container = w.container.Name
	}
	if len(w.container.Command) == 0 && len(entrypoint) > 1 {
		c.Args = slices.Clone(entrypoint[1:])
	}
	for _, arg := range slices.Concat(c.Args, w.container.Command, w.container.Args) {
		if match := electionFlag.FindStringSubmatch(arg); match != nil {
			c.Args = append(c.Args, match[1]+"=false")
		}
	}
	for _, variable := range w.container.Env {
		if electionVariable.MatchString(variable.Name) && variable.Value == "true" {
			if c.Env == nil {
				c.Env = map[string]string{}
			}
			c.Env[variable.Name] = "false"
		}
	}
	return c
}

// foreignWebhooks names the webhook configurations that lead to another Deployment's pods, which nothing would answer.
func (w *workload) foreignWebhooks(sources []*source) (names []string) {
	foreign := map[string]bool{}
	for _, service := range typed[corev1.Service](sources, "Service") {
		selects := func(w *workload) bool {
			return labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(w.Spec.Template.Labels))
		}
		foreign[service.Name] = !selects(w) && slices.ContainsFunc(workloadsOf(sources), selects)
	}
	// The two kinds agree in the fields that are read here.
	for _, config := range typed[admissionv1.ValidatingWebhookConfiguration](sources, webhookKinds...) {
		if slices.ContainsFunc(config.Webhooks, func(hook admissionv1.ValidatingWebhook) bool {
			return hook.ClientConfig.Service != nil && foreign[hook.ClientConfig.Service.Name]
		}) {
			names = append(names, config.Kind+"/"+config.Name)
		}
	}
	return names
}

var webhookKinds = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}
