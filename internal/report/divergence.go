package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// Divergence compares two runs of one scenario. It returns nil if they are equal, and otherwise
// the first event that differs, the likely cause and the remedy.
func Divergence(first, second *replay.Log) *replay.Finding {
	seq := replay.FirstDifference(first, second)
	if seq == 0 {
		return nil
	}
	a, b := newHistory(first), newHistory(second)
	finding := &replay.Finding{
		Outcome: replay.Nondeterministic,
		Name:    "divergence",
		Event:   seq,
		Message: fmt.Sprintf("Two runs of the same scenario first differ at event #%d.", seq),
		Details: []string{"first run:  " + a.line(seq), "second run: " + b.line(seq)},
	}
	if a.action(seq) == b.action(seq) {
		diff := objectDiff(a.content(seq), b.content(seq))
		for _, line := range diff[:min(len(diff), 8)] {
			finding.Details = append(finding.Details, "  "+words.Shorten(line, 200))
		}
	}
	cause := likelyCause(a, b, seq)
	finding.Cause = cause.name
	finding.Details = append(finding.Details, ownEnding(first, second)...)
	if usesEarlierRun(second) {
		finding.Cause = "package-state"
		finding.Details = append(finding.Details, "",
			"Likely cause: a channel, timer or WaitGroup in a package variable. Go ties it to the run that made it.",
			"Remedy: make it in the controller's set-up, or in init.")
		return finding
	}
	finding.Details = append(finding.Details, "", "Likely cause: "+cause.text+".", "Remedy: "+remedy(cause, first.Header.Runtime, second.Header.Runtime)+".")
	return finding
}

// ending returns the finding that decided a run, which is empty for a pass or a log that is cut short.
func ending(log *replay.Log) replay.Finding {
	if verdict := log.Verdict(); verdict != nil && len(verdict.Findings) > 0 {
		return verdict.Findings[0]
	}
	return replay.Finding{}
}

// ownEnding shows a failure that only the second run had, since nothing else of that run is shown.
func ownEnding(first, second *replay.Log) []string {
	a, b := ending(first), ending(second)
	if b.Name == "" || a.Name == b.Name && a.Cause == b.Cause {
		return nil
	}
	lines := []string{"", fmt.Sprintf("The second run ended with %s: %s", b.Name, b.Message)}
	for _, detail := range b.Details {
		lines = append(lines, "  "+detail)
	}
	return lines
}

// usesEarlierRun reports whether Go ended a run for touching what belongs to another's bubble.
func usesEarlierRun(log *replay.Log) bool {
	message := ending(log).Message
	return strings.Contains(message, "fatal error") && strings.Contains(message, "synctest")
}

// line gives an event as the two sides of a divergence show it.
func (h *history) line(seq int) string {
	event := h.log.Event(seq)
	if event == nil {
		return "had ended"
	}
	row := h.row(event)
	return words.Printable(strings.TrimSpace(strings.Join([]string{clock(row.At), row.Actor, row.Action, row.Outcome}, "  ")))
}

// action identifies what was done at an event, whenever it was done and whatever came of it.
func (h *history) action(seq int) string {
	event := h.log.Event(seq)
	if event == nil {
		return ""
	}
	action, _ := event.Describe()
	return event.Actor + " " + subject(event).Namespace + " " + action
}

// content gives the parts of an event that its line does not show, for comparing.
func (h *history) content(seq int) map[string]any {
	event, content := h.log.Event(seq), map[string]any{}
	for _, change := range event.Changes {
		content[change.Ref.String()] = h.secrets.fields(change.Ref, change.Object)
	}
	if len(event.Changes) == 0 {
		for _, seen := range event.Seen {
			content["version read of "+seen.String()] = seen.ResourceVersion
		}
		if event.Call != nil && !isSecret(event.Call.Ref) {
			content["patch"] = h.secrets.text(event.Call.Patch)
		}
	}
	return content
}

type cause struct {
	name, text string
	// chance is set if the exact runtime removes it.
	chance bool
}

var (
	mapOrder = cause{"map-order", "map order: the controller, or an informer that resyncs or lists for it, ranges over a Go map, which gives another order on every run", true}
	reorder  = cause{"reordered", "the same things happen in another order, as with map order, a select with several cases ready, or timers that end together", true}
	timing   = cause{"timers", "the same thing happens at another time: timers that end together, a select, or a delay taken from wall time or from math/rand/v2", true}
	wallTime = cause{"wall-time", "wall time: a time that was read outside the run, such as at package initialisation", false}
	value    = cause{"value", "a value that differs between runs: map order, math/rand/v2, a pointer's address, or state kept in a package variable", true}
	branch   = cause{"branch", "the controller took another path: map order, a select, state kept in a package variable, or a change to its code", true}
)

// reorderWindow is how far ahead an action that is missing from one run is looked for.
const reorderWindow = 200

func likelyCause(a, b *history, seq int) cause {
	x, y := a.log.Event(seq), b.log.Event(seq)
	switch {
	case x == nil || y == nil:
		return branch
	case a.action(seq) != b.action(seq):
		if x.Actor == y.Actor && x.Call != nil && y.Call != nil && x.Call.Verb == y.Call.Verb && x.Call.Ref.Resource == y.Call.Ref.Resource {
			return mapOrder
		}
		if a.doesSoon(seq, b.action(seq)) && b.doesSoon(seq, a.action(seq)) {
			return reorder
		}
		return branch
	case x.At != y.At || x.Result != nil && y.Result != nil && x.Result.RequeueAfter != y.Result.RequeueAfter:
		return timing
	}
	textA, textB := a.line(seq)+words.JSON(a.content(seq)), b.line(seq)+words.JSON(b.content(seq))
	switch {
	case textA == textB:
		return value
	case timePattern.ReplaceAllString(textA, "") == timePattern.ReplaceAllString(textB, ""):
		return wallTime
	case slices.Equal(slices.Sorted(slices.Values([]byte(textA))), slices.Sorted(slices.Values([]byte(textB)))):
		return mapOrder // the same content, rearranged
	}
	return value
}

func (h *history) doesSoon(seq int, action string) bool {
	for later := seq + 1; later <= seq+reorderWindow; later++ {
		if h.action(later) == action {
			return true
		}
	}
	return false
}

func remedy(c cause, firstRuntime, secondRuntime string) string {
	switch {
	case firstRuntime == "exact" && secondRuntime != "exact":
		return `the first run was made on the exact runtime, and needs it to replay; use "simrun test"`
	case firstRuntime != secondRuntime:
		return "the first run was made on the " + words.Printable(firstRuntime) + " runtime; replay it on the same one"
	case firstRuntime == "exact":
		return "the exact runtime already fixes map order, select and timers; look for package variables, wall time, real I/O or a change to the code"
	case !c.chance:
		return `read the time inside the run. If that is not it, "simrun test" fixes map order, select and timer ties`
	}
	return `run under "simrun test", which fixes map order, select and timer ties; or make the controller's own order fixed, by sorting`
}
