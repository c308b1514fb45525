package lint

import (
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// fact is that a field, such as "call.verb", equals a text.
type fact struct{ field, text string }

// facts returns the equalities that follow from a guard being true or, without holds, false.
func facts(guard ast.Expr, holds bool) []fact {
	both, test := operators.LogicalAnd, operators.Equals
	if !holds {
		both, test = operators.LogicalOr, operators.NotEquals
	}
	switch call, args := guard.AsCall(), guard.AsCall().Args(); call.FunctionName() {
	case both:
		return append(facts(args[0], holds), facts(args[1], holds)...)
	case test:
		for i, arg := range args {
			if text, ok := args[1-i].AsLiteral().(types.String); ok && fieldPath(arg) != "" {
				return []fact{{fieldPath(arg), string(text)}}
			}
		}
	}
	return nil
}

// fieldPath spells out a variable's field, and gives "" for anything else.
func fieldPath(e ast.Expr) string {
	if e.Kind() != ast.SelectKind {
		return e.AsIdent()
	}
	if outer := fieldPath(e.AsSelect().Operand()); outer != "" {
		return outer + "." + e.AsSelect().FieldName()
	}
	return ""
}

// narrowed gives change.object its kind where a guard has named the resource.
func (c *conditionLinter) narrowed(guard ast.Expr, holds bool, scope variables) variables {
	for _, known := range facts(guard, holds) {
		if variable, ok := strings.CutSuffix(known.field, ".resource"); ok && scope[variable].Meaning == changeRecord {
			kind := c.kind(known.text)
			return scope.with(variable, operand{Shape: changeShape(c.shapeOf(kind)), kind: kind})
		}
	}
	return scope
}

// consistent refuses an && that is never true or, without holds, an || that is never false.
func (c *conditionLinter) consistent(sides []ast.Expr, holds bool, scope variables) {
	known := map[string]string{}
	for _, next := range append(facts(sides[0], holds), facts(sides[1], holds)...) {
		switch first, seen := known[next.field]; {
		case !seen || first == next.text:
			known[next.field] = next.text
		case holds:
			c.refuse("%s cannot be both %q and %q; use || or in", next.field, first, next.text)
		default:
			c.refuse("%s always differs from one of %q and %q; use &&", next.field, first, next.text)
		}
	}
	if verb, _ := scope["call"].Field("verb"); verb.Meaning == callVerb {
		c.eviction(known["call.verb"], known["call.subresource"])
	}
}
