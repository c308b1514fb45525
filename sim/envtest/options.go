package envtest

import (
	"errors"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/scenarios"
)

// Option gives each environment of a suite on virtual time something that envtest lacks.
type Option func(*scenarios.Scenario)

// StandIns switches on stand-ins for Kubernetes' own controllers, by their names in a scenario:
// "garbageCollector" collects owned objects, and "namespace" lets a deleted namespace go.
func StandIns(names ...string) Option {
	return func(sc *scenarios.Scenario) {
		for _, name := range names {
			for known := range sc.StandIns {
				if strings.EqualFold(known, name) {
					name = known
				}
			}
			sc.StandIns[name] = true
		}
	}
}

// RunningPods adds a Node, and the stand-ins that make pods for workloads, schedule them and run them.
// Rules say which pods do something other than become ready.
func RunningPods(rules ...scenarios.PodRule) Option {
	return func(sc *scenarios.Scenario) {
		node := scenarios.Fields{"apiVersion": "v1", "kind": "Node", "metadata": scenarios.Fields{"name": "node-1"}}
		sc.Objects = []scenarios.Manifest{{Fields: node}}
		sc.Pods = append(sc.Pods, rules...)
		StandIns("nodeRegistration", "kubelet", "scheduler", "volumes",
			"replicaSet", "deployment", "daemonSet", "statefulSet", "job", "cronJob")(sc)
	}
}

// clusterOf returns an API server alone, as envtest's is, with what the options add.
func clusterOf(options []Option) (scenarios.Scenario, error) {
	sc := scenarios.Scenario{Version: scenarios.LatestFormatVersion, StandIns: map[string]bool{}}
	for _, name := range standin.Names() {
		sc.StandIns[name] = false
	}
	for _, apply := range options {
		apply(&sc)
	}
	if sc.StandIns[standin.Network] {
		return sc, errors.New("a suite cannot have the stand-in network")
	}
	return sc, sc.Validate()
}
