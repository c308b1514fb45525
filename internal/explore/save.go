package explore

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reconsim/reconsim/internal/text/wholefile"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

var unfitForNames = regexp.MustCompile(`[^\pL\pN_]+`)

// save adds a failure to the result, and writes its scenario and log.
// Their names come from the scenario and the cause, so shards that find the same bug agree on them.
func (s *search) save(failure *Failure, sc *scenarios.Scenario, log *replay.Log) error {
	failure.report, failure.Shrunk = reportOf(failure.Finding, log), sizeOf(sc)
	failure.Finding = failure.report.Findings[0].Finding
	s.result.Failures = append(s.result.Failures, failure)
	text, err := sc.YAML()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.options.Out, 0o777); err != nil {
		return err
	}
	name := strings.Trim(unfitForNames.ReplaceAllString(words.Shorten(sc.Name, 40)+"-"+words.Shorten(failure.Finding.Name, 40), "-"), "-")
	stem := filepath.Join(s.options.Out, fmt.Sprintf("%s-%08x", name, uint32(s.id+hash(symptom(failure.Finding)))))
	failure.File, failure.LogFile = stem+".yaml", stem+".jsonl"
	if err := wholefile.Write(failure.LogFile, func(w io.Writer) error {
		_, err := log.WriteTo(w)
		return err
	}); err != nil {
		return err
	}
	return wholefile.Write(failure.File, func(w io.Writer) error {
		_, err := w.Write(append([]byte(preamble(failure, sc)), text...))
		return err
	})
}

// preamble is the comment that says what a saved scenario shows.
func preamble(failure *Failure, sc *scenarios.Scenario) string {
	lines := []string{failure.Finding.Name + ": " + failure.Finding.Message, ""}
	if len(sc.Schedule) == 0 {
		lines = append(lines, "It needs no departure from the plain run.")
	} else {
		lines = append(lines, "The schedule below departs from the plain run:")
		for _, departure := range sc.Schedule {
			lines = append(lines, "  - "+departure.String())
		}
	}
	lines = append(lines, "", fmt.Sprintf("Found by exploring %s, and shrunk from %s.", sc.Name, failure.Found))
	var comment strings.Builder
	for _, line := range lines {
		comment.WriteString(strings.TrimSpace("# "+words.Printable(line)) + "\n")
	}
	return comment.String()
}

// String gives a form such as "5 steps, 2 objects and 1 departure".
func (s Size) String() string {
	return fmt.Sprintf("%s, %s and %s", words.Count(s.Steps, "step"), words.Count(s.Objects, "object"), words.Count(s.Departures, "departure"))
}
