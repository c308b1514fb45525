// Package gate has the last word on a run. It applies what a scenario file promises, a known failure
// and a golden summary of its writes, and makes a failed run again before it is blamed.
package gate

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// UpdateRequested reports whether the environment asks for golden files to be rewritten.
func UpdateRequested() bool { return os.Getenv("RECONSIM_UPDATE") == "1" }

// Apply returns the verdict of a whole log once the scenario's knownFailure and golden
// have had their say. With update, it rewrites the golden file of a run that otherwise passes.
// A known failure passes, and keeps its finding.
func Apply(sc *scenarios.Scenario, log *replay.Log, update bool) replay.Verdict {
	verdict := *log.Verdict()
	if sc.KnownFailure != "" {
		verdict = expectFailure(sc.KnownFailure, verdict)
	}
	if sc.Golden != "" && sc.Path != "" && verdict.Outcome == replay.Passed {
		if finding := compareGolden(sc, log, update); finding != nil {
			verdict.Outcome, verdict.Findings = finding.Outcome, []replay.Finding{*finding}
		}
	}
	return verdict
}

func expectFailure(name string, verdict replay.Verdict) replay.Verdict {
	switch verdict.Outcome {
	case replay.Passed:
		verdict.Outcome = replay.Violated
		verdict.Findings = []replay.Finding{{
			Outcome: replay.Violated,
			Name:    "known-failure",
			Message: fmt.Sprintf("%s is marked as a known failure, but it did not fail. If it is fixed, remove \"knownFailure\".", name),
		}}
	case replay.Violated:
		// A run stops at its violation, so what was idle until then says nothing.
		others := slices.DeleteFunc(slices.Clone(verdict.Findings), func(f replay.Finding) bool {
			return isNamed(f, name) || f.Outcome != replay.Violated
		})
		if len(others) == 0 {
			verdict.Outcome, verdict.Findings = replay.Passed, slices.Clone(verdict.Findings[:1])
			verdict.Findings[0].Name = name
			break
		}
		others[0].Details = append(slices.Clip(others[0].Details), fmt.Sprintf("The scenario's known failure is %s, and no other.", name))
		verdict.Findings = others
	}
	return verdict
}

// isNamed also knows an expectation by its own name, which its step's text starts with.
func isNamed(f replay.Finding, name string) bool {
	return f.Name == name || f.Name == "expect" && f.Step != nil && strings.HasPrefix(f.Step.Text, "expect ["+name+"] ")
}

// Strict makes a verdict's warnings violations, unless the run was invalid.
func Strict(verdict replay.Verdict) replay.Verdict {
	if len(verdict.Warnings) == 0 || verdict.Outcome == replay.Invalid {
		return verdict
	}
	raised := slices.Clone(verdict.Warnings)
	for i := range raised {
		raised[i].Outcome = replay.Violated
	}
	switch verdict.Outcome {
	case replay.Passed: // Any finding is a known failure.
		verdict.Findings = raised
	case replay.Violated:
		verdict.Findings = slices.Concat(verdict.Findings, raised)
	default:
		verdict.Findings = slices.Concat(raised, verdict.Findings)
	}
	verdict.Outcome, verdict.Warnings = replay.Violated, nil
	return verdict
}
