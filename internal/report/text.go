package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// Text writes the report of one run for a terminal.
func Text(w io.Writer, log *replay.Log, opts Options) {
	h := newHistory(log)
	if opts.Verbose && len(log.Events) > 0 {
		h.trace(terminal{w, opts.Color}, true)
		fmt.Fprintln(w)
	}
	h.result(opts).Text(w, opts.Color)
}

// Text writes the short report for a terminal.
func (r Result) Text(w io.Writer, colored bool) {
	t, r := terminal{w, colored}, r.abbreviated()
	switch {
	case r.Outcome == replay.Passed:
		t.passed(r)
	case len(r.Findings) == 0:
		t.headline(r.Outcome, r.Name, "")
	default:
		for i, finding := range r.Findings {
			if i > 0 {
				t.line()
			}
			t.finding(r, finding)
		}
	}
	if len(r.Unfinished) > 0 && r.Outcome != replay.Passed {
		t.line()
	}
	for _, line := range r.Unfinished {
		t.line("  ", t.paint(yellow, line))
	}
	for _, warning := range r.Warnings {
		t.line()
		t.finding(r, warning)
	}
	if r.Command != "" {
		t.line()
		t.line("  ", t.paint(bold, r.Command))
	}
}

func (r Result) plainText() string {
	var text strings.Builder
	r.Text(&text, false)
	return text.String()
}

// label is the word that a report of the outcome starts with.
func label(outcome replay.Outcome) (string, color) {
	switch outcome {
	case replay.Passed:
		return "PASS", green
	case replay.Violated:
		return "FAIL", red
	case replay.Invalid:
		return "INVALID", red
	case replay.Warned:
		return "WARN", yellow
	}
	return strings.ToUpper(string(outcome)), yellow
}

func (t terminal) headline(outcome replay.Outcome, name, about string) {
	word, c := label(outcome)
	if name != "" && about != "" {
		name += ": "
	}
	t.line(t.paint(bold+";"+c, word), " ", t.paint(bold, name+about))
}

// about names what decided the outcome.
func (r Result) about() string {
	switch {
	case len(r.Findings) == 0:
		return ""
	case r.Outcome == replay.Passed:
		return "known failure " + r.Findings[0].Name
	}
	return r.Findings[0].Name
}

// reason gives the deciding finding on one line.
func (r Result) reason() string {
	if len(r.Findings) == 0 {
		return exercised(r.Stats)
	}
	return words.Printable(strings.TrimPrefix(r.about()+": "+r.Findings[0].Message, ": "))
}

func (t terminal) passed(r Result) {
	t.headline(r.Outcome, r.Name, r.about())
	if len(r.Findings) > 0 {
		t.block("  ", plain, r.Findings[0].Message)
	}
	if r.Path != "" {
		t.line("  ", t.paint(faint, "from "+r.Path))
	}
	t.line("  ", t.paint(plain, exercised(r.Stats)))
	if text := judged(r.Stats); text != "" {
		t.line("  ", t.paint(faint, text))
	}
}

// judged says how often each invariant had something to judge.
func judged(stats replay.Stats) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(stats.Judged)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, stats.Judged[name]))
	}
	if len(parts) == 0 {
		return ""
	}
	return "times judged: " + strings.Join(parts, ", ")
}

func (t terminal) finding(r Result, finding Finding) {
	outcome, about := cmp.Or(finding.Outcome, r.Outcome), finding.Name
	if about == string(outcome) {
		about = ""
	}
	t.headline(outcome, r.Name, about)
	t.block("  ", plain, finding.Message)
	if finding.Place != "" {
		t.line("  ", t.paint(faint, "at "+string(finding.Place)))
	}
	if len(finding.Code) > 0 {
		t.line()
	}
	for _, pointer := range finding.Code {
		t.line("  ", t.paint(bold, pointer.place()+":"))
		t.line("    ", t.paint(plain, pointer.Text))
	}
	if len(finding.Rows) > 0 {
		t.line()
		columns := newTable(finding.Rows)
		for _, row := range finding.Rows {
			t.row(columns, row)
		}
	}
	if len(finding.Details) > 0 {
		t.line()
		t.block("  ", plain, strings.Join(finding.Details, "\n"))
	}
	if finding.Waiver != "" {
		t.line()
		t.line("  ", t.paint(faint, "If this is intended, add to the scenario:"))
		t.block("    ", plain, finding.Waiver)
	}
}
