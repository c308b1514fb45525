// Package cli is all of the simrun command, for a program that links in its own controllers.
package cli

import (
	"os"

	"github.com/reconsim/reconsim/internal/cli/command"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/sim"
)

// Main runs the command line in [os.Args] with the given controllers and invariants, and exits.
//
// Scenarios run in child processes, which are this same program started again. So whatever
// main does before it calls Main is done in each of them too.
func Main(options ...sim.Option) {
	os.Exit(command.Main(runner.NewProgram(options)))
}
