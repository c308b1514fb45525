package checks_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/replay"
)

// drainLog lists all pods, and then cordons a tenth of the nodes and evicts their 30 pods each.
func drainLog(nodes int) []*replay.Event {
	var log []*replay.Event
	add := func(event *replay.Event) int {
		event.Seq, event.Actor = len(log)+1, "c"
		log = append(log, event)
		return event.Seq
	}
	node := func(n int, cordoned bool) replay.Change {
		name := fmt.Sprint("node-", n)
		return replay.Change{Ref: replay.Ref{Resource: "nodes", Name: name},
			Object: replay.NewObject(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Unschedulable: cordoned}})}
	}
	loaded, listed := &replay.Event{Type: replay.Loaded}, &replay.Event{Type: replay.Called, Call: &replay.Call{Verb: "list"}}
	for i := range nodes * 30 {
		ref := replay.Ref{Resource: "pods", Namespace: "default", Name: fmt.Sprint("pod-", i)}
		loaded.Changes = append(loaded.Changes, replay.Change{Ref: ref, Object: replay.NewObject(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, Labels: map[string]string{"app": "web"}, OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet"}}},
			Spec:       corev1.PodSpec{NodeName: fmt.Sprint("node-", i/30)},
		})})
		listed.Seen = append(listed.Seen, replay.Version{Ref: ref})
	}
	for n := range nodes {
		loaded.Changes = append(loaded.Changes, node(n, false))
	}
	add(loaded)
	add(listed)
	for n := range nodes / 10 {
		reconcile := &replay.Reconcile{Key: fmt.Sprint("node-", n)}
		pass := add(&replay.Event{Type: replay.Began, Reconcile: reconcile})
		add(&replay.Event{Type: replay.Called, Pass: pass, Call: &replay.Call{Verb: "patch"}, Changes: []replay.Change{node(n, true)}})
		for _, pod := range loaded.Changes[n*30 : n*30+30] {
			pod.Before, pod.Deleted = pod.Object, true
			add(&replay.Event{Type: replay.Called, Pass: pass, Call: &replay.Call{Verb: "create", Subresource: "eviction", Ref: pod.Ref}, Changes: []replay.Change{pod}})
		}
		add(&replay.Event{Type: replay.Ended, Pass: pass, Reconcile: reconcile, Result: &replay.Result{}})
	}
	add(&replay.Event{Type: replay.Settled, Settling: &replay.Settling{Final: true}})
	return log
}

func BenchmarkJudgeDrain(b *testing.B) {
	for _, set := range []struct{ name, invariants string }{
		{"checks", ""},
		{"named", "cordon-always-patched, non-evictable-never-evicted"},
		{"cel", `{name: up, always: "list('pods').exists(p, !has(p.metadata.deletionTimestamp))"},
  {name: placed, always: "list('pods').filter(p, p.metadata.labels.app == 'web').all(p, get('nodes', p.spec.nodeName) != null)"}`},
	} {
		for _, nodes := range []int{500, 5000} {
			b.Run(fmt.Sprintf("%s/pods=%d", set.name, nodes*30), func(b *testing.B) {
				log, scenario := drainLog(nodes), parse(b, "invariants: ["+set.invariants+"]")
				for b.Loop() {
					list, err := checks.Invariants(scenario, nil)
					state := &replay.State{}
					set := checks.NewSet(scenario, time.Time{}, state, list...)
					for _, event := range log {
						state.Apply(event)
						set.Observe(event)
					}
					if findings := set.Conclude(false); err != nil || len(findings) > 0 {
						b.Fatal(err, findings)
					}
				}
			})
		}
	}
}
