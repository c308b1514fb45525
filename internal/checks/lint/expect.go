package lint

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/shape"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/scenarios"
)

func (l *linter) expect(expect *scenarios.Expect) {
	if expect.CEL != "" {
		l.condition(expect.CEL, "")
		return
	}
	resource, name, _ := strings.Cut(cmp.Or(expect.Object, expect.Objects), "/")
	kind := l.kind(resource)
	selector, err := labels.Parse(expect.Selector)
	if err != nil || expect.Objects != "" && name != "" {
		return
	}
	l.stored(kind)
	l.objectName(kind, name, "to count objects, use objects with a selector, or cel with startsWith")
	if kind == nil {
		return
	}
	wantsNone := expect.Absent || expect.Count != nil && *expect.Count == 0
	if len(expect.Match) > 0 {
		matcher{linter: l, kind: kind, wantsNone: wantsNone}.value(nil, l.shapeOf(kind), expect.Match)
	}
	switch {
	case !kind.Namespaced || expect.Namespace == "*" && expect.Objects != "":
	case expect.Namespace == "*":
		l.refuse(`one object is in one namespace; for all, write `+
			`{objects: %s, namespace: "*", match: {metadata: {name: %s}}, count: 0}`,
			kind.Plural, name)
	default:
		l.namespace(expect.Namespace)
	}
	// An expectation that something is there fails by itself if it looks in the wrong place.
	if wantsNone {
		l.nothingThere(kind, expect.Namespace, name, selector)
	}
}

// nothingThere asks whether a search that may find nothing ever could have found something.
func (l *linter) nothingThere(kind *kinds.Kind, namespace, name string, selector labels.Selector) {
	if kind.Namespaced && namespace == "" {
		l.ask(func(h *history) string { return h.elsewhere(kind, name, selector) })
	}
	if name != "" {
		l.ask(func(h *history) string { return h.misspeltName(kind, name) })
	}
	if !selector.Empty() {
		l.ask(func(h *history) string { return h.misspeltLabel(kind, selector) })
	}
}

// patch looks only for unknown fields. The server judges the values, but it takes the removal of a
// misspelt field for a success.
func (l *linter) patch(patch *scenarios.Patch) {
	resource, _, _ := strings.Cut(patch.Object, "/")
	if len(patch.Merge) == 0 || l.scenario.Generated || patch.Subresource != "" && patch.Subresource != "status" {
		return
	}
	if kind := l.kind(resource); kind != nil && kind.View == nil {
		matcher{linter: l, kind: kind, isPatch: true}.value(nil, l.shapeOf(kind), patch.Merge)
	}
}

// matcher compares a match, or a merge patch, with its kind's shape.
type matcher struct {
	*linter
	kind    *kinds.Kind
	isPatch bool
	// wantsNone is set if the expectation holds when nothing matches.
	wantsNone bool
}

func (m matcher) value(path []string, s shape.Shape, want any) {
	switch want := want.(type) {
	case nil:
	case map[string]any:
		if !m.hasType(path, s, shape.Object, "") {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			if field, ok := s.Field(name); ok {
				if !m.isPatch && (m.wantsNone || want[name] == nil) {
					m.key(m.kind, path, s, name)
				}
				m.value(append(slices.Clip(path), name), field, want[name])
			} else {
				m.unknown(path, s, name)
			}
		}
	case []any:
		if m.hasType(path, s, shape.List, "") {
			for _, item := range want {
				m.value(path, s.Item(), item)
			}
		}
	default:
		if !m.isPatch {
			m.single(path, s, want)
		}
	}
}

func (m matcher) unknown(path []string, s shape.Shape, name string) {
	switch secretText := m.kind.Resource == "secrets" && len(path) == 0 && name == "stringData"; {
	case secretText && !m.isPatch:
		m.refuse("a stored Secret has no stringData; match data, whose values are base64")
	case !secretText:
		m.noField(strings.Join(append([]string{m.kind.GVK.Kind}, path...), "."), s, name)
	}
}

// key asks about a key that the schema leaves free, such as a label's.
func (l *linter) key(kind *kinds.Kind, path []string, s shape.Shape, name string) {
	if kind != nil && s.FieldNames() == nil {
		l.ask(func(h *history) string { return h.misspeltText(kind, path, name, true) })
	}
}

// noField reports a field that a value cannot have.
func (l *linter) noField(where string, s shape.Shape, name string) {
	const most = 12
	fields := s.FieldNames()
	first, _, dotted := strings.Cut(name, ".")
	problem := fmt.Sprintf("%s has no field %q", where, name)
	switch {
	case s.Type != shape.Object:
		l.refuse("%s is %s, so it has no field %q", where, s.Type, name)
	case dotted && slices.Contains(fields, first):
		l.refuse("%s; write each part of a path as a mapping of its own", problem)
	case words.Nearest(name, fields) != "":
		l.refuse("%s; %s", problem, words.Suggest(name, fields))
	case s.Custom:
		l.warn("%s in its CustomResourceDefinition, so the server never stores one; "+
			"regenerate the definition if it is out of date", problem)
	case len(fields) > most:
		l.refuse("%s; kubectl explain lists those that it has", problem)
	default:
		l.refuse("%s; %s", problem, words.Suggest(name, fields))
	}
}

func (m matcher) hasType(path []string, s shape.Shape, got shape.Type, fix string) bool {
	if !s.Type.Overlaps(got) && !m.isPatch {
		if s.Type == shape.List {
			fix = "; put it in [ ]"
		}
		m.refuse("%s is %s, so it never matches %s%s", strings.Join(path, "."), s.Type, got, fix)
	}
	return s.Type.Overlaps(got)
}

func (m matcher) single(path []string, s shape.Shape, want any) {
	where := strings.Join(path, ".")
	last := append([]string{"", ""}, path...)[len(path):]
	if shape.NamedAsQuantity(last[0], last[1]) && s.Type&(shape.Text|shape.Number) != 0 {
		if _, err := resource.ParseQuantity(fmt.Sprint(want)); err == nil {
			return
		}
	}
	// No message shows a value, which may be a Secret's, unless its field has a closed set of them.
	switch want := want.(type) {
	case string:
		if !m.hasType(path, s, shape.Text, "; leave out the quotes") {
			return
		}
		if _, err := base64.StdEncoding.DecodeString(want); s.Meaning == shape.Base64 && err != nil {
			m.refuse("%s is base64, and the value here is not; encode it", where)
		}
		if _, err := resource.ParseQuantity(want); s.Meaning == shape.Quantity && err != nil {
			m.refuse("%s is a quantity, and the value here is not; write one such as 500m or 1Gi", where)
		}
		if s.Enum != nil && want != "" && !slices.Contains(s.Enum, want) {
			m.refuse("%s is never %q; %s", where, want, words.Suggest(want, s.Enum))
		}
		switch {
		case m.wantsNone && s.Enum == nil && s.Meaning == "":
			m.ask(func(h *history) string { return h.misspeltText(m.kind, path, want, false) })
		case len(path) != 2: // A template's metadata names no object.
		case s.Meaning == shape.Name:
			m.objectName(m.kind, want, "use a selector, or cel with startsWith")
		case s.Meaning == shape.Namespace:
			m.namespace(want)
		}
	case bool:
		fix := "; put it in quotes"
		if meant := words.Nearest(fmt.Sprint(want), s.Enum); meant != "" {
			fix = fmt.Sprintf("; write %q, with the quotes", meant)
		}
		m.hasType(path, s, shape.Bool, fix)
	default:
		m.hasType(path, s, shape.Number, "; put it in quotes")
	}
}
