package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/cli/serve"
	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/text/yamlfile"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func (a *app) serveCommand() *cobra.Command {
	var kubeconfig, at string
	cmd := &cobra.Command{
		Use:   "serve [flags] [FILE|LOG] --kubeconfig FILE",
		Short: "Serve a cluster's API on 127.0.0.1, for kubectl",
		Long: `Serve a cluster's API on 127.0.0.1 until interrupted: a moment of a log, the objects of a
scenario or of a file of manifests, or with no argument an empty cluster. No controller or
stand-in runs, and writes change only the server's own copy.`,
		Example: `  simrun serve drain.jsonl --at 41 --kubeconfig drain.kubeconfig &
  kubectl --kubeconfig drain.kubeconfig get pods -o wide`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeScenarios,
		RunE: func(cmd *cobra.Command, args []string) error {
			if kubeconfig == "" {
				return errors.New("--kubeconfig FILE is needed: it is where the address and the token are written")
			}
			if err := checkOutputs(args, kubeconfig); err != nil {
				return err
			}
			return a.serve(cmd, args, at, kubeconfig)
		},
	}
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", "", "write a kubeconfig to `FILE` once the server is ready")
	cmd.Flags().StringVar(&at, "at", "", "serve a log's cluster just after `EVENT` (default: the last)")
	return cmd
}

func (a *app) serve(cmd *cobra.Command, args []string, at, kubeconfig string) error {
	var objects []map[string]any
	if len(args) == 1 && isLog(args[0]) {
		m, err := readUpTo(args[0], cmp.Or(at, "last"))
		if err != nil {
			return err
		}
		for _, resource := range m.state.Resources() {
			for _, object := range m.state.List(resource) {
				objects = append(objects, object.Fields())
			}
		}
		return serve.Run(cmd.Context(), objects, m.time, kubeconfig, a.out)
	}

	manifests, err := a.readManifests(cmd, args)
	if err != nil {
		return err
	}
	if at != "" {
		return errors.New("--at needs a log; simrun FILE --log LOG writes one")
	}
	for _, manifest := range manifests {
		objects = append(objects, manifest.Fields)
	}
	err = serve.Run(cmd.Context(), objects, time.Time{}, kubeconfig, a.out)
	if refused, ok := errors.AsType[*apiserver.LoadError](err); ok {
		return fmt.Errorf("%s: %w", manifests[refused.Index].At, refused.Err)
	}
	return err
}

func isLog(path string) bool {
	// Looking into a pipe would use it up.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = replay.NewReader(file)
	return !errors.Is(err, replay.ErrNotLog)
}

// readManifests returns the objects of a scenario, or of a file that holds nothing else.
func (a *app) readManifests(cmd *cobra.Command, args []string) ([]scenarios.Manifest, error) {
	if len(args) == 0 {
		return nil, nil
	}
	path := args[0]
	if info, err := os.Stat(path); err != nil || info.IsDir() {
		e, err := a.findSingle(cmd, path)
		if err != nil {
			return nil, err
		}
		return e.scenario.Objects, nil
	}
	// It is read once, since it may be a pipe.
	data, err := yamlfile.NewFiles(yamlfile.Disk).Read(path)
	if err != nil {
		return nil, err
	}
	sc, err := scenarios.Parse(data, path)
	switch {
	case errors.Is(err, scenarios.ErrNotScenario):
		return scenarios.ParseManifests(data, path)
	case err != nil:
		return nil, err
	}
	return sc.Objects, nil
}
