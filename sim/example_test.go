package sim_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// t stands for the test that an example would be in.
var t testing.TB

func mustParse(text string) *scenarios.Scenario {
	scenario, err := scenarios.Parse([]byte(text), "example.yaml")
	if err != nil {
		panic(err)
	}
	return scenario
}

// A controller that drops an error is caught by one refused call.
func ExampleManager() {
	cordon := sim.Manager("cordon", func(mgr ctrl.Manager) error {
		return ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}).Complete(reconcile.Func(
			func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
				node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: req.Name}}
				_ = mgr.GetClient().Patch(ctx, node, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"unschedulable":true}}`)))
				return ctrl.Result{}, nil
			}))
	})
	result := sim.Run(t, mustParse(`
version: 1
controllers: [cordon]
objects: [{apiVersion: v1, kind: Node, metadata: {name: a}}]
steps:
  - fail: {call: {verb: patch}, code: 500}
  - expect: {object: node/a, match: {spec: {unschedulable: true}}, within: 1h}
`), cordon)
	fmt.Println(result.Outcome, result.Findings[0].Name)
	// Output: violated expect
}

// Sleeps take no real time.
func ExampleProcess() {
	waiter := sim.Process("waiter", func(ctx context.Context, env sim.Env) error {
		start := time.Now()
		defer func() { fmt.Println("waited", time.Since(start).Round(time.Minute)) }()
		return wait.PollUntilContextCancel(ctx, time.Minute, true, func(ctx context.Context) (bool, error) {
			_, err := env.Clientset().CoreV1().Nodes().Get(ctx, "a", metav1.GetOptions{})
			return err == nil, client.IgnoreNotFound(err)
		})
	})
	result := sim.Run(t, mustParse(`
version: 1
controllers: [waiter]
steps:
  - wait: 2h59m30s
  - apply: {apiVersion: v1, kind: Node, metadata: {name: a}}
`), waiter)
	fmt.Println(result.Outcome)
	// Output:
	// waited 3h0m0s
	// passed
}

// A retry after a lost reply makes a second disk.
func ExampleEnv_Call() {
	provisioner := sim.Process("provisioner", func(ctx context.Context, env sim.Env) error {
		disks := sim.Shared(env, "cloud", func() *int { return new(0) })
		for env.Call(ctx, sim.ServiceCall{Service: "cloud", Verb: "create", Resource: "disks"}, func() error { *disks++; return nil }) != nil {
			time.Sleep(time.Second)
		}
		fmt.Println(*disks, "disks")
		return nil
	})
	sim.Run(t, mustParse(`
version: 1
controllers: [provisioner]
steps: [{loseReply: {call: {service: cloud}}}]
`), provisioner)
	// Output: 2 disks
}
