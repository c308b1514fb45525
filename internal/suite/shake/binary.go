package shake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Suite is a package's test binary.
type Suite struct {
	// Package is how go test is to name it, and Dir where it runs.
	Package, Binary, Dir string
	// Args are given to every run, such as -ginkgo.label-filter=fast.
	Args []string
}

// Trial is one way to run a suite.
type Trial struct {
	Seed   int64
	Faults Faults
	// Selection is one of a result's, or nil for the whole suite.
	Selection []string
}

// wholeSuite names a failure that is no spec's, such as a panic or a set-up that fails.
const wholeSuite = "the suite"

const (
	runTimeout = 10 * time.Minute
	linesKept  = 30
)

// run returns the specs' results, in the order in which they ran.
func (s Suite) run(ctx context.Context, trial Trial) ([]Result, error) {
	file, err := os.CreateTemp("", "reconsim-shake-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()

	args := slices.Concat([]string{"-test.timeout=" + runTimeout.String(), "-ginkgo.no-color"}, s.flags(trial))
	for i, arg := range args {
		if strings.HasPrefix(arg, "-run=") { // go test would do this.
			args[i] = "-test." + arg[1:]
		}
	}
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, s.Binary, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.Dir, &output, &output
	cmd.Env = append(cmd.Environ(), faultsVariable+"="+string(trial.Faults), resultsVariable+"="+file.Name())
	failed := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](failed); ctx.Err() != nil || failed != nil && !exited {
		return nil, errors.Join(ctx.Err(), failed)
	}
	results, err := readResults(file)
	if failed != nil && !slices.ContainsFunc(results, func(r Result) bool { return r.Failed }) {
		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		if panicked := slices.IndexFunc(lines, isDeath); panicked >= 0 {
			lines = lines[panicked:min(len(lines), panicked+linesKept)]
		}
		message := strings.Join(lines[max(0, len(lines)-linesKept):], "\n")
		results = append(results, Result{Name: wholeSuite, Failed: true, Message: message, Selections: [][]string{nil}})
	}
	return results, err
}

func isDeath(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
}

func (s Suite) flags(trial Trial) []string {
	return slices.Concat(s.Args, trial.Selection, []string{fmt.Sprint("-ginkgo.seed=", trial.Seed)})
}

// Command returns what repeats a trial. test is the command that stands for go test.
func (s Suite) Command(test []string, trial Trial) []string {
	var variables []string
	if trial.Faults != None {
		variables = []string{"env", faultsVariable + "=" + string(trial.Faults)}
	}
	return slices.Concat(variables, test, []string{s.Package}, s.flags(trial))
}
