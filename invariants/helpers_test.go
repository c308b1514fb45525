package invariants_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

// example is a scenario for the controller "c", and what must come of it.
type example struct {
	name, steps string
	// with holds the invariant's parameters, and objects more of them.
	with, objects string
	controller    sim.Option
	// want is "" for a pass, "idle", or text from the violation.
	want string
}

func check(t *testing.T, invariant, header, objects string, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			text := fmt.Sprintf("version: 1\ncontrollers: [c]\n%s\nobjects: [%s\n%s]\nsteps: [%s]\ninvariants: [{name: %s, with: {%s}}]",
				header, objects, e.objects, e.steps, invariant, e.with)
			result := sim.Run(t, parse(t, text), e.controller)
			got := result.Outcome == replay.Passed
			if e.want != "" {
				want := cmp.Or(map[string]replay.Outcome{"idle": replay.Inconclusive}[e.want], replay.Violated)
				got = result.Outcome == want && result.Findings[0].Name == invariant && strings.Contains(fmt.Sprint(result.Findings[0]), e.want)
			}
			if !got {
				t.Errorf("want %q, got:\n%s", cmp.Or(e.want, "a pass"), result)
			}
		})
	}
}

func parse(t testing.TB, text string) *scenarios.Scenario {
	t.Helper()
	scenario, err := scenarios.Parse([]byte(strings.ReplaceAll(text, "\t", " ")), "test.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

// once is a process that runs a script, and not again after a crash. The script's error is only its result.
func once(script func(ctx context.Context, env sim.Env) error) sim.Option {
	return sim.Process("c", func(ctx context.Context, env sim.Env) error {
		if starts := sim.Shared(env, "starts", func() *int { return new(0) }); *starts == 0 {
			*starts++
			_ = script(ctx, env)
		}
		return nil
	})
}

// onePass is [once], with the script marked as a pass.
func onePass(key string, script func(ctx context.Context, env sim.Env) error) sim.Option {
	return once(func(ctx context.Context, env sim.Env) error {
		return env.Pass(ctx, key, func(ctx context.Context) error { return script(ctx, env) })
	})
}

func pod(name, metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {containers: [{name: c, image: i}], %s}},", name, metadata, spec)
}

const nodeA = "{apiVersion: v1, kind: Node, metadata: {name: a}},"
