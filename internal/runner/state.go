package runner

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/runtime/pkgvars"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// FollowsOtherRuns reports whether a scenario's run is made after those that it is compared with.
func FollowsOtherRuns(sc *scenarios.Scenario) bool {
	return checks.NeedsBaseline(sc) || len(checks.References(sc, true)) > 0
}

// mostSuspects bounds the variables that a report names.
const mostSuspects = 5

// SuspectVariables returns lines that name the package variables which a scenario's controllers change. Those
// come first that are nearest to the code which made the calls around an event of the log.
func (p *Program) SuspectVariables(sc *scenarios.Scenario, log *replay.Log, seq int) []string {
	var changes []pkgvars.Change
	for _, spec := range sc.Controllers {
		if registration, err := p.find(spec); err == nil {
			more := pkgvars.Changes(registration.SourceFile())
			changes = append(changes, slices.DeleteFunc(more, func(c pkgvars.Change) bool { return slices.Contains(changes, c) })...)
		}
	}
	near := fileNear(log, seq)
	distance := func(c pkgvars.Change) int {
		return slices.Index([]bool{c.File == near, path.Dir(c.File) == path.Dir(near), true}, true)
	}
	slices.SortStableFunc(changes, func(a, b pkgvars.Change) int { return cmp.Compare(distance(a), distance(b)) })
	var lines []string
	for i, change := range changes[:min(len(changes), mostSuspects)] {
		if i == 0 {
			lines = append(lines, "Package variables that the controller changes, the likeliest first:")
		}
		lines = append(lines, "  "+change.String())
	}
	return lines
}

// fileNear returns the source file of the call that is nearest to an event.
func fileNear(log *replay.Log, seq int) string {
	for away := range len(log.Events) {
		for _, event := range []*replay.Event{log.Event(seq + away), log.Event(seq - away)} {
			if event != nil && event.Call != nil && event.Call.Source != "" {
				file, _, _ := strings.Cut(event.Call.Source, ":")
				return file
			}
		}
	}
	return ""
}
