package checks

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/checks/expr"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func isDefinition(spec scenarios.Invariant) bool {
	return spec.Always != "" || spec.Never != "" || spec.Eventually != "" || spec.After != "" || spec.Calls != nil
}

// define builds an invariant that a scenario spells out.
func define(spec scenarios.Invariant, names *match.Names) (invariants.Invariant, error) {
	if spec.Calls != nil {
		return defineCount(spec, names)
	}
	program, err := compile(spec.Always+spec.Never+spec.Eventually+spec.After, names)
	if err != nil {
		return invariants.Invariant{}, err
	}
	if program.UsesTrigger {
		return invariants.Invariant{}, errors.New("only a then condition has a trigger")
	}
	var then *expr.Program
	if spec.After != "" {
		if then, err = compile(spec.Then, names); err != nil {
			return invariants.Invariant{}, fmt.Errorf("then: %w", err)
		}
		if then.UsesTrigger && program.Subject == "" {
			return invariants.Invariant{}, errors.New("then can use trigger only if after is about a call, a reconcile or a change")
		}
	}
	// Evaluators remember, so each run gets its own.
	return invariants.Invariant{Name: spec.Name, New: func() invariants.Observer {
		c := newCondition(program, names, nil)
		switch {
		case spec.Always != "":
			return invariants.Always(spec.Name, c.seeking(false)).New()
		case spec.Never != "":
			return invariants.Never(spec.Name, c.seeking(true)).New()
		case spec.After != "":
			return after(spec, c, then, names)
		case program.Subject != "":
			return atSomeTime(spec.Name, c)
		}
		return invariants.Eventually(spec.Name, c.seeking(false)).New()
	}}, nil
}

func compile(text string, names *match.Names) (*expr.Program, error) {
	program, err := expr.Compile(text)
	if err != nil {
		return nil, err
	}
	for _, resource := range program.Resources {
		if _, err := names.Kind(resource); err != nil {
			return nil, err
		}
	}
	return program, names.CheckControllers(program.Controllers...)
}

func defineCount(spec scenarios.Invariant, names *match.Names) (invariants.Invariant, error) {
	matches, err := names.Calls(*spec.Calls)
	var bounds []invariants.Invariant
	if spec.AtMost != nil {
		bounds = append(bounds, invariants.AtMost(spec.Name, *spec.AtMost, time.Duration(spec.Per), matches))
	}
	if spec.AtLeast != nil {
		bounds = append(bounds, invariants.AtLeast(spec.Name, *spec.AtLeast, time.Duration(spec.Per), matches))
	}
	return invariants.Invariant{Name: spec.Name, New: func() invariants.Observer {
		var observers []invariants.Observer
		for _, bound := range bounds {
			observers = append(observers, bound.New())
		}
		return func(run *invariants.Run, event *replay.Event) {
			for _, observe := range observers {
				observe(run, event)
			}
		}
	}}, err
}

// condition is a CEL condition in one run.
type condition struct {
	*expr.Evaluator
	last    expr.Result
	explain func() replay.Finding
}

func newCondition(program *expr.Program, names *match.Names, trigger expr.Subject) *condition {
	c := &condition{Evaluator: expr.NewEvaluator(program, names, trigger)}
	c.explain = c.finding
	return c
}

// finding explains the last evaluation.
func (c *condition) finding() replay.Finding {
	finding := replay.Finding{Message: fmt.Sprintf("`%s` is %t.", c.Text, c.last.Holds), Details: c.Explain()}
	if c.last.Failed {
		finding.Message, finding.Cause = fmt.Sprintf("`%s` cannot be evaluated.", c.Text), "error"
	}
	if c.last.TooCostly {
		finding.Outcome = replay.Invalid
	}
	if c.Subject == "" && c.LastChange > 0 {
		finding.Evidence = []int{c.LastChange}
	}
	return finding
}

func (c *condition) evaluate(run *invariants.Run, event *replay.Event, about expr.Subject) expr.Result {
	c.last = c.Evaluate(run, run.Start().Add(event.At), about)
	return c.last
}

// seeking returns the condition. Where an event changes several objects, one for which it has the sought value decides.
func (c *condition) seeking(sought bool) invariants.Condition {
	return func(run *invariants.Run, event *replay.Event) invariants.Answer {
		subjects := []expr.Subject{nil}
		if c.Subject != "" {
			subjects = c.Subjects(event)
		}
		var answer invariants.Answer
		for _, about := range subjects {
			result := c.evaluate(run, event, about)
			answer = invariants.Answer{
				Applies: !result.Vacuous || result.Holds == sought, Holds: result.Holds,
				Momentary: about != nil, Undecided: result.Failed, Explain: c.explain,
			}
			if result.Failed || result.Holds == sought {
				break
			}
		}
		return answer
	}
}

func after(spec scenarios.Invariant, trigger *condition, then *expr.Program, names *match.Names) invariants.Observer {
	var run *invariants.Run
	shared := newCondition(then, names, nil).seeking(true)
	// Each object for which the trigger held is owed a response of its own.
	respond := func(event *replay.Event) invariants.Condition {
		if !then.UsesTrigger {
			return shared
		}
		var owed []invariants.Condition
		for _, about := range trigger.Subjects(event) {
			if result := trigger.evaluate(run, event, about); result.Holds || result.Failed {
				owed = append(owed, newCondition(then, names, about).seeking(true))
			}
		}
		return func(run *invariants.Run, event *replay.Event) invariants.Answer {
			open := invariants.Answer{Applies: true, Holds: true}
			owed = slices.DeleteFunc(owed, func(response invariants.Condition) bool {
				answer := response(run, event)
				return answer.Holds && !answer.Undecided
			})
			if len(owed) > 0 {
				open = owed[0](run, event)
			}
			return open
		}
	}
	observe := invariants.After(spec.Name, trigger.seeking(true), respond, time.Duration(spec.Within)).New()
	return func(current *invariants.Run, event *replay.Event) {
		run = current
		observe(run, event)
	}
}

// atSomeTime is "eventually" for a condition about one event: some event must satisfy it.
func atSomeTime(name string, c *condition) invariants.Observer {
	ask, happened := c.seeking(true), false
	var broken *replay.Finding
	conclude := invariants.Eventually(name, func(*invariants.Run, *replay.Event) invariants.Answer {
		return invariants.Answer{Applies: true, Holds: happened, Explain: func() replay.Finding {
			finding := replay.Finding{Message: fmt.Sprintf("`%s` was true of no %s.", c.Text, c.Subject)}
			if broken != nil {
				finding.Details, finding.Evidence = broken.Details, broken.Evidence
			}
			return finding
		}}
	}).New()
	return func(run *invariants.Run, event *replay.Event) {
		if !happened {
			answer := ask(run, event)
			if happened = answer.Holds; answer.Undecided && broken == nil {
				broken = &replay.Finding{Details: c.Explain(), Evidence: []int{event.Seq}}
			}
		}
		conclude(run, event)
	}
}
