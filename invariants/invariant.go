package invariants

import (
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/checks/observers"
	"github.com/reconsim/reconsim/internal/checks/reads"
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
type Run observers.Entry

func (r *Run) entry() *observers.Entry { return (*observers.Entry)(r) }

// State returns the cluster after the current event.
func (r *Run) State() *replay.State { return r.entry().Set().State() }

// Event returns the current event or an earlier one, or nil.
func (r *Run) Event(seq int) *replay.Event { return r.entry().Set().Event(seq) }

func (r *Run) reads() *reads.Index { return r.entry().Set().Reads() }

// Events returns the log so far, ending with the current event. It must not be changed.
func (r *Run) Events() []*replay.Event { return r.entry().Set().Events() }

// Start returns the virtual time at which the run began.
func (r *Run) Start() time.Time { return r.entry().Set().Start() }

// Judged records that the invariant had something to judge.
func (r *Run) Judged() { r.entry().Judged() }

// Fail reports a violation. Name, Event and an empty Outcome are filled in, and Evidence is
// put in order without its zeros. The observer is not called again. With the Outcome
// [replay.Warned] it is a warning, and the run goes on.
func (r *Run) Fail(finding replay.Finding) { r.entry().Fail(finding) }

// Try shows one invariant a stored log, or events made by hand. It returns the failure, or nil,
// and how often there was something to judge: with 0, nil is no evidence that the invariant holds.
func Try(invariant Invariant, log *replay.Log) (failure *replay.Finding, judged int) {
	state, observe := &replay.State{}, invariant.New()
	p := observers.New(log.Header.Start, state)
	p.Add(invariant.Name, invariant.Probes, func(entry *observers.Entry, event *replay.Event) { observe((*Run)(entry), event) })
	for _, event := range log.Events {
		if event.Type != replay.Finished {
			state.Apply(event)
			p.Observe(event)
		}
	}
	if findings := slices.Concat(p.Findings(), p.Warnings()); len(findings) > 0 {
		failure = &findings[0]
	}
	return failure, p.Judged()[invariant.Name]
}
