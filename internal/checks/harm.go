package checks

import (
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/replay"
)

// The degrees of harm, the worst first.
const (
	// harmLasting is a panic, a stuck deletion, lost data, a wrong child, or a promise of the scenario's own broken.
	harmLasting = iota
	// harmStatus is a wrong status, with nothing else wrong.
	harmStatus
	// harmWarning is what a correct controller may do, even if --strict or a level makes it a violation.
	harmWarning
	// harmUnknown is any other finding, such as a run that could not be judged.
	harmUnknown
)

// Harm says how bad a finding is. Lower is worse.
func Harm(finding replay.Finding) int {
	warns := slices.ContainsFunc(registry, func(c check) bool { return c.name == finding.Name && c.warns })
	switch {
	case finding.Outcome != replay.Violated && finding.Outcome != replay.Warned:
		return harmUnknown
	case finding.Outcome == replay.Warned || warns:
		return harmWarning
	case finding.Name == "stale-failures-cleared":
		return harmStatus
	}
	// These lead with the worst that they found, and end their causes with the part of the object that it is in.
	area := finding.Cause[strings.LastIndex(finding.Cause, " ")+1:]
	if isStatus(area) && slices.Contains([]string{SameOutcome, NoLostWakeup, NoLostUpdate, SameEnd}, finding.Name) {
		return harmStatus
	}
	return harmLasting
}

func isStatus(path string) bool { return objdiff.Under(path, "status") }
