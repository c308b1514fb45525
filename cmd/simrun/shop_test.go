package main

import (
	"context"
	"flag"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// shopMain is the operator of the project in project.txtar. It labels the objects of a kind, and its webhook refuses one name.
func shopMain() {
	kind := flag.String("kind", "", "the kind to watch")
	flag.Parse()
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	if err != nil {
		panic(err)
	}
	mgr.GetWebhookServer().Register("/validate", &admission.Webhook{
		Handler: admission.HandlerFunc(func(_ context.Context, req admission.Request) admission.Response {
			return admission.ValidationResponse(req.Name != "rude", "mind your manners")
		}),
	})
	empty := func() *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "shop.example.com/v1", "kind": *kind}}
	}
	label := func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		obj := empty()
		err := mgr.GetClient().Get(ctx, req.NamespacedName, obj)
		if err == nil && obj.GetLabels()["seen"] == "" {
			obj.SetLabels(map[string]string{"seen": "yes"})
			err = mgr.GetClient().Update(ctx, obj)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := ctrl.NewControllerManagedBy(mgr).For(empty()).Complete(reconcile.Func(label)); err != nil {
		panic(err)
	}
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		panic(err)
	}
}
