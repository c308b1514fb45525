package invariants_test

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// In a test, pass the invariant to sim.Invariant.
func ExampleAlways() {
	onePrimary := invariants.Always("single-primary", func(run *invariants.Run, event *replay.Event) invariants.Answer {
		if len(event.Changes) == 0 {
			return invariants.Answer{}
		}
		var primaries []string
		for _, pod := range run.State().List("pods") {
			if pod.Meta().GetLabels()["role"] == "primary" {
				primaries = append(primaries, pod.Meta().GetName())
			}
		}
		return invariants.Is(len(primaries) <= 1, "the primaries are %v", primaries)
	})

	var log replay.Log
	for i, name := range []string{"orders-a", "orders-b"} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"role": "primary"}}}
		log.Events = append(log.Events, &replay.Event{Seq: i + 1, Changes: []replay.Change{{Ref: replay.Ref{Resource: "pods", Name: name}, Object: replay.NewObject(pod)}}})
	}
	finding, _ := invariants.Try(onePrimary, &log)
	fmt.Println(finding.Name, "at event", finding.Event, "-", finding.Message)
	// Output: single-primary at event 2 - the primaries are [orders-a orders-b]
}

func ExampleAtMost() {
	calm := invariants.AtMost("few-errors", 2, time.Minute, func(event *replay.Event) bool {
		return event.Type == replay.Ended && event.Result.Label == "error"
	})

	var log replay.Log
	for i := range 3 {
		log.Events = append(log.Events, &replay.Event{Seq: i + 1, At: time.Duration(i) * time.Second, Type: replay.Ended, Result: &replay.Result{Label: "error"}})
	}
	finding, _ := invariants.Try(calm, &log)
	fmt.Println(finding.Message)
	// Output: 3 matched in 2s, and at most 2 may in any 1m0s.
}

func ExampleTry() {
	log, err := replay.Open("../replay/testdata/format-1.jsonl")
	if err != nil {
		fmt.Println(err)
		return
	}
	failure, judged := invariants.Try(invariants.AtMost("no-node-deletes", 0, 0, func(event *replay.Event) bool {
		return event.Type == replay.Called && event.Call.Verb == "delete" && event.Call.Ref.Resource == "nodes"
	}), log)
	fmt.Println("holds:", failure == nil && judged > 0)
	// Output: holds: true
}
