package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/testing/parents"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/sim"
)

// tenfold compares the cost of some work at 2,000 with that at 200.
func tenfold(b *testing.B, times int, prepare func(size int) func()) {
	at := func(size int) time.Duration { return cost(times*2000/size, prepare(size)) }
	small := at(200)
	compare(b, at(2000), small)
}

// cluster has a node for every 50 pods.
func cluster(pods int) string {
	var text strings.Builder
	text.WriteString("version: 2\nsettle: {within: 24h}\nobjects:\n")
	for node := range pods / 50 {
		fmt.Fprintf(&text, "  - {apiVersion: v1, kind: Node, metadata: {name: node-%d}}\n", node)
	}
	return text.String()
}

const workload = `steps:
  - apply:
      apiVersion: apps/v1
      kind: %[1]s
      metadata: {name: web}
      spec:
        replicas: %[2]d
        selector: {matchLabels: {app: web}}
        template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "web:1"}]}}
  - settle
  - expect: {object: %[1]s/web, match: {status: {readyReplicas: %[2]d}}}
`

func BenchmarkScaleStatefulSet(b *testing.B) {
	tenfold(b, 2, func(size int) func() {
		scenario := parse(b, cluster(size)+fmt.Sprintf(workload, "StatefulSet", size))
		return func() { run(b, scenario) }
	})
}

func BenchmarkScaleDeployment(b *testing.B) {
	tenfold(b, 2, func(size int) func() {
		scenario := parse(b, cluster(size)+fmt.Sprintf(workload+`
  - patch: {object: deployment/web, merge: {spec: {template: {spec: {containers: [{name: main, image: "web:2"}]}}}}}
  - settle
  - expect: {object: deployment/web, match: {status: {replicas: %[2]d, updatedReplicas: %[2]d}}}
  - delete: deployment/web
  - expect: {objects: pods, count: 0, within: 1h}
`, "Deployment", size))
		return func() { run(b, scenario) }
	})
}

func BenchmarkScaleSearch(b *testing.B) {
	program := runner.NewProgram([]sim.Option{sim.Manager("c", setUpSecrets)})
	tenfold(b, 1, func(size int) func() {
		var text strings.Builder
		text.WriteString("version: 2\ncontrollers: [c]\nsteps: [settle]\nobjects:\n")
		for i := range size {
			fmt.Fprintf(&text, "  - {apiVersion: v1, kind: ConfigMap, metadata: {name: p%d, labels: {parent: \"yes\"}}}\n", i)
		}
		scenario := parse(b, text.String())
		return func() {
			result, err := explore.Search(b.Context(), explore.InProcess(program), scenario, explore.Options{Runs: 10, Out: b.TempDir()})
			if must(b, err); result.Outcome != replay.Passed {
				b.Fatalf("the search ended as %s", result.Outcome)
			}
		}
	})
}

// setUpSecrets gives each ConfigMap a Secret. Unlike the parents' controller it lists nothing, so its own work grows evenly.
func setUpSecrets(mgr ctrl.Manager) error {
	c := mgr.GetClient()
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.ConfigMap{}).Owns(&corev1.Secret{}).Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		parent := &corev1.ConfigMap{}
		if err := c.Get(ctx, req.NamespacedName, parent); err != nil || parent.Labels[parents.Label] == "" || parent.DeletionTimestamp != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		child := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace, Name: req.Name}}
		_, err := ctrl.CreateOrUpdate(ctx, c, child, func() error { return ctrl.SetControllerReference(parent, child, c.Scheme()) })
		return ctrl.Result{}, err
	}))
}
