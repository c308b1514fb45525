package runner

import (
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// maxReferences bounds the memory that a search spends on them.
const maxReferences = 512

// References remembers what reference runs ended with: many variations of one scenario share theirs.
// It serves one scenario and its variations. The zero value is empty, and nil remembers nothing.
type References struct{ known map[string]replay.Event }

// of makes the runs that a scenario's checks compare with, and returns their summaries.
func (r *References) of(p *Program, sc *scenarios.Scenario, hasty bool) []replay.Event {
	if r == nil {
		r = &References{}
	}
	if r.known == nil || len(r.known) > maxReferences {
		r.known = map[string]replay.Event{}
	}
	resolved := *sc
	resolved.Start = startOf(sc)
	var events []replay.Event
	for _, reference := range checks.References(&resolved, hasty) {
		key := keyOf(reference)
		if _, ok := r.known[key]; !ok {
			var logs []*replay.Log
			for _, run := range reference.Runs {
				logs = append(logs, &replay.Log{Events: Run(p.WithoutInvariants(), run, Options{}).Events})
			}
			r.known[key] = reference.SumUp(logs)
		}
		events = append(events, r.known[key])
	}
	return events
}

// keyOf leaves out the content of definitions, which are large and which no variation changes.
func keyOf(reference checks.Reference) string {
	hash := sha256.New()
	for _, run := range reference.Runs {
		brief := *run
		brief.Checks, brief.Objects = nil, slices.Clone(run.Objects)
		for i, manifest := range brief.Objects {
			if manifest.Fields["kind"] == "CustomResourceDefinition" {
				brief.Objects[i].Fields = scenarios.Fields{"metadata": manifest.Fields["metadata"]}
			}
		}
		_ = json.NewEncoder(hash).Encode(brief) // Validation has found it to be plain data.
	}
	return reference.Check + string(hash.Sum(nil))
}

// WithoutInvariants returns the program for a history other than the one that its invariants were written for.
func (p *Program) WithoutInvariants() *Program {
	bare := *p
	bare.Invariants = nil
	return &bare
}

// Hastily gives the outcome that [Run] does, with fewer reference runs if it is a pass. The log of a pass may differ.
// A run whose lags were cut stands only if it has nothing to report.
func Hastily(p *Program, sc *scenarios.Scenario, opts Options) *Result {
	quick := opts
	quick.hasty = true
	result := Run(p, sc, quick)
	compared := slices.ContainsFunc(result.Events, func(e *replay.Event) bool { return e.Type == replay.Compared && e.Note != "" })
	if (compared || result.lagsCut) && !result.Poisoned && len(result.Verdict.Findings)+len(result.Verdict.Warnings) > 0 {
		return Run(p, sc, opts)
	}
	return result
}
