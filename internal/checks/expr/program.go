// Package expr evaluates CEL conditions over a run's log.
//
// A condition is compiled once for each process. It is evaluated again only when something
// that it read has changed, and a test of each object in a list is kept up to date one
// object at a time.
package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"k8s.io/utils/lru"
)

// sizeLimit bounds a condition's length in characters.
const sizeLimit = 20_000

// The variables that tie a condition to one kind of event.
const (
	callVariable      = "call"
	reconcileVariable = "reconcile"
	changeVariable    = "change"
	triggerVariable   = "trigger"
)

// Program is a compiled condition. It is immutable.
type Program struct {
	// Text is the condition on one line.
	Text string
	// Resources and Controllers are the names that it spells out.
	Resources, Controllers []string
	// Subject is "call", "reconcile" or "change" if it is about one event, and empty if it is about the state.
	Subject string
	// UsesTrigger is set if it refers to what triggered it.
	UsesTrigger bool

	// written is the condition without views, for explanations.
	written *ast.AST
	main    cel.Program
	views   []*viewPlan
	// opensData is set if it can reach the parts of an object where a Secret keeps its values.
	opensData bool
}

// Tree returns the checked condition, which must not be changed.
func (p *Program) Tree() *ast.AST { return p.written }

// compiled holds programs by their text. It is bounded, since generated scenarios may each have their own.
var compiled = lru.New(1024)

// Compile checks a condition.
func Compile(text string) (*Program, error) {
	if program, found := compiled.Get(text); found {
		return program.(*Program), nil
	}
	program, err := compile(text)
	if err == nil {
		compiled.Add(text, program)
	}
	return program, err
}

func compile(text string) (*Program, error) {
	checked, issues := environment().Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		message, _, _ := strings.Cut(first.Message, " (in container")
		if strings.HasPrefix(message, "undeclared reference") {
			message += "; there are list, get, events, calls, reconciles, now, call, reconcile, change and trigger"
		}
		return nil, fmt.Errorf("CEL, at character %d of line %d: %s", first.Location.Column()+1, max(first.Location.Line(), 1), message)
	}
	if out := checked.OutputType(); !out.IsExactType(cel.BoolType) && !out.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the CEL condition gives a %s; it must be true or false", out)
	}
	p := &Program{Text: strings.Join(strings.Fields(text), " "), written: checked.NativeRep()}
	if err := p.survey(); err != nil {
		return nil, err
	}
	sortRanges(p.written)

	fast := ast.Copy(p.written)
	if err := p.extractViews(fast, fast.Expr()); err != nil {
		return nil, err
	}
	var err error
	p.main, err = planMetered(fast, fast.Expr())
	return p, err
}

// survey notes what the condition uses.
func (p *Program) survey() error {
	ast.PreOrderVisit(p.written.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.SelectKind:
			p.opensData = p.opensData || slices.Contains(secretFields, e.AsSelect().FieldName())
		case ast.LiteralKind:
			text, _ := literal(e)
			p.opensData = p.opensData || slices.Contains(secretFields, text)
		case ast.CallKind:
			switch call := e.AsCall(); call.FunctionName() {
			case operators.Index, operators.OptIndex:
				p.opensData = p.opensData || call.Args()[1].Kind() != ast.LiteralKind
			case listFunction, getFunction:
				if name, ok := literal(call.Args()[1]); ok {
					p.Resources = append(p.Resources, name)
				}
			case reconcilesFunction, callsFunction:
				if name, ok := controllerIn(call.Args()[1:]); ok {
					p.Controllers = append(p.Controllers, name)
				}
			}
		}
	}))
	for _, name := range freeVariables(p.written.Expr()) {
		switch name {
		case triggerVariable:
			p.UsesTrigger = true
		case callVariable, reconcileVariable, changeVariable:
			if p.Subject != "" && p.Subject != name {
				return fmt.Errorf("a CEL condition is about one event, so it cannot use both %s and %s", p.Subject, name)
			}
			p.Subject = name
		}
	}
	return nil
}

// controllerIn returns the controller that the arguments of reconciles or calls spell out.
func controllerIn(args []ast.Expr) (string, bool) {
	if len(args) == 0 {
		return "", false
	}
	if args[0].Kind() == ast.MapKind {
		for _, entry := range args[0].AsMap().Entries() {
			if key, _ := literal(entry.AsMapEntry().Key()); key == "controller" {
				return literal(entry.AsMapEntry().Value())
			}
		}
	}
	return literal(args[0])
}

var secretFields = []string{"data", "stringData", "annotations"}

func literal(e ast.Expr) (string, bool) {
	if e.Kind() != ast.LiteralKind {
		return "", false
	}
	text, ok := e.AsLiteral().(types.String)
	return string(text), ok
}

func plan(tree *ast.AST, e ast.Expr) (cel.Program, error) {
	part := ast.NewCheckedAST(ast.NewAST(e, tree.SourceInfo()), tree.TypeMap(), tree.ReferenceMap())
	return environment().PlanProgram(part)
}

// sortRanges makes each loop over a map visit its keys in order, which CEL leaves to chance.
func sortRanges(tree *ast.AST) {
	factory, id := ast.NewExprFactory(), ast.MaxID(tree)
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.ComprehensionKind {
			return
		}
		id++
		loop := e.AsComprehension()
		sorted := factory.NewCall(id, SortedFunction, loop.IterRange())
		e.SetKindCase(factory.NewComprehension(e.ID(), sorted, loop.IterVar(), loop.AccuVar(), loop.AccuInit(), loop.LoopCondition(), loop.LoopStep(), loop.Result()))
	}))
}

func children(e ast.Expr) []ast.Expr {
	switch e.Kind() {
	case ast.CallKind:
		if call := e.AsCall(); call.IsMemberFunction() {
			return append([]ast.Expr{call.Target()}, call.Args()...)
		}
		return e.AsCall().Args()
	case ast.SelectKind:
		return []ast.Expr{e.AsSelect().Operand()}
	case ast.ListKind:
		return e.AsList().Elements()
	case ast.MapKind:
		var parts []ast.Expr
		for _, entry := range e.AsMap().Entries() {
			parts = append(parts, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
		return parts
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		return []ast.Expr{loop.IterRange(), loop.AccuInit(), loop.LoopCondition(), loop.LoopStep(), loop.Result()}
	}
	return nil
}

func freeVariables(e ast.Expr) []string {
	if e.Kind() == ast.IdentKind {
		return []string{e.AsIdent()}
	}
	var free []string
	for i, child := range children(e) {
		names := freeVariables(child)
		if insideLoop := e.Kind() == ast.ComprehensionKind && i >= 2; insideLoop {
			loop := e.AsComprehension()
			names = slices.DeleteFunc(names, func(name string) bool { return name == loop.IterVar() || name == loop.AccuVar() })
		}
		free = append(free, names...)
	}
	return free
}

// loop is one use of the macros all, exists, exists_one and filter.
type loop struct {
	macro, variable string
	over, test      ast.Expr
}

func asLoop(tree *ast.AST, e ast.Expr) (loop, bool) {
	macro, found := tree.SourceInfo().GetMacroCall(e.ID())
	if !found || e.Kind() != ast.ComprehensionKind {
		return loop{}, false
	}
	expanded := e.AsComprehension()
	l := loop{macro: macro.AsCall().FunctionName(), variable: expanded.IterVar(), over: expanded.IterRange().AsCall().Args()[0]}
	switch l.macro {
	case operators.All, operators.Exists:
		l.test = expanded.LoopStep().AsCall().Args()[1]
	case operators.ExistsOne, operators.Filter:
		l.test = expanded.LoopStep().AsCall().Args()[0]
	default:
		return loop{}, false
	}
	return l, true
}
