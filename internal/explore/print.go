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

// Print writes the failures, the worst first, then the warnings, and then what the search exercised.
// rerun gives the command that runs a saved scenario.
func (r *Result) Print(w io.Writer, colored bool, rerun func(file string) []string) {
	if len(r.Failures) == 0 {
		whole := report.Result{Name: r.Scenario, Path: r.Path, Outcome: r.Outcome, Stats: r.Stats}
		for _, finding := range r.Findings {
			whole.Findings = append(whole.Findings, report.Finding{Finding: finding})
		}
		if whole.Text(w, colored); len(r.Warnings) > 0 {
			fmt.Fprintln(w)
		}
	}
	for _, failure := range slices.Concat(r.Failures, r.Warnings) {
		shown, command := failure.report, rerun(failure.File)
		if failure.raised {
			command = append(command, "--strict")
		}
		shown.Command = report.Quote(command)
		shown.Findings = slices.Clone(shown.Findings)
		shown.Findings[0].Details = slices.Concat(failure.Finding.Details, r.account(failure))
		if len(failure.Changes) > 0 {
			const then = "; then "
			changes := strings.ReplaceAll(strings.Join(failure.Changes, then), then+beforeShrinking, then)
			shown.Findings[0].Message += "\nWhat the search changed: " + changes + "."
		}
		shown.Text(w, colored)
		fmt.Fprintln(w)
	}
	if r.Outcome != replay.Invalid {
		for _, line := range r.summary() {
			fmt.Fprintln(w, "  "+words.Printable(line))
		}
	}
}

// account says how a failure was found.
func (r *Result) account(f *Failure) []string {
	var lines []string
	if len(f.Finding.Details) > 0 {
		lines = append(lines, "")
	}
	told := map[[2]string]bool{{f.Finding.Name, f.Finding.Message}: true}
	for _, other := range f.Also {
		if text := [2]string{other.Name, other.Message}; !told[text] { // Several expects can fail in the same words.
			lines, told[text] = append(lines, fmt.Sprintf("also seen as %s: %s", other.Name, other.Message)), true
		}
	}
	found := fmt.Sprintf("found in run %d", f.FirstRun)
	if f.Runs > 1 {
		found += fmt.Sprintf(", and in %d runs in all", f.Runs)
	}
	if f.Shrunk != f.Found {
		found += fmt.Sprintf("; shrunk to %s", f.Shrunk)
	}
	lines = append(lines, found)
	if f.OutOfTime && r.Interrupted {
		lines = append(lines, "shrinking was cut short by the interruption")
	} else if f.OutOfTime {
		lines = append(lines, fmt.Sprintf("shrinking used up its share of %s; --shrink-time allows more", r.options.ShrinkTime))
	}
	if f.Edited != "" {
		lines = append(lines, f.Edited+" has been edited, so it was left as it is")
	}
	return append(lines, "its log is "+f.LogFile)
}

// coverage says plainly how much of the sweep a search that did not fail has made.
func (r *Result) coverage() string {
	sweep := "the sweep of single departures and variations"
	if shard := r.options.Shard; shard.Count > 1 {
		sweep = fmt.Sprintf("shard %d/%d of %s", shard.Index, shard.Count, sweep)
	}
	if r.Swept == r.Sweep {
		return "that is all of " + sweep
	}
	// The sweep has each generation to itself for its head start, and two thirds of it afterwards.
	needed := 1 + r.Sweep
	if r.Sweep > headStart {
		needed += (r.Sweep-headStart)/2 + largestGeneration
	}
	return fmt.Sprintf("that is only %d%% of %s: %d were not tried, and %d runs would cover them",
		100*r.Swept/r.Sweep, sweep, r.Sweep-r.Swept, needed)
}

func (r *Result) summary() []string {
	rounded := func(d time.Duration) time.Duration { return d.Round(10 * time.Millisecond) }
	made := fmt.Sprintf("explored %s in %s", words.Count(r.Runs, "run"), rounded(r.Elapsed-r.Shrinking))
	if random := r.Runs - r.Swept - 1; r.Sweep > 0 || random > 0 {
		made += fmt.Sprintf(": the plain one, %d of the sweep's %d, and %d at random", r.Swept, r.Sweep, random)
	} else if len(r.Failures) > 0 {
		made += ": the plain one does not pass, so fix or waive that first"
	}
	lines := []string{made}
	if r.Sweep > 0 && len(r.Failures) == 0 {
		lines = append(lines, r.coverage())
	}
	if len(r.Failures)+len(r.Warnings) > 0 {
		lines = append(lines, fmt.Sprintf("%s and %s, confirmed and shrunk in %s",
			words.Count(len(r.Failures), "failure"), words.Count(len(r.Warnings), "warning"), rounded(r.Shrinking)))
	}
	for _, accepted := range r.Accepted {
		if accepted.Gone {
			lines = append(lines, "gone: "+accepted.File+" no longer fails; keep it as a regression test")
		} else {
			lines = append(lines, fmt.Sprintf("accepted, and seen in %s: %s", words.Count(accepted.Runs, "run"), accepted.File))
		}
	}
	if r.Interrupted {
		lines = append(lines, "the search was interrupted")
	}
	lines = slices.Concat(lines, tallied("departures tried", r.Tried), tallied("variations tried", r.Varied))
	if r.Sweep > 0 {
		lines = append(lines, r.Reach.lines()...)
	}
	for _, note := range []struct {
		runs int
		text string
	}{
		{r.IdleRuns, "had a fault or departure that never took effect"},
		{r.Unplayable, "had a step that could not be carried out, such as: " + words.Shorten(r.FirstUnplayable, 300)},
		{r.Refused, "had an input or a step that the server refused"},
		{r.Inconclusive, "could not be judged"},
	} {
		if note.runs > 0 {
			lines = append(lines, words.Count(note.runs, "run")+" "+note.text)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Unjudged)) {
		alike := r.Unjudged[name]
		lines = append(lines, fmt.Sprintf("  %s %d, such as: %s", name, alike.Runs, words.Shorten(alike.First, 300)))
	}
	return append(lines, r.unusedLines()...)
}

func tallied(lead string, counts map[string]int) []string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", kind, counts[kind]))
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{lead + ": " + strings.Join(parts, ", ")}
}
