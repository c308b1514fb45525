package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/reconsim/reconsim/internal/words"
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
	indent := strings.Repeat(" ", columns.seq+columns.at+columns.actor+10)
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

// State writes the cluster just after an event as YAML documents, with digests for Secret values.
func State(w io.Writer, state *replay.State, at *replay.Event) error {
	buffer := bufio.NewWriter(w)
	var all replay.Event
	for _, resource := range state.Resources() {
		for _, object := range state.List(resource) {
			ref := replay.Ref{Resource: resource, Namespace: object.Meta().GetNamespace(), Name: object.Meta().GetName()}
			all.Changes = append(all.Changes, replay.Change{Ref: ref, Object: object})
		}
	}
	hidden := &secrets{log: &replay.Log{Events: []*replay.Event{&all}}}
	action, _ := at.Describe()
	terminal{w: buffer}.block("# ", plain, words.Printable(hidden.text(fmt.Sprintf("%s after #%d at %s: %s",
		words.Count(len(all.Changes), "object"), at.Seq, clock(at.At), strings.TrimSpace(at.Actor+" "+action)))))
	for _, change := range all.Changes {
		document, err := yaml.Marshal(hidden.fields(change.Ref, change.Object))
		if err != nil {
			return fmt.Errorf("%q: %w", change.Ref, err)
		}
		fmt.Fprintf(buffer, "---\n# %s\n%s", words.Printable(strings.ToLower(fmt.Sprint(change.Object.Fields()["kind"]))+"/"+change.Ref.Name), document)
	}
	return buffer.Flush()
}
