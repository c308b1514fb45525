package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/reconsim/reconsim/internal/kube/shape"
	"github.com/reconsim/reconsim/internal/text/words"
)

// typeFixes says how to compare a field, whose type is the first, with a value of the second type.
var typeFixes = map[[2]shape.Type]string{
	{shape.Number, shape.Text}:     "leave out the quotes",
	{shape.Bool, shape.Text}:       "leave out the quotes",
	{shape.Text, shape.Number}:     "put it in quotes",
	{shape.Text, shape.Bool}:       "put it in quotes",
	{shape.Text, shape.Time}:       "convert it with timestamp(...)",
	{shape.Duration, shape.Text}:   "write duration('30s')",
	{shape.Duration, shape.Number}: "write duration('30s')",
	{shape.List, shape.Text}:       "test for an item with in",
}

func mismatch(field operand, other shape.Type) string {
	problem := fmt.Sprintf("%s is %s, so it never equals %s", field, field.Type, other)
	if meant := words.Nearest("true", field.Enum); other == shape.Bool && meant != "" {
		return problem + "; " + words.Suggest("", field.Enum) + ", in quotes"
	}
	if field.Meaning == shape.Quantity {
		return problem + "; compare quantity(...) with quantity(...)"
	}
	if fix := typeFixes[[2]shape.Type{field.Type, other}]; fix != "" {
		return problem + "; " + fix
	}
	return problem
}

func (c *conditionLinter) comparable(a, b operand) bool {
	if a.name == "" || a.literals != nil {
		a, b = b, a
	}
	if !a.Type.Overlaps(b.Type) {
		c.refuse("%s", mismatch(a, b.Type))
	}
	return a.Type.Overlaps(b.Type)
}

// ordered checks <, <=, > and >=.
func (c *conditionLinter) ordered(operator string, a, b operand) {
	c.comparable(a, b)
	if operator == operators.Greater || operator == operators.LessEquals {
		a, b = b, a // Now it is a < b, or its opposite.
	}
	if a.Meaning == tally && len(b.literals) == 1 && b.literals[0] == types.IntZero {
		c.warn("%s is never below 0, so that comparison always has the same answer", a)
	}
}

func (c *conditionLinter) equal(field, other operand) {
	if field.literals != nil {
		field, other = other, field
	}
	switch {
	case field.literals != nil || !c.comparable(field, other):
		return
	case field.Type == shape.List && other.Type == shape.List:
		field = field.item()
	case other.Type == shape.List || other.Type == shape.Object:
		return
	}
	var problems []string
	for _, literal := range other.literals {
		if problem := c.impossible(field, literal); problem != "" {
			problems = append(problems, problem)
		}
	}
	switch {
	case problems == nil:
	case len(problems) < len(other.literals) && c.scenario.Version < 2:
		c.warn("%s", problems[0]) // The other values work, so the file is sound and keeps its verdict.
	default:
		c.refuse("%s", problems[0])
	}
}

// impossible says why a field never equals a literal, or returns "".
func (c *conditionLinter) impossible(field operand, literal ref.Val) string {
	var typ shape.Type
	if known, ok := literal.Type().(*types.Type); ok {
		typ = celTypes[known.Kind()]
	}
	if !field.Type.Overlaps(typ) {
		return mismatch(field, typ)
	}
	switch literal := literal.(type) {
	case types.String:
		if field.kind != nil && field.Enum == nil && field.Meaning == "" {
			c.ask(func(h *history) string { return h.misspeltText(field.kind, field.path, string(literal), false) })
		}
		if fix := c.never(field.Shape, string(literal)); fix != "" {
			return fmt.Sprintf("%s is never %q; %s", field, literal, fix)
		}
	case types.Int:
		if field.Meaning == statusCode && literal != 0 && (literal < 100 || literal > 599) {
			return fmt.Sprintf("%s is never %d; it is an HTTP status, such as 201 or 409", field, literal)
		}
	}
	return ""
}

func (c *conditionLinter) in(item, all operand) {
	if key, isText := item.text(); isText && all.Type == shape.Object && all.literals == nil {
		c.field(all, key)
		return
	}
	c.equal(item, all.item())
}

// partOfText checks startsWith and its kin on a field whose values are all known.
func (c *conditionLinter) partOfText(function string, field, argument operand) {
	part, ok := argument.text()
	values := field.Enum
	if field.Meaning == callVerb && !c.aboutServices && ok {
		values = words.Verbs
	}
	test := map[string]func(string, string) bool{
		"startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix, "contains": strings.Contains,
		"matches": func(value, pattern string) bool {
			matched, err := regexp.MatchString(pattern, value)
			return matched || err != nil
		},
	}[function]
	switch problem := fmt.Sprintf("%s.%s(%q) is never true; %s", field, function, part, words.Suggest(part, values)); {
	case !ok:
	case function != "matches" && strings.Contains(part, "*") && (field.Meaning == shape.Name || field.Meaning == callName):
		c.refuse("the * in %q is no wildcard; leave it out", part)
	case values == nil || test("", part):
	case slices.ContainsFunc(values, func(value string) bool { return test(value, part) }):
	case field.Enum != nil:
		c.refuse("%s", problem)
	default: // An outside service may have such a verb.
		c.ask(func(h *history) string {
			if slices.ContainsFunc(h.called(verbOf), func(verb string) bool { return test(verb, part) }) {
				return ""
			}
			return problem
		})
	}
}
