package standin_test

import (
	"fmt"
	"maps"
	"runtime"
	"testing"
	"time"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

func BenchmarkNew(b *testing.B) {
	h := &host{}
	b.ReportAllocs()
	for b.Loop() {
		standin.New(h, apiserver.Options{Now: time.Now}, allOn)
	}
}

// largeCluster has 30 pods on each node: one of a DaemonSet, and the rest of ReplicaSets that each have a budget.
func largeCluster(nodes, setSize int) (all []manifest) {
	const running = "status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}"
	podsOf := func(kind, name string, count int, node func(int) int) {
		owner := fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: %[2]s, controller: true}]}", kind, name)
		model := pod("", name, owner, running, in("spec", requests("100m")))
		for i := range count {
			p, metadata, spec := maps.Clone(model), maps.Clone(model["metadata"].(manifest)), maps.Clone(model["spec"].(manifest))
			metadata["name"], spec["nodeName"] = fmt.Sprint(name, "-", i), fmt.Sprint("node-", node(i))
			p["metadata"], p["spec"] = metadata, spec
			all = append(all, p)
		}
	}
	for i := range nodes {
		all = append(all, node(fmt.Sprint("node-", i), inZone(fmt.Sprint("zone-", i%3))))
	}
	all = append(all, workload("DaemonSet", "logs", "metadata: {uid: logs}"))
	podsOf("DaemonSet", "logs", nodes, func(i int) int { return i })
	for set := range 29 * nodes / setSize {
		name := fmt.Sprint("app-", set)
		all = append(all, workload("ReplicaSet", name, "metadata: {uid: "+name+"}", replicas(setSize), podSpec(requests("100m"))), budget(name, name, "maxUnavailable: 10%"))
		podsOf("ReplicaSet", name, setSize, func(i int) int { return (set*setSize + i) % nodes })
	}
	return all
}

// drainTenth loads a cluster, drains every tenth node in turn, and checks that every pod is replaced.
func drainTenth(b *testing.B, manifests []manifest, nodes int) *host {
	w, h := simulate(b, allOn, manifests...)
	var index actor.PodIndex
	for _, p := range h.pods() {
		index.Update(nil, p)
	}
	h.wait(time.Second)
	for i := 0; i < nodes; i += 10 {
		w.patch(fmt.Sprint("node/node-", i), "spec: {unschedulable: true}")
	}
	for i := 0; i < nodes; i += 10 {
		for _, p := range index.OnNode(fmt.Sprint("node-", i)) {
			for p.Labels["app"] != "logs" && w.evict(p.Namespace, p.Name) != nil {
				h.wait(5 * time.Second)
			}
		}
		h.wait(5 * time.Second)
	}
	h.quietFor(settled)
	ready := 0
	for _, p := range h.pods() {
		if actor.Ready(p) {
			ready++
		}
	}
	expect(b, "the number of ready pods", ready, 30*nodes)
	return h
}

// BenchmarkDrain should take about ten times the time and memory for ten times the nodes, however pods are grouped.
func BenchmarkDrain(b *testing.B) {
	for _, shape := range []string{"small-sets", "one-set"} {
		for _, nodes := range []int{500, 5000} {
			b.Run(fmt.Sprint(shape, "/nodes=", nodes), func(b *testing.B) {
				manifests := largeCluster(nodes, map[string]int{"small-sets": 29, "one-set": 29 * nodes}[shape])
				before := liveHeap()
				var h *host
				for b.Loop() {
					h = drainTenth(b, manifests, nodes)
				}
				b.ReportMetric((liveHeap()-before)/(1<<20), "live-MiB")
				b.ReportMetric(float64(h.turns), "turns")
				runtime.KeepAlive(manifests)
			})
		}
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
