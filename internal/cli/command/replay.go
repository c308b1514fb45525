package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

func (a *app) replayCommand() *cobra.Command {
	var (
		verbose bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "replay [flags] LOG",
		Short: "Run a log's scenario again, and say where it first differs",
		Long: `Run a log's scenario again, and say where it first differs.
If it does, the exit code is 4. If not, it is that of the run.`,
		Example: `  simrun maintenance-drain --log drain.jsonl
  simrun replay drain.jsonl`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.replay(cmd.Context(), args[0], timeout, verbose)
		},
	}
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "show every event, and the controllers' own logging")
	addTimeoutFlag(cmd, &timeout)
	return cmd
}

func (a *app) replay(ctx context.Context, path string, timeout time.Duration, verbose bool) error {
	recorded, err := openLog(path)
	if err != nil {
		return err
	}
	if err := a.handOverReplay(ctx, path, recorded.Header); err != nil {
		return err
	}
	if recorded.Header.Runtime == "exact" && !exact.Active() {
		return fmt.Errorf("%s needs the exact runtime, on which it was recorded, and this simrun has the stock one.\n"+
			"Build one that has it, with \"simrun build -o simrun-exact ./cmd/simrun\"; tests get it from \"simrun test\"", path)
	}
	x, err := newExecutor(timeout, verbose)
	if err != nil {
		return err
	}
	defer x.close()
	j := job{Source: &source{Path: path, Inline: recorded.Header.Scenario}, Verbose: verbose, OnStockMain: a.hostsMainOnStock()}
	again, err := x.runLike(ctx, j, recorded)
	if err != nil {
		return err
	}
	log, err := again.read()
	switch {
	case err != nil:
		return err
	case log == nil || again.verdict.Outcome == replay.Invalid:
		return errors.New(again.verdict.Findings[0].Message)
	}

	options := report.Options{Verbose: verbose, Color: a.color, Verdict: &again.verdict}
	options.Command = a.commandLine("show", source{Path: path}.argument(), "-v")
	switch divergence := report.Divergence(recorded, log); {
	case divergence != nil:
		options.Verdict = &replay.Verdict{Outcome: replay.Nondeterministic, Findings: []replay.Finding{*divergence}}
		if again.verdict.Outcome == replay.Passed {
			divergence := &options.Verdict.Findings[0]
			divergence.Details = append(divergence.Details, "", "The first run is the recorded one. The second one passed.")
		}
	case recorded.Truncated:
		fmt.Fprintf(a.out, "The log was cut short. The replay is identical for its %s, and goes on from there.\n", words.Count(len(recorded.Events), "event"))
	default:
		fmt.Fprintf(a.out, "The replay is identical: %s.\n", words.Count(len(recorded.Events), "event"))
	}
	report.Text(a.out, log, options)
	a.exitCode = options.Verdict.Outcome.ExitCode()
	return nil
}
