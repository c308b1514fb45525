package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/replay"
)

// runFlags are the flags of "simrun run".
type runFlags struct {
	selection
	outputs
	seed    *int64
	repeat  int
	update  bool
	strict  bool
	verbose bool
}

func (a *app) runCommand() *cobra.Command {
	var (
		f    runFlags
		seed int64
	)
	cmd := &cobra.Command{
		Use:   "run [flags] [FILE|DIR...]",
		Short: "Run scenarios as they are written",
		Long: `Run scenarios as they are written: files, all those under a folder, or bundled ones by name.
A failure is run again before it is reported. "run" may be left out.`,
		Example: `  simrun maintenance-drain
  simrun maintenance-drain --set maintenance.defect=drain-error-is-hard --html failure.html
  simrun scenarios --junit report.xml --out failures
  simrun explore scenarios --time 1m`,
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: a.completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("seed") {
				f.seed = &seed
			}
			return a.run(cmd, args, &f)
		},
	}
	f.selection.addFlags(cmd)
	f.outputs.addFlags(cmd)
	flags := cmd.Flags()
	flags.Int64Var(&seed, "seed", 0, "depart from the plain schedule at random, by seed `N`")
	flags.IntVar(&f.repeat, "repeat", 1, "run each scenario `N` times, and require the same log each time")
	flags.BoolVar(&f.strict, "strict", false, "count a warning as a violation")
	flags.BoolVar(&f.update, "update", false, "rewrite golden files")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "show every event, and the controllers' own logging")
	return cmd
}

func (a *app) run(cmd *cobra.Command, args []string, f *runFlags) error {
	if f.repeat < 1 {
		return errors.New("--repeat must be at least 1")
	}
	if f.update && (f.seed != nil || f.settings != nil) {
		return errors.New("a golden file describes its scenario as written, so --update does not go with --seed or --set")
	}
	// Even a run that cannot start writes its reports, so the arguments are protected first.
	if err := checkReports(args, f.junit); err != nil {
		return err
	}
	all, err := f.choose(a, cmd, args)
	if err != nil {
		return errors.Join(err, f.writeReports(a, []report.Result{invalid("simrun", "", err)}))
	}
	if err := f.check(all); err != nil {
		return err
	}
	x, err := newExecutor(f.timeout, f.verbose)
	if err != nil {
		return err
	}
	defer x.close()

	ctx, cancel := context.WithCancel(cmd.Context())
	runs, wait := a.startAll(ctx, x, all, f)
	defer wait()
	defer cancel()
	var results []report.Result
	for _, done := range runs {
		r := <-done
		if r.err != nil {
			return errors.Join(r.err, f.keepPartialLog(r.err))
		}
		a.print(r, f, len(runs) > 1)
		if err := f.keep(r); err != nil {
			return err
		}
		results = append(results, r.result)
	}
	if len(results) > 1 && !f.json {
		report.Summary(a.out, results, a.color)
	}
	a.exitCode = report.Overall(results).ExitCode()
	return f.writeReports(a, results)
}

// startAll runs the scenarios in parallel. Each has a channel, so that they are reported in order.
func (a *app) startAll(ctx context.Context, x *executor, all []chosen, f *runFlags) (runs []chan finished, wait func()) {
	queue := make(chan int, len(all))
	for i := range all {
		runs = append(runs, make(chan finished, 1))
		queue <- i
	}
	close(queue)
	var workers sync.WaitGroup
	for range min(f.workers, len(all)) {
		workers.Go(func() {
			for i := range queue {
				runs[i] <- a.runOne(ctx, x, all[i], f)
			}
		})
	}
	return runs, workers.Wait
}

// nextCommand is the one that shows more of a failure than this one did.
func (a *app) nextCommand(c chosen, f *runFlags) []string {
	command := a.commandLine(c.argument())
	if f.seed != nil {
		command = append(command, "--seed", strconv.FormatInt(*f.seed, 10))
	}
	for _, setting := range c.settings {
		command = append(command, "--set", setting)
	}
	if f.strict {
		command = append(command, "--strict")
	}
	if f.fresh {
		command = append(command, "--"+freshFlag)
	}
	if f.repeat > 1 {
		command = append(command, "--repeat", strconv.Itoa(f.repeat))
	}
	if f.timeout != defaultTimeout {
		command = append(command, "--timeout", f.timeout.String())
	}
	if f.verbose {
		return append(command, "--html", fileName(c.name())+".html")
	}
	return append(command, "-v")
}

func (a *app) print(r finished, f *runFlags, oneOfMany bool) {
	switch {
	case r.result.Outcome == replay.Invalid:
		r.result.Command = ""
		r.result.Text(os.Stderr, a.color && isTerminal(os.Stderr))
	case f.json:
		return
	case r.log != nil:
		report.Text(a.out, r.log, r.options)
	default:
		r.result.Text(a.out, a.color)
	}
	if oneOfMany && !f.json {
		fmt.Fprintln(a.out)
	}
}
