package checks

import (
	"slices"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Log judges a stored log against a scenario's invariants and the always-on checks.
func Log(log *replay.Log, sc *scenarios.Scenario, registered []invariants.Invariant) (*replay.Verdict, error) {
	known := sc.Clone()
	known.Controllers, known.Steps, known.Pods = controllersIn(log), nil, nil
	known.Objects = slices.Concat(sc.Objects, definitionsIn(log))
	known.Checks = defaultEntries(sc)
	list, err := Invariants(known, registered)
	if err != nil {
		return nil, err
	}
	verdict := &replay.Verdict{Outcome: replay.Passed}
	state := &replay.State{}
	set := NewSet(known, log.Header.Start, state, list...)
	settled := false
	for _, event := range log.Events {
		if event.Type == replay.Finished {
			verdict.Stats = event.Verdict.Stats
			break
		}
		state.Apply(event)
		set.Observe(event)
		settled = settled || finallySettled(event)
	}
	verdict.Stats.Judged, verdict.Warnings = set.Judged(), set.Warnings()
	verdict.Findings = set.Conclude(sc.Generated || !settled)
	if len(verdict.Findings) == 0 && !settled {
		verdict.Findings = []replay.Finding{{
			Outcome: replay.Inconclusive, Name: "limit", Event: len(set.Events()),
			Message: "nothing failed, but the log ends before the cluster has settled, so the rest cannot be judged.",
		}}
	}
	if len(verdict.Findings) > 0 {
		verdict.Outcome = verdict.Findings[0].Outcome
	}
	return verdict, nil
}

// definitionsIn returns the CustomResourceDefinitions that a logged run had.
func definitionsIn(log *replay.Log) []scenarios.Manifest {
	var manifests []scenarios.Manifest
	for _, event := range log.Events {
		for _, change := range event.Changes {
			if change.Ref.Resource == definitionsResource && change.Before == nil {
				manifests = append(manifests, scenarios.Manifest{Fields: change.Object.Fields()})
			}
		}
	}
	return manifests
}

// controllersIn returns the controllers that a logged run started.
func controllersIn(log *replay.Log) []scenarios.Controller {
	var controllers []scenarios.Controller
	for _, event := range log.Events {
		if event.Type == replay.Started && !slices.ContainsFunc(controllers, func(c scenarios.Controller) bool { return c.Name == event.Actor }) {
			controllers = append(controllers, scenarios.Controller{Name: event.Actor})
		}
	}
	return controllers
}

const definitionsResource = "customresourcedefinitions.apiextensions.k8s.io"
