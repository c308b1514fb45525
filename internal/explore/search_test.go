package explore_test

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// pool is several workers in one process. Their runs take turns, but in no fixed order.
type pool struct {
	idle chan *explore.Worker
	// intercept may answer a request in a worker's place.
	intercept func(trial string) *explore.Reply
}

func newPool(program *runner.Program, workers int) *pool {
	p := &pool{idle: make(chan *explore.Worker, workers), intercept: func(string) *explore.Reply { return nil }}
	for range workers {
		p.idle <- explore.NewWorker(program)
	}
	return p
}

func (p *pool) Workers() int { return cap(p.idle) }

func (p *pool) Do(ctx context.Context, req *explore.Request) (*explore.Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	trial, _ := json.Marshal(req.Trial)
	if reply := p.intercept(string(trial)); reply != nil {
		return reply, nil
	}
	worker := <-p.idle
	defer func() { p.idle <- worker }()
	return overTheWire(worker.Do(overTheWire(req))), nil
}

func overTheWire[T any](value *T) *T {
	data, err := json.Marshal(value)
	if value = new(T); err != nil || json.Unmarshal(data, value) != nil {
		panic("not JSON: " + string(data))
	}
	return value
}

func filesIn(t *testing.T, folder string) map[string]string {
	t.Helper()
	entries, _ := os.ReadDir(folder)
	files := map[string]string{}
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = string(data)
	}
	return files
}

const longHistory = twoWidgets + `  - settle
  - patch: {object: node/a, merge: {metadata: {labels: {unrelated: "true"}}}}
  - wait: 1m
  - expect: {object: node/b, match: {metadata: {name: b}}}
`

func TestFailureIsShrunkToItsMinimum(t *testing.T) {
	result := search(t, explore.InProcess(widgets(careless)), longHistory, explore.Options{Runs: 120})
	if len(result.Failures) != 1 {
		t.Fatalf("want one report for one bug:\n%s", printed(result))
	}
	failure := result.Failures[0]
	if want := (explore.Size{Steps: 1, Objects: 1, Departures: 1}); failure.Shrunk != want || failure.Runs < 2 {
		t.Errorf("%d runs shrank to %v, want several and %v", failure.Runs, failure.Shrunk, want)
	}
	saved, err := scenarios.Load(failure.File)
	if err != nil {
		t.Fatal(err)
	}
	if saved.Generated || len(saved.Checks) != 1 || saved.Schedule[0].String() != "fail create configmaps/w by widgets/widget with 500" {
		t.Errorf("saved with generated=%t, checks %v and schedule %v", saved.Generated, saved.Checks, saved.Schedule)
	}
	if got := runner.Run(widgets(careful), saved, runner.Options{}).Verdict; got.Outcome != replay.Passed {
		t.Errorf("with the bug fixed the saved file gives %+v", got)
	}
	if text := printed(result); !strings.Contains(text, "FAIL widgets: same-outcome") || !strings.Contains(text, "simrun "+failure.File) {
		t.Errorf("the report lacks its verdict or the next command:\n%s", text)
	}
}

func TestTwoSwallowedErrorsAreTwoReports(t *testing.T) {
	twice := widgets(func(p *pass) error {
		_ = p.Create(p.ctx, &corev1.Secret{ObjectMeta: p.child("key")})
		return careless(p)
	})
	if result := search(t, explore.InProcess(twice), oneWidget+"explore: {only: [fail], codes: [500]}", explore.Options{Runs: 10}); len(result.Failures) != 2 {
		t.Error(printed(result))
	}
}

func TestShrinkingKeepsWhatAnExpectNeeds(t *testing.T) {
	result := search(t, explore.InProcess(widgets(careless)), oneWidget+"  - settle\n  - expect: {objects: configmaps, selector: widget=w, count: 1}\n", explore.Options{FailFast: true})
	if failure := result.Failures[0]; failure.Finding.Name != "expect" || failure.Shrunk.Departures != 1 || failure.Shrunk.Steps < 2 {
		t.Errorf("want the apply, the expect and one departure:\n%s", printed(result))
	}
}

func TestPastedWaiverSilencesTheCheck(t *testing.T) {
	program, rest := widgets(careless), oneWidget+"checks:\n"
	for _, check := range []string{"same-outcome", "no-lost-wakeup"} {
		result := search(t, explore.InProcess(program), strings.TrimSuffix(rest, "checks:\n"), explore.Options{FailFast: true})
		if len(result.Failures) != 1 || result.Failures[0].Finding.Name != check {
			t.Fatalf("want %s:\n%s", check, printed(result))
		}
		rest += strings.TrimPrefix(result.Failures[0].Finding.Waiver, "checks:\n") + "\n"
	}
	if result := search(t, explore.InProcess(program), rest, explore.Options{Runs: 40}); result.Outcome != replay.Passed {
		t.Error(printed(result))
	}
}

func TestFindingsDoNotDependOnWorkers(t *testing.T) {
	outcome := func(workers int) (map[string]string, *explore.Result) {
		out := t.TempDir()
		result := search(t, newPool(widgets(careless), workers), oneWidget, explore.Options{Runs: 130, Seed: 7, Out: out})
		return filesIn(t, out), result
	}
	files, one := outcome(1)
	others, three := outcome(3)
	if one.Swept == one.Runs-1 || len(files) != 2 {
		t.Fatalf("want random runs and one failure's two files:\n%s", printed(one))
	}
	if diff := cmp.Diff(files, others) + cmp.Diff(one.Stats, three.Stats) + cmp.Diff(one.Tried, three.Tried); diff != "" {
		t.Error(diff)
	}
}

func TestSmallBudgetTriesEveryKind(t *testing.T) {
	result := search(t, explore.InProcess(widgets(careful)), oneWidget, explore.Options{Runs: 13})
	want := []string{"conflict", "crash", "delay", "disconnect", "fail", "lag", "loseReply", "outage", "shuffle", "slow", "swap", "unseen"}
	if got := slices.Sorted(maps.Keys(result.Tried)); !slices.Equal(got, want) || result.Runs != 13 {
		t.Errorf("%d runs tried %v, want 13 and %v", result.Runs, got, want)
	}
}

func TestEverySweptDepartureTakesEffect(t *testing.T) {
	executor, rest := explore.InProcess(widgets(keepPods)), strings.Replace(oneWidget, "size: 2", "size: 1", 1)+"explore: {codes: [500], durations: [3s]}"
	size := search(t, executor, rest, explore.Options{Runs: 1}).Sweep
	result := search(t, executor, rest, explore.Options{Runs: size + 1})
	if result.Swept != size || result.IdleRuns+result.Unplayable > 0 {
		t.Error(printed(result))
	}
}

func TestSweepLosesAReplyAndItsWatchEventTogether(t *testing.T) {
	cached := widgets(func(p *pass) error {
		var pods corev1.PodList
		if err := p.mgr.GetClient().List(p.ctx, &pods); err != nil || len(pods.Items) > 0 {
			return err
		}
		return p.makePod()
	})
	result := search(t, explore.InProcess(cached), oneWidget+"explore: {only: [loseReply, lag]}", explore.Options{Runs: 8})
	if result.Outcome != replay.Violated || result.Failures[0].Shrunk.Departures != 2 || result.Swept != 7 {
		t.Error(printed(result))
	}
}

func TestSkippedStateIsNoAlarmIfTheFirstListIsLate(t *testing.T) {
	late := resized + "checks: [same-outcome]\nschedule: [{hold: {call: {verb: list, resource: widgets}, for: 1m}}]"
	if verdict := runner.Run(widgets(keepPods), parse(t, late), runner.Options{}).Verdict; verdict.Outcome != replay.Passed {
		t.Errorf("%+v", verdict.Findings)
	}
}

func TestScenarioNarrowsTheSearch(t *testing.T) {
	for rest, want := range map[string]replay.Outcome{
		"explore: {only: [fail], resources: [configmaps], codes: [403]}":               replay.Violated,
		"explore: {only: [fail], resources: [cm]}":                                     replay.Violated,
		"explore: {skip: [fail]}":                                                      replay.Passed,
		"explore: {resources: [widgets]}":                                              replay.Passed,
		"explore: {only: [fail], resources: [secrets]}":                                replay.Inconclusive,
		"explore: {only: [crsh]}":                                                      replay.Invalid,
		"checks: [{name: same-outcome, off: true}, {name: no-lost-wakeup, off: true}]": replay.Passed,
	} {
		if result := search(t, explore.InProcess(widgets(careless)), oneWidget+rest, explore.Options{Runs: 40}); result.Outcome != want {
			t.Errorf("%s: want %s:\n%s", rest, want, printed(result))
		}
	}
}

func TestSearchThatJudgedNothingIsNotAPass(t *testing.T) {
	for rest, want := range map[string]string{
		"invariants: [cordon-always-patched]":                          "cordon-always-patched",
		"  - fail: {call: {verb: delete, resource: nodes}, code: 500}": "fault-never-fired",
	} {
		result := search(t, explore.InProcess(widgets(careful)), oneWidget+rest, explore.Options{Runs: 10})
		if result.Outcome != replay.Inconclusive || result.Findings[0].Name != want {
			t.Errorf("want %s:\n%s", want, printed(result))
		}
	}
}

func TestFailureThatDoesNotRepeatIsNondeterministic(t *testing.T) {
	failures := 0 // outlives a run, as a package-level variable would
	result := search(t, explore.InProcess(widgets(func(p *pass) error {
		if err := p.makeConfig(); err != nil {
			if failures++; failures > 1 {
				return err
			}
		}
		return nil
	})), oneWidget+"explore: {only: [fail]}", explore.Options{Runs: 8})
	if result.Outcome != replay.Nondeterministic || result.Failures[0].Finding.Event == 0 {
		t.Errorf("want the first differing event:\n%s", printed(result))
	}
}

func TestDeadWorkerIsBlamedOnItsRun(t *testing.T) {
	workers := newPool(widgets(careful), 2)
	workers.intercept = func(trial string) *explore.Reply {
		if !strings.Contains(trial, "loseReply") {
			return nil
		}
		return &explore.Reply{Verdict: replay.Verdict{Outcome: replay.Violated, Findings: []replay.Finding{{Outcome: replay.Violated, Name: "no-panic", Cause: "here"}}}}
	}
	result := search(t, workers, oneWidget, explore.Options{Runs: 30})
	if result.Runs != 30 || len(result.Failures) != 1 {
		t.Fatalf("want 30 runs and one failure:\n%s", printed(result))
	}
	if log, err := replay.Open(result.Failures[0].LogFile); err != nil || log.Verdict().Findings[0].Name != "no-panic" {
		t.Errorf("the log does not end in the panic (%v)", err)
	}
}

func TestHangThatDoesNotRecurIsNotReported(t *testing.T) {
	workers, starved := newPool(widgets(careful), 1), true
	workers.intercept = func(trial string) *explore.Reply {
		if !starved || !strings.Contains(trial, "loseReply") {
			return nil
		}
		starved = false
		return &explore.Reply{Verdict: replay.Verdict{Outcome: replay.Inconclusive, Findings: []replay.Finding{{Outcome: replay.Inconclusive, Name: "hang"}}}}
	}
	if result := search(t, workers, oneWidget, explore.Options{Runs: 12}); starved || result.Outcome != replay.Passed {
		t.Error(printed(result))
	}
}

func TestAWorkerAsksToBeReplacedAfterManyRuns(t *testing.T) {
	scenario, _ := json.Marshal(scenarios.Scenario{Version: 1})
	worker, runs := explore.NewWorker(widgets(careful)), 1
	for ; runs < 3000 && !worker.Do(&explore.Request{Scenario: scenario}).Retire; runs++ {
	}
	if runs != 2000 {
		t.Errorf("it made %d runs, want 2000", runs)
	}
}

func TestAWorkerAsksToBeReplacedWhenGoroutinesPileUp(t *testing.T) {
	var left sync.WaitGroup
	release := make(chan struct{})
	defer left.Wait()
	defer close(release)
	for range 5000 {
		left.Go(func() { <-release })
	}
	scenario, _ := json.Marshal(scenarios.Scenario{Version: 1})
	if !explore.NewWorker(widgets(careful)).Do(&explore.Request{Scenario: scenario}).Retire {
		t.Error("it would go on")
	}
}

func TestRefusedStepIsInvalidInput(t *testing.T) {
	if result := search(t, explore.InProcess(widgets(careful)), oneWidget+"  - delete: widget/typo", explore.Options{}); result.Outcome != replay.Invalid {
		t.Error(printed(result))
	}
}

func TestCancellingKeepsWhatWasFound(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out := t.TempDir()
	result, err := explore.Search(ctx, explore.InProcess(widgets(careless)), faultsOnly(parse(t, longHistory)), explore.Options{Time: time.Hour, Out: out, Found: func(explore.Failure) { cancel() }})
	if err != nil || !result.Interrupted || result.Outcome != replay.Violated || len(filesIn(t, out)) != 2 || result.Failures[0].Shrunk.Steps != 1 {
		t.Fatalf("error %v, files %d:\n%s", err, len(filesIn(t, out)), printed(result))
	}
}

func TestUnwritableFolderIsAnError(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := explore.Search(t.Context(), explore.InProcess(widgets(careless)), faultsOnly(parse(t, oneWidget)), explore.Options{Out: file}); err == nil {
		t.Error("the failure was lost in silence")
	}
}
