package runner

import (
	"encoding/json"
	"io"
	"reflect"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Order is one start of a scenario's controllers, as data that another process can carry out.
// The runs that it is compared with have been made already.
type Order struct {
	Scenario json.RawMessage
	// Places holds the scenario's positions in its files, which its JSON leaves out.
	Places               []scenarios.Position
	AwaitRetries, Linger bool
	Last                 int
	Usual, Late          map[int]*replay.Baseline
	References           []replay.Event
	WithoutInvariants    bool
}

// Elsewhere has an order carried out in a new process. verbose asks for the controllers' own logging.
type Elsewhere func(order *Order, verbose bool) *Result

// NewOrder returns the order for a valid scenario that is compared with nothing.
func NewOrder(sc *scenarios.Scenario) *Order {
	order := &Order{}
	order.Scenario, _ = json.Marshal(sc) // Validation has found it to be plain data.
	eachPosition(reflect.ValueOf(sc), func(at *scenarios.Position) { order.Places = append(order.Places, *at) })
	return order
}

func eachPosition(v reflect.Value, visit func(*scenarios.Position)) {
	switch v.Kind() { //nolint:exhaustive // No other kind holds a position.
	case reflect.String:
		if at, ok := v.Addr().Interface().(*scenarios.Position); ok {
			visit(at)
		}
	case reflect.Pointer:
		if !v.IsNil() {
			eachPosition(v.Elem(), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			eachPosition(v.Index(i), visit)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				eachPosition(value, visit)
			}
		}
	}
}

// runElsewhere is the last part of run, for a program that gives each run a process of its own.
func (p *Program) runElsewhere(result *Result, config engine.Config, opts Options) *Result {
	order, settles := NewOrder(config.Scenario), config.Settles
	order.AwaitRetries, order.Linger, order.Last = settles.AwaitRetries, settles.Linger, settles.Last
	order.References, order.WithoutInvariants = config.References, p.Invariants == nil
	if settles.Baseline != nil {
		order.Usual, order.Late = opts.Baseline.usual, opts.Baseline.late
	}
	made := p.Elsewhere(order, opts.Output != nil)
	for _, event := range made.Events {
		config.Logged(event)
	}
	made.scenario, made.start, made.State = result.scenario, result.start, result.State
	return made
}

// Carry carries out an order, and writes its log as it goes.
func (p *Program) Carry(order *Order, log, output io.Writer) (*Result, error) {
	sc := &scenarios.Scenario{}
	if err := json.Unmarshal(order.Scenario, sc); err != nil {
		return nil, err
	}
	places := order.Places
	eachPosition(reflect.ValueOf(sc), func(at *scenarios.Position) {
		if len(places) > 0 {
			*at, places = places[0], places[1:]
		}
	})
	if order.WithoutInvariants {
		p = p.WithoutInvariants()
	}
	settles := engine.Settles{AwaitRetries: order.AwaitRetries, Linger: order.Linger, Last: order.Last}
	opts := Options{Log: log, Output: output, referenced: &order.References}
	if order.Usual != nil {
		opts.Baseline = &Baselines{usual: order.Usual, late: order.Late}
		settles.Baseline = opts.Baseline.at
	}
	return p.run(sc, opts, settles), nil
}
