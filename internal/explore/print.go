package explore

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// Print writes each failure and then what the search exercised. rerun gives the command that runs a saved scenario.
func (r *Result) Print(w io.Writer, colored bool, rerun func(file string) []string) {
	for _, failure := range r.Failures {
		shown := failure.report
		shown.Command = report.Quote(rerun(failure.File))
		shown.Findings = slices.Clone(shown.Findings)
		shown.Findings[0].Details = slices.Concat(failure.Finding.Details, failure.account())
		shown.Text(w, colored)
		fmt.Fprintln(w)
	}
	if len(r.Failures) == 0 {
		whole := report.Result{Name: r.Scenario, Outcome: r.Outcome, Stats: r.Stats}
		for _, finding := range r.Findings {
			whole.Findings = append(whole.Findings, report.Finding{Finding: finding})
		}
		whole.Text(w, colored)
	}
	if r.Outcome != replay.Invalid {
		for _, line := range r.summary() {
			fmt.Fprintln(w, "  "+line)
		}
	}
}

// account says how a failure was found.
func (f *Failure) account() []string {
	var lines []string
	for _, other := range f.Also {
		lines = append(lines, fmt.Sprintf("also seen as %s: %s", other.Name, other.Message))
	}
	found := fmt.Sprintf("found in run %d, and in %s in all", f.FirstRun, words.Count(f.Runs, "run"))
	if f.Shrunk != f.Found {
		found += fmt.Sprintf("; shrunk to %s", f.Shrunk)
	}
	return append(lines, found, "its log is "+f.LogFile)
}

func (r *Result) summary() []string {
	made := fmt.Sprintf("explored %s in %s", words.Count(r.Runs, "run"), r.Elapsed.Round(10*time.Millisecond))
	if random := r.Runs - r.Swept - 1; r.Sweep > 0 || random > 0 {
		made += fmt.Sprintf(": the plain one, %d of the sweep's %d, and %d at random", r.Swept, r.Sweep, random)
	} else if len(r.Failures) > 0 {
		made += ": the plain one does not pass, so fix or waive that first"
	}
	lines := []string{made}
	if r.Interrupted {
		lines = append(lines, "the search was interrupted")
	}
	var tried []string
	for _, kind := range slices.Sorted(maps.Keys(r.Tried)) {
		tried = append(tried, fmt.Sprintf("%s %d", kind, r.Tried[kind]))
	}
	if len(tried) > 0 {
		lines = append(lines, "departures tried: "+strings.Join(tried, ", "))
	}
	for _, note := range []struct {
		runs int
		text string
	}{
		{r.IdleRuns, "had a fault or departure that never took effect"},
		{r.Unplayable, "had a step that could not be carried out"},
		{r.Inconclusive, "could not be judged"},
	} {
		if note.runs > 0 {
			lines = append(lines, words.Count(note.runs, "run")+" "+note.text)
		}
	}
	return lines
}
