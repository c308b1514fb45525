// Package command is simrun: it parses the command line, finds scenarios, has child
// processes run them, and turns what they find into reports and an exit code.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/reconsim/reconsim/internal/cli/project"
	"github.com/reconsim/reconsim/internal/cli/worker"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/text/kustomize"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

const modulePath = "github.com/reconsim/reconsim"

// app is one invocation of the command.
type app struct {
	program *runner.Program
	// self is how the user would start this program again.
	self []string
	// args is the command line. handedOver is set if it came from the installed simrun.
	args       []string
	handedOver bool
	stockGo    bool
	out        *output
	color      bool
	// exitCode counts if the command returns no error. An error is invalid input.
	exitCode int
}

// Main runs the command line in os.Args, and returns the exit code.
func Main(program *runner.Program) int {
	kustomize.Quiet = true
	if worker.IsChild() {
		serveJobs(program)
	}
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	// The first signal winds down; a second one kills.
	context.AfterFunc(ctx, stop)
	// A reader that stops early, as head does, must not cost the output files or leave scratch ones.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	a := &app{program: program, self: selfCommand(), out: &output{w: os.Stdout}, color: isTerminal(os.Stdout) && os.Getenv("NO_COLOR") == ""}
	var name []string
	if name, a.args = project.HandedOver(); name != nil {
		a.self, a.handedOver = name, true
	}
	err := a.root().ExecuteContext(ctx)
	if !errors.Is(a.out.err, syscall.EPIPE) {
		err = errors.Join(err, a.out.err)
	}
	switch {
	case errors.Is(err, context.Canceled):
		note("interrupted")
		return replay.Inconclusive.ExitCode()
	case err != nil:
		for line := range strings.SplitSeq(err.Error(), "\n") {
			note("%s", line)
		}
		return replay.Invalid.ExitCode()
	}
	return a.exitCode
}

func (a *app) root() *cobra.Command {
	root := a.inProject(a.runCommand())
	root.Use = "simrun [flags] [FILE|DIR...]"
	root.Long = `simrun runs Kubernetes controllers in a simulated cluster, on virtual time, the same way every time.

In an operator's repository, start with "simrun init". From then on simrun builds that operator,
and takes its scenarios when none is named.

Exit codes: 0 passed, 1 violated, 2 invalid input, 3 inconclusive, 4 nondeterministic.`
	root.Version = version()
	root.SetVersionTemplate("{{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(a.out)
	root.SetArgs(a.args)
	root.PersistentFlags().BoolVar(&a.stockGo, stockGoFlag, false, "build a project's controllers on stock Go, not on the exact runtime")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
	})
	root.AddCommand(a.inProject(a.runCommand()), a.inProject(a.exploreCommand()), a.inProject(a.validateCommand()))
	root.AddCommand(a.replayCommand(), a.showCommand(), a.serveCommand(), a.testCommand(), a.shakeCommand(),
		a.buildCommand(), a.initCommand(), a.listCommand(), a.schemaCommand(), a.versionCommand())
	return root
}

// arguments accepts from least to most of them. A negative most is no bound.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("got %s; the form is \"%s\"; see \"%s --help\"", words.Count(len(args), "argument"), cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// selfCommand spells this program as its user can type it.
func selfCommand() []string {
	info, ok := debug.ReadBuildInfo()
	switch {
	case !ok || info.Path == modulePath+"/cmd/simrun" && filepath.Base(os.Args[0]) == "simrun":
		return []string{"simrun"}
	case strings.Contains(os.Args[0], "/go-build") && info.Path != "command-line-arguments":
		return []string{"go", "run", info.Path}
	}
	return os.Args[:1]
}

func (a *app) commandLine(args ...string) []string { return slices.Concat(a.self, args) }

func isTerminal(file *os.File) bool {
	return term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// note tells the user something that is not the command's result.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "simrun:", words.Printable(fmt.Sprintf(format, args...)))
}

// output remembers its first error, so that a full disk is not missed among many prints.
type output struct {
	w   io.Writer
	err error
}

// Write never fails, which keeps the one error from being reported twice.
func (o *output) Write(p []byte) (int, error) {
	if o.err == nil {
		_, o.err = o.w.Write(p)
	}
	return len(p), nil
}
