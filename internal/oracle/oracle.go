// Package oracle holds the four checks that need no invariant from the user: no-lost-wakeup,
// same-outcome, no-lost-update and no-wrong-uid. A search switches them on, and so can a
// scenario. They judge the log alone, and where the log leaves room for doubt they stay silent.
package oracle

import (
	"github.com/reconsim/reconsim/internal/judge"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// The names of the checks.
const (
	NoLostWakeup = judge.NoLostWakeup
	SameOutcome  = judge.SameOutcome
	NoLostUpdate = judge.NoLostUpdate
	NoWrongUID   = judge.NoWrongUID
)

// TouchAnnotation is what a search adds to an object, and takes off again, to cause a real conflict.
// The checks look past it.
const TouchAnnotation = "reconsim.io/touched"

var observers = map[string]func(rules) invariants.Observer{
	NoLostWakeup: watchWakeups,
	SameOutcome:  watchOutcome,
	NoLostUpdate: watchUpdates,
	NoWrongUID:   watchDeletes,
}

// Names lists the checks.
func Names() []string { return []string{NoLostWakeup, SameOutcome, NoLostUpdate, NoWrongUID} }

// On reports whether the scenario switches a check on. An entry that only waives does not: it is there for searches.
func On(sc *scenarios.Scenario, name string) bool {
	on := false
	for _, check := range sc.Checks {
		if check.Name == name && (check.Off || len(check.Waive) == 0) {
			on = !check.Off
		}
	}
	return on
}

// Checks returns the checks that the scenario switches on.
func Checks(sc *scenarios.Scenario) []invariants.Invariant {
	var checks []invariants.Invariant
	for _, name := range Names() {
		if !On(sc, name) {
			continue
		}
		rules := rules{check: name, waived: judge.NewWaivers(sc, name).Covers, heartbeat: judge.NewHeartbeats(sc).Covers}
		checks = append(checks, invariants.Invariant{
			Name:      name,
			New:       func() invariants.Observer { return observers[name](rules) },
			AllowIdle: true,
			Probes:    name == NoLostWakeup,
		})
	}
	return checks
}

// rules is what the scenario says about one check.
type rules struct {
	check     string
	waived    func(controller string, ref replay.Ref, field string) bool
	heartbeat func(ref replay.Ref, field string) bool
}

func (r rules) waiver(controller string, ref replay.Ref, field string) string {
	return judge.WaiverText(r.check, controller, ref, field)
}
