package report

import (
	"fmt"
	"html"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

var (
	annotationText     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	annotationProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Annotations writes a GitHub Actions error annotation for each run that did not pass.
func Annotations(w io.Writer, results []Result) {
	property := func(text string) string { return annotationProperty.Replace(words.Printable(text)) }
	for _, r := range results {
		if r.Outcome == replay.Passed {
			continue
		}
		place := ""
		if r.Path != "" {
			place = fmt.Sprintf("file=%s,line=%d,", property(filepath.ToSlash(r.Path)), max(r.Line, 1))
		}
		title, text, _ := strings.Cut(strings.TrimSpace(r.plainText()), "\n")
		fmt.Fprintf(w, "::error %stitle=%s::%s\n", place, property(title), annotationText.Replace(text))
	}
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
			row := fmt.Sprintf("| %s | %s | %s |\n", word, markdownText(r.Name), markdownText(words.Shorten(r.reason(), 300)))
			report := ""
			if outcome != replay.Passed {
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
