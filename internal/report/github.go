package report

import (
	"fmt"
	"html"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

var (
	annotationText     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	annotationProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations writes GitHub Actions annotations: an error for each failure, and a warning for each warning.
// Each is put on the scenario, and on the controller's line if locate knows that file's path in the repository.
func Annotations(w io.Writer, results []Result, locate func(file string) string) {
	for _, r := range results {
		for i, part := range r.parts() {
			line := 1
			if i == 0 {
				line = max(r.Line, 1)
			}
			annotate(w, part, r.Path, strconv.Itoa(line))
			if len(part.Findings) == 0 || len(part.Findings[0].Code) == 0 {
				continue
			}
			source := part.Findings[0].Code[0].Source
			colon := max(strings.LastIndex(source, ":"), 0)
			if file := locate(source[:colon]); file != "" {
				annotate(w, part, file, source[colon+1:])
			}
		}
	}
}

// parts splits a result into one for each violation and each warning. Any other failure stays whole.
func (r Result) parts() (parts []Result) {
	part := func(outcome replay.Outcome, findings ...Finding) {
		parts = append(parts, Result{Name: r.Name, Outcome: outcome, Findings: findings, Command: r.Command})
	}
	switch {
	case r.Outcome == replay.Violated && len(r.Findings) > 0:
		for _, finding := range r.Findings {
			part(r.Outcome, finding)
		}
	case r.Outcome != replay.Passed:
		part(r.Outcome, r.Findings...)
	}
	for _, warning := range r.Warnings {
		part(replay.Warned, warning)
	}
	return parts
}

func annotate(w io.Writer, part Result, file, line string) {
	property := func(text string) string { return annotationProperty.Replace(words.Printable(text)) }
	level, place := "error", ""
	if part.Outcome == replay.Warned {
		level = "warning"
	}
	if file != "" {
		place = fmt.Sprintf("file=%s,line=%s,", property(filepath.ToSlash(file)), property(line))
	}
	title, text, _ := strings.Cut(strings.TrimSpace(part.plainText()), "\n")
	fmt.Fprintf(w, "::%s %stitle=%s::%s\n", level, place, property(title), annotationText.Replace(text))
}

// maxStepSummary stays under the 1 MiB past which GitHub drops a step's summary.
const maxStepSummary = 900 << 10

// StepSummary writes the results as Markdown for a GitHub Actions step summary.
func StepSummary(w io.Writer, results []Result) error {
	var table, reports strings.Builder
	fmt.Fprintf(&table, "### reconsim: %s\n\n| Outcome | Scenario | |\n|---|---|---|\n", tally(results))
	omitted := 0
	for _, outcome := range outcomesByWeight {
		for _, r := range results {
			if r.Outcome != outcome {
				continue
			}
			word, _ := label(outcome)
			about := r.reason()
			if r.onlyWarns() {
				word, _ = label(replay.Warned)
				about = r.Warnings[0].Name + ": " + r.Warnings[0].Message
			}
			row := fmt.Sprintf("| %s | %s | %s |\n", word, markdownText(r.Name), markdownText(words.Shorten(about, 300)))
			report := ""
			if outcome != replay.Passed || r.onlyWarns() {
				report = "\n<pre>\n" + html.EscapeString(words.Shorten(r.plainText(), 20_000)) + "</pre>\n"
			}
			if table.Len()+reports.Len()+len(row)+len(report) > maxStepSummary {
				omitted++
				continue
			}
			table.WriteString(row)
			reports.WriteString(report)
		}
	}
	if omitted > 0 {
		fmt.Fprintf(&table, "\nThere is no room here for %d more; see the step's output.\n", omitted)
	}
	_, err := io.WriteString(w, table.String()+reports.String())
	return err
}

var markdownMark = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~!#@$:]")

func markdownText(text string) string {
	return markdownMark.ReplaceAllStringFunc(words.Printable(text), func(mark string) string { return fmt.Sprintf("&#%d;", mark[0]) })
}
