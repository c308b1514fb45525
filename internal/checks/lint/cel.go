package lint

import (
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/checks/expr"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/shape"
	"github.com/reconsim/reconsim/scenarios"
)

// operand is what is known of a part of a condition without running it. CEL's own checker
// takes every object and event for dyn, and so lets any comparison through.
type operand struct {
	shape.Shape
	// name is how a message calls it.
	name string
	// kind and path say where it is in a stored object, if it is in one.
	kind *kinds.Kind
	path []string
	// literals, if set, are all that it can be or, for a list, hold.
	literals []ref.Val
}

// variables are those in scope.
type variables map[string]operand

func (v variables) with(name string, value operand) variables {
	inner := maps.Clone(v)
	inner[name] = value
	return inner
}

// conditionLinter walks one condition.
type conditionLinter struct {
	*linter
	tree *ast.AST
	// aboutServices is set if the condition tests a call's service.
	aboutServices bool
}

// condition checks a condition, and returns the variable that it is about. trigger is that of the condition before it.
func (l *linter) condition(text, trigger string) (subject string) {
	if text == "" {
		return ""
	}
	program, err := expr.Compile(text)
	if err != nil {
		return ""
	}
	c := &conditionLinter{linter: l, tree: program.Tree()}
	ast.PreOrderVisit(c.tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		c.aboutServices = c.aboutServices || e.Kind() == ast.SelectKind && e.AsSelect().FieldName() == "service"
	}))
	records := map[string]shape.Shape{
		"call": callShape, "reconcile": reconcileShape, "change": changeShape(shape.AnyObject()),
	}
	scope := variables{"trigger": {Shape: records[trigger]}}
	for name, record := range records {
		scope[name] = operand{Shape: record}
	}
	c.walk(c.tree.Expr(), scope)
	return program.Subject
}

var celTypes = map[types.Kind]shape.Type{
	types.StringKind: shape.Text, types.IntKind: shape.Number, types.UintKind: shape.Number, types.DoubleKind: shape.Number,
	types.BoolKind: shape.Bool, types.ListKind: shape.List, types.MapKind: shape.Object,
	types.DurationKind: shape.Duration, types.TimestampKind: shape.Time,
}

func (c *conditionLinter) walk(e ast.Expr, scope variables) operand {
	var result operand
	switch e.Kind() {
	case ast.LiteralKind:
		result.literals = []ref.Val{e.AsLiteral()}
	case ast.IdentKind:
		result = scope[e.AsIdent()]
		result.name = e.AsIdent()
	case ast.SelectKind:
		if result = c.field(c.walk(e.AsSelect().Operand(), scope), e.AsSelect().FieldName()); e.AsSelect().IsTestOnly() {
			result = operand{}
		}
	case ast.ListKind:
		for _, element := range e.AsList().Elements() {
			if item := c.walk(element, scope); item.Type != shape.List {
				result.literals = append(result.literals, item.literals...)
			}
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			result.literals = append(result.literals, c.walk(entry.AsMapEntry().Key(), scope).literals...)
			c.walk(entry.AsMapEntry().Value(), scope)
		}
	case ast.ComprehensionKind:
		result = c.loop(e, scope)
	case ast.CallKind:
		result = c.call(e.AsCall(), scope)
	}
	if result.Type == 0 {
		result.Type = celTypes[c.tree.GetType(e.ID()).Kind()]
	}
	return result
}

func (c *conditionLinter) field(of operand, name string) operand {
	field, ok := of.Field(name)
	if !ok {
		c.noField(of.String(), of.Shape, name)
	}
	c.key(of.kind, of.path, of.Shape, name)
	inner := operand{Shape: field, name: of.String() + "." + name, kind: of.kind, path: append(slices.Clip(of.path), name)}
	if of.Meaning == changeRecord { // Its kind is that of its objects.
		if inner.path = nil; name != "object" && name != "before" {
			inner.kind = nil
		}
	}
	return inner
}

// item is one of a list's items, or of a literal map's keys.
func (o operand) item() operand {
	return operand{Shape: o.Item(), name: "an item of " + o.String(), kind: o.kind, path: o.path, literals: o.literals}
}

func (o operand) String() string {
	if o.name == "" {
		return "the value"
	}
	return o.name
}

func (o operand) text() (string, bool) {
	if len(o.literals) != 1 || o.Type == shape.List || o.Type == shape.Object {
		return "", false
	}
	text, ok := o.literals[0].(types.String)
	return string(text), ok
}

// loop walks all, exists, filter, map and cel.bind, which expand to the same form.
func (c *conditionLinter) loop(e ast.Expr, scope variables) operand {
	loop := e.AsComprehension()
	over, start := c.walk(loop.IterRange(), scope), c.walk(loop.AccuInit(), scope)
	macro, _ := c.tree.SourceInfo().GetMacroCall(e.ID())
	name := ""
	if macro != nil {
		name = macro.AsCall().FunctionName()
	}
	if name != "bind" {
		start = operand{}
	}
	scope = scope.with(loop.AccuVar(), start)
	inner := scope.with(loop.IterVar(), over.item())
	if step := loop.LoopStep(); name == operators.Map && len(macro.AsCall().Args()) == 2 {
		return operand{Shape: shape.ListOf(c.walk(step.AsCall().Args()[1].AsList().Elements()[0], inner).Shape)}
	}
	c.walk(loop.LoopStep(), inner)
	if name == operators.Filter && over.Type == shape.List {
		return over
	}
	return c.walk(loop.Result(), scope)
}

func (c *conditionLinter) call(call ast.CallExpr, scope variables) operand {
	name, written := call.FunctionName(), call.Args()
	switch name {
	case operators.LogicalAnd, operators.LogicalOr:
		c.consistent(written, name == operators.LogicalAnd, scope)
		c.walk(written[0], c.narrowed(written[1], name == operators.LogicalAnd, scope))
		c.walk(written[1], c.narrowed(written[0], name == operators.LogicalAnd, scope))
		return operand{}
	case operators.Conditional:
		c.walk(written[0], scope)
		c.walk(written[1], c.narrowed(written[0], true, scope))
		c.walk(written[2], c.narrowed(written[0], false, scope))
		return operand{}
	}
	if call.IsMemberFunction() {
		written = slices.Insert(slices.Clone(written), 0, call.Target())
	}
	args := make([]operand, len(written))
	for i, arg := range written {
		args[i] = c.walk(arg, scope)
	}
	switch name {
	case operators.Equals, operators.NotEquals:
		c.equal(args[0], args[1])
		isNull := slices.Contains(args[1].literals, ref.Val(types.NullValue))
		if name == operators.Equals && args[0].name == "change.object" && isNull {
			c.warn("change.object is never null, since a delete has the last state; test change.type == 'delete'")
		}
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		c.ordered(name, args[0], args[1])
	case operators.In:
		c.in(args[0], args[1])
	case "sets.contains", "sets.intersects", "sets.equivalent":
		c.equal(args[0].item(), args[1].item())
	case "startsWith", "endsWith", "contains", "matches":
		c.partOfText(name, args[0], args[1])
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if key, ok := args[1].text(); ok {
			return c.field(args[0], key)
		}
		return operand{Shape: args[0].Item(), name: args[0].String() + "[...]", kind: args[0].kind, path: args[0].path}
	case "orValue":
		return orValue(args[0], args[1])
	case expr.SortedFunction, "value", "dyn":
		return args[0]
	case "list", "get": // The run is a hidden first argument of these.
		return c.lookUp(name, args[1:])
	case "events":
		return operand{Shape: shape.ListOf(eventShape), name: "events()", kind: c.kind("events")}
	case "calls":
		c.callsOf(written[1])
		return operand{Shape: count, name: "calls(...)"}
	case "size":
		return operand{Shape: count, name: "a size"}
	case "reconciles":
		names := texts(args[1:], 2)
		c.controller(names[0])
		c.reconciler(names[0], names[1])
		return operand{Shape: countsShape, name: "reconciles(...)"}
	}
	return operand{}
}

// orValue is a field that may also be the value that stands in for it.
func orValue(field, otherwise operand) operand {
	if text, isText := otherwise.text(); isText && text != "" {
		if field.Meaning = ""; field.Enum != nil {
			field.Enum = append(slices.Clip(field.Enum), text)
		}
	}
	if otherwise.Type == 0 || field.Type&otherwise.Type == 0 || otherwise.Type == shape.Text && otherwise.literals == nil {
		return operand{}
	}
	return field
}

// texts gives the first n operands as texts, with "" for one that is missing or not spelt out.
func texts(args []operand, n int) []string {
	all := make([]string, n)
	for i := range min(n, len(args)) {
		all[i], _ = args[i].text()
	}
	return all
}

// lookUp checks list(resource, namespace?) and get(resource, namespace?, name).
func (c *conditionLinter) lookUp(function string, args []operand) operand {
	parts := texts(args, 3)
	resource, namespace, name := parts[0], parts[1], parts[2]
	if function == "get" && len(args) == 2 {
		namespace, name = "", namespace
	}
	kind := c.kind(resource)
	c.stored(kind)
	c.objectName(kind, name, "use list with startsWith")
	switch {
	case kind == nil:
	case kind.Namespaced:
		c.namespace(namespace)
	case function == "list" && namespace != "":
		c.refuse("%s are in no namespace, so that list is always empty; leave the namespace out", kind.Resource)
	}
	if function == "list" {
		return operand{Shape: shape.ListOf(c.shapeOf(kind)), name: "list('" + resource + "')", kind: kind}
	}
	if kind != nil && name != "" && (len(args) == 2 || namespace != "") {
		c.nothingThere(kind, namespace, name, labels.Everything())
	}
	return operand{Shape: c.shapeOf(kind), name: "get('" + resource + "', ...)", kind: kind}
}

// callsOf checks the argument of calls, if it is spelt out.
func (c *conditionLinter) callsOf(argument ast.Expr) {
	var selector scenarios.Call
	parts := expr.SelectorParts(&selector)
	for _, entry := range argument.AsMap().Entries() {
		key, keyIsText := entry.AsMapEntry().Key().AsLiteral().(types.String)
		value, valueIsText := entry.AsMapEntry().Value().AsLiteral().(types.String)
		switch {
		case keyIsText && parts[string(key)] == nil:
			c.refuse("calls cannot select by %q; it can by %s", key, strings.Join(slices.Sorted(maps.Keys(parts)), ", "))
			return
		case !keyIsText || key == "service" && !valueIsText:
			return
		}
		*parts[string(key)] = string(value)
	}
	// A full name is let through, since a controller may install that resource.
	if _, err := c.known().Calls(selector); err != nil && strings.Count(selector.Resource, ".") < 2 {
		c.refuse("%v", err)
	}
	c.calls(selector)
}
