package zoo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func uncheckedReply(t *testing.T, buggy bool) *scenarios.Scenario {
	t.Helper()
	if !exact.Active() {
		t.Skip("on stock Go, the controller's own Transport would dial real addresses")
	}
	sc, err := scenarios.Load("scenarios/network/unchecked-reply.yaml")
	if err == nil {
		err = sc.Set(fmt.Sprintf("%s.buggy=%t", sc.Name, buggy))
	}
	if err != nil {
		t.Fatal(err)
	}
	return sc
}

func TestABugInConfiguringPodsIsFound(t *testing.T) {
	sc := uncheckedReply(t, true)
	if verdict := runner.Run(program, sc, runner.Options{}).Verdict; verdict.Outcome != replay.Passed || len(verdict.Warnings) > 0 {
		t.Fatalf("the plain run gives %+v and %+v", verdict.Findings, verdict.Warnings)
	}
	result := search(t, explore.InProcess(program), sc, explore.Options{Runs: 2000, FailFast: true})
	text := printed(result)
	if result.Outcome != replay.Violated || result.Failures[0].Finding.Name != "same-outcome" || !strings.Contains(text, "http put pod/") {
		t.Fatalf("want a failure of same-outcome that shows the request, got:\n%s", text)
	}
	reproduce(t, result.Failures[0])
	t.Logf("found in run %d:\n%s", result.Failures[0].FirstRun, text)
}

func TestTheFixedConfigurerRaisesNoAlarm(t *testing.T) {
	result := search(t, explore.InProcess(program), uncheckedReply(t, false), explore.Options{Runs: runsOr(t, 80)})
	if result.Outcome != replay.Passed {
		t.Error(printed(result))
	}
	t.Logf("%d runs in %s", result.Runs, result.Elapsed)
}
