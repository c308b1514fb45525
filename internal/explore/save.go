package explore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// save adds a failure or a warning to the result, and writes its scenario and log.
func (s *search) save(failure *Failure, sc *scenarios.Scenario, log *replay.Log) error {
	stem := s.stem(failure.Finding)
	failure.report, failure.Shrunk = reportOf(failure.Finding, log), sizeOf(sc)
	failure.Finding = failure.report.Findings[0].Finding
	if failure.Finding.Outcome == replay.Warned {
		s.result.Warnings = append(s.result.Warnings, failure)
	} else {
		s.result.Failures = append(s.result.Failures, failure)
	}
	failure.File, failure.LogFile = stem+".yaml", stem+".jsonl"
	if err := s.write(failure.File, preamble(failure, sc), sc); err != nil {
		return err
	}
	return wholefile.Write(failure.LogFile, func(w io.Writer) error {
		_, err := log.WriteTo(w)
		return err
	})
}

// stem comes from the scenario and the cause, so shards that find the same bug agree on its files' names.
func (s *search) stem(found replay.Finding) string {
	name := words.Shorten(s.base.Name, 40) + "-" + words.Shorten(found.Name, 40)
	name = strings.Trim(unfitForNames.ReplaceAllString(name, "-"), "-")
	return filepath.Join(s.options.Out, fmt.Sprintf("%s-%08x", name, uint32(s.id+hash(symptom(found)))))
}

func (s *search) write(path, comment string, sc *scenarios.Scenario) error {
	text, err := sc.YAML()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.options.Out, 0o777); err != nil {
		return err
	}
	return wholefile.Write(path, func(w io.Writer) error {
		_, err := w.Write(append([]byte(comment), text...))
		return err
	})
}

// announce tells of a new suspect, and saves it as it is, so that a search that is killed loses nothing.
func (s *search) announce(one *suspect) error {
	sc, err := s.asFile(one.trial)
	if err != nil {
		return err
	}
	one.draft = s.stem(one.Finding) + ".unshrunk.yaml"
	comment := "# A run that broke " + words.Printable(one.Finding.Name) + ". The search replaces this file once it has shrunk it.\n"
	if err := s.write(one.draft, comment, sc); err != nil || s.options.Found == nil {
		return err
	}
	log, err := replay.ReadLog(bytes.NewReader(one.log))
	if err != nil { // There is none, so only the scenario can tell which values are secret.
		log = &replay.Log{Header: replay.Header{Scenario: s.text}}
	}
	found := *one.Failure
	found.File, found.Finding = one.draft, redacted(one.Finding, log)
	s.options.Found(found)
	return nil
}

func (s *search) removeDrafts() error {
	for _, one := range s.suspects {
		if err := os.Remove(one.draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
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
