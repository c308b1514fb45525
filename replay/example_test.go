package replay_test

import (
	"errors"
	"fmt"
	"io"
	"os"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/replay"
)

func ExampleOpen() {
	log, err := replay.Open("testdata/format-1.jsonl")
	if err != nil {
		panic(err)
	}
	finding := log.Verdict().Findings[0]
	node, _ := replay.As[corev1.Node](log.StateAt(finding.Event).Get(replay.Ref{Resource: "nodes", Name: "a"}))
	fmt.Println(finding.Name, "failed; unschedulable:", node.Spec.Unschedulable)
	// Output: cordon-always-patched failed; unschedulable: false
}

// This prints each injected fault of a log that may be too long to load.
func ExampleReader() {
	file, err := os.Open("testdata/format-1.jsonl")
	if err != nil {
		panic(err)
	}
	defer file.Close()
	reader, err := replay.NewReader(file)
	for err == nil {
		var event *replay.Event
		if event, err = reader.Next(); err == nil && event.Type == replay.Faulted {
			fmt.Println(event)
		}
	}
	if !errors.Is(err, io.EOF) {
		fmt.Println(err)
	}
	// Output:
	// #30 1m1.004s maintenance fault: fail: patch node/a is refused with 500
	// #37 1m31.006s maintenance fault: crash: maintenance crashes after patch node/a
}
