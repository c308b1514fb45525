package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/text/wholefile"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// partialSuffix marks a log that is still being written, or whose run was killed.
const partialSuffix = ".partial"

// outputs are the files and formats that a run was asked for.
type outputs struct {
	log, html, junit, failures string
	json                       bool

	// failurePaged is set once --html shows a failure, which no later scenario replaces.
	failurePaged, paged bool
	kept                []string
}

func (o *outputs) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&o.log, "log", "", "write the run's log to `FILE`")
	flags.StringVar(&o.html, "html", "", "write a timeline to `FILE`; of several scenarios, the first that does not pass")
	flags.StringVar(&o.junit, "junit", "", "write JUnit XML to `FILE`")
	flags.StringVar(&o.failures, "out", "", "keep a log and a timeline of each scenario that fails or warns in `DIR`")
	flags.BoolVar(&o.json, "json", false, "print JSON instead of text")
}

// check refuses, before anything runs, the outputs that could not be written or would lose something.
func (o *outputs) check(all []chosen) error {
	if o.log != "" && len(all) > 1 {
		return fmt.Errorf("--log takes one scenario, and there are %d; --out DIR keeps the log of each failure", len(all))
	}
	var inputs []string
	for _, c := range all {
		inputs = append(inputs, c.Path)
	}
	return cmp.Or(checkReports(inputs, o.log, o.html, o.junit), checkOutFolder(o.failures))
}

// checkOutFolder accepts a folder, or a place where one can be made.
func checkOutFolder(path string) error {
	if info, err := os.Stat(path); err == nil && !info.IsDir() || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--out takes a folder, and %s cannot be made one", path)
	}
	return nil
}

// checkReports also refuses to replace YAML, which no report is: in "--junit *.yaml" the first scenario is the output.
func checkReports(inputs []string, paths ...string) error {
	if err := checkOutputs(inputs, paths...); err != nil {
		return err
	}
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil && slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) {
			return fmt.Errorf("cannot write %s: it would replace a YAML file; is the output's name missing?", path)
		}
	}
	return nil
}

func checkOutputs(inputs []string, paths ...string) error {
	var named []string
	for _, path := range paths {
		if path == "" {
			continue
		}
		info, err := os.Stat(path)
		isInput := func(input string) bool {
			other, err := os.Stat(input)
			return err == nil && os.SameFile(info, other)
		}
		switch _, noFolder := os.Stat(filepath.Dir(path)); {
		case noFolder != nil:
			return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(noFolder))
		case err == nil && info.IsDir():
			return fmt.Errorf("cannot write %s: it is a folder", path)
		case err == nil && slices.ContainsFunc(inputs, isInput):
			return fmt.Errorf("cannot write %s: it is also the input", path)
		case slices.Contains(named, filepath.Clean(path)) && !wholefile.Special(path):
			return fmt.Errorf("cannot write %s: two outputs have that name", path)
		}
		named = append(named, filepath.Clean(path))
	}
	return nil
}

// partialLog is where the log grows until it is whole, or "" if any place will do.
func (o *outputs) partialLog() string {
	if o.log == "" || wholefile.Special(o.log) {
		return ""
	}
	return o.log + partialSuffix
}

// keepPartialLog leaves what an interrupted run had logged, and clears away what any other trouble left.
func (o *outputs) keepPartialLog(cause error) error {
	if _, err := os.Stat(o.partialLog()); err != nil {
		return nil
	}
	if errors.Is(cause, context.Canceled) {
		note("the log so far is in %s", o.partialLog())
		return nil
	}
	return os.Remove(o.partialLog())
}

// keep writes the files that belong to one scenario.
func (o *outputs) keep(r finished) (err error) {
	failed := r.result.Outcome != replay.Passed
	if o.log != "" && r.logFile != "" {
		err = copyFile(o.log, r.logFile)
	}
	if o.html != "" && r.log != nil && !o.failurePaged && (failed || !o.paged) {
		o.paged, o.failurePaged = true, failed
		err = errors.Join(err, writePage(o.html, r.log, r.options))
	}
	if o.failures != "" && r.log != nil && (failed || len(r.result.Warnings) > 0) {
		err = errors.Join(err, o.keepFailure(r))
	}
	for _, spent := range []string{r.logFile, o.partialLog()} {
		if removal := os.Remove(spent); spent != "" && !errors.Is(removal, fs.ErrNotExist) {
			err = errors.Join(err, removal)
		}
	}
	return err
}

func (o *outputs) keepFailure(r finished) error {
	name := fileName(r.result.Name)
	for n := 2; slices.Contains(o.kept, name); n++ {
		name = fmt.Sprintf("%s-%d", fileName(r.result.Name), n)
	}
	o.kept = append(o.kept, name)
	if err := os.MkdirAll(o.failures, 0o755); err != nil {
		return err
	}
	path := filepath.Join(o.failures, name)
	return errors.Join(copyFile(path+".jsonl", r.logFile), writePage(path+".html", r.log, r.options))
}

// writeReports writes those that cover all the scenarios.
func (o *outputs) writeReports(a *app, results []report.Result) (err error) {
	if o.json {
		err = report.JSON(a.out, results)
	}
	if o.junit != "" {
		err = errors.Join(err, wholefile.Write(o.junit, func(w io.Writer) error { return report.JUnit(w, results) }))
	}
	return errors.Join(err, tellGitHub(a, results, o.json))
}

func writePage(path string, log *replay.Log, options report.Options) error {
	return wholefile.Write(path, func(w io.Writer) error { return report.HTML(w, log, options) })
}

func copyFile(to, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	return wholefile.Write(to, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
}

var unsafeInFileName = regexp.MustCompile(`^[^\pL\pN]+|[^\pL\pN._-]+`)

// fileName makes a scenario's name fit for a file.
func fileName(name string) string {
	return unsafeInFileName.ReplaceAllString(words.Shorten(name, 60), "_")
}
