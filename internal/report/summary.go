package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// Overall returns the outcome of several runs: invalid input first, since then not everything
// was run; then nondeterminism, a violation, an inconclusive run. No runs at all are invalid.
func Overall(results []Result) replay.Outcome {
	for _, outcome := range outcomesByWeight {
		if slices.ContainsFunc(results, func(r Result) bool { return r.Outcome == outcome }) {
			return outcome
		}
	}
	return replay.Invalid
}

var outcomesByWeight = []replay.Outcome{replay.Invalid, replay.Nondeterministic, replay.Violated, replay.Inconclusive, replay.Passed}

// Summary ends the report of several runs: the counts, and once more those that did not pass or that warned.
func Summary(w io.Writer, results []Result, colored bool) {
	t := terminal{w, colored}
	_, c := label(Overall(results))
	t.line(t.paint(bold+";"+c, tally(results)))
	type line struct {
		outcome      replay.Outcome
		title, about string
	}
	var failures, warnings []line
	for _, r := range results {
		if r.Outcome != replay.Passed {
			failures = append(failures, line{r.Outcome, r.title(), r.about()})
		}
		for _, warning := range r.Warnings {
			warnings = append(warnings, line{replay.Warned, r.title(), warning.Name})
		}
	}
	lines, nameWidth, outcomeWidth := slices.Compact(append(failures, warnings...)), 0, 0
	for _, l := range lines {
		nameWidth, outcomeWidth = max(nameWidth, width(l.title)), max(outcomeWidth, len(l.outcome))
	}
	for _, l := range lines {
		_, c := label(l.outcome)
		t.line("  ", t.paint(c, pad(string(l.outcome), outcomeWidth)), "  ", t.paint(plain, pad(l.title, nameWidth)), "  ", t.paint(plain, l.about))
	}
}

func (r Result) onlyWarns() bool { return r.Outcome == replay.Passed && len(r.Warnings) > 0 }

func (r Result) title() string { return cmp.Or(r.Path, r.Name) }

func countOutcomes(results []Result) map[replay.Outcome]int {
	counts := map[replay.Outcome]int{}
	for _, r := range results {
		counts[r.Outcome]++
	}
	return counts
}

// tally gives "5 scenarios: 4 passed, 1 violated; 2 warnings".
func tally(results []Result) string {
	var parts []string
	counts := countOutcomes(results)
	for _, outcome := range slices.Backward(outcomesByWeight) {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
	}
	text, warnings := strings.TrimSuffix(words.Count(len(results), "scenario")+": "+strings.Join(parts, ", "), ": "), 0
	for _, r := range results {
		warnings += len(r.Warnings)
	}
	if warnings > 0 {
		text += "; " + words.Count(warnings, "warning")
	}
	return text
}
