package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"html"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reconsim/reconsim/internal/words"
	"github.com/reconsim/reconsim/replay"
)

// JSON writes the results as one document.
func JSON(w io.Writer, results []Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	outcome := Overall(results)
	return encoder.Encode(struct {
		Version   int                    `json:"version"`
		Outcome   replay.Outcome         `json:"outcome"`
		ExitCode  int                    `json:"exitCode"`
		Counts    map[replay.Outcome]int `json:"counts"`
		Scenarios []Result               `json:"scenarios"`
	}{1, outcome, outcome.ExitCode(), countOutcomes(results), append([]Result{}, results...)})
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite struct {
		junitCounts
		Cases []junitCase `xml:"testcase"`
	} `xml:"testsuite"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes the results as JUnit XML. A violation is a failure, and any other outcome
// but a pass is an error: nothing is marked as skipped, which a dashboard would show as green.
func JUnit(w io.Writer, results []Result) error {
	var suites junitSuites
	counts, seconds := junitCounts{Name: "reconsim", Tests: len(results)}, 0.0
	for _, r := range results {
		test := junitCase{Name: words.Printable(r.Name), Class: words.Printable(r.place()), File: r.Path, Time: fmt.Sprintf("%.3f", r.Seconds)}
		problem := &junitProblem{Type: string(r.Outcome), Message: r.reason(), Text: r.plainText()}
		switch r.Outcome {
		case replay.Passed:
			test.Output = problem.Text
		case replay.Violated:
			test.Failure = problem
			counts.Failures++
		default:
			test.Error = problem
			counts.Errors++
		}
		seconds += r.Seconds
		suites.Suite.Cases = append(suites.Suite.Cases, test)
	}
	counts.Time = fmt.Sprintf("%.3f", seconds)
	suites.junitCounts, suites.Suite.junitCounts = counts, counts
	document, err := xml.MarshalIndent(suites, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, document)
	}
	return err
}

// reason gives the deciding finding on one line.
func (r Result) reason() string {
	if len(r.Findings) == 0 {
		return exercised(r.Stats)
	}
	return words.Printable(r.about() + ": " + r.Findings[0].Message)
}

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
