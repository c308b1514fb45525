package project

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// nameVariable tells a project's simrun that it was handed a command line, and by what name the user knows it.
const nameVariable = "RECONSIM_SIMRUN"

// testArguments come before the command line of a simrun that is a test binary.
var testArguments = []string{"-test.run=^" + GlueTest + "$", "--"}

// Command returns the command that has s run a command line.
func (s Simrun) Command(ctx context.Context, args ...string) *exec.Cmd {
	if s.isTest {
		args = slices.Concat(testArguments, args)
	}
	cmd := exec.CommandContext(ctx, s.path, args...)
	cmd.Args[0] = "simrun" // Earlier releases print this in the commands that they suggest.
	cmd.Env = slices.Concat(os.Environ(), s.env, []string{nameVariable + "=" + s.name})
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// HandedOver returns, in a process that [Simrun.Command] started and in its workers, the command that
// the user typed and its arguments. Elsewhere name is nil.
func HandedOver() (name, args []string) {
	if args = os.Args[1:]; len(args) >= len(testArguments) && slices.Equal(args[:len(testArguments)], testArguments) {
		args = args[len(testArguments):]
	}
	return slices.Collect(strings.FieldsSeq(os.Getenv(nameVariable))), args
}
