package expr

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// costLimit bounds one evaluation of a condition, or of a list's test for one object. A unit
// is an item of a list that is looped over or built, or ten characters of a text that is built.
// cel-go's own cost tracker is not used, since its time grows with the square of a loop's length.
const costLimit = 1_000_000

const chargeFunction = "@charge"

// growing are the functions whose results can make an evaluation long.
var growing = []string{SortedFunction, operators.Add, "replace", "join", "format"}

// planMetered plans a part of a condition so that it keeps to the cost limit.
func planMetered(tree *ast.AST, part ast.Expr) (cel.Program, error) {
	factory, id := ast.NewExprFactory(), ast.MaxID(tree)
	tree, part = ast.Copy(tree), factory.CopyExpr(part)
	ast.PostOrderVisit(part, ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.CallKind || !slices.Contains(growing, e.AsCall().FunctionName()) || accumulates(e) {
			return
		}
		id += 2
		call := e.AsCall()
		inner := factory.NewCall(id, call.FunctionName(), call.Args()...)
		if call.IsMemberFunction() {
			inner = factory.NewMemberCall(id, call.FunctionName(), call.Target(), call.Args()...)
		}
		if overloads, checked := tree.ReferenceMap()[e.ID()]; checked {
			tree.SetReference(id, overloads)
			delete(tree.ReferenceMap(), e.ID())
		}
		e.SetKindCase(factory.NewCall(e.ID(), chargeFunction, factory.NewIdent(id-1, runVariable), inner))
	}))
	return plan(tree, part)
}

// accumulates reports whether a call adds to a macro's result, which its loop has paid for.
func accumulates(e ast.Expr) bool {
	first := children(e)[0]
	return e.AsCall().FunctionName() == operators.Add && first.Kind() == ast.IdentKind && slices.Contains([]string{"@result", "__result__"}, first.AsIdent())
}

func charge(run, value ref.Val) ref.Val {
	s := run.(runValue).scope
	switch value := value.(type) {
	case types.String:
		s.spent += len(value) / 10
	case types.Bytes:
		s.spent += len(value) / 10
	case traits.Lister:
		s.spent += int(value.Size().(types.Int))
	}
	if s.tooCostly = s.tooCostly || s.spent > costLimit; s.tooCostly {
		return types.NewErr("the cost limit is reached")
	}
	return value
}
