package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// injectors holds what starts each fault, by its key in a step. Those that wait for a call also serve as departures.
var injectors = map[string]func(*engine, origin, scenarios.Step) error{
	"fail":        (*engine).armFail,
	"loseReply":   (*engine).armLoseReply,
	"delay":       (*engine).armDelay,
	"crash":       (*engine).armCrash,
	"lag":         (*engine).lag,
	"expireWatch": (*engine).expireWatch,
	"outage":      (*engine).armOutage,
	"reorder":     (*engine).armReorder,
	"stopKubelet": (*engine).stopKubelet,
	"interleave":  (*engine).armInterleave,
}

// inject starts a fault. In a dry run each injector only resolves its names.
func (e *engine) inject(from origin, step scenarios.Step) error {
	key, _ := match.StepKind(step)
	if inject := injectors[key]; inject != nil {
		return inject(e, from, step)
	}
	return fmt.Errorf("nothing carries out the step %q", key)
}

func (e *engine) armFail(from origin, step scenarios.Step) error {
	return e.armOnCall(&fault{kind: "fail", origin: from, fail: step.Fail}, step.Fail.Call, step.Fail.Times)
}

func (e *engine) armLoseReply(from origin, step scenarios.Step) error {
	f := &fault{kind: "loseReply", origin: from, loseReply: step.LoseReply}
	return e.armOnCall(f, step.LoseReply.Call, step.LoseReply.Times)
}

func (e *engine) armDelay(from origin, step scenarios.Step) error {
	return e.armOnCall(&fault{kind: "delay", origin: from, hold: &scenarios.Hold{For: step.Delay.For}}, step.Delay.Call, 1)
}

func (e *engine) armInterleave(from origin, step scenarios.Step) error {
	return e.armOnCall(&fault{kind: "interleave", origin: from, steps: step.Interleave.Steps}, step.Interleave.Before, 1)
}

func (e *engine) armCrash(from origin, step scenarios.Step) error {
	f := &fault{kind: "crash", origin: from, crash: step.Crash}
	if err := e.resolveStaleList(f); err != nil {
		return err
	}
	if step.Crash.After != nil {
		after := *step.Crash.After
		after.Controller = cmp.Or(after.Controller, step.Crash.Controller)
		return e.armOnCall(f, after, 1)
	}
	e.arm(f, 1, 1)
	switch {
	case e.DryRun:
	case len(e.controllers) == 0: // As a departure, it strikes when the steps begin.
		e.after(warmUp, func() { e.crash(f, "") })
	default:
		victim := f.victim(e)
		crashed := victim.process
		if e.crash(f, ""); f.fired && step.Crash.DownFor == 0 {
			e.runUntil(e.now()+1, func() bool { return victim.process != crashed })
		}
	}
	return nil
}

func (o origin) logged() *replay.Step { return &replay.Step{Number: o.step, Text: o.text} }

func (e *engine) lag(from origin, step scenarios.Step) error {
	lag := step.Lag
	resource, text, err := e.watched(lag.Resource)
	if err != nil || e.DryRun {
		return err
	}
	c, d := e.controller(lag.Controller), time.Duration(lag.For)
	f := e.arm(&fault{kind: "lag", origin: from, controller: lag.Controller, resource: resource, until: e.now() + d}, 1, 1)
	e.fired(f, c.process, nil, d, fmt.Sprintf("%s of %s lags for %s", text, lag.Controller, lag.For))
	e.holdWatches(c, resource, d, false)
	return nil
}

func (e *engine) expireWatch(from origin, step scenarios.Step) error {
	expire := step.ExpireWatch
	resource, text, err := e.watched(expire.Resource)
	if err != nil || e.DryRun {
		return err
	}
	c, f := e.controller(expire.Controller), e.arm(&fault{kind: "expireWatch", origin: from}, 1, 1)
	if e.expireWatches(c, resource) {
		e.fired(f, c.process, nil, 0, fmt.Sprintf("%s of %s expires", text, expire.Controller))
	}
	return nil
}

func (e *engine) stopKubelet(from origin, step scenarios.Step) error {
	if e.DryRun {
		return nil
	}
	stop := step.StopKubelet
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
