package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// maxRows bounds the events shown for one finding, maxContext those that the report adds itself,
// and maxFields the changed fields under one write.
const (
	maxRows    = 16
	maxContext = 4
	maxFields  = 3
)

// Blames reports whether a finding is a judgement of the controller, and not a lack of one.
func Blames(finding replay.Finding) bool {
	return finding.Outcome == replay.Violated || finding.Outcome == replay.Warned
}

// evidence returns the events that a finding cites, with the faults that led up to it and the calls
// that they struck. For one that cites none it returns the last things that happened.
func (h *history) evidence(finding replay.Finding, clues []clue) []Row {
	seqs := slices.DeleteFunc(slices.Clone(finding.Evidence), func(seq int) bool { return h.log.Event(seq) == nil })
	repeats := map[int]int{}
	if finding.Name == "expect" {
		seqs = h.withLastingError(seqs, finding.Event, repeats)
	}
	if len(seqs) == 0 && finding.Outcome != replay.Nondeterministic {
		seqs = h.lastBefore(finding.Event, func(e *replay.Event) bool { return !bookkeeping(e) && !e.StandIn })
	}
	if Blames(finding) {
		seqs = h.withFaults(seqs, finding.Event, repeats)
	}
	for _, c := range clues {
		seqs = append(seqs, c.events...)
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
		row.Outcome += h.gloss(event)
		row.Times, row.Fields = repeats[seq], h.changedFields(event, finding)
		rows = append(rows, row)
	}
	if omitted > 0 {
		rows[maxRows/2].OmittedBefore = omitted
	}
	return rows
}

// withFaults adds the last faults before an event. Holds of one length on one actor, such as those
// that slow every call, are one row, so that they do not crowd out the rest.
func (h *history) withFaults(seqs []int, before int, repeats map[int]int) []int {
	var faults []int
	first := map[string]int{}
	for _, event := range h.upTo(before) {
		if event.Type != replay.Faulted {
			continue
		}
		if event.Fault.Kind == "hold" {
			key := event.Actor + " " + event.Fault.For.String()
			if seq, repeated := first[key]; repeated {
				repeats[seq] = max(repeats[seq], 1) + 1
				seqs = slices.DeleteFunc(seqs, func(cited int) bool { return cited == event.Seq })
				continue
			}
			first[key] = event.Seq
		}
		faults = append(faults, event.Seq)
	}
	faults = faults[max(len(faults)-maxContext, 0):]
	writingStep := func(e *replay.Event) bool { return e.Type == replay.Stepped && len(e.Changes) > 0 }
	for i, seq := range faults {
		// The step that the controller was acting on, and the rival's write.
		if steps := h.lastBefore(seq, writingStep); i == 0 && len(steps) > 0 {
			seqs = append(seqs, steps[0])
		}
		if rival := slices.IndexFunc(h.log.Events[seq:], writingStep); h.log.Event(seq).Fault.Kind == "interleave" && rival >= 0 {
			seqs = append(seqs, seq+1+rival)
		}
	}
	return append(seqs, faults...)
}

// gloss adds what a reader who has not met the simulator's terms needs to know of an event.
func (h *history) gloss(e *replay.Event) string {
	switch {
	case e.Type == replay.Probed && e.Note == "reconcile":
		return "the simulator forces a reconcile, to see if any work was left"
	case e.Type == replay.Probed && e.Note == "restart":
		return "the simulator restarts it, to see if any work was left"
	case e.Type != replay.Faulted || e.Fault.Kind != "hold":
		return ""
	}
	var scenario struct {
		Schedule []struct{ Hold *scenarios.Hold }
	}
	_ = json.Unmarshal(h.log.Header.Scenario, &scenario) // without it there is only less to say
	for _, departure := range scenario.Schedule {
		hold := departure.Hold
		if hold != nil && hold.Relist && hold.Watch != nil && hold.Watch.Controller == e.Actor &&
			time.Duration(hold.For) == e.Fault.For && strings.Contains(e.Fault.Text, hold.Watch.Resource+" watch") {
			return ", and then expires: the cache lists again, and never sees the events between"
		}
	}
	return ""
}

func (h *history) upTo(seq int) []*replay.Event {
	return h.log.Events[:min(max(seq, 0), len(h.log.Events))]
}

// lastingError returns the end of the last reconcile that failed as the ones before it did, for a key
// that has not succeeded since, and how many in a row have failed.
func (h *history) lastingError(before int) (end *replay.Event, times int) {
	streaks := map[[3]string]int{}
	keyOf := func(e *replay.Event) [3]string { return [3]string{e.Actor, e.Reconciler, e.Reconcile.Key} }
	var failed []*replay.Event
	for _, event := range h.upTo(before) {
		if event.Type == replay.Ended && len(event.Result.Errors) > 0 {
			streaks[keyOf(event)]++
			failed = append(failed, event)
		} else if event.Type == replay.Ended {
			delete(streaks, keyOf(event))
		}
	}
	for _, event := range slices.Backward(failed) {
		if n := streaks[keyOf(event)]; n > 1 || n == 1 && event.Result.Terminal {
			return event, n
		}
	}
	return nil, 0
}

// withLastingError puts an error that keeps repeating in the place of the stand-ins' writes, which say less.
func (h *history) withLastingError(seqs []int, before int, repeats map[int]int) []int {
	end, times := h.lastingError(before)
	if end == nil {
		return seqs
	}
	if times > 1 {
		repeats[end.Seq] = times
	}
	return append(slices.DeleteFunc(seqs, func(seq int) bool { return h.log.Event(seq).StandIn }), end.Seq)
}

// changedFields gives what a write changed in an object that was there already: first the fields that the finding names.
func (h *history) changedFields(event *replay.Event, finding replay.Finding) []string {
	if event.Call == nil || event.StandIn || len(event.Changes) != 1 {
		return nil
	}
	change := event.Changes[0]
	if change.Before == nil || change.Deleted || strings.HasPrefix(event.Call.Verb, "delete") || event.Call.Subresource == "eviction" {
		return nil
	}
	said := finding.Message + " " + strings.Join(finding.Details, " ")
	if strings.Contains(said, fmt.Sprintf(" #%d %s: ", event.Seq, event.Actor)) {
		return nil // the finding spells this change out itself
	}
	var named, others []string
	for _, d := range differences(h.secrets.fields(change.Ref, change.Before), h.secrets.fields(change.Ref, change.Object)) {
		if d.path == "metadata.resourceVersion" || d.path == "metadata.generation" || strings.HasPrefix(d.path, "metadata.managedFields") {
			continue
		}
		line := h.secrets.text(d.String())
		if field, _, _ := strings.Cut(d.path, "["); strings.Contains(said, field) {
			named = append(named, line)
		} else {
			others = append(others, line)
		}
	}
	lines := append(named, others...)
	if len(lines) > maxFields+1 {
		lines = append(lines[:maxFields], fmt.Sprintf("and %d more fields", len(lines)-maxFields))
	}
	for i := range lines {
		lines[i] = words.Shorten(lines[i], 160)
	}
	return lines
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
