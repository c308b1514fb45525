package expr

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/reconsim/reconsim/replay"
)

const viewPrefix = "@view"

// viewPlan is a part of a condition that can be kept up to date one object at a time:
// list(...), any filters, and then all, exists, exists_one, size or nothing.
type viewPlan struct {
	resource, namespace string
	tests               []test
	// result is the last macro or function, or filter where the view is a list.
	result string
}

type test struct {
	macro, variable string
	program         cel.Program
}

// extractViews replaces each largest such part of e with a variable.
func (p *Program) extractViews(tree *ast.AST, e ast.Expr) error {
	view, err := planView(tree, e)
	if err != nil {
		return err
	}
	if view != nil {
		e.SetKindCase(ast.NewExprFactory().NewIdent(e.ID(), viewPrefix+strconv.Itoa(len(p.views))))
		delete(tree.ReferenceMap(), e.ID())
		p.views = append(p.views, view)
		return nil
	}
	for _, child := range children(e) {
		if err := p.extractViews(tree, child); err != nil {
			return err
		}
	}
	return nil
}

// planView returns nil if e is not such a part.
func planView(tree *ast.AST, e ast.Expr) (*viewPlan, error) {
	if l, ok := asLoop(tree, e); ok {
		if !aboutOneObject(l) {
			return nil, nil
		}
		view, err := planView(tree, l.over)
		if view == nil || view.result != operators.Filter {
			return nil, err
		}
		program, err := planMetered(tree, l.test)
		view.tests, view.result = append(view.tests, test{l.macro, l.variable, program}), l.macro
		return view, err
	}
	if e.Kind() != ast.CallKind {
		return nil, nil
	}
	switch args := children(e); e.AsCall().FunctionName() {
	case overloads.Size:
		view, err := planView(tree, args[0])
		if view == nil || view.result != operators.Filter {
			return nil, err
		}
		view.result = overloads.Size
		return view, nil
	case listFunction:
		view, fixed := &viewPlan{result: operators.Filter}, false
		if view.resource, fixed = literal(args[1]); fixed && len(args) > 2 {
			view.namespace, fixed = literal(args[2])
		}
		if fixed {
			return view, nil
		}
	}
	return nil, nil
}

// aboutOneObject reports whether a loop's test reads only its own object, and others by name.
func aboutOneObject(l loop) bool {
	readsMore := slices.ContainsFunc(freeVariables(l.test), func(name string) bool { return name != l.variable && name != runVariable })
	ast.PreOrderVisit(l.test, ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.CallKind {
			readsMore = readsMore || slices.Contains([]string{listFunction, eventsFunction, callsFunction, reconcilesFunction}, e.AsCall().FunctionName())
		}
	}))
	return !readsMore
}

// view is a viewPlan's value in one run.
type view struct {
	*viewPlan
	resource string
	// stale holds the objects to test again, and dependents those whose tests read another object.
	stale      map[replay.Ref]struct{}
	dependents map[replay.Ref]map[replay.Ref]struct{}
	// members pass the filters and decide the result: for all, they are those that fail its test.
	members map[replay.Ref]*replay.Object
	// broken holds the objects whose tests gave errors; fatal those that no member can outweigh.
	broken, fatal map[replay.Ref]struct{}
	// tested is set once there has been an object to judge.
	tested bool
	list   ref.Val
}

func newView(plan *viewPlan, resource string, state *replay.State) *view {
	v := &view{
		viewPlan: plan, resource: resource,
		stale: map[replay.Ref]struct{}{}, dependents: map[replay.Ref]map[replay.Ref]struct{}{},
		members: map[replay.Ref]*replay.Object{}, broken: map[replay.Ref]struct{}{}, fatal: map[replay.Ref]struct{}{},
	}
	for _, object := range state.List(resource) {
		v.touch(replay.Ref{Resource: resource, Namespace: object.Meta().GetNamespace(), Name: object.Meta().GetName()})
	}
	// That the resource has had objects is what a count of none, or "none exists", is judged on.
	v.tested = plan.result != operators.All && slices.Contains(state.Resources(), resource) || len(plan.tests) == 0 && plan.result == overloads.Size
	return v
}

// touch notes a changed object, and reports whether the view may have changed with it.
func (v *view) touch(changed replay.Ref) bool {
	listed := changed.Resource == v.resource && (v.namespace == "" || v.namespace == changed.Namespace)
	if listed {
		v.stale[changed] = struct{}{}
	}
	dependents := v.dependents[changed]
	maps.Copy(v.stale, dependents)
	delete(v.dependents, changed)
	return listed || len(dependents) > 0
}

// retest brings one object's part in the view up to date.
func (v *view) retest(e *Evaluator, name replay.Ref) {
	delete(v.members, name)
	delete(v.broken, name)
	delete(v.fatal, name)
	object := e.log.State().Get(name)
	if object == nil {
		return
	}
	v.tested = v.tested || v.result != operators.All
	s := &scope{Evaluator: e, value: e.object(name.Resource, object), onGet: func(read replay.Ref) {
		if v.dependents[read] == nil {
			v.dependents[read] = map[replay.Ref]struct{}{}
		}
		v.dependents[read][name] = struct{}{}
	}}
	for _, test := range v.tests {
		s.variable = test.variable
		v.tested = v.tested || test.macro == operators.All
		passed, ok := s.evaluate(test.program).(types.Bool)
		switch {
		case !ok && (test.macro == operators.All || test.macro == operators.Exists):
			v.broken[name] = struct{}{}
			return
		case !ok:
			v.fatal[name] = struct{}{}
			return
		case bool(passed) == (test.macro == operators.All):
			return
		}
	}
	v.members[name] = object
}

func (v *view) value(e *Evaluator) ref.Val {
	if len(v.stale) > 0 {
		for name := range v.stale {
			if e.tooCostly {
				break
			}
			v.retest(e, name)
		}
		// A new map, since ranging over one takes as long as it once was.
		v.stale, v.list = map[replay.Ref]struct{}{}, nil
	}
	e.noteRead(v.tested)
	if len(v.fatal) > 0 || len(v.broken) > 0 && len(v.members) == 0 {
		return types.NewErr("the test fails with an error for one of the %s", v.resource)
	}
	switch v.result {
	case operators.All:
		return types.Bool(len(v.members) == 0)
	case operators.Exists:
		return types.Bool(len(v.members) > 0)
	case operators.ExistsOne:
		return types.Bool(len(v.members) == 1)
	case overloads.Size:
		return types.Int(len(v.members))
	}
	if v.list == nil {
		v.list = e.objects(v.resource, slices.SortedFunc(maps.Values(v.members), func(a, b *replay.Object) int {
			return cmp.Or(cmp.Compare(a.Meta().GetNamespace(), b.Meta().GetNamespace()), cmp.Compare(a.Meta().GetName(), b.Meta().GetName()))
		}))
	}
	return v.list
}
