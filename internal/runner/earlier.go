package runner

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// rewritable is a log file that can be begun again.
type rewritable interface {
	io.Seeker
	Truncate(size int64) error
}

// runAndProbeEarlier makes the run and, unless it fails, probes its earlier settle steps. A probe wakes
// controllers, so each gets a run of its own, of the history up to it. One that fails stands for the whole.
func (p *Program) runAndProbeEarlier(sc *scenarios.Scenario, opts Options, settles engine.Settles) *Result {
	log := opts.Log
	file, streams := log.(rewritable)
	if !streams {
		opts.Log = nil
	}
	whole := p.run(sc, opts, settles)
	result := p.probeEarlier(whole, settles)
	if streams && result != whole {
		if _, err := file.Seek(0, io.SeekStart); cmp.Or(err, file.Truncate(0)) != nil {
			return result // The whole run's log is better than one of two runs.
		}
	}
	if log != nil && (!streams || result != whole) {
		_, _ = result.Log().WriteTo(log)
	}
	return result
}

func (p *Program) probeEarlier(whole *Result, settles engine.Settles) *Result {
	if whole.Verdict.Outcome == replay.Violated || whole.Poisoned || !slices.ContainsFunc(whole.Events, isFinal) {
		return whole
	}
	sc, result := whole.scenario, whole
	for _, number := range worthProbing(sc, whole.Events) {
		part := p.run(sc, Options{}, engine.Settles{AwaitRetries: settles.AwaitRetries, Last: number})
		step := match.SettleStep(sc, number)
		note := fmt.Sprintf("this is at the settle of step %d, in a run that leaves out the steps after it", step+1)
		if part.Verdict.Outcome == replay.Violated || part.Poisoned {
			for i := range part.Verdict.Findings {
				finding := &part.Verdict.Findings[i]
				finding.Step = &replay.Step{Number: step + 1, Text: sc.Steps[step].String()}
				finding.Details = append(finding.Details, note)
			}
			return part.concluded()
		}
		for _, warning := range part.Verdict.Warnings {
			if !slices.ContainsFunc(result.Verdict.Warnings, func(w replay.Finding) bool { return w.Name == warning.Name }) {
				warning.Event, warning.Evidence, warning.Details = 0, nil, append(warning.Details, note)
				warned := *result
				warned.Verdict.Warnings = append(slices.Clip(warned.Verdict.Warnings), warning)
				result = warned.concluded()
			}
		}
	}
	return result
}

func isFinal(event *replay.Event) bool { return event.Type == replay.Settled && event.Settling.Final }

// concluded puts the result's verdict in its last event.
func (r *Result) concluded() *Result {
	last := len(r.Events) - 1
	finished := *r.Events[last]
	finished.Verdict = new(r.Verdict)
	r.Events = append(r.Events[:last:last], &finished)
	return r
}

// worthProbing returns the earlier settle steps that follow a fault, and then the others. A search
// leaves those out once a fault has fired: it has probed them in its plain run.
func worthProbing(sc *scenarios.Scenario, events []*replay.Event) []int {
	var struck, calm []int
	earlier, since, ever := match.EarlierSettles(sc), false, false
	for _, event := range events {
		switch {
		case event.Type == replay.Faulted:
			since, ever = true, true
		case event.Type != replay.Settled || !slices.Contains(earlier, event.Settling.Number):
		case since:
			struck, since = append(struck, event.Settling.Number), false
		default:
			calm = append(calm, event.Settling.Number)
		}
	}
	if sc.Generated && ever && len(sc.Schedule) > 0 {
		return struck
	}
	return append(struck, calm...)
}
