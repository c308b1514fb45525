package expr

import (
	"strconv"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Log is a run so far.
type Log interface {
	State() *replay.State
	Events() []*replay.Event
}

// Names resolves what a condition names.
type Names interface {
	Kind(name string) (*kinds.Kind, error)
	Calls(scenarios.Call) (func(*replay.Event) bool, error)
}

// Result is the value of a condition.
type Result struct {
	Holds bool
	// Failed is set if evaluating it gave an error, and TooCostly if that was the cost limit.
	Failed, TooCostly bool
	// Vacuous is set if all that it looked at was empty.
	Vacuous bool
}

// Evaluator evaluates one condition in one run.
type Evaluator struct {
	*Program
	names Names
	log   Log
	now   time.Time
	// about and trigger are the values of the condition's event variables.
	about, trigger Subject

	views      []*view
	lists      map[[2]string]ref.Val
	callCounts map[scenarios.Call]*callCount
	results    resultCounts

	// seen counts the events that have been checked against what the last evaluation read.
	seen  int
	reads reads
	fresh bool
	last  Result
	// LastChange is the Seq of the last event that changed something that it had read.
	LastChange int

	sawSecret, tooCostly bool
}

// reads is what one evaluation depended on, apart from views.
type reads struct {
	resources             map[string]bool
	objects               map[replay.Ref]bool
	calls, results, clock bool
	// something and substance say whether it read anything, and anything that was not empty.
	something, substance bool
}

// NewEvaluator returns the program's evaluator for one run. trigger is nil unless the condition uses it.
func NewEvaluator(program *Program, names Names, trigger Subject) *Evaluator {
	return &Evaluator{
		Program: program, names: names, trigger: trigger, views: make([]*view, len(program.views)),
		lists: map[[2]string]ref.Val{}, callCounts: map[scenarios.Call]*callCount{},
	}
}

// Evaluate returns the condition's value. about is nil unless the condition is about one event.
func (e *Evaluator) Evaluate(log Log, now time.Time, about Subject) Result {
	e.catchUp(log)
	if e.fresh && about == nil && (!e.reads.clock || now.Equal(e.now)) {
		return e.last
	}
	e.now, e.about, e.reads = now, about, reads{}
	if about != nil {
		e.noteRead(true)
	}
	holds, ok := (&scope{Evaluator: e}).evaluate(e.main).(types.Bool)
	e.fresh, e.last = true, Result{
		Holds: bool(holds) && !e.tooCostly, Failed: !ok || e.tooCostly, TooCostly: e.tooCostly,
		Vacuous: e.reads.something && !e.reads.substance,
	}
	return e.last
}

func (e *Evaluator) catchUp(log Log) {
	events := log.Events()
	if e.log == nil {
		e.seen = len(events)
	}
	for _, event := range events[e.seen:] {
		changed := e.reads.calls && event.Type == replay.Called && event.Hosted() ||
			e.reads.results && (event.Type == replay.Ended || event.Type == replay.Panicked)
		for _, change := range event.Changes {
			name := change.Ref
			name.Kind = ""
			changed = changed || e.reads.resources[name.Resource] || e.reads.objects[name]
			for _, view := range e.views {
				changed = view != nil && view.touch(name) || changed
			}
			clear(e.lists)
		}
		if changed {
			e.fresh, e.LastChange = false, event.Seq
		}
	}
	e.log, e.seen = log, len(events)
}

func (e *Evaluator) noteRead(substance bool) {
	e.reads.something, e.reads.substance = true, e.reads.substance || substance
}

func (e *Evaluator) meet(resource string) { e.sawSecret = e.sawSecret || resource == "secrets" }

func (e *Evaluator) object(resource string, object *replay.Object) ref.Val {
	e.meet(resource)
	return objectValue(object)
}

func (e *Evaluator) objects(resource string, objects []*replay.Object) ref.Val {
	values := make([]ref.Val, len(objects))
	for i, object := range objects {
		values[i] = e.object(resource, object)
	}
	return types.NewRefValList(types.DefaultTypeAdapter, values)
}

func (e *Evaluator) view(index int) ref.Val {
	if e.views[index] == nil {
		plan := e.Program.views[index]
		kind, err := e.names.Kind(plan.resource)
		if err != nil {
			return types.WrapErr(err)
		}
		e.views[index] = newView(plan, kind.Resource, e.log.State())
	}
	return e.views[index].value(e)
}

// scope gives CEL its variables: one of its own, then its outer scope's, then the run's.
type scope struct {
	*Evaluator
	variable string
	value    ref.Val
	outer    *scope
	// onGet, if set, is told of the objects that are read by name.
	onGet func(replay.Ref)
	// spent is the cost so far.
	spent int
}

func (s *scope) evaluate(program cel.Program) ref.Val {
	s.spent = 0
	value, _, err := program.Eval(s)
	if err != nil {
		return types.WrapErr(err)
	}
	return value
}

// ResolveName implements [interpreter.Activation].
func (s *scope) ResolveName(name string) (any, bool) {
	for inner := s; inner != nil; inner = inner.outer {
		if inner.variable == name {
			return inner.value, true
		}
	}
	switch name {
	case runVariable:
		return runValue{types.NullValue, s}, true
	case nowVariable:
		s.reads.clock = true
		return types.Timestamp{Time: s.now}, true
	case triggerVariable:
		return s.trigger(s.Evaluator), true
	case s.Subject:
		return s.about(s.Evaluator), true
	}
	if digits, ok := strings.CutPrefix(name, viewPrefix); ok {
		index, _ := strconv.Atoi(digits)
		return s.view(index), true
	}
	return nil, false
}

// Parent implements [interpreter.Activation].
func (s *scope) Parent() interpreter.Activation { return nil }
