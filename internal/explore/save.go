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
func (s *search) save(failure *Failure, sc *scenarios.Scenario, log, faultFree *replay.Log) (err error) {
	stem := s.stem(failure.Finding)
	failure.report, failure.Shrunk = reportOf(failure.Finding, log, faultFree), sizeOf(sc)
	failure.Finding, failure.Code = failure.report.Findings[0].Finding, failure.report.Findings[0].Code
	if failure.Finding.Outcome == replay.Warned {
		s.result.Warnings = append(s.result.Warnings, failure)
	} else {
		s.result.Failures = append(s.result.Failures, failure)
	}
	if failure.File, err = s.write(stem, preamble(failure, sc), sc); err != nil {
		return err
	}
	if failure.File != stem+".yaml" {
		failure.Edited = stem + ".yaml"
	}
	failure.LogFile = strings.TrimSuffix(failure.File, ".yaml") + ".jsonl"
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

// maxCopies bounds the edited files of one name that a new one steps aside for.
const maxCopies = 1000

// write saves a scenario under the first name from stem that no edited file has.
func (s *search) write(stem string, comment []string, sc *scenarios.Scenario) (path string, err error) {
	if err := os.MkdirAll(s.options.Out, 0o777); err != nil {
		return "", err
	}
	path = stem + ".yaml"
	for n := 2; edited(path); n++ {
		if path = fmt.Sprintf("%s-%d.yaml", stem, n); n > maxCopies {
			return "", fmt.Errorf("cannot write %s.yaml: it and %d files named after it are not the search's own", stem, maxCopies-1)
		}
	}
	body, err := referring(sc, s.references(), path)
	if err != nil {
		return "", err
	}
	var text []byte
	for _, line := range comment {
		text = append(text, strings.TrimSpace("# "+words.Printable(line))+"\n"...)
	}
	return path, wholefile.Write(path, func(w io.Writer) error {
		_, err := w.Write(stamped(append(text, body...)))
		return err
	})
}

const stampStart = "# A search may replace this file until it is edited. Checksum: "

// stamped adds the last line by which a search knows a file that is still as it was written.
func stamped(text []byte) []byte {
	return fmt.Appendf(bytes.Clone(text), "%s%08x\n", stampStart, uint32(hash(string(text))))
}

// edited reports whether there is something at path other than a file as a search wrote it.
func edited(path string) bool {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	if wholefile.Special(path) {
		return true
	}
	text, err := os.ReadFile(path)
	stamp := bytes.LastIndex(text, []byte(stampStart))
	return err != nil || stamp < 0 || !bytes.Equal(stamped(text[:stamp]), text)
}

// announce tells of a new suspect, and saves it as it is, so that a search that is killed loses nothing.
func (s *search) announce(one *suspect) (err error) {
	comment := []string{"A run that broke " + one.Finding.Name + ", before it was confirmed or shrunk."}
	if one.draft, err = s.write(s.stem(one.Finding)+".unshrunk", comment, s.asFile(one.trial)); err != nil || s.options.Found == nil {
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
		if edited(one.draft) {
			continue
		}
		if err := os.Remove(one.draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// preamble is the comment that says what a saved scenario shows.
func preamble(failure *Failure, sc *scenarios.Scenario) []string {
	lines := []string{failure.Finding.Name + ": " + failure.Finding.Message}
	for _, other := range failure.Also {
		lines = append(lines, fmt.Sprintf("Also seen as %s (%s): %s", other.Name, symptomID(other), other.Message))
	}
	lines = append(lines, "")
	for _, change := range failure.Changes {
		lines = append(lines, "What the search changed: "+change+".")
	}
	if len(sc.Schedule)+len(failure.Changes) == 0 {
		lines = append(lines, "It needs no departure from the plain run.")
	} else if len(sc.Schedule) > 0 {
		lines = append(lines, "The schedule below departs from the plain run:")
		for _, departure := range sc.Schedule {
			lines = append(lines, "  - "+departure.String())
		}
	}
	return append(lines, "", fmt.Sprintf("Found by exploring %s, and shrunk from %s.", sc.Name, failure.Found))
}

// String gives a form such as "5 steps, 2 objects and 1 departure".
func (s Size) String() string {
	return fmt.Sprintf("%s, %s and %s", words.Count(s.Steps, "step"), words.Count(s.Objects, "object"), words.Count(s.Departures, "departure"))
}
