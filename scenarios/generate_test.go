package scenarios_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconsim/reconsim/scenarios"
)

func TestGeneratedScenariosAreValidAndVaried(t *testing.T) {
	options := scenarios.ClusterOptions{Budgets: true, Spread: true, ProtectedPods: true, Claims: true}
	generator := rapid.Custom(func(t *rapid.T) *scenarios.Scenario {
		cluster := scenarios.Clusters(options).Draw(t, "cluster")
		steps := scenarios.Histories(cluster.Changes(), cluster.NodeLabels("drain"), cluster.StoppedKubelets(), scenarios.Faults("c"))
		return cluster.Scenario(steps.Draw(t, "steps"), scenarios.Controller{Name: "c"})
	})
	var all strings.Builder
	for seed := range 100 {
		text, err := generator.Example(seed).YAML()
		if err != nil {
			t.Fatal(err)
		}
		read, err := scenarios.Parse(text, "generated.yaml")
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		if again, _ := read.YAML(); !bytes.Equal(text, again) {
			t.Fatalf("it reads back differently:\n%s\n%s", text, again)
		}
		all.Write(text)
	}
	for _, part := range strings.Fields(`PodDisruptionBudget DaemonSet config.mirror emptyDir system-cluster-critical topologySpreadConstraints
		PersistentVolumeClaim StorageClass fail: loseReply: delay: crash: lag: expireWatch: stopKubelet: delete: patch: apply: wait: settle`) {
		if !strings.Contains(all.String(), part) {
			t.Errorf("no scenario has %s", part)
		}
	}
}

// Inside rapid.Check, use Draw in place of Example, and give the scenario to sim.Run.
func ExampleClusters() {
	cluster := scenarios.Clusters(scenarios.ClusterOptions{MaxNodes: 1}).Example(1)
	steps := scenarios.Histories(cluster.Changes(), scenarios.Faults("web")).Example(1)
	scenario := cluster.Scenario(steps, scenarios.Controller{Name: "web"})
	fmt.Println(cluster.Nodes, scenario.Validate())
	// Output: [node-1] <nil>
}
