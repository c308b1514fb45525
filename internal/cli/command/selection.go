package command

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/scenarios"
)

// selection holds the flags that run and explore share.
type selection struct {
	filter   string
	settings []string
	workers  int
	timeout  time.Duration
	fresh    bool
}

const defaultTimeout = 10 * time.Minute

func (s *selection) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.filter, "filter", "", "take only the scenarios whose name matches this `REGEXP`")
	flags.StringArrayVar(&s.settings, "set", nil, "change a controller's config, as `CONTROLLER.KEY=VALUE`; may be repeated")
	flags.IntVar(&s.workers, "workers", 0, "use `N` worker processes (default: one for each core)")
	flags.BoolVar(&s.fresh, freshFlag, false, "make each run in a new process, for a controller with package-level state")
	addTimeoutFlag(cmd, &s.timeout)
}

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", defaultTimeout, "give up on a run after this long, not counting waits for a processor")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *timeout <= 0 {
			return errors.New("--timeout must be above zero")
		}
		return nil
	}
}

// chosen is a scenario with the settings that were meant for it.
type chosen struct {
	*entry
	settings []string
}

// choose finds the scenarios, filters them and applies --set.
func (s *selection) choose(a *app, cmd *cobra.Command, args []string) ([]chosen, error) {
	filter, err := regexp.Compile(s.filter)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--filter: %w", err)
	case s.workers < 0 || s.workers > 1024 || s.workers == 0 && cmd.Flags().Changed("workers"):
		return nil, errors.New("--workers must be from 1 to 1024")
	case s.workers == 0:
		s.workers = runtime.GOMAXPROCS(0)
	}
	entries, err := a.find(cmd, args)
	if err != nil {
		return nil, err
	}
	var all []chosen
	for _, e := range entries {
		// A broken file has no name to go by, and might be the one that was meant.
		if e.err != nil || filter.MatchString(e.name()) {
			all = append(all, chosen{entry: e})
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("no scenario's name matches --filter %q; \"simrun list DIR\" shows the names", s.filter)
	}
	for _, setting := range s.settings {
		if err := applySetting(all, setting); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// applySetting changes the scenarios that start the controller. At least one must.
func applySetting(all []chosen, setting string) error {
	var unused error
	used := slices.ContainsFunc(all, func(c chosen) bool { return c.err != nil })
	for i, c := range all {
		if c.err != nil {
			continue
		}
		switch err := c.scenario.Set(setting); {
		case errors.Is(err, scenarios.ErrNoSuchController):
			unused = err
		case err != nil:
			return err
		default:
			used, all[i].settings = true, append(c.settings, setting)
		}
	}
	switch {
	case used:
		return nil
	case len(all) > 1:
		return fmt.Errorf("the setting %q: none of the scenarios starts that controller", setting)
	}
	return unused
}
