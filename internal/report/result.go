package report

import (
	"slices"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Options say how a run is reported.
type Options struct {
	// Command is the argv of what the user should run next, after any outcome but a pass.
	Command []string
	// Verbose puts the whole trace, with each change to an object, before the verdict.
	Verbose bool
	Color   bool
	// Verdict, if set, is reported instead of the log's own.
	// One that has passed but keeps its findings is reported as a known failure.
	Verdict *replay.Verdict
	// Scenario, if it was read from a file, gives findings their Place.
	Scenario *scenarios.Scenario
}

// Result is all that the short reports say about one run. It needs no log, holds no
// Secret's value, and survives a trip through JSON.
type Result struct {
	Name string `json:"name"`
	// Path is the scenario's file, and Line the place in it to annotate. The caller sets them, and Seconds.
	Path     string         `json:"path,omitempty"`
	Line     int            `json:"line,omitempty"`
	Outcome  replay.Outcome `json:"outcome"`
	Findings []Finding      `json:"findings,omitempty"`
	Warnings []Finding      `json:"warnings,omitempty"`
	Stats    replay.Stats   `json:"stats"`
	// Command is the next command, quoted for a shell.
	Command string `json:"command,omitempty"`
	// Seconds is the real time that the run took.
	Seconds float64 `json:"seconds,omitempty"`
}

// Finding is a reason why a run did not pass, with the events that explain it.
type Finding struct {
	replay.Finding
	// Place is where its step or invariant is written, if that is known.
	Place scenarios.Position `json:"place,omitempty"`
	Rows  []Row              `json:"events,omitempty"`
}

// NewResult condenses a run. With Options.Verdict set, the log need only have a name.
func NewResult(log *replay.Log, opts Options) Result { return newHistory(log).result(opts) }

func (h *history) result(opts Options) Result {
	verdict := h.verdict(opts)
	result := Result{Name: h.log.Header.Name, Outcome: verdict.Outcome, Stats: verdict.Stats}
	result.Findings, result.Warnings = h.explain(verdict.Findings, opts), h.explain(verdict.Warnings, opts)
	if verdict.Outcome != replay.Passed || len(verdict.Warnings) > 0 {
		result.Command = Quote(opts.Command)
	}
	return result
}

func (h *history) explain(findings []replay.Finding, opts Options) (explained []Finding) {
	for _, finding := range findings {
		place, rows := placeOf(opts.Scenario, finding), h.evidence(finding)
		finding.Message, finding.Cause = h.secrets.text(finding.Message), h.secrets.text(finding.Cause)
		finding.Details = h.secrets.texts(finding.Details)
		if step := finding.Step; step != nil {
			finding.Step = &replay.Step{Number: step.Number, Text: h.secrets.text(step.Text)}
		}
		explained = append(explained, Finding{finding, place, rows})
	}
	return explained
}

func (h *history) verdict(opts Options) *replay.Verdict {
	switch {
	case opts.Verdict != nil:
		return opts.Verdict
	case h.log.Verdict() != nil:
		return h.log.Verdict()
	}
	return &replay.Verdict{Outcome: replay.Inconclusive, Stats: Tally(h.log), Findings: []replay.Finding{{
		Outcome: replay.Inconclusive,
		Name:    "truncated",
		Message: "The log was cut short, so it has no verdict. It is whole up to its last event.",
		Event:   len(h.log.Events),
	}}}
}

// maxRows bounds the events shown for one finding, and maxContext those that the report adds itself.
const (
	maxRows    = 16
	maxContext = 4
)

// evidence returns the events that a finding cites, with the faults that led up to it.
// For one that cites none it returns the last things that happened.
func (h *history) evidence(finding replay.Finding) []Row {
	seqs := slices.DeleteFunc(slices.Clone(finding.Evidence), func(seq int) bool { return h.log.Event(seq) == nil })
	if len(seqs) == 0 && finding.Outcome != replay.Nondeterministic {
		seqs = h.lastBefore(finding.Event, func(e *replay.Event) bool { return !bookkeeping(e) && !e.StandIn })
	}
	if finding.Outcome == replay.Violated || finding.Outcome == replay.Warned {
		seqs = append(seqs, h.lastBefore(finding.Event, func(e *replay.Event) bool { return e.Type == replay.Faulted })...)
	}
	slices.Sort(seqs)
	seqs = slices.Compact(seqs)
	omitted := max(len(seqs)-maxRows, 0)
	if omitted > 0 {
		seqs = slices.Delete(seqs, maxRows/2, maxRows/2+omitted)
	}
	var rows []Row
	for _, seq := range seqs {
		event := h.log.Event(seq)
		row := h.row(event)
		if object, ok := h.leftAlone(event); ok && mentions(finding.Message, object) {
			row.Outcome += "; no write to " + object.String()
		}
		rows = append(rows, row)
	}
	if omitted > 0 {
		rows[maxRows/2].OmittedBefore = omitted
	}
	return rows
}

func (h *history) lastBefore(seq int, wanted func(*replay.Event) bool) []int {
	var seqs []int
	for seq = min(seq, len(h.log.Events)); seq > 0 && len(seqs) < maxContext; seq-- {
		if wanted(h.log.Event(seq)) {
			seqs = append(seqs, seq)
		}
	}
	return seqs
}

// bookkeeping reports whether an event is one of the many that keep caches and clocks going.
func bookkeeping(e *replay.Event) bool {
	switch e.Type {
	case replay.Delivered, replay.Read, replay.Compared, replay.Finished:
		return true
	case replay.Called:
		return !e.Call.Failed() && (e.Call.Verb == "watch" || e.Call.Verb == "list" && e.Pass == 0 || kinds.Incidental(e.Call.Ref.Resource))
	}
	return false
}
