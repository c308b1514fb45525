package expr

import (
	"fmt"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"
	"k8s.io/apiserver/pkg/cel/library"
)

const (
	listFunction       = "list"
	getFunction        = "get"
	eventsFunction     = "events"
	callsFunction      = "calls"
	reconcilesFunction = "reconciles"

	// SortedFunction is put around all that a condition loops over.
	SortedFunction = "@sorted"

	// runVariable is a hidden first argument. It lets programs that all runs share read one run.
	runVariable = "@run"
	nowVariable = "now"
)

// runValue carries a scope through CEL.
type runValue struct {
	ref.Val
	scope *scope
}

var environment = sync.OnceValue(func() *cel.Env {
	text, record, list := cel.StringType, cel.MapType(cel.StringType, cel.DynType), cel.ListType(cel.DynType)
	env, err := cel.NewEnv(slices.Concat(
		[]cel.EnvOption{
			cel.EnableMacroCallTracking(), cel.ParserExpressionSizeLimit(sizeLimit), cel.DefaultUTCTimeZone(true),
			cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(),
			ext.Strings(), ext.Sets(), ext.Bindings(), ext.Encoders(), library.Quantity(),
			cel.Variable(runVariable, cel.DynType), cel.Variable(nowVariable, cel.TimestampType),
			cel.Variable(callVariable, record), cel.Variable(reconcileVariable, record),
			cel.Variable(changeVariable, record), cel.Variable(triggerVariable, record),
			cel.Function(chargeFunction, cel.Overload(chargeFunction, []*cel.Type{cel.DynType, cel.DynType}, cel.DynType, cel.BinaryBinding(charge))),
			cel.Function(SortedFunction, cel.Overload(SortedFunction, []*cel.Type{cel.DynType}, cel.DynType, cel.UnaryBinding(sortedKeys))),
		},
		reader(listFunction, list, (*scope).list, []*cel.Type{text}, []*cel.Type{text, text}),
		reader(getFunction, cel.DynType, (*scope).get, []*cel.Type{text, text}, []*cel.Type{text, text, text}),
		reader(eventsFunction, list, (*scope).events, nil),
		reader(callsFunction, cel.IntType, (*scope).calls, []*cel.Type{cel.MapType(text, text)}),
		reader(reconcilesFunction, cel.MapType(text, cel.IntType), (*scope).reconciles, nil, []*cel.Type{text}, []*cel.Type{text, text}),
	)...)
	if err != nil {
		panic(fmt.Sprintf("the CEL environment is wrong: %v", err))
	}
	return env
})

// reader declares a function that reads the run, and the macro that hands the run to it.
func reader(name string, result *cel.Type, read func(*scope, []ref.Val) ref.Val, signatures ...[]*cel.Type) []cel.EnvOption {
	binding := cel.FunctionBinding(func(args ...ref.Val) ref.Val { return read(args[0].(runValue).scope, args[1:]) })
	var overloads []cel.FunctionOpt
	for _, args := range signatures {
		overloads = append(overloads, cel.Overload(fmt.Sprint(name, len(args)), append([]*cel.Type{cel.DynType}, args...), result, binding))
	}
	expand := func(helper cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		return helper.NewCall(name, append([]ast.Expr{helper.NewIdent(runVariable)}, args...)...), nil
	}
	return []cel.EnvOption{cel.Function(name, overloads...), cel.Macros(cel.GlobalVarArgMacro(name, expand))}
}

// sortedKeys returns a map's keys in order, and anything else as it is.
func sortedKeys(value ref.Val) ref.Val {
	if _, isMap := value.(traits.Mapper); !isMap {
		return value
	}
	keys := items(value)
	slices.SortFunc(keys, func(a, b ref.Val) int { return slices.Compare(sortKey(a), sortKey(b)) })
	return types.NewRefValList(types.DefaultTypeAdapter, keys)
}

func sortKey(key ref.Val) []string { return []string{key.Type().TypeName(), fmt.Sprint(key.Value())} }

func items(value ref.Val) []ref.Val {
	var all []ref.Val
	if iterable, ok := value.(traits.Iterable); ok {
		for it := iterable.Iterator(); it.HasNext() == types.True; {
			all = append(all, it.Next())
		}
	}
	return all
}
