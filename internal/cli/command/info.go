package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/cli/schema"
	"github.com/reconsim/reconsim/internal/kube/standin"
	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/runner"
	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list [FILE|DIR...]",
		Short: "List what this simrun knows, or the scenarios in a folder",
		Example: `  simrun list
  simrun list scenarios`,
		ValidArgsFunction: a.completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listKnown()
			}
			entries, err := a.find(cmd, args)
			return errors.Join(err, a.listScenarios("", entries))
		},
	}
}

func (a *app) listKnown() error {
	invariants := checks.InvariantNames()
	for _, registered := range a.program.Invariants {
		invariants = append(invariants, registered.Name)
	}
	for _, section := range []struct {
		title string
		names []string
	}{
		{"Controllers", a.program.Names()},
		{"Invariants", invariants},
		{"Checks", checks.Names()},
		{"Stand-ins", standin.Names()},
	} {
		fmt.Fprintf(a.out, "%s:\n", section.title)
		for _, name := range section.names {
			fmt.Fprintf(a.out, "  %s\n", words.Printable(name))
		}
	}
	bundled := a.bundled()
	if len(bundled) > 0 {
		fmt.Fprintln(a.out, "Bundled scenarios:")
	}
	return a.listScenarios("  ", bundled)
}

func (a *app) listScenarios(indent string, entries []*entry) (err error) {
	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	for _, e := range entries {
		if err = errors.Join(err, e.err); e.err == nil {
			description := words.Shorten(strings.Join(strings.Fields(e.scenario.Description), " "), 100)
			columns := slices.Compact([]string{words.Printable(e.Path), words.Printable(e.name())})
			fmt.Fprintf(table, "%s%s\t%s\n", indent, strings.Join(columns, "\t"), words.Printable(description))
		}
	}
	return errors.Join(err, table.Flush())
}

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate [FILE|DIR...]",
		Short: "Check scenarios without running them",
		Long: `Check scenarios without running them: their form, their objects, and that the controllers,
invariants and kinds that they name exist.`,
		Example:           "  simrun validate scenarios",
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: a.completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			entries, err := a.find(cmd, args)
			if err != nil {
				return err
			}
			var refused []report.Result
			for _, e := range entries {
				if e.err == nil {
					e.err = runner.Check(a.program, e.scenario)
				}
				if e.err == nil {
					fmt.Fprintln(a.out, "valid", words.Printable(e.Path))
					continue
				}
				result := invalid(e.name(), e.Path, e.err)
				result.Text(os.Stderr, a.color && isTerminal(os.Stderr))
				refused, a.exitCode = append(refused, result), replay.Invalid.ExitCode()
			}
			if refused == nil {
				return nil
			}
			return tellGitHub(a, refused, false)
		},
	}
}

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenario files, for editors",
		Example: `  simrun schema > scenario.schema.json
  # Then start a scenario with: # yaml-language-server: $schema=scenario.schema.json`,
		Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			text, err := schema.JSON()
			if err == nil {
				fmt.Fprintln(a.out, string(text))
			}
			return err
		},
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, the runtime and the formats",
		Example: "  simrun version",
		Args:    arguments(0, 0),
		Run:     func(*cobra.Command, []string) { fmt.Fprintln(a.out, version()) },
	}
}

// release is set by the linker in release archives.
var release string

func version() string {
	versions := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			versions[module.Path] = module.Version
		}
	}
	mode := "stock"
	if exact.Active() {
		mode = "exact"
	}
	return fmt.Sprintf("simrun %s\n%s %s/%s, %s runtime\ncontroller-runtime %s\nscenario format %d, log format %d",
		cmp.Or(release, versions[modulePath], "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH, mode,
		cmp.Or(versions["sigs.k8s.io/controller-runtime"], "(unknown)"), scenarios.LatestFormatVersion, replay.FormatVersion)
}
