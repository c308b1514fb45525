package command

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

func (a *app) showCommand() *cobra.Command {
	var (
		at, html, check   string
		verbose, scenario bool
	)
	cmd := &cobra.Command{
		Use:   "show [flags] LOG",
		Short: "Read a log, without running any controller",
		Long: `Read a log, without running any controller.
The exit code is 0 whatever the run's outcome, except with --check, where it is that of the new verdict.`,
		Example: `  simrun show drain.jsonl
  simrun show drain.jsonl --at 41
  simrun show drain.jsonl --html drain.html
  simrun show drain.jsonl --check stricter.yaml`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkReports([]string{args[0], check}, html); err != nil {
				return err
			}
			if scenario {
				return a.showScenario(args[0])
			}
			if cmd.Flags().Changed("at") {
				m, err := readUpTo(args[0], at)
				if err != nil {
					return err
				}
				if err := report.State(a.out, m.state, m.event); err != nil || html+check == "" {
					return err
				}
			}
			return a.show(cmd, args[0], html, check, verbose)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&at, "at", "", "print the cluster's objects just after `EVENT`: a number, or \"last\"")
	flags.StringVar(&html, "html", "", "write a timeline to `FILE`")
	flags.StringVar(&check, "check", "", "judge the log against the invariants of the scenario in `FILE`")
	flags.BoolVarP(&verbose, "verbose", "v", false, "show every event, with its changes")
	flags.BoolVar(&scenario, "scenario", false, "print the scenario that ran, as a file that refers to no other")
	for _, other := range []string{"at", "html", "check"} {
		cmd.MarkFlagsMutuallyExclusive("scenario", other)
	}
	return cmd
}

func (a *app) showScenario(path string) error {
	log, err := openLog(path)
	if err != nil {
		return err
	}
	sc, err := source{Path: path, Inline: log.Header.Scenario}.load()
	if err != nil {
		return err
	}
	if log.Header.Secrets != "" {
		note("the scenario holds the values of its Secrets; look them over before you share it")
	}
	text, err := sc.YAML()
	_, _ = a.out.Write(text) // a.out keeps any error
	return err
}

func (a *app) show(cmd *cobra.Command, path, html, check string, verbose bool) error {
	log, err := openLog(path)
	if err != nil {
		return err
	}
	options := report.Options{Verbose: verbose, Color: a.color}
	verdict := log.Verdict()
	if check != "" {
		e, err := a.findSingle(cmd, check)
		if err != nil {
			return err
		}
		if verdict, err = checks.Log(log, e.scenario, a.program.Invariants); err != nil {
			return err
		}
		options.Scenario = e.file()
		options.Verdict, a.exitCode = verdict, verdict.Outcome.ExitCode()
		if log.Truncated {
			noteCutShort(path, len(log.Events))
		}
	}
	at := "last"
	if verdict != nil && len(verdict.Findings) > 0 && verdict.Findings[0].Event > 0 {
		at = strconv.Itoa(verdict.Findings[0].Event)
	}
	options.Command = a.commandLine("show", source{Path: path}.argument(), "--at", at)
	if html == "" && check == "" {
		report.Listing(a.out, log, options)
		return nil
	}
	report.Text(a.out, log, options)
	if html != "" {
		return writePage(html, log, options)
	}
	return nil
}

// moment is a cluster just after an event.
type moment struct {
	state *replay.State
	event *replay.Event
	time  time.Time
}

// readUpTo streams a log as far as an event, so that its length costs no memory.
func readUpTo(path, at string) (*moment, error) {
	seq, err := strconv.Atoi(strings.TrimPrefix(at, "#"))
	if at == "last" {
		seq = math.MaxInt
	} else if err != nil || seq < 1 {
		return nil, fmt.Errorf("--at takes an event's number, from 1, or \"last\", not %q", at)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, hintAtPartial(path, err)
	}
	defer file.Close()
	reader, err := replay.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	last := &replay.Event{}
	for last.Seq < seq {
		event, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		last = event
	}
	if reader.Truncated() {
		noteCutShort(path, last.Seq)
	}
	if last.Seq == 0 || last.Seq < seq && at != "last" {
		return nil, fmt.Errorf("--at %s: %s has only %s", at, path, words.Count(last.Seq, "event"))
	}
	return &moment{reader.State(), last, reader.Header.Start.Add(last.At)}, nil
}

func noteCutShort(path string, seq int) { note("%s was cut short after event #%d", path, seq) }

func openLog(path string) (*replay.Log, error) {
	log, err := replay.Open(path)
	return log, hintAtPartial(path, err)
}

func hintAtPartial(path string, err error) error {
	if _, missing := os.Stat(path + partialSuffix); errors.Is(err, fs.ErrNotExist) && missing == nil {
		return fmt.Errorf("%w; a run that did not end has left %s", err, path+partialSuffix)
	}
	return err
}
