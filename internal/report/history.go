package report

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// Row is an event in words.
type Row struct {
	Seq     int           `json:"n"`
	At      time.Duration `json:"at"`
	Type    replay.Type   `json:"type"`
	Actor   string        `json:"actor,omitempty"`
	Action  string        `json:"action"`
	Outcome string        `json:"outcome,omitempty"`
	// Namespace is that of the object acted on.
	Namespace string `json:"namespace,omitempty"`
	// Failed marks a fault, a refusal or an error.
	Failed bool `json:"failed,omitempty"`
	// Source is the controller's line that made a call or a read.
	Source string `json:"source,omitempty"`
	// Fields says what a write changed, and Times how many like events the row stands for, if more than one.
	Fields []string `json:"fields,omitempty"`
	Times  int      `json:"times,omitempty"`
	// OmittedBefore counts the cited events that were left out just before this one.
	OmittedBefore int `json:"omittedBefore,omitempty"`
}

// history words an event in the light of the rest of its log.
type history struct {
	log     *replay.Log
	secrets *secrets
	// writes has each object's changes in order. It is built when first needed.
	writes map[replay.Ref][]write
}

type write struct {
	seq     int
	version string
	deleted bool
}

func newHistory(log *replay.Log) *history { return &history{log: log, secrets: &secrets{log: log}} }

// identity drops what two references to one object may differ in.
func identity(ref replay.Ref) replay.Ref {
	ref.Kind = ""
	return ref
}

func (h *history) row(e *replay.Event) Row {
	action, outcome := e.Describe()
	switch e.Type {
	case replay.Began:
		outcome = h.wakes(e.Reconcile.Causes)
	case replay.Stepped:
		if e.Step != nil && e.Step.Number == 0 { // one of the schedule's, which has no number
			action = "someone else: " + e.Step.Text
		}
	case replay.Read:
		if missed := h.staleness(e); missed != "" {
			outcome += "; stale: " + missed
		}
	}
	source := ""
	if e.Call != nil {
		source = e.Call.Source
	}
	return Row{
		Seq: e.Seq, At: e.At, Type: e.Type, Actor: e.Actor, Namespace: subject(e).Namespace, Source: source,
		Action: h.secrets.text(action), Outcome: h.secrets.text(outcome),
		Failed: e.Fault != nil || e.Call != nil && e.Call.Failed() && e.Type != replay.Read || e.Result != nil && len(e.Result.Errors) > 0 ||
			e.Type == replay.Panicked || e.Type == replay.Leaked || e.Type == replay.Unsettled,
	}
}

// subject returns the object or collection that an event is about.
func subject(e *replay.Event) replay.Ref {
	switch {
	case e.Call != nil:
		return e.Call.Ref
	case e.Reconcile != nil:
		return e.Reconcile.Object
	case len(e.Seen) > 0:
		return e.Seen[0].Ref
	}
	return replay.Ref{}
}

// wakes says why a reconcile runs.
func (h *history) wakes(causes []replay.Cause) string {
	if len(causes) == 0 {
		return ""
	}
	text := h.wake(causes[0])
	if len(causes) > 1 {
		text += fmt.Sprintf(" and %d more", len(causes)-1)
	}
	return text
}

func (h *history) wake(cause replay.Cause) string {
	event := h.log.Event(cause.Event)
	switch {
	case cause.By == replay.ByWatch && event != nil:
		action, _ := event.Describe()
		if event.Type == replay.Called {
			action = event.Actor + ": " + action
		}
		return fmt.Sprintf("woken by #%d (%s)", event.Seq, action)
	case cause.By == replay.ByBackoff && event != nil:
		return fmt.Sprintf("retry of #%d, after backoff", event.Seq)
	case cause.By == replay.ByTimer && event != nil:
		return fmt.Sprintf("woken by the timer set at #%d", event.Seq)
	case cause.By == replay.ByList:
		return "woken by the cache's list"
	case cause.By == replay.BySource:
		return "woken by a resync or a source of its own"
	case cause.By == replay.ByProbe:
		return "forced by the probe"
	}
	return "woken by a " + string(cause.By)
}

// staleness says what a cached read missed, if anything.
func (h *history) staleness(read *replay.Event) string {
	if len(read.Seen) == 0 && read.Call.Verb == "get" {
		if last, ok := h.lastWrite(read.Call.Ref, read.Seq); ok && !last.deleted {
			return fmt.Sprintf("it was stored at #%d", last.seq)
		}
	}
	for _, seen := range read.Seen {
		last, ok := h.lastWrite(seen.Ref, read.Seq)
		switch {
		case ok && last.deleted:
			return fmt.Sprintf("%s was deleted at #%d", seen.Ref, last.seq)
		case ok && last.version != seen.ResourceVersion:
			return fmt.Sprintf("%s changed at #%d", seen.Ref, last.seq)
		}
	}
	return ""
}

// lastWrite returns the last change to an object up to an event.
func (h *history) lastWrite(ref replay.Ref, seq int) (write, bool) {
	if h.writes == nil {
		h.writes = map[replay.Ref][]write{}
		for _, event := range h.log.Events {
			for _, change := range event.Changes {
				key := identity(change.Ref)
				h.writes[key] = append(h.writes[key], write{event.Seq, change.Object.Meta().GetResourceVersion(), change.Deleted})
			}
		}
	}
	writes := h.writes[identity(ref)]
	i := sort.Search(len(writes), func(i int) bool { return writes[i].seq > seq })
	if i == 0 {
		return write{}, false
	}
	return writes[i-1], true
}

// leftAlone returns the object of a reconcile that ends here having written elsewhere, but not to it.
func (h *history) leftAlone(end *replay.Event) (replay.Ref, bool) {
	if end.Type != replay.Ended || end.Pass == 0 || end.Reconcile.Object.Name == "" {
		return replay.Ref{}, false
	}
	object, wroteElsewhere := end.Reconcile.Object, false
	for _, event := range h.log.Events[end.Pass:end.Seq] {
		if event.Pass != end.Pass || event.Type != replay.Called || !event.Call.Writes() || kinds.Incidental(event.Call.Ref.Resource) {
			continue
		}
		if identity(event.Call.Ref) == identity(object) {
			return replay.Ref{}, false
		}
		wroteElsewhere = true
	}
	return object, wroteElsewhere
}

func mentions(message string, object replay.Ref) bool {
	return slices.ContainsFunc(strings.Fields(message), func(word string) bool {
		return strings.TrimRight(word, ".,:;") == object.String()
	})
}

// clock writes a virtual time with at least its milliseconds, so that a column of them lines up.
func clock(at time.Duration) string {
	whole := at.Truncate(time.Second)
	fraction := fmt.Sprintf("%09d", at-whole)
	return strings.TrimSuffix(whole.String(), "s") + "." + fraction[:3] + strings.TrimRight(fraction[3:], "0") + "s"
}

// exercised says what a run did.
func exercised(stats replay.Stats) string {
	faults := words.Count(stats.FaultsFired, "fault") + " fired"
	if stats.FaultsIdle > 0 {
		faults += fmt.Sprintf(" (%d never did)", stats.FaultsIdle)
	}
	return fmt.Sprintf("%s, %s, %s, %s of virtual time",
		words.Count(stats.Reconciles, "reconcile"), words.Count(stats.Calls, "call"), faults, stats.VirtualTime.Round(time.Second))
}
