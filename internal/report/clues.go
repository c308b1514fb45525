package report

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/runtime/callsite"
	"github.com/reconsim/reconsim/replay"
)

// Pointer is a line of the controller that has a part in a finding.
type Pointer struct {
	// Source and CalledFrom are as in [replay.Call].
	Source     string `json:"source"`
	CalledFrom string `json:"calledFrom,omitempty"`
	// Text says what the log shows to have happened there.
	Text string `json:"text"`
}

// place gives the line, and its caller as briefly as is clear.
func (p Pointer) place() string {
	switch {
	case p.CalledFrom == "":
		return p.Source
	case path.Dir(p.CalledFrom) == path.Dir(p.Source):
		return p.Source + ", called from " + path.Base(p.CalledFrom)
	}
	return p.Source + ", called from " + p.CalledFrom
}

// clue is a pointer, and the events that it speaks of.
type clue struct {
	Pointer
	events []int
}

const maxClues = 3

// clues says where in the controller to look, the likeliest line first. Each states only what the logs prove.
func (h *history) clues(finding replay.Finding, faultFree *replay.Log) []clue {
	if !Blames(finding) {
		return nil
	}
	var cited []*replay.Event
	for _, seq := range finding.Evidence {
		if event := h.log.Event(seq); event != nil && located(event) {
			cited = append(cited, event)
		}
	}
	struck := h.struck(finding.Event)
	all := slices.Concat(h.inStack(finding), h.mishandled(struck, finding.Event), h.stillFailing(finding), h.staleReads(cited))
	write := lastWrite(cited)
	if write != nil && write.Seq == finding.Event {
		all = append(all, clueAt(write, "%s is the write that did it.", about(write)))
	}
	for _, call := range slices.Backward(struck) {
		all = append(all, clueAt(call, "the fault struck %s.", about(call)))
	}
	all = append(all, h.skipped(finding, faultFree)...)
	if write != nil {
		all = append(all, clueAt(write, "%s is the last write among the events below.", about(write)))
	} else if len(all) == 0 && len(cited) > 0 {
		all = append(all, clueAt(cited[len(cited)-1], "%s is the last call among the events below.", about(cited[len(cited)-1])))
	}
	if len(all) == 0 {
		all = h.lastCall(finding)
	}
	var clues []clue
	for _, c := range all {
		if len(clues) < maxClues && !slices.ContainsFunc(clues, func(kept clue) bool { return kept.place() == c.place() }) {
			c.Text = h.secrets.text(c.Text)
			clues = append(clues, c)
		}
	}
	return clues
}

// lastCall is for something left undone, which has no line of its own. It finds where the controller stopped:
// in a reconcile that the finding cites, or else anywhere.
func (h *history) lastCall(finding replay.Finding) []clue {
	cited := map[int]bool{}
	for _, seq := range finding.Evidence {
		if event := h.log.Event(seq); event != nil && event.Reconcile != nil {
			cited[cmp.Or(event.Pass, event.Seq)] = true
		}
	}
	var last, step *replay.Event
	unlocated := false // An exec or a dial is made on a goroutine of a library.
	for _, event := range h.upTo(finding.Event) {
		if event.Type == replay.Probed {
			break
		}
		switch {
		case located(event) && (len(cited) == 0 || cited[event.Pass]):
			last, step, unlocated = event, nil, false
		case event.Call != nil && event.Call.Source == "" && cited[event.Pass]:
			unlocated = true
		case event.Type == replay.Stepped && len(event.Changes) > 0:
			step = event
		}
	}
	if last == nil {
		return nil
	}
	where := "from the controller's code."
	switch {
	case unlocated:
		where = "of the reconcile below whose line is known."
	case len(cited) > 0:
		where = "of the reconcile below."
	case step != nil:
		where += fmt.Sprintf(" None follows the step at #%d.", step.Seq)
	}
	calls := slices.DeleteFunc(h.sortedWith(last), func(e *replay.Event) bool {
		return len(cited) > 0 && !cited[e.Pass] || kinds.Incidental(e.Call.Ref.Resource)
	})
	rank := "the last call"
	if len(calls) > 1 {
		rank = "among the last calls"
	}
	var clues []clue
	for _, call := range calls {
		if located(call) {
			clues = append(clues, clueAt(call, "%s is %s %s", about(call), rank, where))
		}
	}
	return clues
}

// sortedWith returns a call, and those logged before it that may have been made after it: a controller's cached
// reads of one instant are logged sorted, and not as they were made.
func (h *history) sortedWith(call *replay.Event) []*replay.Event {
	calls := []*replay.Event{call}
	for _, event := range slices.Backward(h.upTo(call.Seq - 1)) {
		if call.Type != replay.Read || event.Type != replay.Read || event.At != call.At || event.Actor != call.Actor {
			break
		}
		calls = append(calls, event)
	}
	return calls
}

// inStack finds the line of a panic or of a leaked goroutine.
func (h *history) inStack(finding replay.Finding) []clue {
	event := h.log.Event(finding.Event)
	if event == nil {
		return nil
	}
	source := callsite.InStack(event.Stack)
	switch {
	case source == "":
		return nil
	case event.Type == replay.Leaked:
		return []clue{{Pointer: Pointer{Source: source, Text: "the goroutine is still here."}}}
	}
	return []clue{{Pointer: Pointer{Source: source, Text: "it panicked here."}}}
}

// skipped finds a write to an object that the finding names, which the fault-free run made more often than this one.
func (h *history) skipped(finding replay.Finding, faultFree *replay.Log) []clue {
	if faultFree == nil {
		return nil
	}
	writes := func(events []*replay.Event) (writes []*replay.Event) {
		for _, event := range events {
			if event.Type == replay.Probed {
				break
			}
			if located(event) && tookEffect(event) && strings.Contains(finding.Message, event.Call.Ref.String()) {
				writes = append(writes, event)
			}
		}
		return writes
	}
	made := map[string]int{}
	keyOf := func(e *replay.Event) string { return e.Call.Source + " " + e.Call.Verb + " " + e.Call.Ref.String() }
	for _, event := range writes(h.upTo(finding.Event)) {
		made[keyOf(event)]++
	}
	for _, event := range writes(faultFree.Events) {
		if made[keyOf(event)]--; made[keyOf(event)] < 0 {
			action, _ := event.Describe()
			text := fmt.Sprintf("without the fault, %s is done here at %s. In this run it is missing.", action, clock(event.At))
			return []clue{{Pointer: Pointer{event.Call.Source, event.Call.CalledFrom, text}}}
		}
	}
	return nil
}

// located reports whether an event is a call or a read from a known line of a controller.
func located(e *replay.Event) bool {
	return e.Call != nil && e.Call.Source != "" && !kinds.Incidental(e.Call.Ref.Resource)
}

// about gives a form such as "create pod/web (#17)".
func about(e *replay.Event) string {
	action, _ := e.Describe()
	return fmt.Sprintf("%s (#%d)", action, e.Seq)
}

func clueAt(e *replay.Event, format string, args ...any) clue {
	return clue{Pointer{e.Call.Source, e.Call.CalledFrom, fmt.Sprintf(format, args...)}, []int{e.Seq}}
}

// struck returns the calls before an event that were refused, lost their reply, met a rival, were held or ended in a crash.
func (h *history) struck(before int) (calls []*replay.Event) {
	last, awaited, holds := map[string]*replay.Event{}, map[int]bool{}, 0
	for _, event := range h.upTo(before) {
		switch {
		case event.Type == replay.Called && located(event):
			if last[event.Actor] = event; event.Call.Fault != "" || awaited[event.Pass] {
				calls = append(calls, event)
			}
			delete(awaited, event.Pass)
		case event.Type != replay.Faulted:
		case event.Fault.Kind == "crash" && last[event.Actor] != nil && last[event.Actor].At == event.At:
			calls = append(calls, last[event.Actor])
		case (event.Fault.Kind == "interleave" || event.Fault.Kind == "outage") && event.Pass != 0:
			awaited[event.Pass] = true
		case event.Fault.Kind == "hold" && event.Pass != 0:
			// Holds that come again and again slow every call, and single none out.
			if holds++; holds == 1 {
				awaited[event.Pass] = true
			}
		}
	}
	return calls
}

// mishandled finds the struck calls whose error led to no retry.
func (h *history) mishandled(struck []*replay.Event, before int) (clues []clue) {
	for _, call := range slices.Backward(struck) {
		// After a lost reply the write stands, so there was nothing to retry.
		if call.Call.Fault == "loseReply" || call.Call.Fault == "" && call.Call.Code != http.StatusConflict {
			continue
		}
		var c clue
		switch end := h.endWithoutRetry(call, before); {
		case end == nil:
			continue
		case end.Result.Terminal:
			c = clueAt(call, "the error of %s was made terminal (#%d), so it is not retried.", about(call), end.Seq)
			c.events = append(c.events, end.Seq)
		default:
			c = clueAt(call, "the error of %s was dropped: the reconcile ended with success (#%d), so it is not retried.", about(call), end.Seq)
			c.events = append(c.events, end.Seq)
		}
		clues = append(clues, c)
	}
	return clues
}

// endWithoutRetry returns the end of a failed call's reconcile, if that asked for no retry and the
// call was not made again before an event, other than for a probe or a later step.
func (h *history) endWithoutRetry(failed *replay.Event, before int) (end *replay.Event) {
	for _, event := range h.upTo(before)[failed.Seq:] {
		switch call := event.Call; {
		case event.Type == replay.Probed, event.Type == replay.Stepped && end != nil:
			return end
		case event.Type == replay.Called && event.Actor == failed.Actor && call.Source == failed.Call.Source &&
			(identity(call.Ref) == identity(failed.Call.Ref) || failed.Call.Ref.Name == ""):
			return nil
		case event.Type == replay.Ended && event.Pass == failed.Pass && event.Reconcile.Key != "":
			if !event.Result.Terminal && event.Result.Label != "success" {
				return nil
			}
			end = event
		}
	}
	return end
}

// stillFailing finds the call behind the error that keeps an expectation from coming true, or a deletion from finishing.
func (h *history) stillFailing(finding replay.Finding) []clue {
	if finding.Name != "expect" && finding.Name != "deletions-finish" {
		return nil
	}
	end, _ := h.lastingError(finding.Event)
	if end == nil || end.Pass == 0 {
		return nil
	}
	for _, event := range slices.Backward(h.log.Events[end.Pass:end.Seq]) {
		if event.Pass == end.Pass && event.Type == replay.Called && located(event) && event.Call.Failed() {
			return []clue{clueAt(event, "%s was refused, and the reconcile is still failing.", about(event))}
		}
	}
	return nil
}

// staleReads finds the last cited call that is a stale read, or that follows one of its kind in its reconcile.
func (h *history) staleReads(cited []*replay.Event) []clue {
	for _, event := range slices.Backward(cited) {
		for _, read := range slices.Backward(h.log.Events[max(event.Pass, 1)-1 : event.Seq]) {
			if read.Type != replay.Read || read.Call.Ref.Resource != event.Call.Ref.Resource ||
				read != event && (event.Pass == 0 || read.Pass != event.Pass) {
				continue
			}
			missed := cmp.Or(h.staleness(read), h.unlisted(read, cited))
			if missed == "" {
				continue
			}
			if located(read) {
				return []clue{clueAt(read, "%s was out of date: %s.", about(read), missed)}
			}
			c := clueAt(event, "%s followed a cached read that was out of date (#%d): %s.", about(event), read.Seq, missed)
			c.events = append(c.events, read.Seq)
			return []clue{c}
		}
	}
	return nil
}

// unlisted says which object a cached list lacked, of those that cited calls had made and the cache had not yet been sent.
func (h *history) unlisted(list *replay.Event, cited []*replay.Event) string {
	for _, create := range cited {
		if list.Call.Verb != "list" || create.Seq > list.Seq || len(create.Changes) != 1 || create.Changes[0].Before != nil {
			continue
		}
		made := create.Changes[0].Ref
		shows := func(e *replay.Event) bool {
			fromCache := e.Type != replay.Called || e.Pass == 0 && !e.Call.Writes()
			return e.Actor == list.Actor && fromCache && slices.ContainsFunc(e.Seen, func(v replay.Version) bool { return identity(v.Ref) == identity(made) })
		}
		if made.Resource == list.Call.Ref.Resource && lacks(list, made, create) &&
			!slices.ContainsFunc(h.log.Events[create.Seq:list.Seq], shows) {
			return fmt.Sprintf("the cache did not yet have %s, created at #%d", made, create.Seq)
		}
	}
	return ""
}

func tookEffect(e *replay.Event) bool {
	return e.Call.Writes() && (len(e.Changes) > 0 || e.Call.Service != "" && e.Call.Fault != "fail")
}

func lastWrite(cited []*replay.Event) *replay.Event {
	for _, event := range slices.Backward(cited) {
		if tookEffect(event) {
			return event
		}
	}
	return nil
}
