package invariants

import (
	"time"

	"github.com/reconsim/reconsim/internal/judge/panel"
	"github.com/reconsim/reconsim/replay"
)

// Invariant is a promise about a run, judged from its log alone.
type Invariant struct {
	// Name is what a failure is reported under.
	Name string
	// New makes the observer for one run.
	New func() Observer
	// AllowIdle lets a run pass although the invariant had nothing to judge.
	AllowIdle bool
	// Probes makes the observer also see what follows the final settling in a search: see [replay.Probed].
	Probes bool
}

// Observer is called once for each event, in order, after the event's changes are in the state.
type Observer func(run *Run, event *replay.Event)

// Run is what an observer knows of the run so far, and where it reports.
type Run panel.Seat

func (r *Run) seat() *panel.Seat { return (*panel.Seat)(r) }

// State returns the cluster after the current event.
func (r *Run) State() *replay.State { return r.seat().Panel().State() }

// Event returns the current event or an earlier one, or nil.
func (r *Run) Event(seq int) *replay.Event {
	if events := r.Events(); seq >= 1 && seq <= len(events) {
		return events[seq-1]
	}
	return nil
}

// Events returns the log so far, ending with the current event. It must not be changed.
func (r *Run) Events() []*replay.Event { return r.seat().Panel().Events() }

// Start returns the virtual time at which the run began.
func (r *Run) Start() time.Time { return r.seat().Panel().Start() }

// Judged records that the invariant had something to judge.
func (r *Run) Judged() { r.seat().Judged() }

// Fail reports a violation. Name, Event and an empty Outcome are filled in, and Evidence is
// put in order without its zeros. The observer is not called again.
func (r *Run) Fail(finding replay.Finding) { r.seat().Fail(finding) }

// Try shows one invariant a stored log, or events made by hand. It returns the failure, or nil,
// and how often there was something to judge: with 0, nil is no evidence that the invariant holds.
func Try(invariant Invariant, log *replay.Log) (failure *replay.Finding, judged int) {
	p, observe := panel.New(log.Header.Start), invariant.New()
	p.Add(invariant.Name, invariant.Probes, func(seat *panel.Seat, event *replay.Event) { observe((*Run)(seat), event) })
	for _, event := range log.Events {
		if event.Type != replay.Finished {
			p.Observe(event)
		}
	}
	if findings := p.Findings(); len(findings) > 0 {
		failure = &findings[0]
	}
	return failure, p.Judged()[invariant.Name]
}
