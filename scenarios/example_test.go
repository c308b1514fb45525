package scenarios_test

import (
	"fmt"
	"time"

	"github.com/reconsim/reconsim/scenarios"
)

func ExampleParse() {
	sc, _ := scenarios.Parse([]byte(`
version: 1
steps:
  - patch: {object: node/a, merge: {spec: {unschedulable: true}}}
  - wait: 90s
`), "cordon.yaml")
	fmt.Println(sc.Name, sc.Steps)

	_, err := scenarios.Parse([]byte("version: 1\nsteps:\n  - wait: 90"), "cordon.yaml")
	fmt.Println(err)
	// Output:
	// cordon [patch node/a wait 1m30s]
	// cordon.yaml:3: wait: the duration 90 has no unit; write 90s for seconds, or 90m for minutes
}

// A scenario that is built in Go can be given to sim.Run, or saved as a file.
func ExampleScenario_YAML() {
	sc := &scenarios.Scenario{
		Controllers: []scenarios.Controller{{Name: "web"}},
		Steps: []scenarios.Step{
			{Fail: &scenarios.Fail{Call: scenarios.Call{Verb: "create", Resource: "pods"}, Code: 500}},
			{Wait: new(scenarios.Duration(time.Minute))},
		},
	}
	text, err := sc.YAML()
	if err != nil {
		panic(err)
	}
	fmt.Print(string(text))
	// Output:
	// version: 1
	// controllers:
	//   - web
	// steps:
	//   - fail: {call: {verb: create, resource: pods}, code: 500}
	//   - wait: 1m
}
