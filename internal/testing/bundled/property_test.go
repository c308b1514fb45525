package bundled_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/reconsim/reconsim/internal/testing/bundled"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

type fields = scenarios.Fields

// world is what can happen to a subject. It says nothing of any defect.
type world struct {
	cluster scenarios.ClusterOptions
	// steps returns the subject's own kinds of step.
	steps func(scenarios.Cluster) []*rapid.Generator[scenarios.Step]
}

var worlds = map[string]world{
	"maintenance": {scenarios.ClusterOptions{Budgets: true, ProtectedPods: true}, func(c scenarios.Cluster) []*rapid.Generator[scenarios.Step] {
		profiles := rapid.Custom(func(t *rapid.T) scenarios.Step {
			labels := fields{"cloud.sap/maintenance-profile": "default--approved", "maintenance-requested": "true", "maintenance-approved": "true"}
			return patch("node/"+rapid.SampledFrom(c.Nodes).Draw(t, "node"), "", fields{"metadata": fields{"labels": labels}})
		})
		return []*rapid.Generator[scenarios.Step]{c.NodeLabels("drain", "maintenance-done"), c.Changes(), profiles, c.StoppedKubelets()}
	}},
	"provisioner": {scenarios.ClusterOptions{MaxNodes: 1, MaxWorkloads: 1}, func(scenarios.Cluster) []*rapid.Generator[scenarios.Step] {
		return []*rapid.Generator[scenarios.Step]{rapid.Custom(database), deletes("database/a", "database/b", "configmap/a-settings")}
	}},
	"volumezone": {scenarios.ClusterOptions{Claims: true, MaxWorkloads: 1}, func(c scenarios.Cluster) []*rapid.Generator[scenarios.Step] {
		return []*rapid.Generator[scenarios.Step]{c.Changes(), c.Changes()}
	}},
	"descheduler": {scenarios.ClusterOptions{Budgets: true, ProtectedPods: true, Spread: true, MaxNodes: 4}, func(c scenarios.Cluster) []*rapid.Generator[scenarios.Step] {
		return []*rapid.Generator[scenarios.Step]{c.Changes(), c.StoppedKubelets()}
	}},
	"readiness": {scenarios.ClusterOptions{MaxWorkloads: 1}, func(c scenarios.Cluster) []*rapid.Generator[scenarios.Step] {
		conditions := rapid.Custom(func(t *rapid.T) scenarios.Step {
			status := rapid.SampledFrom([]string{"True", "False"}).Draw(t, "status")
			list := []any{fields{"type": "Ready", "status": "True"}, fields{"type": "NetworkReady", "status": status}}
			return patch("node/"+rapid.SampledFrom(c.Nodes).Draw(t, "node"), "status", fields{"status": fields{"conditions": list}})
		})
		return []*rapid.Generator[scenarios.Step]{rapid.Custom(rule), conditions, c.Changes(), deletes("nrr/all", "nrr/first-zone", "nrr/bootstrap")}
	}},
}

func patch(object, subresource string, merge fields) scenarios.Step {
	return scenarios.Step{Patch: &scenarios.Patch{Object: object, Subresource: subresource, Merge: merge}}
}

func apply(apiVersion, kind, name string, spec fields) scenarios.Step {
	return scenarios.Step{Apply: []scenarios.Manifest{{Fields: fields{"apiVersion": apiVersion, "kind": kind, "metadata": fields{"name": name}, "spec": spec}}}}
}

func deletes(objects ...string) *rapid.Generator[scenarios.Step] {
	return rapid.Map(rapid.SampledFrom(objects), func(object string) scenarios.Step {
		return scenarios.Step{Delete: &scenarios.Delete{Object: object}}
	})
}

func database(t *rapid.T) scenarios.Step {
	return apply("example.com/v1", "Database", rapid.SampledFrom([]string{"a", "b"}).Draw(t, "name"), fields{
		"engine":   rapid.SampledFrom([]string{"postgres", "mysql", "oracle"}).Draw(t, "engine"),
		"replicas": rapid.SampledFrom([]int64{1, 3, 0}).Draw(t, "replicas"),
	})
}

func rule(t *rapid.T) scenarios.Step {
	name := rapid.SampledFrom([]string{"all", "first-zone", "bootstrap"}).Draw(t, "name")
	spec := fields{
		"conditions":      []any{fields{"type": "NetworkReady", "requiredStatus": "True"}},
		"taint":           fields{"key": "readiness.k8s.io/" + name, "effect": "NoSchedule"},
		"nodeSelector":    fields{},
		"enforcementMode": "continuous",
		"dryRun":          rapid.SampledFrom([]bool{false, false, false, true}).Draw(t, "dryRun"),
	}
	switch name {
	case "first-zone":
		spec["nodeSelector"] = fields{"matchLabels": fields{"topology.kubernetes.io/zone": "zone-1"}}
	case "bootstrap":
		spec["enforcementMode"] = "bootstrap-only"
	}
	return apply("readiness.node.x-k8s.io/v1alpha1", "NodeReadinessRule", name, spec)
}

// generated draws a cluster, a history with faults, and a schedule. It takes from the
// subject's catalogue file only its controller, CRDs, stand-ins and invariant.
func generated(t *rapid.T, name string, base *scenarios.Scenario) *scenarios.Scenario {
	cluster := scenarios.Clusters(worlds[name].cluster).Draw(t, "cluster")
	history := scenarios.Histories(append(worlds[name].steps(cluster), scenarios.Faults(name), scenarios.Faults(name))...).Draw(t, "history")
	scenario := cluster.Scenario(history, base.Controllers...)
	scenario.StandIns, scenario.Invariants, scenario.Seed = base.StandIns, base.Invariants, rapid.Int64Range(0, 1000).Draw(t, "seed")
	for _, object := range base.Objects {
		if object.Fields["kind"] == "CustomResourceDefinition" {
			scenario.Objects = append(scenario.Objects, object)
		}
	}
	return scenario
}

func seedRapid(t *testing.T, cases int) {
	for name, value := range map[string]string{"checks": strconv.Itoa(cases), "seed": strconv.Itoa(count("RECONSIM_PROPERTY_SEED", 1)), "nofailfile": "true", "shrinktime": "1h"} {
		if err := flag.Set("rapid."+name, value); err != nil {
			t.Fatal(err)
		}
	}
}

func written(scenario *scenarios.Scenario) string {
	text, err := scenario.YAML()
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func TestFixedSubjectsSurviveGeneratedHistories(t *testing.T) {
	seedRapid(t, count("RECONSIM_PROPERTY_CASES", 25))
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			base, judged, faults := s.load(t, ""), 0, 0
			rapid.Check(t, func(rt *rapid.T) {
				scenario := generated(rt, s.name, base)
				result := sim.Run(t, scenario, bundled.Options()...)
				if !result.Passed() {
					rt.Fatalf("%s\n%s", result, written(scenario))
				}
				judged, faults = judged+result.Stats.Judged[s.invariant], faults+result.Stats.FaultsFired
			})
			if t.Logf("%d judgements, %d faults fired", judged, faults); judged == 0 || faults == 0 {
				t.Error("the cases exercised too little")
			}
		})
	}
}

func TestSubjectsLeaveNothingToChance(t *testing.T) {
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			base := s.load(t, "")
			examples := rapid.Custom(func(rt *rapid.T) *scenarios.Scenario { return generated(rt, s.name, base) })
			for seed := range count("RECONSIM_PROPERTY_CASES", 5) {
				scenario := examples.Example(seed)
				first, second := sim.Run(t, scenario, bundled.Options()...).Log(), sim.Run(t, scenario, bundled.Options()...).Log()
				if seq := replay.FirstDifference(first, second); seq != 0 {
					t.Errorf("case %d differs at event %d:\n%v\n%v\n%v", seed, seq, first.Event(seq), second.Event(seq), scenario.Steps)
				}
			}
		})
	}
}

// expectedFailure keeps rapid's verdict from failing the test.
type expectedFailure struct {
	*testing.T
	verdict string
}

func (e *expectedFailure) Errorf(format string, args ...any) {
	e.verdict = fmt.Sprintf(format, args...)
}
func (e *expectedFailure) Logf(string, ...any) {}
func (e *expectedFailure) Log(...any)          {}

func TestGeneratedHistoriesFindAndShrinkEachDefect(t *testing.T) {
	seedRapid(t, 2000)
	const mostSteps = 4
	for _, s := range subjects {
		for _, defect := range bundled.Defects[s.name] {
			t.Run(defect, func(t *testing.T) {
				base, search := s.load(t, defect), &expectedFailure{T: t}
				var smallest *scenarios.Scenario
				// Most of what rapid tries while shrinking comes to a scenario that it has tried already.
				caught := map[string]bool{}
				rapid.Check(search, func(rt *rapid.T) {
					scenario := generated(rt, s.name, base)
					key, err := json.Marshal(scenario)
					if err != nil {
						t.Fatal(err)
					}
					if _, tried := caught[string(key)]; !tried {
						caught[string(key)] = s.caught(sim.Run(t, scenario, bundled.Options()...))
					}
					if caught[string(key)] {
						smallest = scenario
						rt.Fatal(replay.Violated)
					}
				})
				if smallest == nil {
					t.Fatal("the defect was not found")
				}
				if t.Logf("%.31s; %d runs in all; %d objects, steps %v", search.verdict, len(caught), len(smallest.Objects), smallest.Steps); len(smallest.Steps) > mostSteps {
					t.Errorf("it was shrunk only to\n%s", written(smallest))
				}
			})
		}
	}
}
