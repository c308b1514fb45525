package explore_test

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/explore/vary"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

const cluster = `
version: 1
name: widgets
controllers: [widgets]
objects:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
        - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - {apiVersion: v1, kind: Node, metadata: {name: b}}
`

const oneWidget = `
steps:
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 2}}
`

// pass is one reconcile of a widget, as it is stored.
type pass struct {
	client.Client
	ctx    context.Context
	mgr    ctrl.Manager
	widget *unstructured.Unstructured
	result ctrl.Result
}

func newWidget() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget"}}
}

// widgets is a program with one controller, woken by a widget's spec and by its pods.
func widgets(sync func(*pass) error, atStart ...client.Object) *runner.Program {
	return runner.NewProgram([]sim.Option{sim.Manager("widgets", func(mgr ctrl.Manager) error {
		direct, err := client.New(mgr.GetConfig(), client.Options{Mapper: mgr.GetRESTMapper()})
		if err != nil {
			return err
		}
		for _, object := range atStart {
			if err := direct.Create(context.Background(), object.DeepCopyObject().(client.Object)); client.IgnoreAlreadyExists(err) != nil {
				return err
			}
		}
		return ctrl.NewControllerManagedBy(mgr).For(newWidget(), builder.WithPredicates(predicate.GenerationChangedPredicate{})).Owns(&corev1.Pod{}).
			Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
				p := &pass{Client: direct, ctx: ctx, mgr: mgr, widget: newWidget()}
				if err := p.Get(ctx, request.NamespacedName, p.widget); err != nil {
					return ctrl.Result{}, client.IgnoreNotFound(err)
				}
				if err := sync(p); err != nil {
					return ctrl.Result{}, err
				}
				return p.result, nil
			}))
	})})
}

func (p *pass) size() int {
	size, _, _ := unstructured.NestedInt64(p.widget.Object, "spec", "size")
	return int(size)
}

func (p *pass) status() map[string]any {
	if p.widget.Object["status"] == nil {
		p.widget.Object["status"] = map[string]any{}
	}
	return p.widget.Object["status"].(map[string]any)
}

func (p *pass) report(field string, value any) error {
	p.status()[field] = value
	return p.Status().Update(p.ctx, p.widget)
}

func (p *pass) child(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: p.widget.GetNamespace(), Name: name, Labels: map[string]string{"widget": p.widget.GetName()},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.widget, p.widget.GroupVersionKind())},
	}
}

func (p *pass) children(list client.ObjectList) error {
	return p.List(p.ctx, list, client.MatchingLabels{"widget": p.widget.GetName()})
}

func (p *pass) makeConfig() error {
	return client.IgnoreAlreadyExists(p.Create(p.ctx, &corev1.ConfigMap{ObjectMeta: p.child(p.widget.GetName())}))
}

func (p *pass) makePod() error {
	pod := &corev1.Pod{ObjectMeta: p.child(""), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "web"}}}}
	pod.GenerateName = p.widget.GetName() + "-"
	return p.Create(p.ctx, pod)
}

// careful and careless differ in one returned error.
func careful(p *pass) error {
	if err := p.makeConfig(); err != nil {
		return err
	}
	return p.report("phase", "Ready")
}

func careless(p *pass) error {
	_ = p.makeConfig()
	return p.report("phase", "Ready")
}

func parse(t *testing.T, rest string) *scenarios.Scenario {
	t.Helper()
	sc, err := scenarios.Parse([]byte(cluster+strings.TrimPrefix(rest, "\n")), "widgets.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return sc
}

func search(t *testing.T, executor explore.Executor, rest string, options explore.Options) *explore.Result {
	t.Helper()
	return searchScenario(t, executor, faultsOnly(parse(t, rest)), options)
}

// searchScenario searches with whatever kinds the scenario allows.
func searchScenario(t *testing.T, executor explore.Executor, sc *scenarios.Scenario, options explore.Options) *explore.Result {
	t.Helper()
	if options.Out == "" {
		options.Out = t.TempDir()
	}
	result, err := explore.Search(t.Context(), executor, sc, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// faultsOnly leaves out the variations, which these controllers are not written for.
func faultsOnly(sc *scenarios.Scenario) *scenarios.Scenario {
	sc.Explore.Skip = append(sc.Explore.Skip, vary.Kinds()...)
	return sc
}

func printed(result *explore.Result) string {
	var text strings.Builder
	result.Print(&text, false, func(file string) []string { return []string{"simrun", file} })
	return text.String()
}
