package sim_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// withAccess is a cluster with the ConfigMap "a", the ClusterRole "r" and more objects, in which "c" has the keys given.
func withAccess(keys, rules string, more ...string) string {
	return "controllers: [{name: c, " + keys + "}]\nobjects:\n  - " + strings.Join(append([]string{
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", rbacObject("ClusterRole", "name: r", "rules: ["+rules+"]"),
	}, more...), "\n  - ") + "\n"
}

func rbacObject(kind, metadata, rest string) string {
	return "{apiVersion: rbac.authorization.k8s.io/v1, kind: " + kind + ", metadata: {" + metadata + "}, " + rest + "}"
}

func onMapsRule(verbs string) string {
	return `{apiGroups: [""], resources: [configmaps], verbs: [` + verbs + `]}`
}

func bound(kind, role string) string {
	return rbacObject(kind, "name: b",
		"roleRef: {kind: ClusterRole, name: "+role+"}, subjects: [{kind: ServiceAccount, namespace: ops, name: c}]")
}

// once is a process "c" that does something with a clientset, and then waits for the end.
func once(do func(context.Context, sim.Env, kubernetes.Interface)) sim.Option {
	return sim.Process("c", func(ctx context.Context, env sim.Env) error {
		do(ctx, env, kubernetes.NewForConfigOrDie(env.Config()))
		<-ctx.Done()
		return nil
	})
}

func TestAMissingPermissionIsReportedWithItsRule(t *testing.T) {
	tidy := onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		_ = mgr.GetClient().Delete(ctx, obj) // Even a refusal that is swallowed is found.
		return ctrl.Result{}, nil
	})
	lacking := withAccess("roles: [r]", onMapsRule("list, watch"))
	wantFinding(t, runFormat(t, 1, lacking, tidy), replay.Violated, "calls-permitted",
		"the roles of c do not let it delete configmaps.", `- {apiGroups: [""], resources: [configmaps], verbs: [delete]}`,
		`// +kubebuilder:rbac:groups="",resources=configmaps,verbs=delete`)
	mustPass(t, withAccess("roles: [r]",
		onMapsRule("list, watch, delete"))+"steps: [settle, {expect: {object: cm/a, absent: true}}]", tidy)

	waived := mustPass(t, lacking+"checks: [{name: calls-permitted, waive: [{controller: c, object: configmap/*}]}]", tidy)
	const real = `configmaps "a" is forbidden: User "system:serviceaccount:default:c" cannot delete resource "configmaps" in API group "" in the namespace "default"`
	if call := writesOf(waived)[0].Call; call.Code != 403 || call.Message != real {
		t.Errorf("the controller got %d %s", call.Code, call.Message)
	}
}

func TestWhatAuthorizesAController(t *testing.T) {
	all := onMapsRule("list, watch, update")
	gathers := rbacObject("ClusterRole", "name: all",
		"aggregationRule: {clusterRoleSelectors: [{matchLabels: {to: all}}]}")
	for name, c := range map[string]struct{ scenario, lacks string }{
		"a binding":      {withAccess("serviceAccount: ops/c", all, bound("ClusterRoleBinding", "r")), ""},
		"a default role": {withAccess("serviceAccount: ops/c", "", bound("ClusterRoleBinding", "edit")), ""},
		"too weak a default role": {withAccess("serviceAccount: ops/c", all, bound("ClusterRoleBinding", "view")),
			"update configmaps"},
		"an informer's watch": {withAccess("roles: [r]", onMapsRule("list, update")), "watch configmaps"},
		"a namespace, for a cache": {withAccess("serviceAccount: ops/c", all, bound("RoleBinding", "r")),
			"a ClusterRole that is bound cluster-wide"},
		"a Role beside a ClusterRole": {withAccess("roles: [r]", onMapsRule("list, watch"),
			rbacObject("Role", "name: r", "rules: ["+all+"]")), ""},
		"another namespace's Role": {withAccess("roles: [r, ops/w]", onMapsRule("list, watch"),
			rbacObject("Role", "name: w, namespace: ops", "rules: ["+all+"]")), "a Role in the namespace default"},
		"roles, and no binding": {withAccess("roles: [r]", onMapsRule("list, watch"),
			rbacObject("ClusterRoleBinding", "name: b",
				`roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: Group, name: "system:serviceaccounts"}]`)), "update"},
		"aggregation": {withAccess("roles: [all]", "", gathers,
			rbacObject("ClusterRole", "name: part, labels: {to: all}", "rules: ["+all+"]")), ""},
		"aggregation into a default role": {withAccess("roles: [view]", "",
			rbacObject("ClusterRole", `name: part, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}`,
				"rules: ["+all+"]")), ""},
	} {
		t.Run(name, func(t *testing.T) {
			result := runFormat(t, 1, c.scenario+`steps: [settle, {expect: {object: cm/a, match: {data: {seen: "yes"}}}}]`,
				onMaps(mark))
			if c.lacks == "" {
				wantPass(t, result)
			} else {
				wantFinding(t, result, replay.Violated, "calls-permitted", c.lacks)
			}
		})
	}
}

func TestAMistypedIdentityIsRefused(t *testing.T) {
	for keys, says := range map[string]string{
		"roles: [reeder]":        `"reader"`,
		"serviceAccount: opps/c": `"ops/c"`,
	} {
		scenario := withAccess(keys, "", bound("RoleBinding", "r"), rbacObject("Role", "name: reader", "rules: []"))
		wantFinding(t, runFormat(t, 2, scenario, onMaps(mark)), replay.Invalid, "invalid", "test.yaml:2", says)
	}
	_, err := scenarios.Parse([]byte("{version: 2, controllers: [{name: c, serviceAccount: 'system:serviceaccount:a:b'}]}"), "")
	if err == nil || !strings.Contains(err.Error(), "NAMESPACE/NAME") {
		t.Errorf("a user's name for an account: %v", err)
	}
}

func TestGrantingMoreThanOneHolds(t *testing.T) {
	grants := once(func(ctx context.Context, _ sim.Env, c kubernetes.Interface) {
		role := &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: "child"}, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: []string{"get", "list"}},
		}}
		_, _ = c.RbacV1().Roles("default").Create(ctx, role, metav1.CreateOptions{})
	})
	const creates = "{apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: [create]}"
	wantFinding(t, runFormat(t, 2, withAccess("roles: [r]", creates), grants), replay.Violated, "calls-permitted",
		"c cannot grant", "groups=apps,resources=deployments,verbs=get;list")
	held := wantPass(t, runFormat(t, 2, withAccess("roles: [r]",
		creates+", {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch]}"), grants))
	if want := []replay.Permission{{Role: "ClusterRole r", Group: "apps", Resource: "deployments",
		Verb: "watch"}}; !slices.Equal(held.Unused, want) {
		t.Errorf("unused: %v", held.Unused)
	}
}

func TestOwnerReferencesNeedFinalizersOnlyOnRequest(t *testing.T) {
	owns := onMaps(func(ctx context.Context, mgr ctrl.Manager, obj *corev1.ConfigMap) (ctrl.Result, error) {
		child := &corev1.Secret{ObjectMeta: configMap("child").ObjectMeta}
		if err := ctrl.SetControllerReference(obj, child, mgr.GetScheme()); err != nil {
			return ctrl.Result{}, err
		}
		return ctrl.Result{}, client.IgnoreAlreadyExists(mgr.GetClient().Create(ctx, child))
	})
	rules := onMapsRule("list, watch") + `, {apiGroups: [""], resources: [secrets], verbs: [create]}`
	mustPass(t, withAccess("roles: [r]", rules), owns)
	wantFinding(t, runFormat(t, 1, withAccess("roles: [r]", rules)+"authorization: {ownerReferences: true}", owns),
		replay.Violated, "calls-permitted", "update configmaps/finalizers")
	spare := mustPass(t, withAccess("roles: [r]",
		rules+`, {apiGroups: [""], resources: [configmaps/finalizers], verbs: [update]}`), owns)
	if len(spare.Unused) > 0 {
		t.Errorf("what OpenShift needs is called unused: %v", spare.Unused)
	}
}

func TestActingAsSomeoneElse(t *testing.T) {
	var reviewed bool
	var byToken, impersonated error
	acts := once(func(ctx context.Context, env sim.Env, c kubernetes.Interface) {
		review, err := env.Clientset().AuthorizationV1().SubjectAccessReviews().Create(ctx,
			&authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User:               "system:serviceaccount:ops:c",
					ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Resource: "configmaps"},
				},
			}, metav1.CreateOptions{})
		reviewed = err == nil && review.Status.Allowed
		issued, err := c.CoreV1().ServiceAccounts("ops").CreateToken(ctx, "c", &authenticationv1.TokenRequest{},
			metav1.CreateOptions{})
		if err != nil {
			t.Error(err)
			return
		}
		withToken, as := env.Config(), env.Config()
		withToken.BearerToken, as.Impersonate.UserName = issued.Status.Token, "ann"
		_, byToken = kubernetes.NewForConfigOrDie(withToken).CoreV1().Secrets("default").List(ctx, metav1.ListOptions{})
		_, impersonated = kubernetes.NewForConfigOrDie(as).CoreV1().Secrets("default").List(ctx, metav1.ListOptions{})
	})
	cluster := func(keys string) string {
		return withAccess(keys, onMapsRule("list"), bound("ClusterRoleBinding", "r"),
			"{apiVersion: v1, kind: ServiceAccount, metadata: {name: c, namespace: ops}}") +
			"steps: [settle, {expect: {object: cm/a}}]"
	}
	// What others may not do is no fault of the controller's roles.
	result := wantPass(t, runFormat(t, 2, cluster("roles: [cluster-admin]"), acts))
	if !reviewed || !apierrors.IsForbidden(byToken) || !apierrors.IsForbidden(impersonated) {
		t.Errorf("reviewed %v; by token: %v; impersonated: %v", reviewed, byToken, impersonated)
	}
	if writes := writesOf(result); len(writes) > 0 {
		t.Errorf("a question counts as a write: %v", writes[0])
	}
	if wantPass(t, runFormat(t, 1, cluster("config: {}"), acts)); impersonated != nil {
		t.Errorf("format 1 allows every call of a controller without roles: %v", impersonated)
	}
}

func TestAggregatedAndDefaultRolesCanBeRead(t *testing.T) {
	part := rbacObject("ClusterRole", `name: part, labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}`,
		"rules: [{apiGroups: [a.io], resources: [things], verbs: [get]}]")
	wantPass(t, runFormat(t, 2, "authorization: {storeDefaultRoles: true}\nobjects: ["+part+`]
steps:
  - expect: {objects: clusterroles, match: {rules: [{resources: [things]}]}, count: 4}
  - delete: clusterrole/part
  - settle
  - expect: {objects: clusterroles, match: {rules: [{resources: [things]}]}, count: 0}`))
}
