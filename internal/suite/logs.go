package suite

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/runtime/exact"
	"github.com/reconsim/reconsim/replay"
)

// LogVariable names the folder to which logs and timelines are written.
const LogVariable = "RECONSIM_LOGS"

// log returns the log so far, with a verdict. With no finding, that says only that the simulator found nothing.
func (c *Cluster) log(name string, finding *replay.Finding) *replay.Log {
	log := &replay.Log{
		Header: replay.Header{Version: replay.FormatVersion, Runtime: "stock", Name: name, Start: c.suite.session.Start()},
		Events: slices.Clip(c.live.Events()),
	}
	if exact.Active() {
		log.Header.Runtime = "exact"
	}
	log.Header.Scenario, _ = json.Marshal(c.scenario) // It was loaded, and so can be written.
	verdict := &replay.Verdict{Outcome: replay.Passed, Stats: report.Tally(log)}
	if finding != nil && finding.Outcome == replay.Warned {
		verdict.Warnings = []replay.Finding{*finding}
	} else if finding != nil {
		verdict.Outcome, verdict.Findings = finding.Outcome, []replay.Finding{*finding}
	}
	end := &replay.Event{
		Seq: len(log.Events) + 1, At: log.Events[len(log.Events)-1].At, Type: replay.Finished, Verdict: verdict,
	}
	log.Events = append(log.Events, end)
	return log
}

var notInFileNames = regexp.MustCompile(`[^\pL\pN]+`)

const longestFileName = 60

// save writes the log and, for a failure, a timeline, if they were asked for. It returns their path without its ending.
func (c *Cluster) save(name string, failure *replay.Finding) (path string, err error) {
	if c.suite.LogFolder == "" {
		return "", nil
	}
	file := []rune(strings.Trim(notInFileNames.ReplaceAllString(name, "-"), "-"))
	if len(file) > longestFileName { // The end of a spec's name is its own, and the start its containers'.
		file = file[len(file)-longestFileName:]
	}
	path = fmt.Sprintf("%s-%d", strings.TrimLeft(string(file), "-"), c.number)
	if failure != nil {
		path += fmt.Sprintf("-%d", failure.Event)
	}
	if path, err = filepath.Abs(filepath.Join(c.suite.LogFolder, path)); err != nil {
		return "", err
	}
	if err := os.MkdirAll(c.suite.LogFolder, 0o777); err != nil {
		return "", err
	}
	log := c.log(name, failure)
	var lines, page bytes.Buffer
	_, err = log.WriteTo(&lines)
	if err = errors.Join(err, os.WriteFile(path+".jsonl", lines.Bytes(), 0o666)); err != nil || failure == nil {
		return path, err
	}
	return path, errors.Join(report.HTML(&page, log, report.Options{}), os.WriteFile(path+".html", page.Bytes(), 0o666))
}
