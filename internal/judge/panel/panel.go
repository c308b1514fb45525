// Package panel shows one run's events to its observers, and collects what they find.
// It is the machinery behind the public package invariants.
package panel

import (
	"slices"
	"time"

	"github.com/reconsim/reconsim/replay"
)

// Panel holds the log and the state that a run's observers share.
type Panel struct {
	start    time.Time
	state    replay.State
	events   []*replay.Event
	seats    []*Seat
	findings []replay.Finding
	probing  bool
}

// Seat is one observer's place on a panel.
type Seat struct {
	panel    *Panel
	name     string
	observe  func(*Seat, *replay.Event)
	probes   bool
	judged   int
	finished bool
}

// New returns a panel for a run that begins at start.
func New(start time.Time) *Panel { return &Panel{start: start} }

// Add seats an observer. Unless probes is set, it sees nothing from the first probe on.
func (p *Panel) Add(name string, probes bool, observe func(*Seat, *replay.Event)) {
	p.seats = append(p.seats, &Seat{panel: p, name: name, observe: observe, probes: probes})
}

// Observe shows the next event to each observer.
func (p *Panel) Observe(event *replay.Event) {
	p.events = append(p.events, event)
	p.state.Apply(event)
	p.probing = p.probing || event.Type == replay.Probed
	for _, seat := range p.seats {
		if !seat.finished && (seat.probes || !p.probing) {
			seat.observe(seat, event)
		}
	}
}

// Start returns the virtual time at which the run began.
func (p *Panel) Start() time.Time { return p.start }

// State returns the cluster after the last event.
func (p *Panel) State() *replay.State { return &p.state }

// Events returns the log so far. It must not be changed.
func (p *Panel) Events() []*replay.Event { return p.events }

// Findings returns the failures so far, at most one for each observer.
func (p *Panel) Findings() []replay.Finding { return p.findings }

// Judged says how often each observer has had something to judge.
func (p *Panel) Judged() map[string]int {
	judged := make(map[string]int, len(p.seats))
	for _, seat := range p.seats {
		judged[seat.name] += seat.judged
	}
	return judged
}

// Panel returns the panel that the seat is on.
func (s *Seat) Panel() *Panel { return s.panel }

// Judged records that the observer had something to judge.
func (s *Seat) Judged() { s.judged++ }

// Fail completes and records the observer's finding, unless it has one already.
func (s *Seat) Fail(finding replay.Finding) {
	if s.finished {
		return
	}
	s.finished = true
	finding.Name, finding.Event = s.name, len(s.panel.events)
	if finding.Outcome == "" {
		finding.Outcome = replay.Violated
	}
	finding.Evidence = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(finding.Evidence))), func(seq int) bool { return seq <= 0 })
	s.panel.findings = append(s.panel.findings, finding)
}
