package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/report"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// Explain says what the controllers did in a spec that has just failed. late is set if it
// may have failed only because it did not wait out a delay that shaking added.
func (spec *Spec) Explain(failure string) (text string, late bool) {
	s := spec.suite
	var parts []string
	s.session.Do(func() {
		for _, c := range s.clusters {
			parts = append(parts, c.explain(spec.name, failure))
		}
		late = spec.shaken && spec.wasLate()
	})
	if late {
		parts = append(parts, "The controllers were still catching up with injected faults, so the spec may only have been too impatient.")
	}
	return strings.Join(parts, "\n"), late
}

// So many of the last writes of the spec, reconciles and their writes, and different errors are shown.
const (
	writesShown     = 2
	reconcilesShown = 3
	errorsShown     = 3
)

func (c *Cluster) explain(name, failure string) string {
	ends := c.inSpec(func(e *replay.Event) bool { return e.Type == replay.Ended })
	failed := slices.DeleteFunc(slices.Clone(ends), func(e *replay.Event) bool { return len(e.Result.Errors) == 0 })
	shown := slices.Concat(
		last(writesShown, c.inSpec(func(e *replay.Event) bool { return e.Type == replay.Stepped && e.Call != nil })),
		last(1, c.inSpec(func(e *replay.Event) bool { return e.Type == replay.Read && !e.Hosted() })),
		last(1, c.inSpec(func(e *replay.Event) bool { return e.Type == replay.Panicked })),
		last(errorsShown, lastOfEach(failed, func(e *replay.Event) string { return e.Reconciler + e.Result.Errors[0].Message })),
	)
	// What a controller last wrote says more than the reconciles after it, which found nothing to do.
	wrote := c.inSpec(func(e *replay.Event) bool {
		return e.Type == replay.Called && e.Hosted() && !kinds.Incidental(e.Call.Ref.Resource) &&
			(len(e.Changes) > 0 || e.Call.Writes() && e.Call.Failed())
	})
	shown = append(shown, last(reconcilesShown, wrote)...)
	shown = append(shown, last(reconcilesShown, lastOfEach(ends, func(e *replay.Event) string { return e.Reconciler + e.Reconcile.Key }))...)

	finding := replay.Finding{Outcome: replay.Violated, Name: "spec", Event: len(c.live.Events()) + 1} // No event is the failure.
	for _, event := range shown {
		finding.Evidence = append(finding.Evidence, event.Seq)
	}
	slices.Sort(finding.Evidence)
	finding.Evidence = slices.Compact(finding.Evidence)
	finding.Message = fmt.Sprintf("In this spec, %s ended, %d with an error.", words.Count(len(ends), "reconcile"), len(failed))
	if len(ends) == 0 {
		finding.Message = "In this spec, no reconcile of a manager ended."
	}
	_, text, _ := strings.Cut(c.report(name, finding), "\n") // The test framework has its own headline.

	finding.Message = cmp.Or(failure, finding.Message)
	switch path, err := c.save(name, &finding); {
	case err != nil:
		return text + "\n  The log could not be written: " + err.Error() + "\n"
	case path == "":
		return text + "\n  With " + LogVariable + "=FOLDER, the log and a timeline are written there.\n"
	default:
		return fmt.Sprintf("%s\n  %s\n  %s\n", text, report.Quote([]string{"simrun", "show", path + ".jsonl"}), path+".html")
	}
}

func last(n int, events []*replay.Event) []*replay.Event { return events[max(0, len(events)-n):] }

// lastOfEach keeps the last event that has each key.
func lastOfEach(events []*replay.Event, key func(*replay.Event) string) (kept []*replay.Event) {
	seen := map[string]bool{}
	for _, event := range slices.Backward(events) {
		if !seen[key(event)] {
			seen[key(event)] = true
			kept = append(kept, event)
		}
	}
	slices.Reverse(kept)
	return kept
}

// report words a finding as simrun would, but for what earlier specs left behind.
func (c *Cluster) report(name string, finding replay.Finding) string {
	result := report.NewResult(c.log(name, &finding), report.Options{})
	result.Unfinished = nil
	for i := range result.Findings {
		found := &result.Findings[i]
		rows := len(found.Rows)
		found.Rows = slices.DeleteFunc(found.Rows, func(row report.Row) bool {
			return row.Seq <= c.specStart && !slices.Contains(finding.Evidence, row.Seq)
		})
		if len(found.Rows) < rows {
			found.Code = nil // They may point to the rows that have gone.
		}
	}
	var text strings.Builder
	result.Text(&text, false)
	return text.String()
}
