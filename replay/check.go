package replay

import (
	"fmt"
	"slices"
)

// checkEvent holds a stored event to what observers rely on: its number, the sections of its
// type, and references that lead back to events. began has an entry for each event up to this one.
func checkEvent(e *Event, began []bool) error {
	if e.Seq != len(began) {
		return fmt.Errorf("it holds event %d where event %d belongs", e.Seq, len(began))
	}
	if e.At < 0 {
		return fmt.Errorf("event %d lies before the start", e.Seq)
	}
	if err := checkSections(e); err != nil {
		return err
	}
	for _, seq := range references(e) {
		if seq < 0 || seq > e.Seq {
			return fmt.Errorf("event %d refers to event %d, which does not come before it", e.Seq, seq)
		}
	}
	if e.Pass != 0 && !began[e.Pass-1] {
		return fmt.Errorf("event %d belongs to event %d, which is not the start of a reconcile", e.Seq, e.Pass)
	}
	if e.Verdict != nil && (e.Type != Finished || !slices.Contains(outcomes, e.Verdict.Outcome)) {
		return fmt.Errorf("event %d, of type %q, cannot hold the verdict %q", e.Seq, e.Type, e.Verdict.Outcome)
	}
	return nil
}

var outcomes = []Outcome{Passed, Violated, Invalid, Inconclusive, Nondeterministic}

func checkSections(e *Event) error {
	whole := true
	switch e.Type {
	case Loaded, Started, Stopped, Panicked, Leaked, Probed:
	case Stepped:
		whole = e.Step != nil
	case Called, Read:
		whole = e.Call != nil
	case Delivered:
		whole = e.Delivery != nil && len(e.Seen) > 0
	case Began:
		whole = e.Reconcile != nil
	case Ended:
		whole = e.Reconcile != nil && e.Result != nil
	case Faulted:
		whole = e.Fault != nil
	case Settled, Unsettled:
		whole = e.Settling != nil
	case Compared:
		whole = e.Baseline != nil
	case Finished:
		whole = e.Verdict != nil
	default:
		return fmt.Errorf("event %d has the unknown type %q", e.Seq, e.Type)
	}
	if !whole {
		return fmt.Errorf("event %d lacks a section that the type %q needs", e.Seq, e.Type)
	}
	return nil
}

// references lists the Seqs that an event names. 0 stands for none.
func references(e *Event) []int {
	seqs := []int{e.Pass}
	if e.Call != nil {
		seqs = append(seqs, e.Call.Sent, e.Call.Origin)
	}
	if e.Delivery != nil {
		seqs = append(seqs, e.Delivery.Cause)
	}
	if e.Settling != nil {
		seqs = append(seqs, e.Settling.Since)
	}
	if e.Reconcile != nil {
		for _, cause := range e.Reconcile.Causes {
			seqs = append(seqs, cause.Event)
		}
	}
	if e.Verdict != nil {
		for _, finding := range slices.Concat(e.Verdict.Findings, e.Verdict.Warnings) {
			seqs = append(append(seqs, finding.Event), finding.Evidence...)
		}
	}
	return seqs
}
