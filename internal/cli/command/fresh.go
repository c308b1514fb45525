package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/cli/worker"
	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/report/gate"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const (
	freshFlag   = "fresh-process"
	stateCause  = "package-state"
	stateLikely = "Likely cause: package-level state, which outlives a run."
	stateRemedy = "Remedy: make it in the controller's set-up, or give each run a new process with --" + freshFlag + "."
)

// carry is a worker's part of an order.
func (j job) carry(program *runner.Program) *explore.Reply {
	file, err := os.Create(j.LogFile)
	if err != nil {
		return &explore.Reply{Error: err.Error()}
	}
	result, err := program.Carry(j.Order, file, j.output())
	if err := cmp.Or(err, file.Close()); err != nil {
		return &explore.Reply{Error: err.Error()}
	}
	return &explore.Reply{Verdict: result.Verdict, Turns: result.Turns, Departures: result.Departures, Retire: result.Poisoned}
}

// elsewhere returns what lets a worker have each run, reference runs too, made by a new process of its own.
func (j job) elsewhere() runner.Elsewhere {
	return func(order *runner.Order, verbose bool) *runner.Result {
		result, err := j.inNewProcess(order, verbose)
		if err != nil {
			failure := replay.Finding{Outcome: replay.Invalid, Name: string(replay.Invalid), Message: err.Error()}
			result = &runner.Result{Verdict: replay.Verdict{Outcome: replay.Invalid, Findings: []replay.Finding{failure}}}
			result.Events = []*replay.Event{{Seq: 1, Type: replay.Finished, Verdict: &result.Verdict}}
		}
		return result
	}
}

func (j job) inNewProcess(order *runner.Order, verbose bool) (*runner.Result, error) {
	file, err := os.CreateTemp("", "simrun-*.jsonl")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	options := worker.Options{Size: 1, Timeout: j.Timeout}
	if verbose {
		options.Output = os.Stderr
	}
	own := worker.NewPool[job, *explore.Reply](options)
	defer own.Close()
	inner := job{Request: explore.Request{LogFile: file.Name()}, Order: order, Verbose: verbose, OnStockMain: j.OnStockMain}
	reply, err := inner.send(context.Background(), own, j.Timeout)
	if err != nil {
		return nil, err
	} else if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	log, err := replay.ReadLog(file)
	if err != nil {
		return nil, err
	}
	return &runner.Result{Verdict: reply.Verdict, Events: log.Events, Turns: reply.Turns, Departures: reply.Departures}, nil
}

// stateThatMatters finds out whether a scenario's second run in a process differs from its first, while first runs agree.
// It returns that difference, or nil.
func (a *app) stateThatMatters(ctx context.Context, x *executor, sc *scenarios.Scenario) (*replay.Finding, error) {
	j := job{Order: runner.NewOrder(sc), OnStockMain: a.hostsMainOnStock()}
	twice := func() (first, second *replay.Log, err error) {
		own := x.newWorker()
		defer own.Close()
		again := x.again(ctx, own, j, sc.Name)
		if first, err = again(); err != nil || first.Verdict().Outcome == replay.Inconclusive {
			return first, first, err // A hang is too dear to repeat.
		}
		second, err = again()
		return first, second, err
	}
	first, second, err := twice()
	if err != nil || replay.FirstDifference(first, second) == 0 {
		return nil, err
	}
	// Chance must be ruled out: on stock Go two orders of a small map agree often enough.
	for range stateRounds {
		otherFirst, otherSecond, err := twice()
		if err != nil || replay.FirstDifference(first, otherFirst) != 0 || replay.FirstDifference(first, otherSecond) == 0 {
			return nil, err
		}
	}
	finding := report.Divergence(first, second)
	isKnown := finding.Cause == stateCause // Go itself has said what kind of state it is.
	finding.Cause = stateCause
	finding.Message = fmt.Sprintf("A second run in one process differs from the first at event #%d, while runs in new processes agree.", finding.Event)
	guess := slices.IndexFunc(finding.Details, func(line string) bool { return strings.HasPrefix(line, "Likely cause") })
	if !isKnown {
		finding.Details[guess] = stateLikely
	}
	suspects := a.program.SuspectVariables(sc, first, finding.Event)
	finding.Details = slices.Concat(finding.Details[:guess+1], suspects, []string{stateRemedy})
	return finding, nil
}

const stateRounds = 4

// noteFreshProcesses tells why a command has gone over to a new process for each run.
func noteFreshProcesses(name string, state *replay.Finding) {
	note("%s: %s", name, state.Message)
	for _, line := range state.Details {
		if line != "" && line != stateRemedy {
			fmt.Fprintln(os.Stderr, "  "+words.Printable(line))
		}
	}
	note("so each run gets a new process, as with --%s, which is slower; such state still outlives a crash", freshFlag)
}

// withdrawLeftovers takes back each violation of a search whose file, run in a new process, does not show it.
// The search has confirmed it only in workers that other runs had been through.
func (a *app) withdrawLeftovers(ctx context.Context, x *executor, sc *scenarios.Scenario, search *explore.Result) error {
	for _, failure := range search.Failures {
		if failure.Finding.Outcome != replay.Violated || failure.ByChance() {
			continue
		}
		run, err := x.run(ctx, job{Source: &source{Path: failure.File}, OnStockMain: a.hostsMainOnStock()})
		if err != nil {
			return err
		}
		if run.verdict.Outcome != replay.Passed || gate.Breaks(run.verdict, failure.Finding.Name) {
			continue
		}
		log, err := replay.Open(failure.LogFile)
		if err != nil {
			return err
		}
		search.Withdraw(failure, replay.Finding{
			Outcome: replay.Nondeterministic, Name: string(replay.Nondeterministic), Cause: stateCause,
			Message: fmt.Sprintf("A run failed %s in a process that had made other runs, and passes in a new one.", failure.Finding.Name),
			Details: slices.Concat([]string{stateLikely},
				a.program.SuspectVariables(sc, log, failure.Finding.Event), []string{stateRemedy}),
		})
	}
	return nil
}

// runLike makes a recorded run again. The log does not say whether the runs that it was compared with shared its
// process, so if the result differs they are given new ones.
func (x *executor) runLike(ctx context.Context, j job, recorded *replay.Log) (*attempt, error) {
	matches := func(run *attempt) bool {
		log, _ := run.read() // The caller reads it too.
		return log != nil && replay.FirstDifference(recorded, log) == 0
	}
	shared, err := x.run(ctx, j)
	if err != nil || recorded.Truncated || matches(shared) {
		return shared, err
	}
	j.Fresh, j.Verbose = true, false
	if fresh, err := x.run(ctx, j); err != nil || matches(fresh) {
		return fresh, err
	}
	return shared, nil
}
