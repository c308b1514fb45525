package report

import (
	"encoding/xml"
	"fmt"
	"io"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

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
	Name     string        `xml:"name,attr"`
	Class    string        `xml:"classname,attr"`
	File     string        `xml:"file,attr,omitempty"`
	Time     string        `xml:"time,attr"`
	Failure  *junitProblem `xml:"failure"`
	Error    *junitProblem `xml:"error"`
	Output   string        `xml:"system-out,omitempty"`
	Warnings string        `xml:"system-err,omitempty"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes the results as JUnit XML. A violation is a failure, and any other outcome
// but a pass is an error: nothing is marked as skipped, which a dashboard would show as green.
// Warnings are listed in system-err.
func JUnit(w io.Writer, results []Result) error {
	var suites junitSuites
	counts, seconds := junitCounts{Name: "reconsim", Tests: len(results)}, 0.0
	for _, r := range results {
		test := junitCase{Name: words.Printable(r.Name), Class: words.Printable(r.title()), File: r.Path, Time: fmt.Sprintf("%.3f", r.Seconds)}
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
		for _, warning := range r.Warnings {
			test.Warnings += words.Printable("WARN "+warning.Name+": "+warning.Message) + "\n"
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
