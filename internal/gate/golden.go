package gate

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/reconsim/reconsim/internal/objdiff"
	"github.com/reconsim/reconsim/internal/wholefile"
	"github.com/reconsim/reconsim/internal/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

const (
	goldenHeading = "# The writes of the controllers under test, in order."
	goldenRemedy  = "If that is intended, rewrite it with simrun --update, or RECONSIM_UPDATE=1 go test."
)

func compareGolden(sc *scenarios.Scenario, log *replay.Log, update bool) *replay.Finding {
	path := sc.Golden
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(sc.Path), path)
	}
	fail := func(outcome replay.Outcome, message string, details ...string) *replay.Finding {
		return &replay.Finding{Outcome: outcome, Name: Golden, Message: message, Details: details}
	}
	got := summarise(log)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fail(replay.Invalid, err.Error())
	}
	want := strings.FieldsFunc(strings.TrimPrefix(string(data), "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' })
	switch {
	case slices.Equal(want, got):
		return nil
	case len(want) > 0 && want[0] != goldenHeading:
		return fail(replay.Invalid, path+" is not a golden file, so it is neither compared nor rewritten. Name another file, or delete this one.")
	case update:
		if err := writeGolden(path, got); err != nil {
			return fail(replay.Invalid, err.Error())
		}
		return nil
	case err != nil:
		return fail(replay.Violated, "The golden file "+path+" does not exist.", "Write it with simrun --update, or RECONSIM_UPDATE=1 go test.")
	}
	// go-cmp picks between two kinds of space at random, to put off comparisons of its output.
	diff := strings.ReplaceAll(cmp.Diff(want, got), "\u00a0", " ")
	details := strings.Split(strings.ReplaceAll(diff, "\t", "  ")+goldenRemedy, "\n")
	return fail(replay.Violated, "The writes differ from "+path+" (-golden +run).", details...)
}

func writeGolden(path string, lines []string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return wholefile.Write(path, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
		return err
	})
}

// summarise gives a line for each write. It leaves out what a harmless change would
// shift: times, versions, the random ends of names, and Events and Leases.
func summarise(log *replay.Log) []string {
	lines := []string{goldenHeading}
	names := aliases{byRef: map[replay.Ref]string{}, counts: map[string]int{}}
	for _, event := range log.Events {
		names.learn(event)
		call := event.Call
		if event.Type != replay.Called || !event.Hosted() || !call.Writes() || slices.Contains(chatter, call.Ref.Resource) {
			continue
		}
		line := strings.Join(strings.Fields(strings.Join([]string{event.Actor, call.Service, call.Verb, names.of(call), call.Subresource}, " ")), " ")
		if call.Failed() {
			line += fmt.Sprintf(" (%d)", call.Code)
		}
		lines = append(lines, words.Printable(line))
		for _, change := range event.Changes {
			if change.Before != nil && !change.Deleted {
				lines = append(lines, changedFields(change)...)
			}
		}
	}
	return lines
}

var chatter = []string{"events", "events.events.k8s.io", "leases.coordination.k8s.io"}

func changedFields(change replay.Change) (lines []string) {
	for _, field := range objdiff.Fields(change.Before.Fields(), change.Object.Fields()) {
		if !field.Timestamp() {
			lines = append(lines, "  "+words.Printable(field.Path+showValue(change.Ref, field.New)))
		}
	}
	return lines
}

func showValue(ref replay.Ref, value any) string {
	switch value.(type) {
	case nil:
		return " removed"
	case string, bool, int64, float64:
		if ref.Resource != "secrets" && !objdiff.IsTime(value) {
			return fmt.Sprintf(" = %#v", value)
		}
	}
	return " set"
}

// aliases names the objects whose names were generated, as "web-#1", in the order of their making.
type aliases struct {
	byRef  map[replay.Ref]string
	counts map[string]int
}

func (a *aliases) learn(event *replay.Event) {
	for _, change := range event.Changes {
		if event.Type == replay.Loaded || change.Before != nil || change.Object.Meta().GetGenerateName() == "" {
			continue
		}
		prefix := change.Object.Meta().GetGenerateName()
		a.counts[prefix]++
		a.byRef[change.Ref] = fmt.Sprintf("%s#%d", prefix, a.counts[prefix])
	}
}

func (a *aliases) of(call *replay.Call) string {
	ref := call.Ref
	if alias, ok := a.byRef[ref]; ok {
		ref.Name = alias
	} else if call.GenerateName != "" && ref.Name == "" {
		ref.Name = call.GenerateName
	}
	if ref.Namespace != "" && ref.Namespace != "default" {
		return ref.String() + " -n " + ref.Namespace
	}
	return ref.String()
}
