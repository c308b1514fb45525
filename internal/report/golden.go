package report

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

// Golden summarises what the controllers under test stored: for each controller and object, how often
// it created and deleted it, and the last value that it gave each field. Order, timing, refused writes,
// Events and Leases are left out, and times, UIDs, versions and generated names are masked.
func Golden(log *replay.Log) string {
	summary := goldenSummary{secrets: &secrets{log: log}, generated: map[string]string{}, writes: map[goldenKey]*goldenWrites{}}
	for _, event := range log.Events {
		if event.Type == replay.Probed {
			break
		}
		for _, change := range event.Changes {
			if prefix := change.Object.Meta().GetGenerateName(); prefix != "" && event.Type != replay.Loaded && change.Before == nil {
				summary.generated[change.Ref.Name] = summary.mask(prefix) + "*"
			}
		}
		if event.Type == replay.Called && event.Hosted() && !kinds.Incidental(event.Call.Ref.Resource) {
			summary.add(event)
		}
	}
	return summary.String()
}

type goldenSummary struct {
	secrets *secrets
	// generated maps each generated name to its prefix and "*".
	generated map[string]string
	writes    map[goldenKey]*goldenWrites
}

type goldenKey struct {
	actor string
	ref   replay.Ref
}

type goldenWrites struct {
	verbs  map[string]int
	fields map[string]any
}

func (g *goldenSummary) add(event *replay.Event) {
	call := event.Call
	if call.Service != "" && call.Writes() && (!call.Failed() || call.Fault == "loseReply") {
		g.entry(event.Actor, call.Ref).verbs[call.Service+" "+call.Verb] = 1
	}
	for _, change := range event.Changes {
		if change.Ref.Resource != call.Ref.Resource { // a side effect, such as an eviction's on a budget
			continue
		}
		writes := g.entry(event.Actor, change.Ref)
		switch {
		case call.Subresource == "eviction":
			writes.verbs["evict"] = 1
		case strings.HasPrefix(call.Verb, "delete"):
			writes.verbs["delete"] = 1
		case change.Before == nil:
			writes.verbs["create"]++
			fallthrough
		default:
			before, after := leaves(g.secrets.fields(change.Ref, change.Before)), leaves(g.secrets.fields(change.Ref, change.Object))
			for _, side := range []map[string]any{before, after} {
				for path := range side {
					if !reflect.DeepEqual(before[path], after[path]) {
						writes.fields[path] = after[path]
					}
				}
			}
		}
	}
}

func (g *goldenSummary) entry(actor string, ref replay.Ref) *goldenWrites {
	key := goldenKey{actor, ref}
	if g.writes[key] == nil {
		g.writes[key] = &goldenWrites{verbs: map[string]int{}, fields: map[string]any{}}
	}
	return g.writes[key]
}

// leaves flattens an object by path, down to its lists, and leaves out what the server keeps for itself.
func leaves(object map[string]any) map[string]any {
	flat := map[string]any{}
	var walk func(prefix string, fields map[string]any)
	walk = func(prefix string, fields map[string]any) {
		for key, value := range fields {
			if inner, ok := value.(map[string]any); ok {
				walk(prefix+key+".", inner)
			} else if value != nil && !slices.Contains(serverFields, prefix+key) {
				flat[prefix+key] = value
			}
		}
	}
	walk("", object)
	return flat
}

var serverFields = []string{
	"apiVersion", "kind", "metadata.name", "metadata.generateName", "metadata.namespace", "metadata.uid",
	"metadata.resourceVersion", "metadata.generation", "metadata.creationTimestamp",
}

var (
	timePattern    = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?( ?(Z|[+-]\d\d:?\d\d))?`)
	uidPattern     = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	namePattern    = regexp.MustCompile(`[a-z0-9][a-z0-9-]*`)
	versionPattern = regexp.MustCompile(`(esourceVersion|bservedGeneration)$`)
)

func (g *goldenSummary) mask(text string) string {
	if prefix, ok := g.generated[text]; ok {
		return prefix
	}
	text = uidPattern.ReplaceAllString(timePattern.ReplaceAllString(text, "<time>"), "<uid>")
	return namePattern.ReplaceAllStringFunc(text, func(name string) string {
		if prefix, ok := g.generated[name]; ok {
			return prefix
		}
		return name
	})
}

// fieldLines writes a field as "path = value", and a list as one such line for each of its leaves.
func (g *goldenSummary) fieldLines(path string, value any) []string {
	var lines []string
	switch value := value.(type) {
	case nil:
		return []string{g.mask(path) + " removed"}
	case map[string]any:
		for key, inner := range leaves(map[string]any{path: value}) {
			lines = append(lines, g.fieldLines(key, inner)...)
		}
	case []any:
		for i, item := range value {
			lines = append(lines, g.fieldLines(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	}
	switch {
	case len(lines) > 0:
		return lines
	case versionPattern.MatchString(path):
		return []string{g.mask(path) + " = <version>"}
	}
	return []string{g.mask(path) + " = " + g.mask(words.JSON(value))}
}

// String merges the objects whose masked names are equal, and sorts everything.
func (g *goldenSummary) String() string {
	verbs, fields := map[string]map[string]int{}, map[string][]string{}
	for key, writes := range g.writes {
		key.ref.Name = g.mask(key.ref.Name)
		heading := key.actor + ": " + key.ref.String()
		if key.ref.Namespace != "" {
			heading += " in " + g.mask(key.ref.Namespace)
		}
		if verbs[heading] == nil {
			verbs[heading] = map[string]int{}
		}
		for verb, n := range writes.verbs {
			verbs[heading][verb] += n
		}
		for path, value := range writes.fields {
			fields[heading] = append(fields[heading], g.fieldLines(path, value)...)
		}
	}
	var text strings.Builder
	text.WriteString("# What the controllers stored, by controller and object.\n")
	for _, heading := range slices.Sorted(maps.Keys(verbs)) {
		fmt.Fprintln(&text, words.Printable(heading))
		for _, verb := range slices.Sorted(maps.Keys(verbs[heading])) {
			fmt.Fprintf(&text, "  %s ×%d\n", words.Printable(verb), verbs[heading][verb])
		}
		slices.Sort(fields[heading])
		for _, line := range slices.Compact(fields[heading]) {
			fmt.Fprintln(&text, "  "+words.Printable(line))
		}
	}
	return text.String()
}

// GoldenDiff returns nil if a run's summary is the one that was kept, and else a violation named "golden".
func GoldenDiff(kept, got string) *replay.Finding {
	var details []string
	heading := ""
	for _, d := range differences(goldenLines(kept), goldenLines(got)) {
		for i, side := range []reflect.Value{d.old, d.new} {
			if !side.IsValid() {
				continue
			}
			object, line, isField := strings.Cut(side.String(), "\n")
			sign := []string{"- ", "+ "}[i]
			switch {
			case !isField:
				details = append(details, sign+object)
			case object != heading:
				details = append(details, "  "+object, sign+line)
			default:
				details = append(details, sign+line)
			}
			heading = object
		}
	}
	if len(details) == 0 {
		return nil
	}
	return &replay.Finding{Outcome: replay.Violated, Name: "golden", Details: details,
		Message: "The controllers' writes differ from the golden summary (- kept, + this run)."}
}

// goldenLines puts each field's heading before it, so that equal lines of different objects do not match.
func goldenLines(summary string) []string {
	lines, heading := []string{}, ""
	for line := range strings.Lines(strings.TrimPrefix(summary, "\ufeff")) {
		switch line = strings.TrimRight(line, " \r\n"); {
		case line == "" || line[0] == '#':
		case line[0] == ' ':
			lines = append(lines, heading+"\n"+line)
		default:
			heading = line
			lines = append(lines, line)
		}
	}
	return lines
}
