// Package observers shows one run's events to its observers, and collects what they find.
// It is the machinery behind the public package invariants.
package observers

import (
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/replay"
)

// Set holds the log and the state that a run's observers share.
type Set struct {
	start    time.Time
	state    *replay.State
	reads    *reads.Index
	events   []*replay.Event
	entries  []*Entry
	findings []replay.Finding
	warnings []replay.Finding
	probing  bool
}

// Entry is one observer's place in a set.
type Entry struct {
	set     *Set
	name    string
	observe func(*Entry, *replay.Event)
	// level is the outcome of a finding that names none.
	level    replay.Outcome
	probes   bool
	judged   int
	finished bool
}

// New returns a set for a run that begins at start. Its caller folds each event into state before showing it.
func New(start time.Time, state *replay.State) *Set {
	s := &Set{start: start, state: state}
	s.reads = reads.NewIndex(s.Event)
	return s
}

// Add adds an observer. Unless probes is set, it sees nothing from the first probe on.
func (s *Set) Add(name string, probes bool, observe func(*Entry, *replay.Event)) *Entry {
	entry := &Entry{set: s, name: name, observe: observe, level: replay.Violated, probes: probes}
	s.entries = append(s.entries, entry)
	return entry
}

// Observe shows the next event to each observer.
func (s *Set) Observe(event *replay.Event) {
	s.events = append(s.events, event)
	s.probing = s.probing || event.Type == replay.Probed
	for _, entry := range s.entries {
		if !entry.finished && (entry.probes || !s.probing) {
			entry.observe(entry, event)
		}
	}
}

// Start returns the virtual time at which the run began.
func (s *Set) Start() time.Time { return s.start }

// State returns the cluster after the last event.
func (s *Set) State() *replay.State { return s.state }

// Events returns the log so far. It must not be changed.
func (s *Set) Events() []*replay.Event { return s.events }

// Event returns the latest event or an earlier one, or nil.
func (s *Set) Event(seq int) *replay.Event {
	if seq < 1 || seq > len(s.events) {
		return nil
	}
	return s.events[seq-1]
}

// Reads returns what the controllers have read so far.
func (s *Set) Reads() *reads.Index { return s.reads }

// Findings returns the failures so far, at most one for each observer.
func (s *Set) Findings() []replay.Finding { return s.findings }

// Warnings returns the findings that do not fail the run.
func (s *Set) Warnings() []replay.Finding { return s.warnings }

// Judged says how often each observer has had something to judge.
func (s *Set) Judged() map[string]int {
	judged := make(map[string]int, len(s.entries))
	for _, entry := range s.entries {
		judged[entry.name] += entry.judged
	}
	return judged
}

// Set returns the set that the entry is in.
func (e *Entry) Set() *Set { return e.set }

// Lower makes the observer's finding a warning.
func (e *Entry) Lower() { e.level = replay.Warned }

// Judged records that the observer had something to judge.
func (e *Entry) Judged() { e.judged++ }

// Fail completes and records the observer's finding, unless it has one already.
func (e *Entry) Fail(finding replay.Finding) {
	if e.finished {
		return
	}
	e.finished = true
	finding.Name, finding.Event = e.name, len(e.set.events)
	if finding.Outcome == "" {
		finding.Outcome = e.level
	}
	finding.Evidence = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(finding.Evidence))), func(seq int) bool { return seq <= 0 })
	if finding.Outcome == replay.Warned {
		e.set.warnings = append(e.set.warnings, finding)
	} else {
		e.set.findings = append(e.set.findings, finding)
	}
}
