package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/cli/project"
	"github.com/reconsim/reconsim/internal/discover"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const stockGoFlag = "stock-go"

// inProject makes a command that takes scenarios work in a project that "simrun init" has set up. With no
// argument it takes the project's scenarios, and if they need other controllers, the project's simrun takes over.
func (a *app) inProject(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, found := findProject(args)
		var added []string
		switch {
		case len(args) > 0:
		case !found:
			return fmt.Errorf("name a scenario, or run \"simrun init\" in your operator's repository first; "+
				"the form is \"%s\"; see \"%s --help\"", cmd.UseLine(), cmd.CommandPath())
		default:
			added = []string{p.Scenarios()}
		}
		if args = append(args, added...); found && a.isInstalled() && a.lacksControllers(args) {
			return a.handOver(cmd.Context(), p, loadable(args), added...)
		}
		return run(cmd, args)
	}
	return cmd
}

// findProject looks around the working folder, and then around the first argument.
func findProject(args []string) (project.Project, bool) {
	p, found := project.Find(".")
	if !found && len(args) > 0 {
		if _, err := os.Stat(args[0]); err == nil {
			return project.Find(filepath.Clean(args[0]))
		}
	}
	return p, found
}

// loadable returns the scenarios at paths. What is wrong with the others is for the project's simrun to say.
func loadable(paths []string) (all []*scenarios.Scenario) {
	for _, path := range paths {
		if isPipe(path) {
			continue
		}
		files, _ := discover.Glob(path, func(string, ...any) {})
		for _, file := range files {
			if file.Err == nil {
				all = append(all, file.Scenario)
			}
		}
	}
	return all
}

// isPipe reports whether a file can be read only once.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

// lacksControllers reports whether the scenarios at paths start a controller that is not linked in.
func (a *app) lacksControllers(paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		return isPipe(path) || slices.ContainsFunc(discover.Controllers(path), a.lacks)
	})
}

func (a *app) lacks(controller string) bool { return !slices.Contains(a.program.Names(), controller) }

// canRun reports whether all of a scenario's controllers are linked in.
func (a *app) canRun(sc *scenarios.Scenario) bool {
	return !slices.ContainsFunc(sc.Controllers, func(c scenarios.Controller) bool { return a.lacks(c.Name) })
}

// isInstalled tells reconsim's own simrun, which has the bundled controllers, from a project's.
func (a *app) isInstalled() bool { return !a.handedOver && len(a.bundled()) > 0 }

// handOverReplay lets the project's simrun replay a log that this one cannot, on the runtime that recorded it.
func (a *app) handOverReplay(ctx context.Context, path string, header replay.Header) error {
	p, found := findProject([]string{path})
	sc, err := scenarios.Parse(header.Scenario, path)
	if !found || err != nil || !a.isInstalled() || a.canRun(sc) {
		return nil
	}
	a.stockGo = a.stockGo || header.Runtime != "exact"
	return a.handOver(ctx, p, []*scenarios.Scenario{sc})
}

// handOver builds the project's simrun and becomes it, so it returns only with an error.
func (a *app) handOver(ctx context.Context, p project.Project, toRun []*scenarios.Scenario, more ...string) error {
	simrun, err := p.Build(ctx, project.BuildOptions{StockGo: a.stockGo, Note: note, Errors: os.Stderr})
	if err != nil {
		return err
	}
	// The project may use a release that does not know this flag.
	args := slices.DeleteFunc(slices.Clone(a.args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name == "--"+stockGoFlag
	})
	cmd := simrun.For(toRun...).Command(ctx, append(args, more...)...)
	return errors.Join(errors.New("cannot start this project's simrun"), syscall.Exec(cmd.Path, cmd.Args, cmd.Env))
}
