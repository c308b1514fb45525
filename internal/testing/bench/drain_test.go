//go:build unix

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/testing/bundled"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// usage is what a child process cost.
type usage struct {
	// time is its processor time, which other work on the machine disturbs less than the wall clock.
	time time.Duration
	// memory is its peak resident size, in bytes.
	memory float64
}

func (u usage) String() string {
	return fmt.Sprintf("%.1fs/%.2fGiB", u.time.Seconds(), u.memory/gibibyte)
}

func medianUsage(runs []usage) usage {
	var times []time.Duration
	var peaks []float64
	for _, u := range runs {
		times, peaks = append(times, u.time), append(peaks, u.memory)
	}
	slices.Sort(times)
	slices.Sort(peaks)
	return usage{times[len(runs)/2], peaks[len(runs)/2]}
}

func measure(b *testing.B, child *exec.Cmd) usage {
	if out, err := child.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", child, err, out)
	}
	peak := float64(child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return usage{child.ProcessState.UserTime() + child.ProcessState.SystemTime(), peak}
}

const (
	podsPerNode = 30
	podsPerApp  = 50
	gibibyte    = 1 << 30
)

// largeCluster has running ReplicaSets with budgets, spread over the nodes, and drains every tenth node.
func largeCluster(nodes int) *scenarios.Scenario {
	type fields = scenarios.Fields
	sc := &scenarios.Scenario{
		Version: scenarios.FormatVersion, Name: "drain",
		Controllers: []scenarios.Controller{{Name: "maintenance", Config: fields{"maxInMaintenance": int64(0)}}},
		Invariants:  []scenarios.Invariant{{Name: "cordon-always-patched"}, {Name: "non-evictable-never-evicted"}},
		Steps:       []scenarios.Step{{Settle: true}},
	}
	add := func(apiVersion, kind string, metadata, spec, status fields) {
		sc.Objects = append(sc.Objects, scenarios.Manifest{Fields: fields{"apiVersion": apiVersion, "kind": kind, "metadata": metadata, "spec": spec, "status": status}})
	}
	for node := range nodes {
		name := fmt.Sprint("node-", node)
		add("v1", "Node", fields{"name": name}, fields{}, nil)
		if node%10 == 0 {
			sc.Steps = append(sc.Steps, scenarios.Step{Patch: &scenarios.Patch{Object: "node/" + name, Merge: fields{"metadata": fields{"labels": fields{"drain": "true"}}}}})
		}
	}
	containers := []any{fields{"name": "main", "image": "app:1"}}
	running := fields{"phase": "Running", "conditions": []any{fields{"type": "Ready", "status": "True"}}}
	for app := range nodes * podsPerNode / podsPerApp {
		name, namespace := fmt.Sprint("app-", app), fmt.Sprint("team-", app/30)
		labels := fields{"app": name}
		selector := fields{"matchLabels": labels}
		add("apps/v1", "ReplicaSet", fields{"name": name, "namespace": namespace, "uid": name},
			fields{"replicas": int64(podsPerApp), "selector": selector, "template": fields{"metadata": fields{"labels": labels}, "spec": fields{"containers": containers}}}, nil)
		add("policy/v1", "PodDisruptionBudget", fields{"name": name, "namespace": namespace}, fields{"maxUnavailable": "10%", "selector": selector}, nil)
		owners := []any{fields{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": name, "controller": true}}
		for pod := range podsPerApp {
			add("v1", "Pod", fields{"name": fmt.Sprint(name, "-", pod), "namespace": namespace, "labels": labels, "ownerReferences": owners},
				fields{"nodeName": fmt.Sprint("node-", (app*podsPerApp+pod)%nodes), "containers": containers}, running)
		}
	}
	sc.Steps = append(sc.Steps,
		scenarios.Step{Expect: &scenarios.Expect{Objects: "nodes", Match: fields{"spec": fields{"unschedulable": true}}, Count: new(nodes / 10), Within: scenarios.Duration(time.Hour)}})
	return sc
}

// BenchmarkDrain gives each size a process of its own, so that its peak memory can be read.
func BenchmarkDrain(b *testing.B) {
	if nodes, err := strconv.Atoi(os.Getenv("RECONSIM_DRAIN_NODES")); err == nil {
		drain(b, nodes)
		return
	}
	at := func(nodes int) usage {
		child := exec.Command(os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkDrain$", "-test.benchtime=1x")
		child.Env = append(os.Environ(), fmt.Sprint("RECONSIM_DRAIN_NODES=", nodes))
		return measure(b, child)
	}
	// Single runs differ by a tenth, mostly in what the kernel charges for fresh memory.
	var smalls, larges []usage
	for range 3 {
		smalls, larges = append(smalls, at(500)), append(larges, at(5000))
	}
	b.Logf("500 nodes: %v; 5,000 nodes: %v", smalls, larges)
	small, large := medianUsage(smalls), medianUsage(larges)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(large.time.Seconds(), "s")
	b.ReportMetric(large.memory/gibibyte, "GiB")
	b.ReportMetric(float64(large.time)/float64(small.time), "times-the-time")
	b.ReportMetric(large.memory/small.memory, "times-the-memory")
}

func drain(b *testing.B, nodes int) {
	drained := invariants.AtLeast("all-evicted", nodes/10*podsPerNode, 0, func(event *replay.Event) bool {
		return event.Call != nil && event.Call.Subresource == "eviction" && !event.Call.Failed()
	})
	result := run(b, largeCluster(nodes), append(bundled.Options(), sim.Invariant(drained))...)
	b.ReportMetric(float64(result.Stats.Reconciles), "reconciles")
	b.ReportMetric(float64(result.Stats.Calls), "calls")
	if pods := len(result.State().List("pods")); pods != nodes*podsPerNode {
		b.Fatalf("ended with %d pods", pods)
	}
}
