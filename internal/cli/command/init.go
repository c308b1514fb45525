package command

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/cli/project"
	"github.com/reconsim/reconsim/internal/cli/scaffold"
)

func (a *app) initCommand() *cobra.Command {
	options := scaffold.Options{Dir: ".", Out: a.out}
	cmd := &cobra.Command{
		Use:   "init [flags] [DIR]",
		Short: "Give an operator its first simulation, and run it",
		Long: `Find an operator's manifests, main package and samples. Write a starter scenario that refers to them,
and a test that runs the real main. Then build it and run the starter, whose exit code this command takes.
No file is overwritten; go.mod gains reconsim. Where a choice is not clear, it names the flag that settles it.`,
		Example: `  simrun init
  simrun explore

  helm template web charts/web --include-crds > test/web.yaml
  simrun init --manifests test/web.yaml --samples examples/small.yaml --main ./cmd/operator`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				options.Dir = args[0]
			}
			options.Build = project.BuildOptions{StockGo: a.stockGo, Note: note, Errors: os.Stderr}
			outcome, err := scaffold.Init(cmd.Context(), options)
			if err == nil {
				a.exitCode = outcome.ExitCode()
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&options.Manifests, "manifests", nil, "what installs the operator: a `PATH` to a file, a folder or a kustomization; may be repeated")
	flags.StringArrayVar(&options.Samples, "samples", nil, "take the samples from this file or folder `PATH`; may be repeated")
	flags.StringVar(&options.Main, "main", "", "the `FOLDER` of the operator's main package")
	flags.StringVar(&options.Deployment, "deployment", "", "the `NAME` of the operator's Deployment")
	flags.StringVar(&options.Reconsim, "reconsim", "", "the `VERSION` of reconsim to require, or the folder of a checkout (default: this one)")
	return cmd
}
