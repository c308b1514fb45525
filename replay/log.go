package replay

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"time"
)

// FormatVersion is the version of the log format that this release writes.
const FormatVersion = 1

// Header is the first line of a log. With it, a log stands alone.
type Header struct {
	Version int `json:"version"`
	// Runtime is "stock", or "exact" for a run under the patched Go runtime.
	Runtime string `json:"runtime"`
	// Name is the scenario's name.
	Name string `json:"name"`
	// Start is the virtual time at which the run began.
	Start time.Time `json:"start"`
	// Secrets says that the log holds Secret values from the scenario, if it does.
	Secrets string `json:"secrets,omitempty"`
	// Scenario is the scenario that ran, with its files read in and its seed and settings applied.
	Scenario json.RawMessage `json:"scenario"`
}

// Log is a whole run.
type Log struct {
	Header Header
	// Events[i] has Seq i+1.
	Events []*Event
	// Truncated is set if the log was cut short, and so has no verdict.
	Truncated bool
}

// Event returns the event with that Seq, or nil.
func (l *Log) Event(seq int) *Event {
	if seq < 1 || seq > len(l.Events) {
		return nil
	}
	return l.Events[seq-1]
}

// StateAt returns the cluster just after the event with that Seq.
func (l *Log) StateAt(seq int) *State {
	state := &State{}
	for _, event := range l.Events[:min(max(seq, 0), len(l.Events))] {
		state.Apply(event)
	}
	return state
}

// Verdict returns the run's verdict, or nil if the log ends before it.
func (l *Log) Verdict() *Verdict {
	if last := l.Event(len(l.Events)); last != nil {
		return last.Verdict
	}
	return nil
}

// FirstDifference returns the Seq of the first event in which two logs differ, or 0 if there
// is none. Headers, the places of code, warnings, a failed expect's details and how often checks
// judged are not compared, and a truncated log is compared as far as it goes.
func FirstDifference(a, b *Log) int {
	if len(a.Events) > len(b.Events) {
		a, b = b, a
	}
	var stateA, stateB State
	for i, event := range a.Events {
		if !sameJSON(pack(&stateA, event), pack(&stateB, b.Events[i])) {
			return i + 1
		}
	}
	if len(a.Events) == len(b.Events) || a.Truncated {
		return 0
	}
	return len(a.Events) + 1
}

// sameJSON compares what two lines hold once they have been written and read again.
func sameJSON(a, b eventLine) bool {
	textA, errA := placeless(a)
	textB, errB := placeless(b)
	if errA != nil || errB != nil {
		return false
	}
	if bytes.Equal(textA, textB) {
		return true
	}
	// Invalid UTF-8 is spelled one way when first written, and another after being read.
	var readA, readB eventLine
	return decode(textA, &readA) == nil && decode(textB, &readB) == nil && reflect.DeepEqual(readA, readB)
}

var lineNumber = regexp.MustCompile(`\.go:\d+`)

// placeless encodes a line without where in its code a controller was, since moving code changes no behaviour.
func placeless(line eventLine) ([]byte, error) {
	if line.Call != nil {
		call := *line.Call
		call.Source, call.CalledFrom, line.Call = "", "", &call
	}
	if line.Verdict != nil { // These follow from the events, and from which checks a release has.
		verdict := *line.Verdict
		verdict.Stats.Judged, verdict.Warnings, line.Verdict = nil, nil, &verdict
		verdict.Findings = slices.Clone(verdict.Findings)
		for i, finding := range verdict.Findings {
			if finding.Name == "expect" { // An older log words them as a diff.
				verdict.Findings[i].Details = nil
			}
		}
	}
	if line.Baseline != nil { // An older log has neither ExpiresAt nor Spares.
		baseline := *line.Baseline
		baseline.Endings, line.Baseline = maps.Clone(baseline.Endings), &baseline
		for id, ending := range baseline.Endings {
			if ending != nil {
				baseline.Endings[id] = new(*ending)
				baseline.Endings[id].ExpiresAt, baseline.Endings[id].Spares = 0, 0
			}
		}
	}
	text, err := json.Marshal(line)
	if line.Stack != nil || line.Verdict != nil {
		text = lineNumber.ReplaceAll(text, []byte(".go"))
	}
	return text, err
}
