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

// Summary ends the report of several runs: those that did not pass, once more, and the counts.
func Summary(w io.Writer, results []Result, colored bool) {
	t := terminal{w, colored}
	_, c := label(Overall(results))
	t.line(t.paint(bold+";"+c, tally(results)))
	nameWidth, outcomeWidth := 0, 0
	failures := slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Outcome == replay.Passed })
	for _, r := range failures {
		nameWidth, outcomeWidth = max(nameWidth, width(r.title())), max(outcomeWidth, len(r.Outcome))
	}
	for _, r := range failures {
		_, c := label(r.Outcome)
		t.line("  ", t.paint(c, pad(string(r.Outcome), outcomeWidth)), "  ", t.paint(plain, pad(r.title(), nameWidth)), "  ", t.paint(plain, r.about()))
	}
}

func (r Result) title() string { return cmp.Or(r.Path, r.Name) }

func countOutcomes(results []Result) map[replay.Outcome]int {
	counts := map[replay.Outcome]int{}
	for _, r := range results {
		counts[r.Outcome]++
	}
	return counts
}

// tally gives "5 scenarios: 4 passed, 1 violated".
func tally(results []Result) string {
	var parts []string
	counts := countOutcomes(results)
	for _, outcome := range slices.Backward(outcomesByWeight) {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], outcome))
		}
	}
	return strings.TrimSuffix(words.Count(len(results), "scenario")+": "+strings.Join(parts, ", "), ": ")
}
