package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/runtime/exact/overlay"
	"github.com/reconsim/reconsim/internal/suite/shake"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

type shakeFlags struct {
	shake.Options
	lagOnly, exact bool
}

func (a *app) shakeCommand() *cobra.Command {
	var flags shakeFlags
	cmd := &cobra.Command{
		Use:   "shake [flags] [PACKAGE...] [-- test binary's flags]",
		Short: "Find the specs of an envtest suite that fail with lagging caches or refused calls",
		Long: `Run each suite that is on virtual time under many seeds. Caches lag and controllers are delayed by
milliseconds; in every other run some of their calls are refused too. The test's own calls are left alone.
Each spec that fails is run again, and reported with a command that repeats it. The default is ./...`,
		Example: `  simrun shake
  simrun shake ./internal/controller --runs 100 -- -ginkgo.label-filter=scaling`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if flags.Runs < 1 || flags.Parallel < 1 {
				return errors.New("--runs and --parallel must be at least 1")
			}
			if !cmd.Flags().Changed("seed") {
				flags.Seed = time.Now().Unix()
			}
			if flags.lagOnly {
				flags.Only = shake.Lag
			}
			var testArgs []string
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, testArgs = args[:dash], args[dash:]
			}
			if len(args) == 0 {
				args = []string{"./..."}
			}
			return a.shake(cmd.Context(), flags, args, testArgs)
		},
	}
	cmd.Flags().IntVar(&flags.Runs, "runs", 20, "run each suite under `N` seeds")
	cmd.Flags().Int64Var(&flags.Seed, "seed", 0, "start at the seed `N` (default: the time of day, as in Ginkgo)")
	cmd.Flags().IntVar(&flags.Parallel, "parallel", runtime.GOMAXPROCS(0), "have `N` runs going at once")
	cmd.Flags().BoolVar(&flags.lagOnly, "lag-only", false, "refuse no calls")
	cmd.Flags().BoolVar(&flags.exact, "exact", false, "build on the exact runtime, where map order repeats too")
	return cmd
}

func (a *app) shake(ctx context.Context, flags shakeFlags, patterns, testArgs []string) error {
	suites, err := findSuites(ctx, patterns)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "simrun-shake-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	test := []string{"go", "test"}
	if flags.exact {
		test = a.commandLine("test")
	}
	failed, injected := false, 0
	for _, suite := range suites {
		suite.Binary, suite.Args = filepath.Join(scratch, filepath.Base(suite.Dir)+".test"), testArgs
		if err := buildSuite(ctx, suite, flags.exact); err != nil {
			return fmt.Errorf("building the tests of %s: %w", suite.Package, err)
		}
		outcome, err := shake.Run(ctx, suite, flags.Options)
		if errors.Is(err, shake.ErrNoSpecs) {
			note("%s: %v", suite.Package, err)
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", suite.Package, err)
		}
		a.printShaken(suite, outcome, flags.Seed, test)
		failed, injected = failed || slices.ContainsFunc(outcome.Failures, shake.Failure.Blamed), injected+outcome.Injected
	}
	if failed {
		a.exitCode = replay.Violated.ExitCode()
	} else if injected == 0 {
		note("no fault was injected, since no spec had a controller running beside it on virtual time")
		a.exitCode = replay.Inconclusive.ExitCode()
	}
	return nil
}

// findSuites returns the packages whose tests are built with sim/envtest.
func findSuites(ctx context.Context, patterns []string) (suites []shake.Suite, err error) {
	const format = `{{if eq .Name "main"}}{{$p := .}}{{range .Deps}}{{if eq . "` + modulePath + `/sim/envtest"}}` +
		"{{$p.ImportPath}}\t{{$p.Dir}}{{end}}{{end}}{{end}}"
	list := exec.CommandContext(ctx, "go", slices.Concat([]string{"list", "-test", "-f", format}, patterns)...)
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	here, _ := os.Getwd() // Without it, packages are named by their import paths.
	for line := range strings.Lines(string(output)) {
		binary, dir, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if name, isTest := strings.CutSuffix(binary, ".test"); isTest {
			if near, err := filepath.Rel(here, dir); err == nil && filepath.IsLocal(near) {
				name = strings.TrimSuffix("./"+filepath.ToSlash(near), "/.")
			}
			suites = append(suites, shake.Suite{Package: name, Dir: dir})
		}
	}
	if len(suites) == 0 {
		return nil, fmt.Errorf("no test in %s imports %s/sim/envtest", strings.Join(patterns, " "), modulePath)
	}
	return suites, nil
}

func buildSuite(ctx context.Context, suite shake.Suite, exact bool) (err error) {
	args := []string{"-c", "-vet=off", "-o", suite.Binary, suite.Package}
	tool := exec.CommandContext(ctx, "go", append([]string{"test"}, args...)...)
	if exact {
		if tool, err = overlay.Command(ctx, "", "test", args...); err != nil {
			return err
		}
	}
	tool.Stdout, tool.Stderr = os.Stderr, os.Stderr
	return tool.Run()
}

// messageLines bounds what is shown of a failure's message. The command shows it all.
const messageLines = 8

func (a *app) printShaken(suite shake.Suite, outcome *shake.Outcome, seed int64, test []string) {
	counts := map[shake.Kind]int{}
	for _, failure := range outcome.Failures {
		counts[failure.Kind]++
		if failure.Kind == shake.Follows {
			continue
		}
		met := map[shake.Faults]string{
			shake.None: "with no fault injected", shake.Lag: "with lagging caches", shake.LagAndRefuse: "with lagging caches and refused calls",
		}[failure.Trial.Faults]
		label, lines := "FAIL", []string{fmt.Sprintf("failed in %d of %d runs; this one %s", failure.Times, outcome.Runs, met)}
		if failure.Kind == shake.Varies {
			lines = append(lines, "It did not fail again under that seed, so something else is left to chance; --exact seeds map order.")
		}
		if failure.Place != "" {
			lines = append(lines, "at "+failure.Place)
		}
		if failure.Kind == shake.Late {
			label, lines = "LATE", append(lines, "It gave up while the controllers were catching up with injected faults, and is not blamed.")
		} else {
			message := strings.Split(strings.TrimSpace(failure.Message), "\n")
			if failure.Place != "" && len(message) > messageLines {
				message = append(message[:messageLines], "...")
			}
			lines = append(append(lines, message...), "")
			for line := range strings.Lines(strings.TrimRight(failure.Explanation, "\n")) {
				lines = append(lines, strings.TrimPrefix(strings.TrimSuffix(line, "\n"), "  "))
			}
			lines = append(lines, "")
		}
		fmt.Fprintln(a.out, label, words.Printable(failure.Name))
		for _, line := range append(slices.Compact(lines), report.Quote(suite.Command(test, failure.Trial))) {
			fmt.Fprintln(a.out, strings.TrimRight("  "+words.Printable(line), " "))
		}
		fmt.Fprintln(a.out)
	}
	fmt.Fprintf(a.out, "%s: %s, %s from seed %d, %s injected: %d failed", suite.Package, words.Count(outcome.Specs, "spec"),
		words.Count(outcome.Runs, "run"), seed, words.Count(outcome.Injected, "fault"), counts[shake.Repeats]+counts[shake.Varies])
	if n := counts[shake.Late]; n > 0 {
		fmt.Fprintf(a.out, ", %d late", n)
	}
	if n := counts[shake.Follows]; n > 0 {
		fmt.Fprintf(a.out, ", %d more only after another's failure", n)
	}
	fmt.Fprintln(a.out)
}
