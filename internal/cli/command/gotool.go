package command

import (
	"errors"
	"os"
	"os/exec"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/runtime/exact/overlay"
)

func (a *app) testCommand() *cobra.Command {
	return a.withExactRuntime("test", &cobra.Command{
		Use:   "test [go test arguments]",
		Short: "Run go test on the exact runtime",
		Long: `Run go test on the exact runtime. Inside a run, map order, select, timer ties and math/rand/v2
then follow the seed, and time passes while goroutines wait for a mutex. Other code behaves as before.
The first use compiles every package again. The exit code is that of go test.`,
		Example: `  simrun test ./...
  simrun test -run TestSimulation -count=1 ./cmd`,
	})
}

func (a *app) buildCommand() *cobra.Command {
	return a.withExactRuntime("build", &cobra.Command{
		Use:   "build [go build arguments]",
		Short: "Build your own simrun on the exact runtime",
		Long:  `Run go build on the exact runtime, as "simrun test" runs go test. It is meant for a simrun of your own.`,
		Example: `  simrun build -o bin/simrun ./cmd/simrun
  bin/simrun explore test/simulation/scenarios`,
	})
}

// withExactRuntime makes cmd pass its arguments to "go verb".
func (a *app) withExactRuntime(verb string, cmd *cobra.Command) *cobra.Command {
	cmd.DisableFlagParsing, cmd.DisableFlagsInUseLine = true, true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && slices.Contains([]string{"-h", "-help", "--help"}, args[0]) {
			return cmd.Help()
		}
		tool, err := overlay.Command(cmd.Context(), "", verb, args...)
		if err != nil {
			return err
		}
		tool.Stdin, tool.Stdout, tool.Stderr = os.Stdin, os.Stdout, os.Stderr
		tool.Cancel = func() error { return tool.Process.Signal(os.Interrupt) }
		err = tool.Run()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
			a.exitCode = exit.ExitCode()
			return nil
		}
		return err
	}
	return cmd
}
