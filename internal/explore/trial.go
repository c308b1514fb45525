package explore

import (
	"cmp"
	"encoding/json"
	"hash/fnv"
	"slices"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/explore/vary"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// trial is one run, told as a change to the scenario under search so that it is small.
type trial struct {
	Schedule []scenarios.Departure `json:"schedule,omitempty"`
	Without  cuts                  `json:"without,omitzero"`
	// Checks are the exploring checks to switch on.
	Checks []string `json:"checks,omitempty"`
	// Strict judges the run as one that a person wrote, in which a refused step is an error.
	Strict bool `json:"strict,omitempty"`
	// World is another history, in which the cuts are made, and changes says how it came about.
	World   *vary.Change `json:"world,omitempty"`
	changes []string
	// Varied leaves out the invariants that are registered in Go, which were not written for that history.
	Varied bool `json:"varied,omitempty"`
}

// cuts holds the indexes of what is left out.
type cuts struct {
	Steps       []int `json:"steps,omitempty"`
	Objects     []int `json:"objects,omitempty"`
	Controllers []int `json:"controllers,omitempty"`
	Invariants  []int `json:"invariants,omitempty"`
	PodRules    []int `json:"podRules,omitempty"`
}

// applyTo returns the scenario that the trial stands for.
func (t trial) applyTo(base *scenarios.Scenario) *scenarios.Scenario {
	base = t.World.Apply(base)
	sc := *base
	sc.Schedule, sc.Generated = t.Schedule, base.Generated && !t.Strict
	sc.Steps = without(base.Steps, t.Without.Steps)
	sc.Objects = without(base.Objects, t.Without.Objects)
	sc.Controllers = without(base.Controllers, t.Without.Controllers)
	sc.Invariants = without(base.Invariants, t.Without.Invariants)
	sc.Pods = without(base.Pods, t.Without.PodRules)
	sc.Checks = slices.DeleteFunc(slices.Clone(base.Checks), switchesOn)
	for _, name := range t.Checks {
		check := scenarios.Check{Name: name}
		for _, written := range base.Checks {
			if written.Name == name {
				check.Level = cmp.Or(written.Level, check.Level)
			}
		}
		sc.Checks = append(sc.Checks, check)
	}
	// A check that is on without being named, by default or with another, keeps its level too.
	for _, written := range base.Checks {
		dropped := switchesOn(written) && !slices.Contains(t.Checks, written.Name)
		if dropped && written.Level != "" && checks.On(&sc, written.Name) {
			sc.Checks = append(sc.Checks, written)
		}
	}
	return &sc
}

// switchesOn reports whether an entry switches an exploring check on, which is for the trial to decide.
func switchesOn(c scenarios.Check) bool {
	return !c.Off && len(c.Waive) == 0 && slices.Contains(checks.Exploring(), c.Name)
}

// exploringChecks lists the checks that a search switches on: all that the scenario does not switch off.
func exploringChecks(sc *scenarios.Scenario) []string {
	return slices.DeleteFunc(checks.Exploring(), func(name string) bool {
		return slices.ContainsFunc(sc.Checks, func(c scenarios.Check) bool { return c.Name == name && c.Off })
	})
}

// faultChecks leaves out those that compare with another history, unless the scenario asks for them.
func faultChecks(sc *scenarios.Scenario) []string {
	return slices.DeleteFunc(exploringChecks(sc), func(name string) bool {
		return slices.Contains(checks.Comparing(), name) && !checks.On(sc, name)
	})
}

func without[T any](items []T, indexes []int) []T {
	if len(indexes) == 0 {
		return items
	}
	cut := make([]bool, len(items))
	for _, i := range indexes {
		cut[i] = true
	}
	var kept []T
	for i, item := range items {
		if !cut[i] {
			kept = append(kept, item)
		}
	}
	return kept
}

func sizeOf(sc *scenarios.Scenario) Size {
	size := Size{Steps: len(sc.Steps), Objects: len(sc.Objects), Departures: len(sc.Schedule)}
	for _, s := range sc.Steps {
		if _, role := match.StepKind(s); role != match.History {
			size.Departures++
		}
	}
	return size
}

// fingerprint is equal for schedules with the same departures, in any order.
func fingerprint(schedule ...scenarios.Departure) uint64 {
	var sum uint64
	for _, departure := range schedule {
		text, _ := json.Marshal(departure) // a departure is plain data
		sum += hash(string(text))
	}
	return sum
}

func hash(parts ...string) uint64 {
	h := fnv.New64a()
	for _, part := range parts {
		h.Write([]byte(part))
		h.Write([]byte{0})
	}
	// FNV's low bits are poor, and shards are picked by them.
	sum := h.Sum64() * 0x9e3779b97f4a7c15
	return sum ^ sum>>32
}

// symptom is equal for the findings of runs that fail in the same way.
func symptom(f replay.Finding) string { return f.Name + ": " + f.Cause }

// sound reports whether a run got to its end with nothing wrong, although a fault or an invariant may have been idle.
func sound(v replay.Verdict) bool {
	return !slices.ContainsFunc(v.Findings, func(f replay.Finding) bool {
		return f.Outcome != replay.Inconclusive || slices.Contains([]string{"limit", "hang", "not-modelled", "step-refused", checks.NeverWorked}, f.Name)
	})
}

// deciding returns the finding that gave a verdict its outcome. It is empty for a pass.
func deciding(v replay.Verdict) replay.Finding {
	if len(v.Findings) == 0 {
		return replay.Finding{Outcome: v.Outcome}
	}
	return v.Findings[0]
}
