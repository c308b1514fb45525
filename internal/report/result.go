package report

import (
	"fmt"
	"slices"

	"github.com/reconsim/reconsim/internal/checks"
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
	// Path, if set, is the scenario's file, which a pass names.
	Path string
	// Scenario, if it was read from a file, gives findings their Place.
	Scenario *scenarios.Scenario
	// FaultFree, if set, is the same scenario's run without its departures. It shows what this run left undone.
	FaultFree *replay.Log
}

// Result is all that the short reports say about one run. It needs no log, holds no
// Secret's value, and survives a trip through JSON.
type Result struct {
	Name string `json:"name"`
	// Path is the scenario's file, and Line the place in it to annotate. The caller sets Line and Seconds.
	Path     string         `json:"path,omitempty"`
	Line     int            `json:"line,omitempty"`
	Outcome  replay.Outcome `json:"outcome"`
	Findings []Finding      `json:"findings,omitempty"`
	Warnings []Finding      `json:"warnings,omitempty"`
	Stats    replay.Stats   `json:"stats"`
	// Unfinished names what was still failing, blocked or never reconciled at the end.
	Unfinished []string `json:"unfinished,omitempty"`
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
	// Code says where in the controller to look, the likeliest line first.
	Code []Pointer `json:"code,omitempty"`
	Rows []Row     `json:"events,omitempty"`
}

// NewResult condenses a run. With Options.Verdict set, the log need only have a name.
func NewResult(log *replay.Log, opts Options) Result { return newHistory(log).result(opts) }

func (h *history) result(opts Options) Result {
	verdict := h.verdict(opts)
	result := Result{Name: h.log.Header.Name, Path: opts.Path, Outcome: verdict.Outcome, Stats: verdict.Stats}
	result.Findings, result.Warnings = h.explain(verdict.Findings, opts), h.explain(verdict.Warnings, opts)
	result.Unfinished = h.secrets.texts(checks.Unfinished(h.log.Events))
	if verdict.Outcome != replay.Passed || len(verdict.Warnings) > 0 {
		result.Command = Quote(opts.Command)
	}
	return result
}

func (h *history) explain(findings []replay.Finding, opts Options) (explained []Finding) {
	for _, finding := range findings {
		clues := h.clues(finding, opts.FaultFree)
		one := Finding{Place: placeOf(opts.Scenario, finding), Rows: h.evidence(finding, clues)}
		for _, c := range clues {
			one.Code = append(one.Code, c.Pointer)
		}
		finding.Message, finding.Cause = h.secrets.text(finding.Message), h.secrets.text(finding.Cause)
		if more := len(finding.More); opts.Verbose {
			finding.Details = slices.Concat(finding.Details, finding.More)
		} else if more > 0 {
			finding.Details = append(slices.Clip(finding.Details), fmt.Sprintf("and %d more, which -v shows", more))
		}
		finding.Details, finding.More = h.secrets.texts(finding.Details), nil
		if step := finding.Step; step != nil {
			finding.Step = &replay.Step{Number: step.Number, Text: h.secrets.text(step.Text)}
		}
		one.Finding = finding
		explained = append(explained, one)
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
