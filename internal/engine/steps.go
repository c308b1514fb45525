package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/judge"
	"github.com/reconsim/reconsim/internal/kinds"
	"github.com/reconsim/reconsim/internal/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func (e *engine) runStep(number int, step scenarios.Step) {
	if e.stopped || e.closing {
		return
	}
	from := origin{step: number, text: step.String(), at: step.At}
	e.faults.allowance = holdsPerStep
	var err error
	switch {
	case step.Apply != nil:
		err = e.applyStep(from, step.Apply)
	case step.Patch != nil:
		err = e.patchStep(from, step.Patch)
	case step.Delete != nil:
		err = e.deleteStep(from, step.Delete)
	default:
		e.log(from.event())
		err = e.passiveStep(from, step)
	}
	if err != nil {
		e.invalid(at(step.At, fmt.Errorf("step %d, %s: %w", number, from.text, err)))
	}
}

func (o origin) event() *replay.Event {
	return &replay.Event{Type: replay.Stepped, Actor: replay.ScenarioActor, Step: &replay.Step{Number: o.step, Text: o.text}}
}

// passiveStep runs a step that writes nothing itself.
func (e *engine) passiveStep(from origin, step scenarios.Step) error {
	if armed, err := e.armFault(from, step); armed {
		return err
	}
	switch {
	case step.Wait != nil:
		e.wait(time.Duration(*step.Wait))
	case step.Settle:
		e.settle(false)
	case step.Expect != nil:
		return e.expect(step.Expect)
	case step.Crash != nil:
		f := e.arm(&fault{kind: "crash", origin: from, crash: step.Crash}, 1, 1)
		victim := f.victim(e)
		crashed := victim.process
		if e.crash(f, ""); f.fired && step.Crash.DownFor == 0 {
			e.runUntil(e.now()+1, func() bool { return victim.process != crashed })
		}
	case step.Lag != nil:
		return e.lag(from, step.Lag)
	case step.ExpireWatch != nil:
		return e.expireWatch(from, step.ExpireWatch)
	case step.StopKubelet != nil:
		return e.stopKubelet(from, step.StopKubelet)
	}
	return nil
}

// kindNames returns the kinds that are served now, and those that the scenario will define.
func (e *engine) kindNames() *kinds.Set {
	if e.scenarioKinds == nil {
		e.scenarioKinds = judge.Kinds(e.Scenario)
	}
	var unforeseen []*kinds.Kind
	if served := e.server.Kinds(); served != kinds.Builtin() {
		unforeseen = slices.DeleteFunc(served.All(), func(kind *kinds.Kind) bool { return e.scenarioKinds.Named(kind.Resource) != nil })
	}
	if len(unforeseen) == 0 {
		return e.scenarioKinds
	}
	return e.scenarioKinds.With(unforeseen...)
}

func (e *engine) kindNamed(name string) (*kinds.Kind, error) {
	served := e.server.Kinds()
	if kind := served.Named(name); kind != nil {
		return kind, nil
	}
	var names []string
	for _, kind := range served.All() {
		names = append(names, kind.Plural, kind.Singular)
	}
	if nearest := words.Nearest(name, names); nearest != "" {
		return nil, fmt.Errorf("there is no resource %q; try %q", name, nearest)
	}
	return nil, fmt.Errorf("there is no resource %q; a custom one needs its CRD among the objects", name)
}

// watched resolves a fault's resource, which may be empty for all.
func (e *engine) watched(name string) (resource, text string, err error) {
	if name == "" {
		return "", "every watch", nil
	}
	kind, err := e.kindNamed(name)
	if err != nil {
		return "", "", err
	}
	return kind.Resource, "the " + kind.Resource + " watch", nil
}

func (e *engine) lag(from origin, lag *scenarios.Lag) error {
	resource, text, err := e.watched(lag.Resource)
	if err != nil {
		return err
	}
	c, d := e.controller(lag.Controller), time.Duration(lag.For)
	f := e.arm(&fault{kind: "lag", origin: from, controller: lag.Controller, resource: resource, until: e.now() + d}, 1, 1)
	e.fired(f, c.process, nil, d, fmt.Sprintf("%s of %s lags for %s", text, lag.Controller, lag.For))
	e.holdWatches(c, resource, d, false)
	return nil
}

func (e *engine) expireWatch(from origin, expire *scenarios.ExpireWatch) error {
	resource, text, err := e.watched(expire.Resource)
	if err != nil {
		return err
	}
	c, f := e.controller(expire.Controller), e.arm(&fault{kind: "expireWatch", origin: from}, 1, 1)
	if e.expireWatches(c, resource) {
		e.fired(f, c.process, nil, 0, fmt.Sprintf("%s of %s expires", text, expire.Controller))
	}
	return nil
}

func (e *engine) stopKubelet(from origin, stop *scenarios.StopKubelet) error {
	node, d := strings.TrimPrefix(stop.Node, "node/"), time.Duration(stop.For)
	f := e.arm(&fault{kind: "stopKubelet", origin: from}, 1, 1)
	if e.server.Get("nodes", "", node) == nil {
		if e.Scenario.Generated {
			return nil
		}
		return fmt.Errorf("there is no node %q", node)
	}
	e.logFault(f, &replay.Event{
		Type: replay.Faulted, Actor: replay.ScenarioActor,
		Fault: &replay.Fault{Kind: f.kind, Text: "the kubelet of node/" + node + " stops", For: d, Node: node},
	})
	e.standIns.StopKubelet(node)
	if f.resource, f.until = node, e.now()+d; d == 0 {
		f.until = longestTime
		return nil
	}
	e.after(d, func() {
		stillStopped := func(other *fault) bool {
			return other.kind == f.kind && other.resource == node && other.until > e.now()
		}
		if !slices.ContainsFunc(e.faults.armed, stillStopped) {
			e.standIns.StartKubelet(node)
		}
	})
	return nil
}

// departs reports whether the run has departures, so that the scenario's own timing cannot be relied on.
func (e *engine) departs() bool { return len(e.Scenario.Schedule) > 0 }

func (e *engine) expect(expect *scenarios.Expect) error {
	expectation, err := judge.NewExpectation(expect, e.kindNames())
	if err != nil {
		return err
	}
	judged, met := len(e.events), expectation.Holds(e.panel, time.Now())
	isMet := func() bool {
		if !met && slices.ContainsFunc(e.events[judged:], expectation.Concerns) {
			met = expectation.Holds(e.panel, time.Now())
		}
		judged = len(e.events)
		return met
	}
	deadline, onlookers := e.now()+min(time.Duration(expect.Within), longestTime), e.agenda.onlookers
	e.agenda.onlookers = append(onlookers, func() { _ = e.now() <= deadline && isMet() })
	e.runUntil(deadline, func() bool { return met || e.settling.runaway })
	e.agenda.onlookers = onlookers
	if !met && e.now() > deadline && !e.departs() {
		finding := expectation.Failure(e.panel, time.Now())
		finding.Message = fmt.Sprintf("%s was not met by its deadline, which passed during an interleave.", expectation.Text())
		e.stop(finding)
	}
	if !met && (e.departs() || e.settling.runaway) {
		if unsettled := e.awaitQuiet(isMet); unsettled != "" {
			e.reportUnsettled(unsettled, false)
		}
	}
	if !met && !e.stopped && !expectation.Holds(e.panel, time.Now()) {
		e.stop(expectation.Failure(e.panel, time.Now()))
	}
	return nil
}
