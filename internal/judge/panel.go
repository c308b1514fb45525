package judge

import (
	"fmt"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/judge/panel"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// Panel judges one run's events against several invariants.
type Panel = panel.Panel

// NewPanel returns a panel for a run that begins at start.
func NewPanel(start time.Time, list ...invariants.Invariant) *Panel {
	p := panel.New(start)
	for _, invariant := range list {
		observe := invariant.New()
		p.Add(invariant.Name, invariant.Probes, func(seat *panel.Seat, event *replay.Event) { observe((*invariants.Run)(seat), event) })
	}
	return p
}

// Conclude returns a run's findings, the deciding one first. If there are none, and the
// scenario is run as written, each invariant that had nothing to judge is inconclusive.
func Conclude(panel *Panel, list []invariants.Invariant, generated bool) []replay.Finding {
	findings := slices.Clone(panel.Findings())
	slices.SortStableFunc(findings, func(a, b replay.Finding) int { return a.Outcome.ExitCode() - b.Outcome.ExitCode() })
	if generated || len(findings) > 0 {
		return findings
	}
	judged := panel.Judged()
	for _, invariant := range list {
		if !invariant.AllowIdle && judged[invariant.Name] == 0 {
			findings = append(findings, replay.Finding{
				Outcome: replay.Inconclusive, Name: invariant.Name, Cause: "idle",
				Message: "it never had anything to judge.",
				Details: []string{fmt.Sprintf("make the scenario exercise it, or accept that with {name: %s, allowIdle: true}", invariant.Name)},
			})
		}
	}
	return findings
}
