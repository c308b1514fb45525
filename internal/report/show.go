package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/internal/text/yamlfile"
	"github.com/reconsim/reconsim/replay"
)

// Listing writes a log for reading: its header, its events and its verdict.
// Cache traffic and the changes to objects are shown with Options.Verbose.
func Listing(w io.Writer, log *replay.Log, opts Options) {
	h, t := newHistory(log), terminal{w, opts.Color}
	header := log.Header
	t.line(t.paint(bold, header.Name), t.paint(plain, fmt.Sprintf(": %s from %s, on the %s runtime",
		words.Count(len(log.Events), "event"), header.Start.Format("2006-01-02 15:04:05 MST"), header.Runtime)))
	if header.Secrets != "" {
		t.line(t.paint(yellow, "The file holds Secret values from the scenario; they are shown here as digests."))
	}
	t.line()
	if hidden := h.trace(t, opts.Verbose); hidden > 0 {
		t.line("  ", t.paint(faint, fmt.Sprintf("(-v adds each object's changes and %d more: deliveries, cached reads, watches, Events and Leases)", hidden)))
	}
	t.line()
	h.result(opts).Text(w, opts.Color)
}

// trace writes the events, and returns how many it left out.
func (h *history) trace(t terminal, verbose bool) (hidden int) {
	buffer := bufio.NewWriter(t.w)
	defer buffer.Flush()
	t.w = buffer
	var rows []Row
	for _, event := range h.log.Events {
		switch {
		case event.Type == replay.Finished:
		case verbose || !bookkeeping(event):
			rows = append(rows, h.row(event))
		default:
			hidden++
		}
	}
	columns := newTable(rows)
	indent := columns.indent()
	for _, row := range rows {
		t.row(columns, row)
		if event := h.log.Event(row.Seq); verbose && event.Type != replay.Loaded {
			h.changes(t, indent, event)
		}
	}
	return hidden
}

func (h *history) changes(t terminal, indent string, event *replay.Event) {
	for _, change := range event.Changes {
		switch {
		case change.Deleted:
			t.block(indent, red, "- "+change.Ref.String())
		case change.Before == nil:
			t.block(indent, green, "+ "+change.Ref.String()+h.eventText(change))
		default:
			if len(event.Changes) > 1 || identity(change.Ref) != identity(subject(event)) {
				t.block(indent, faint, change.Ref.String()+":")
			}
			for _, line := range objectDiff(h.secrets.fields(change.Ref, change.Before), h.secrets.fields(change.Ref, change.Object)) {
				t.block(indent, map[byte]color{'-': red, '+': green}[line[0]], words.Shorten(line, 400))
			}
		}
	}
	t.block(indent, faint, h.secrets.text(strings.Join(event.Stack, "\n")))
}

// eventText gives what a Kubernetes Event says, and nothing for any other object.
func (h *history) eventText(change replay.Change) string {
	if change.Ref.Kind != "Event" {
		return ""
	}
	fields := change.Object.Fields()
	reason, _ := fields["reason"].(string)
	message, _ := fields["message"].(string)
	note, _ := fields["note"].(string)
	return ": " + reason + ": " + h.secrets.text(message+note)
}

// stateHistory stands in for a log that is being streamed, of which only one event and the state after it are at hand.
func stateHistory(state *replay.State, at *replay.Event) (*history, []replay.Change) {
	var stored []replay.Change
	for _, resource := range state.Resources() {
		for _, object := range state.List(resource) {
			kind, _ := object.Fields()["kind"].(string)
			ref := replay.Ref{Resource: resource, Kind: kind, Namespace: object.Meta().GetNamespace(), Name: object.Meta().GetName()}
			stored = append(stored, replay.Change{Ref: ref, Object: object})
		}
	}
	known := &replay.Log{Events: []*replay.Event{{Changes: stored}, at}}
	return &history{log: &replay.Log{}, secrets: &secrets{log: known}}, stored
}

// maxReads bounds the objects listed for one read.
const maxReads = 20

// State writes the cluster just after an event as YAML documents, with digests for Secret values.
// Comments before them explain the event: what it changed, and what it read beside what was stored.
func State(w io.Writer, state *replay.State, at *replay.Event) error {
	buffer := bufio.NewWriter(w)
	h, stored := stateHistory(state, at)
	t := terminal{w: buffer}
	t.block("# Event ", plain, h.secrets.text(at.String()))
	if at.Type != replay.Loaded {
		h.changes(t, "#   ", at)
	}
	for _, seen := range at.Seen[:min(len(at.Seen), maxReads)] {
		now := "it is no longer stored"
		if object := state.Get(seen.Ref); object != nil {
			now = "stored is " + object.Meta().GetResourceVersion()
		}
		t.block("#   ", plain, fmt.Sprintf("saw %s at version %s; %s", seen.Ref, seen.ResourceVersion, now))
	}
	t.block("# ", plain, "The cluster then holds "+words.Count(len(stored), "object")+".")
	for _, object := range stored {
		document, err := yamlfile.Marshal(h.secrets.fields(object.Ref, object.Object))
		if err != nil {
			return fmt.Errorf("%q: %w", object.Ref, err)
		}
		fmt.Fprintf(buffer, "---\n# %s\n%s", words.Printable(object.Ref.String()), document)
	}
	return buffer.Flush()
}
