package invariants

import (
	"slices"
	"time"

	"github.com/reconsim/reconsim/replay"
)

// Invariant is a promise about a run, judged from its log alone.
type Invariant struct {
	Name string
	// New makes the observer for one run.
	New func() Observer
	// AllowIdle lets a run pass although the invariant had nothing to judge.
	AllowIdle bool
	// Probes makes the observer see the probes that follow the final settling, too.
	Probes bool
}

// Observer is called once for each event, in order, after the event's changes are in the state.
type Observer func(run *Run, event *replay.Event)

// Run is what an observer knows of the run so far, and where it reports.
type Run struct {
	panel    *Panel
	name     string
	observe  Observer
	probes   bool
	judged   int
	finished bool
}

// State returns the cluster after the current event.
func (r *Run) State() *replay.State { return &r.panel.state }

// Event returns the current event or an earlier one, or nil.
func (r *Run) Event(seq int) *replay.Event {
	if seq < 1 || seq > len(r.panel.events) {
		return nil
	}
	return r.panel.events[seq-1]
}

// Events returns the log so far, ending with the current event. It must not be changed.
func (r *Run) Events() []*replay.Event { return r.panel.events }

// Start returns the virtual time at which the run began.
func (r *Run) Start() time.Time { return r.panel.start }

// Judged records that the invariant had something to judge.
func (r *Run) Judged() { r.judged++ }

// Fail reports a violation. Name, Event and an empty Outcome are filled in, and Evidence is
// put in order without its zeros. The observer is not called again.
func (r *Run) Fail(finding replay.Finding) {
	if r.finished {
		return
	}
	r.finished = true
	finding.Name, finding.Event = r.name, len(r.panel.events)
	if finding.Outcome == "" {
		finding.Outcome = replay.Violated
	}
	finding.Evidence = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(finding.Evidence))), func(seq int) bool { return seq <= 0 })
	r.panel.findings = append(r.panel.findings, finding)
}

// Panel judges one run's events against several invariants.
type Panel struct {
	start    time.Time
	state    replay.State
	events   []*replay.Event
	runs     []*Run
	findings []replay.Finding
	probing  bool
}

// NewPanel returns a panel for a run that begins at start.
func NewPanel(start time.Time, invariants ...Invariant) *Panel {
	panel := &Panel{start: start}
	for _, invariant := range invariants {
		panel.runs = append(panel.runs, &Run{panel: panel, name: invariant.Name, observe: invariant.New(), probes: invariant.Probes})
	}
	return panel
}

// Observe shows the next event to each invariant.
func (p *Panel) Observe(event *replay.Event) {
	p.events = append(p.events, event)
	p.state.Apply(event)
	p.probing = p.probing || event.Type == replay.Probed
	for _, run := range p.runs {
		if !run.finished && (run.probes || !p.probing) {
			run.observe(run, event)
		}
	}
}

// State returns the cluster after the last event.
func (p *Panel) State() *replay.State { return &p.state }

// Events returns the log so far. It must not be changed.
func (p *Panel) Events() []*replay.Event { return p.events }

// Findings returns the failures so far, at most one for each invariant.
func (p *Panel) Findings() []replay.Finding { return p.findings }

// Judged says how often each invariant has had something to judge.
func (p *Panel) Judged() map[string]int {
	judged := make(map[string]int, len(p.runs))
	for _, run := range p.runs {
		judged[run.name] += run.judged
	}
	return judged
}
