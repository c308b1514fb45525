package expr

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
)

const (
	shownItems  = 3
	shownLength = 200
	hidden      = "(hidden: it may come from a Secret)"
)

// Explain returns the values that decided the last evaluation. Nothing may have happened since.
func (e *Evaluator) Explain() []string {
	if e.tooCostly {
		return []string{fmt.Sprintf("it costs more than the limit of %d; test each object on its own, as in list('pods').all(p, ...), with get() for the objects that it refers to", costLimit)}
	}
	// Values are hidden from the moment that this evaluation meets a Secret.
	e.sawSecret = false
	clear(e.lists)
	defer func() { e.tooCostly = false }()
	x := &explainer{Evaluator: e, programs: map[int64]cel.Program{}}
	lines := x.explain(e.written.Expr(), &scope{Evaluator: e})
	if e.sawSecret && e.opensData && slices.ContainsFunc(e.log.State().List("secrets"), holdsDigest) {
		lines = append(lines, "a Secret value that a controller made is seen only as its digest: it can be compared with another Secret's, but not measured or read")
	}
	return lines
}

func holdsDigest(object *replay.Object) bool {
	secret, err := replay.As[corev1.Secret](object)
	return err == nil && slices.ContainsFunc(slices.Collect(maps.Values(secret.Data)), func(value []byte) bool {
		return words.IsDigest(string(value))
	})
}

// explainer evaluates the parts of a condition, each within the cost limit.
type explainer struct {
	*Evaluator
	programs map[int64]cel.Program
}

func (x *explainer) value(e ast.Expr, s *scope) ref.Val {
	if x.programs[e.ID()] == nil {
		program, err := planMetered(x.written, e)
		if err != nil {
			return types.WrapErr(err)
		}
		x.programs[e.ID()] = program
	}
	return s.evaluate(x.programs[e.ID()])
}

func (x *explainer) text(e ast.Expr) string {
	text, err := cel.ExprToString(e, x.written.SourceInfo())
	if err != nil {
		return "a part"
	}
	return strings.Join(strings.Fields(text), " ")
}

func (x *explainer) explain(e ast.Expr, s *scope) []string {
	if l, ok := asLoop(x.written, e); ok && l.macro != operators.Filter {
		return x.explainLoop(l, s)
	}
	if _, isMacro := x.written.SourceInfo().GetMacroCall(e.ID()); isMacro || e.Kind() != ast.CallKind {
		return x.show(e, s)
	}
	var lines []string
	switch function, args := e.AsCall().FunctionName(), children(e); function {
	case operators.LogicalNot:
		return x.explain(args[0], s)
	case operators.Conditional:
		switch lines = x.explain(args[0], s); x.value(args[0], s) {
		case types.True:
			lines = append(lines, x.explain(args[1], s)...)
		case types.False:
			lines = append(lines, x.explain(args[2], s)...)
		}
	case operators.LogicalAnd, operators.LogicalOr:
		for _, arg := range args {
			if x.value(arg, s) == types.Bool(function == operators.LogicalOr) {
				return x.explain(arg, s)
			}
			lines = append(lines, x.explain(arg, s)...)
		}
	default:
		for _, arg := range args {
			if len(freeVariables(arg)) > 0 {
				lines = append(lines, x.show(arg, s)...)
			}
		}
		if value := x.value(e, s); types.IsError(value) && !slices.ContainsFunc(args, func(arg ast.Expr) bool { return types.IsError(x.value(arg, s)) }) {
			lines = append(lines, x.show(e, s)...)
		}
	}
	return lines
}

// explainLoop shows the items that decided a loop, or else the first few.
func (x *explainer) explainLoop(l loop, s *scope) []string {
	over := x.value(l.over, s)
	if types.IsError(over) {
		return x.show(l.over, s)
	}
	all := items(sortedKeys(over))
	var deciding, broken []ref.Val
	bind := func(item ref.Val) *scope {
		return &scope{Evaluator: x.Evaluator, variable: l.variable, value: item, outer: s}
	}
	for _, item := range all {
		switch passed, ok := x.value(l.test, bind(item)).(types.Bool); {
		case !ok:
			broken = append(broken, item)
		case bool(passed) != (l.macro == operators.All):
			deciding = append(deciding, item)
		}
	}
	verb, shown := "true", deciding
	switch {
	case len(all) == 0:
		return []string{x.text(l.over) + " is empty"}
	case len(broken) > 0 && (len(deciding) == 0 || l.macro != operators.All && l.macro != operators.Exists):
		verb, shown = "an error", broken
	case len(deciding) == 0:
		verb, shown = strconv.FormatBool(l.macro == operators.All), all
	case l.macro == operators.All:
		verb = "false"
	}
	lines := []string{fmt.Sprintf("the test is %s for %d of %d in %s", verb, len(shown), len(all), x.text(l.over))}
	for _, item := range shown[:min(len(shown), shownItems)] {
		lines = append(lines, fmt.Sprintf("  %s = %s", l.variable, x.format(item, false)))
		for _, line := range x.explain(l.test, bind(item)) {
			lines = append(lines, "    "+line)
		}
	}
	return lines
}

// show gives a part's value, and for a count also what was counted.
func (x *explainer) show(e ast.Expr, s *scope) []string {
	value, text := x.value(e, s), x.text(e)
	isSize := e.Kind() == ast.CallKind && e.AsCall().FunctionName() == overloads.Size
	if err, failed := value.(*types.Err); failed {
		if l, ok := asLoop(x.written, e); ok {
			return x.explainLoop(l, s)
		}
		if isSize && types.IsError(x.value(children(e)[0], s)) {
			return x.show(children(e)[0], s)
		}
		return []string{text + ": " + x.errorText(err)}
	}
	public := isSize || e.Kind() == ast.SelectKind && (strings.HasSuffix(text, ".metadata.name") || strings.HasSuffix(text, ".metadata.namespace"))
	lines := []string{text + " = " + x.format(value, public)}
	if isSize {
		if counted, ok := x.value(children(e)[0], s).(traits.Lister); ok && counted.Size() != types.IntZero {
			lines[0] += ": " + x.format(counted, false)
		}
	}
	return lines
}

func (x *explainer) errorText(err *types.Err) string {
	key, missing := strings.CutPrefix(err.Error(), "no such key: ")
	switch {
	case missing && strings.Contains(x.Text, key):
		return err.Error() + " (test an optional field with has(), or read it as a.?b.orValue(...))"
	case x.sawSecret && x.opensData:
		return "an error " + hidden
	}
	return err.Error()
}

// format writes a value on one line, with Kubernetes objects as their names.
func (x *explainer) format(value ref.Val, public bool) string {
	var parts []string
	switch value := value.(type) {
	case types.Bool:
		return fmt.Sprint(value)
	case types.Null:
		return "null"
	case *types.Optional:
		if !value.HasValue() {
			return "none"
		}
		return x.format(value.GetValue(), public)
	case traits.Lister:
		all := items(value)
		for _, item := range all[:min(len(all), 2*shownItems)] {
			parts = append(parts, x.format(item, false))
		}
		if len(parts) < len(all) {
			parts = append(parts, fmt.Sprintf("and %d more", len(all)-len(parts)))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case traits.Mapper:
		if name, ok := objectName(value); ok {
			return name
		}
		if x.sawSecret {
			return hidden
		}
		for _, key := range items(sortedKeys(value)) {
			if field := value.Get(key); field != types.String("") {
				parts = append(parts, fmt.Sprintf("%v: %s", key.Value(), x.format(field, false)))
			}
		}
		return fmt.Sprintf("{%.*s}", shownLength, strings.Join(parts, ", "))
	}
	if x.sawSecret && x.opensData && !public {
		return hidden
	}
	if text, ok := value.(types.String); ok {
		return fmt.Sprintf("%.*q", shownLength, string(text))
	}
	return fmt.Sprint(value.Value())
}

func objectName(object traits.Mapper) (string, bool) {
	kind, hasKind := object.Get(types.String("kind")).(types.String)
	meta, hasMeta := object.Get(types.String("metadata")).(lazyMap)
	if !hasKind || !hasMeta {
		return "", false
	}
	name, _ := meta.Get(types.String("name")).(types.String)
	text := strings.ToLower(string(kind)) + "/" + string(name)
	if namespace, ok := meta.Get(types.String("namespace")).(types.String); ok && namespace != "default" {
		text += " in " + string(namespace)
	}
	return text, true
}
