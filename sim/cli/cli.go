// Package cli is all of the simrun command, for a program that links in its own controllers.
package cli

import (
	"os"
	"testing"

	"github.com/reconsim/reconsim/internal/cli/command"
	"github.com/reconsim/reconsim/internal/cli/project"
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

// Test is [sim.Test] under go test, and [Main] when the installed simrun has built the test. So one
// file gives a main package both, and adds nothing to its binary. "simrun init" writes that file.
//
// simrun looks for the call in a file simulation_test.go, inside a test named TestSimulation.
func Test(t *testing.T, glob string, options ...sim.Option) {
	t.Helper()
	if name, _ := project.HandedOver(); name != nil {
		Main(options...)
	}
	sim.Test(t, glob, options...)
}
