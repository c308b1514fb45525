package zoo

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// This uses only exec, which is answered on stock Go too.
func TestThePodsOfAnAppWithAnotherNameAnswer(t *testing.T) {
	sc, err := scenarios.Parse([]byte(`
version: 1
controllers: [c]
objects:
  - {apiVersion: v1, kind: Node, metadata: {name: a}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: p, labels: {app: greeter-twin}}
    spec: {nodeName: a, containers: [{name: main, image: app}]}
    status: {phase: Running, podIP: 10.1.0.1}
`), "twin.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var served string
	var failure error
	sim.Run(t, sc, greeters, manager("c", func(o operator) error {
		c := configurer{operator: o, clientset: kubernetes.NewForConfigOrDie(o.mgr.GetConfig())}
		return o.control().For(&corev1.Pod{}).Complete(each(o, func(ctx context.Context, pod *corev1.Pod) error {
			served, failure = c.exec(ctx, pod, "appctl", "show")
			return nil
		}))
	}))
	if served != "unset" {
		t.Errorf("the pod serves %q (%v)", served, failure)
	}
}
