package zoo_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/explore/vary"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/testing/zoo"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

var program = runner.NewProgram(zoo.Options())

// caughtBy names the check that should report each bug.
var caughtBy = map[string]string{
	"clobbered-list":          "no-lost-update",
	"cloud-duplicate":         "same-outcome",
	"crash-between-writes":    "same-outcome",
	"delete-by-name":          "no-wrong-uid",
	"dropped-event":           "no-lost-wakeup",
	"early-finalizer":         "same-outcome",
	"fight":                   "converges",
	"ignored-conflict":        "same-outcome",
	"ignored-tombstone":       "same-outcome",
	"late-eviction":           "no-wrong-uid",
	"leaked-goroutine":        "no-goroutine-leak",
	"lost-reply-duplicate":    "same-outcome",
	"missing-watch":           "no-lost-wakeup",
	"no-status-made-terminal": "same-outcome",
	"unsorted-names":          "converges",
	"shared-memory":           "same-outcome",
	"stale-duplicate":         "same-outcome",
	"stuck-finalizer":         "deletions-finish",
	"swallowed-error":         "same-outcome",
	"timestamp-loop":          "converges",
	"transient-made-terminal": "same-outcome",
	"unseen-state":            "same-outcome",
}

// runsOr lets ZOO_RUNS turn a quick test into a campaign.
func runsOr(t *testing.T, quick int) int {
	t.Helper()
	text := os.Getenv("ZOO_RUNS")
	if text == "" {
		return quick
	}
	runs, err := strconv.Atoi(text)
	if err != nil {
		t.Fatalf("ZOO_RUNS: %v", err)
	}
	return runs
}

func eachSpecimen(t *testing.T, buggy bool, test func(*testing.T, *scenarios.Scenario)) {
	t.Helper()
	paths, err := filepath.Glob("scenarios/*.yaml")
	if err != nil || len(paths) != len(caughtBy) {
		t.Fatalf("found %d scenarios, want %d (%v)", len(paths), len(caughtBy), err)
	}
	for _, path := range paths {
		sc, err := scenarios.Load(path)
		if err == nil {
			err = sc.Set(fmt.Sprintf("%s.buggy=%t", sc.Name, buggy))
		}
		if err != nil {
			t.Fatal(err)
		}
		if buggy { // These bugs measure the search for faults. The package world has those for variations.
			sc.Explore.Skip = vary.Kinds()
		}
		t.Run(sc.Name, func(t *testing.T) { test(t, sc) })
	}
}

func search(t *testing.T, executor explore.Executor, sc *scenarios.Scenario, options explore.Options) *explore.Result {
	t.Helper()
	options.Out = t.TempDir()
	result, err := explore.Search(t.Context(), executor, sc, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func printed(result *explore.Result) string {
	var text strings.Builder
	result.Print(&text, false, func(file string) []string { return []string{"zoorun", file} })
	return text.String()
}

func TestEveryBugIsFoundAndShrunk(t *testing.T) {
	table := tabwriter.NewWriter(t.Output(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "bug\tplain run\tcheck\trun\ttime\tshrunk to")
	var departures []int
	hidden := 0
	eachSpecimen(t, true, func(t *testing.T, sc *scenarios.Scenario) {
		plain := runner.Run(program, sc, runner.Options{}).Verdict.Outcome
		if plain == replay.Passed {
			hidden++
		}
		result := search(t, explore.InProcess(program), sc, explore.Options{Runs: 2000, FailFast: true})
		if result.Outcome != replay.Violated || result.Failures[0].Finding.Name != caughtBy[sc.Name] {
			t.Fatalf("want a failure of %s, got:\n%s", caughtBy[sc.Name], printed(result))
		}
		failure := result.Failures[0]
		reproduce(t, failure)
		actionable(t, failure)
		t.Log("\n" + printed(result))
		departures = append(departures, failure.Shrunk.Departures)
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%s\t%s\n", sc.Name, plain, failure.Finding.Name, failure.FirstRun, failure.After.Round(time.Millisecond), failure.Shrunk)
	})
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	if len(departures) < len(caughtBy) {
		return
	}
	slices.Sort(departures)
	if median := departures[len(departures)/2]; median > 2 {
		t.Errorf("the median shrunk failure has %d departures, want at most 2", median)
	}
	if hidden < 12 {
		t.Errorf("%d bugs pass the plain run, want at least 12", hidden)
	}
}

// reproduce runs a saved file, which must fail as reported and give the saved log byte for byte.
func reproduce(t *testing.T, failure *explore.Failure) {
	t.Helper()
	saved, err := scenarios.Load(failure.File)
	if err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	verdict := runner.Run(program, saved, runner.Options{Log: &log}).Verdict
	if verdict.Outcome != replay.Violated || verdict.Findings[0].Name != failure.Finding.Name || verdict.Findings[0].Cause != failure.Finding.Cause {
		t.Errorf("the saved file gives %+v, want %+v", verdict.Findings, failure.Finding)
	}
	if kept, err := os.ReadFile(failure.LogFile); err != nil || !bytes.Equal(kept, log.Bytes()) {
		t.Errorf("the saved log is not that of the saved file (%v)", err)
	}
}

func TestOneBugIsOneReport(t *testing.T) {
	eachSpecimen(t, true, func(t *testing.T, sc *scenarios.Scenario) {
		// These go wrong in more than one way, within so many runs.
		runs := map[string]int{"swallowed-error": 250, "transient-made-terminal": 250, "ignored-conflict": 400}[sc.Name]
		if os.Getenv("ZOO_RUNS") == "" && runs == 0 {
			t.Skip("set ZOO_RUNS for the whole zoo")
		}
		if result := search(t, explore.InProcess(program), sc, explore.Options{Runs: runsOr(t, runs)}); len(result.Failures) != 1 {
			t.Error(printed(result))
		}
	})
}

func TestFixedControllersRaiseNoAlarm(t *testing.T) {
	eachSpecimen(t, false, func(t *testing.T, sc *scenarios.Scenario) {
		result := search(t, explore.InProcess(program), sc, explore.Options{Runs: runsOr(t, 40)})
		if result.Outcome != replay.Passed {
			t.Error(printed(result))
		}
		t.Logf("%d runs in %s; %d with an idle departure, %d unplayable", result.Runs, result.Elapsed.Round(time.Millisecond), result.IdleRuns, result.Unplayable)
	})
}

// recorder counts how often the search proper makes each run but the plain one.
type recorder struct {
	explore.Executor
	made map[string]int
}

func (r recorder) Do(ctx context.Context, req *explore.Request) (*explore.Reply, error) {
	reply, err := r.Executor.Do(ctx, req)
	if err == nil && req.Steer && len(req.Trial.Schedule) > 0 && !reply.LacksScenario {
		trial, _ := json.Marshal(req.Trial)
		r.made[string(trial)]++
	}
	return reply, err
}

// symptoms lists every way in which runs failed.
func symptoms(results ...*explore.Result) []string {
	var names []string
	for _, result := range results {
		for _, failure := range result.Failures {
			for _, finding := range append(failure.Also, failure.Finding) {
				names = append(names, finding.Name+": "+finding.Cause)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestThreeShardsFindWhatOneSearchFinds(t *testing.T) {
	const shards = 3
	runs := runsOr(t, 201)
	eachSpecimen(t, true, func(t *testing.T, sc *scenarios.Scenario) {
		if os.Getenv("ZOO_RUNS") == "" && sc.Name != "cloud-duplicate" && sc.Name != "stuck-finalizer" {
			t.Skip("set ZOO_RUNS for the whole zoo")
		}
		whole := search(t, explore.InProcess(program), sc, explore.Options{Runs: runs})
		made, swept := map[string]int{}, 0
		var parts []*explore.Result
		for index := 1; index <= shards; index++ {
			part := search(t, recorder{explore.InProcess(program), made}, sc, explore.Options{Runs: runs/shards + 1, Shard: explore.Shard{Index: index, Count: shards}})
			parts, swept = append(parts, part), swept+part.Swept
		}
		if swept != whole.Sweep || whole.Swept != whole.Sweep {
			t.Errorf("the shards made %d runs of the sweep and the whole search %d, want %d", swept, whole.Swept, whole.Sweep)
		}
		for trial, times := range made {
			if times > 1 {
				t.Errorf("made %d times: %s", times, trial)
			}
		}
		if got, want := symptoms(parts...), symptoms(whole); !slices.Equal(got, want) || len(want) == 0 {
			t.Errorf("the shards found %q, and the whole search %q", got, want)
		}
		t.Logf("%d reports for %q", len(whole.Failures), symptoms(whole))
	})
}

func TestAStepThatFindsItsWorkDoneIsNoAlarm(t *testing.T) {
	sc, err := scenarios.Load("scenarios/late-eviction.yaml")
	if err != nil {
		t.Fatal(err)
	}
	sc.Checks = []scenarios.Check{{Name: "same-outcome"}}
	sc.Schedule = []scenarios.Departure{{Hold: &scenarios.Hold{
		Watch: &scenarios.WatchEvent{Controller: sc.Name, Resource: "pods", Nth: 5}, For: scenarios.Duration(48099 * time.Millisecond),
	}}}
	if verdict := runner.Run(program, sc, runner.Options{}).Verdict; verdict.Outcome != replay.Passed {
		t.Errorf("got %+v", verdict.Findings)
	}
}
