package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// sight is how much of an answer a client shows.
type sight int

const (
	everything sight = iota
	// typed is what a Go client shows: not which success it was, nor the body of a delete, nor apiVersion and kind.
	typed
	// unowned also lacks managedFields, which a run works out only for an apply.
	unowned
	// unversioned also lacks resourceVersions and watch events, in which a run differs once a write has changed only owners.
	unversioned
	// outcomes is whether a request succeeded and, if not, its code and reason.
	outcomes
)

func (s sight) of(a answer) answer {
	if s == everything {
		return a
	}
	a.Message, a.Warnings = "", nil
	verb, rest, _ := strings.Cut(a.Step, " ")
	address, _, _ := strings.Cut(rest, " ")
	if a.RetryAfter = ""; a.Code > 200 && a.Code < 300 {
		a.Code = 200
	}
	if s == outcomes {
		a.Causes = nil
	}
	if s == outcomes || s == unversioned && verb == "events" || strings.HasPrefix(verb, "delete") || strings.Contains(address, "/eviction") || strings.Contains("/"+address, "/binding") {
		a.Body = nil
	}
	if a.Body != nil {
		a.Body = rewrite(a.Body, func(o object) {
			if items, isList := o["items"].([]any); isList && len(items) == 0 { // Protobuf has no empty lists.
				delete(o, "items")
			}
			if s >= unowned {
				delete(o, "managedFields")
			}
			if s >= unversioned {
				delete(o, "resourceVersion")
			}
			if o["metadata"] != nil {
				delete(o, "apiVersion")
				delete(o, "kind")
			}
		})
	}
	return a
}

// rewrite edits every object inside a JSON value.
func rewrite(body []byte, edit func(object)) []byte {
	var value any
	must(0, json.Unmarshal(body, &value))
	walk(nil, value, func(_ []string, node any) {
		if o, ok := node.(object); ok {
			edit(o)
		}
	})
	return must(json.Marshal(value))
}

// walk visits a JSON value and then all that it holds, in order.
func walk(path []string, value any, visit func(path []string, node any)) {
	visit(path, value)
	switch v := value.(type) {
	case object:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			walk(append(slices.Clip(path), key), v[key], visit)
		}
	case []any:
		for i, item := range v {
			walk(append(slices.Clip(path), fmt.Sprint(i)), item, visit)
		}
	}
}

var numberedLabel = regexp.MustCompile(`\\u003c\w+ \d+\\u003e`)

// seen numbers the labels afresh, since some first appeared in what the client does not show.
func seen(answers []answer, s sight) []answer {
	numbers := map[string]int{}
	out := make([]answer, len(answers))
	for i, a := range answers {
		if out[i] = s.of(a); s == everything {
			continue
		}
		out[i].Body = numberedLabel.ReplaceAllFunc(out[i].Body, func(label []byte) []byte {
			if numbers[string(label)] == 0 {
				numbers[string(label)] = len(numbers) + 1
			}
			return fmt.Appendf(nil, "%s %d", bytes.Fields(label)[0], numbers[string(label)])
		})
	}
	return out
}

// differences describes the steps whose answers differ: only the first, unless the steps are independent.
func differences(s script, real, got []answer, view sight) (found []string, compared int) {
	seenReal, seenGot := seen(real, view), seen(got, view)
	for i, want := range seenReal {
		where, have := fmt.Sprintf("%s, step %d: %.300s", s.name, i+1, want.Step), seenGot[i]
		switch {
		case want.Code != have.Code || want.Reason != have.Reason || want.RetryAfter != have.RetryAfter || !slices.Equal(want.Causes, have.Causes),
			s.worded && (want.Message != have.Message || !slices.Equal(want.Warnings, have.Warnings)):
			found = append(found, fmt.Sprintf("%s\n  real: %s\n  ours: %s", where, outcomeOf(real[i]), outcomeOf(got[i])))
		case !bytes.Equal(want.Body, have.Body):
			if unlike := unlikeLeaves(want.Body, have.Body); unlike != "" {
				found = append(found, where+unlike)
			}
		}
		if compared++; len(found) > 0 && !s.independent {
			break
		}
	}
	return found, compared
}

func outcomeOf(a answer) string {
	return strings.Join(strings.Fields(fmt.Sprint(a.Code, " ", a.Reason, " ", a.Causes, " ", a.RetryAfter, " ", a.Message, " ", a.Warnings)), " ")
}

func unlikeLeaves(real, got []byte) string {
	leaves := func(body []byte) map[string]string {
		var value any
		_ = json.Unmarshal(body, &value) // No body has no leaves.
		found := map[string]string{}
		walk(nil, value, func(path []string, node any) {
			o, isObject := node.(object)
			list, isList := node.([]any)
			if node != nil && (!isObject && !isList || len(o)+len(list) == 0) {
				found[strings.Join(path, ".")] = fmt.Sprintf("%#v", node)
			}
		})
		return found
	}
	want, have := leaves(real), leaves(got)
	all := maps.Clone(want)
	maps.Copy(all, have)
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if want[path] != have[path] && len(lines) < 6 {
			lines = append(lines, fmt.Sprintf("\n  %s: real %.80s, ours %.80s", path, want[path], have[path]))
		}
	}
	return strings.Join(lines, "")
}

// known has a pattern for each difference that is understood and left.
var known = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	lines := linesOf("testdata/known.txt")
	if os.Getenv("CONFORMANCE_NEWER_LIBRARIES") != "" {
		lines = append(lines, linesOf("testdata/known-newer.txt")...)
	}
	for _, line := range lines {
		patterns = append(patterns, regexp.MustCompile("(?s)"+line))
	}
	return patterns
})

func explained(difference string) bool {
	return slices.ContainsFunc(known(), func(pattern *regexp.Regexp) bool { return pattern.MatchString(difference) })
}

func TestComparisonNoticesEachKindOfDifference(t *testing.T) {
	s := script{name: "case", steps: []string{"create cm/a", "get cm/a"}}
	answers := func(first, second reply) []answer {
		m := newMasks(s, "c0")
		return []answer{m.answerOf(s.steps[0], first), m.answerOf(s.steps[1], second)}
	}
	stored := func(code int, version, data string) reply {
		return reply{code: code, body: fmt.Appendf(nil, `{"metadata":{"name":"a","resourceVersion":%q},"data":%s}`, version, data)}
	}
	refused := func(field string) reply {
		return reply{code: 422, body: fmt.Appendf(nil, `{"reason":"Invalid","details":{"causes":[{"field":%q}]}}`, field)}
	}
	real := answers(stored(201, "5", "{}"), stored(200, "5", "{}"))
	for _, c := range []struct {
		name      string
		real, got []answer
		view      sight
		differs   bool
	}{
		{"other versions", real, answers(stored(201, "9", "{}"), stored(200, "9", "{}")), everything, false},
		{"a version that moves", real, answers(stored(201, "5", "{}"), stored(200, "6", "{}")), typed, true},
		{"another value", real, answers(stored(201, "5", "{}"), stored(200, "5", `{"k":""}`)), typed, true},
		{"another success", real, answers(stored(200, "5", "{}"), stored(200, "5", "{}")), everything, true},
		{"another success, unseen", real, answers(stored(200, "5", "{}"), stored(200, "5", "{}")), typed, false},
		{"a refusal", real, answers(stored(201, "5", "{}"), refused("data")), outcomes, true},
		{"another field", answers(refused("data"), refused("data")), answers(refused("data"), refused("type")), typed, true},
	} {
		if found, _ := differences(s, c.real, c.got, c.view); (len(found) > 0) != c.differs {
			t.Errorf("%s: found %q", c.name, found)
		}
	}
}
