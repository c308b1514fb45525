package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/cli/worker"
	"github.com/reconsim/reconsim/internal/explore"
	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

type exploreFlags struct {
	selection
	options explore.Options
	shard   string
	json    bool
}

func (a *app) exploreCommand() *cobra.Command {
	var f exploreFlags
	cmd := &cobra.Command{
		Use:   "explore [flags] [FILE|DIR...]",
		Short: "Search around scenarios for a failure, and shrink it",
		Long: `Search around scenarios for a failure: first a sweep of single faults, then random combinations.
Each finding is announced when it is seen. After the search it is shrunk, and written to --out as a scenario and its log.
Ctrl-C ends the search and keeps what it has found.`,
		Example: `  simrun explore
  simrun explore maintenance-drain
  simrun explore scenarios --time 10m --out failures
  simrun explore scenarios --runs 100000 --shard 2/8`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: a.completeScenarios,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.explore(cmd, args, &f) },
	}
	f.addFlags(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.options.Runs, "runs", 0, fmt.Sprintf("make `N` runs of each scenario (default %d, unless --time is given)", explore.DefaultRuns))
	flags.DurationVar(&f.options.Time, "time", 0, "search each scenario for this much real time")
	flags.DurationVar(&f.options.ShrinkTime, "shrink-time", 0, "then shrink its findings for at most this long (default 5m, or less with a short --time)")
	flags.BoolVar(&f.options.Strict, "strict", false, "count a warning as a violation")
	flags.Int64Var(&f.options.Seed, "seed", 0, "seed the random runs with `N`")
	flags.StringVar(&f.options.Out, "out", explore.DefaultOut, "write failures to `DIR`")
	flags.BoolVar(&f.options.SelfContained, "self-contained", false, "write every object into a shrunk file, and refer to no other file")
	flags.StringVar(&f.options.Accepted, "accepted", "", "do not fail on the findings whose shrunk files are in `DIR`, and say which have gone")
	flags.BoolVar(&f.options.FailFast, "fail-fast", false, "stop at the first failure of any kind")
	flags.StringVar(&f.shard, "shard", "", "do part `I/N` of the search, from 1/N; job/N takes I from an Indexed Job")
	flags.BoolVar(&f.json, "json", false, "print JSON instead of text")
	return cmd
}

func (f *exploreFlags) check(cmd *cobra.Command) (err error) {
	switch {
	case cmd.Flags().Changed("runs") && f.options.Runs < 1:
		return errors.New("--runs must be at least 1")
	case cmd.Flags().Changed("time") && f.options.Time <= 0:
		return errors.New("--time must be above zero")
	case cmd.Flags().Changed("shrink-time") && f.options.ShrinkTime <= 0:
		return errors.New("--shrink-time must be above zero")
	case cmd.Flags().Changed("shard"):
		f.options.Shard, err = parseShard(f.shard)
	}
	return cmp.Or(err, checkOutFolder(f.options.Out))
}

func parseShard(text string) (explore.Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(first)
	count, badCount := strconv.Atoi(second)
	if first == "job" {
		variable := os.Getenv("JOB_COMPLETION_INDEX")
		if index, badIndex = strconv.Atoi(variable); badIndex != nil || index < 0 || badCount == nil && index >= count {
			return explore.Shard{}, fmt.Errorf("--shard %s needs JOB_COMPLETION_INDEX, which an Indexed Job sets, from 0 to N-1; it is %q", text, variable)
		}
		index++
	}
	if badIndex != nil || badCount != nil || index < 1 || index > count {
		return explore.Shard{}, fmt.Errorf("--shard takes I/N with I from 1 to N, such as 2/3, or job/N, not %q", text)
	}
	return explore.Shard{Index: index, Count: count}, nil
}

func (a *app) explore(cmd *cobra.Command, args []string, f *exploreFlags) error {
	if err := f.check(cmd); err != nil {
		return err
	}
	all, err := f.choose(a, cmd, args)
	if err != nil {
		return err
	}
	// A long search should not come upon a typing mistake in its last hour.
	for _, c := range all {
		if c.err == nil {
			c.err = runner.Check(a.program, c.scenario)
		}
		err = errors.Join(err, c.err)
	}
	if err != nil {
		return err
	}
	pool := worker.NewPool[job, *explore.Reply](worker.Options{Size: f.workers, Timeout: f.timeout})
	defer pool.Close()
	x, err := newExecutor(f.timeout, false)
	if err != nil {
		return err
	}
	defer x.close()

	var (
		searches []*explore.Result
		results  []report.Result
	)
	for _, c := range all {
		search, err := a.search(cmd.Context(), x, pool, c, f)
		if err != nil {
			return err
		}
		if searches, results = append(searches, search), append(results, summarise(c, search)); !f.json {
			search.Path = c.filePath()
			search.Print(a.out, a.color, func(file string) []string { return a.commandLine(source{Path: file}.argument(), "-v") })
			if len(all) > 1 {
				fmt.Fprintln(a.out)
			}
		}
		if left := len(all) - len(results); left > 0 && cmd.Context().Err() != nil {
			note("interrupted, with %s left to explore", words.Count(left, "scenario"))
			break
		} else if left > 0 && f.options.FailFast && search.Outcome != replay.Passed {
			note("stopped by --fail-fast, with %s left to explore", words.Count(left, "scenario"))
			break
		}
	}
	return a.concludeSearches(f, searches, results, len(all))
}

// search explores one scenario, in new processes if what a run leaves behind turns out to matter.
func (a *app) search(ctx context.Context, x *executor, pool *pool, c chosen, f *exploreFlags) (*explore.Result, error) {
	executor := exploreExecutor{pool, f.selection, a.hostsMainOnStock()}
	if !f.fresh {
		state, err := a.stateThatMatters(ctx, x, c.scenario)
		if err != nil && ctx.Err() == nil {
			return nil, err
		}
		if executor.flags.fresh = state != nil; state != nil {
			noteFreshProcesses(c.name(), state)
		}
	}
	options := f.options
	progress := startProgress(os.Stderr, c.name(), isTerminal(os.Stderr), options.MostRuns())
	defer progress.stop()
	options.Progress, options.Found = progress.update, progress.found
	options.SelfContained = options.SelfContained || c.Bundled
	search, err := explore.Search(ctx, executor, c.scenario, options)
	if err == nil && !executor.flags.fresh && ctx.Err() == nil {
		err = a.withdrawLeftovers(ctx, x, c.scenario, search)
	}
	return search, err
}

func (a *app) concludeSearches(f *exploreFlags, searches []*explore.Result, results []report.Result, wanted int) error {
	outcome := report.Overall(results)
	if len(results) < wanted && outcome == replay.Passed {
		outcome = replay.Inconclusive
	}
	a.exitCode = outcome.ExitCode()
	if !f.json {
		if wanted > 1 {
			report.Summary(a.out, results, a.color)
		}
		return tellGitHub(a, results, false)
	}
	encoder := json.NewEncoder(a.out)
	encoder.SetIndent("", "  ")
	return errors.Join(tellGitHub(a, results, true), encoder.Encode(struct {
		Version  int               `json:"version"`
		Outcome  replay.Outcome    `json:"outcome"`
		ExitCode int               `json:"exitCode"`
		Searches []*explore.Result `json:"searches"`
	}{1, outcome, a.exitCode, searches}))
}

// summarise gives a search the form of a run, for the reports that cover many scenarios.
func summarise(c chosen, search *explore.Result) report.Result {
	verdict := &replay.Verdict{Outcome: search.Outcome, Stats: search.Stats}
	for _, failure := range slices.Concat(search.Failures, search.Warnings) {
		finding := failure.Finding
		finding.Details, finding.Waiver = []string{"Shrunk to " + failure.File}, ""
		if finding.Step != nil {
			finding.Step = &replay.Step{Text: finding.Step.Text} // its number is that in the shrunk file
		}
		if finding.Outcome == replay.Warned {
			verdict.Warnings = append(verdict.Warnings, finding)
		} else {
			verdict.Findings = append(verdict.Findings, finding)
		}
	}
	verdict.Findings = append(verdict.Findings, search.Findings...)
	options := report.Options{Verdict: verdict, Scenario: c.file(), Path: c.filePath()}
	result := report.NewResult(&replay.Log{Header: replay.Header{Name: c.name()}}, options)
	for i, failure := range search.Failures {
		result.Findings[i].Code = failure.Code
	}
	for i, warning := range search.Warnings {
		result.Warnings[i].Code = warning.Code
	}
	result.Seconds, result.Line = search.Elapsed.Seconds(), lineOf(result)
	return result
}

type exploreExecutor struct {
	pool  *pool
	flags selection
	// onStockMain is as in a job.
	onStockMain bool
}

func (x exploreExecutor) Workers() int { return x.flags.workers }

func (x exploreExecutor) Do(ctx context.Context, request *explore.Request) (*explore.Reply, error) {
	return job{Request: *request, Fresh: x.flags.fresh, OnStockMain: x.onStockMain}.send(ctx, x.pool, x.flags.timeout)
}
