package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
	return &replay.Event{Type: replay.Stepped, Actor: replay.ScenarioActor, Step: o.logged()}
}

func (o origin) logged() *replay.Step { return &replay.Step{Number: o.step, Text: o.text} }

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
		return e.expect(from, step.Expect)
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
