package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/rbac"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func (e *engine) serverOptions() apiserver.Options {
	sc, authorization := e.Scenario, ptr.Deref(e.Scenario.Authorization, scenarios.Authorization{})
	return apiserver.Options{
		Now: time.Now, Seed: e.seed, ManagedFields: sc.ManagedFields,
		Webhooks: webhooks{e}, GuessWebhooks: sc.Version < 2, NoDescriptions: sc.Version < 2,
		StoreDefaultRoles: authorization.StoreDefaultRoles, OwnerReferencePermissions: authorization.OwnerReferences,
		NoQuotaController: !standInOptions(sc).On(standin.Quotas),
	}
}

// userOf returns who a controller's calls are authorized as, or nil if all are allowed.
func userOf(spec scenarios.Controller) *rbac.User {
	if spec.ServiceAccount == "" && len(spec.Roles) == 0 {
		return nil
	}
	user := rbac.ServiceAccount(splitName(cmp.Or(spec.ServiceAccount, spec.Name)))
	user.Roles, user.Unbound, user.Taken = spec.Roles, spec.ServiceAccount == "", map[rbac.Action]bool{}
	return user
}

// splitName reads NAMESPACE/NAME, or a name in the default namespace.
func splitName(text string) (namespace, name string) {
	if namespace, name, qualified := strings.Cut(text, "/"); qualified {
		return namespace, name
	}
	return metav1.NamespaceDefault, text
}

// signRequest says whose a controller's request is.
func (p *Process) signRequest(req *apiserver.Request) {
	req.User = cmp.Or(p.controller.user, req.User)
	if req.User == nil && p.engine.Scenario.Version < 2 {
		req.As = nil // Format 1 allows such a controller everything, in whatever name.
	}
}

func missingOf(missing *apiserver.Missing) *replay.Missing {
	if missing == nil {
		return nil
	}
	logged := &replay.Missing{Namespace: missing.Namespace}
	for _, rule := range missing.Rules {
		logged.Rules = append(logged.Rules, replay.Rule(rule))
	}
	return logged
}

// unusedPermissions lists what controllers hold and have not needed so far.
func (e *engine) unusedPermissions() (unused []replay.Permission) {
	usage := map[rbac.Permission]bool{}
	for _, c := range e.controllers {
		if c.user != nil {
			for permission, used := range e.server.RBAC().Usage(c.user) {
				usage[permission] = usage[permission] || used // Several controllers may share a role.
			}
		}
	}
	for permission, used := range usage {
		if !used {
			unused = append(unused, replay.Permission(permission))
		}
	}
	slices.SortFunc(unused, func(a, b replay.Permission) int {
		return slices.Compare([]string{a.Role, a.Group, a.Resource, a.Verb}, []string{b.Role, b.Group, b.Resource, b.Verb})
	})
	return unused
}

// checkIdentities refuses a role or an account that the scenario has nowhere, which would deny every call.
func (e *engine) checkIdentities() error {
	for _, spec := range e.Scenario.Controllers {
		if userOf(spec) == nil {
			continue
		}
		roles, accounts := namedInRBAC(manifestsOf(e.Scenario.Objects, e.Scenario.Steps))
		for _, name := range spec.Roles {
			namespace, bare := splitName(name)
			if !slices.Contains(roles, name) && !rbac.IsDefault(rbac.ClusterRoles, "", name) &&
				!rbac.IsDefault(rbac.Roles, namespace, bare) {
				return at(spec.At, fmt.Errorf("roles: no Role or ClusterRole %q is among the objects; %s", name,
					suggest(name, roles, "add its manifest")))
			}
		}
		namespace, name := splitName(spec.ServiceAccount)
		if account := namespace + "/" + name; name != "" && name != "default" && !slices.Contains(accounts, account) {
			return at(spec.At, fmt.Errorf("serviceAccount: %q is not among the objects, and no binding names it; %s",
				account, suggest(account, accounts, "add its manifests, or name its roles with roles")))
		}
	}
	return nil
}

func suggest(name string, known []string, otherwise string) string {
	if len(known) == 0 {
		return otherwise
	}
	return words.Suggest(name, slices.Compact(slices.Sorted(slices.Values(known))))
}

func manifestsOf(objects []scenarios.Manifest, steps []scenarios.Step) []scenarios.Manifest {
	all := slices.Clone(objects)
	for _, step := range steps {
		if all = append(all, step.Apply...); step.Interleave != nil {
			all = manifestsOf(all, step.Interleave.Steps)
		}
	}
	return all
}

// namedInRBAC returns each way to name the manifests' roles, and the accounts that they define or bind.
func namedInRBAC(manifests []scenarios.Manifest) (roles, accounts []string) {
	for _, manifest := range manifests {
		obj := unstructured.Unstructured{Object: manifest.Fields}
		namespace := cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault)
		switch obj.GetKind() {
		case "ClusterRole":
			roles = append(roles, obj.GetName())
		case "Role":
			roles = append(roles, obj.GetName(), namespace+"/"+obj.GetName())
		case rbacv1.ServiceAccountKind:
			accounts = append(accounts, namespace+"/"+obj.GetName())
		case "RoleBinding", "ClusterRoleBinding":
			subjects, _ := manifest.Fields["subjects"].([]any)
			for _, item := range subjects {
				if subject, _ := item.(map[string]any); subject["kind"] == rbacv1.ServiceAccountKind {
					own, _ := subject["namespace"].(string)
					accounts = append(accounts, fmt.Sprint(cmp.Or(own, namespace), "/", subject["name"]))
				}
			}
		}
	}
	return roles, accounts
}
