package checks

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// comparison is how a run differed from fault-free ones when it last settled.
type comparison struct {
	baseline    *replay.Baseline
	settled     *replay.Event
	inventory   *inventory
	differences []difference
}

// observe must be shown each event. It reports whether this one is a settling with something to compare with.
func (m *comparison) observe(rules rules, run *invariants.Run, event *replay.Event) bool {
	if event == m.settled {
		return true
	}
	if event.Baseline != nil && event.Note == "" {
		m.baseline = event.Baseline
	}
	if event.Type != replay.Settled || m.baseline == nil {
		return false
	}
	baseline := m.baseline
	if m.baseline = nil; baseline.Runs == 0 {
		return false
	}
	if !event.Settling.Final && !departed(rules.scenario, run.Events()) {
		return false // So far it is the first of the fault-free runs.
	}
	c := takeInventory(run.Event, event.Seq)
	c.sort(func(name string) bool { return named(baseline, name) })
	m.settled, m.inventory = event, c
	m.differences = slices.DeleteFunc(c.compare(baseline), func(d difference) bool {
		return rules.heartbeats.Covers(d.group.ref, d.path)
	})
	return true
}

func named(baseline *replay.Baseline, key string) bool {
	_, found := slices.BinarySearch(baseline.Names, key)
	return found
}

func departed(sc *scenarios.Scenario, events []*replay.Event) bool {
	return sc.Seed != 0 || slices.ContainsFunc(sc.Schedule, func(d scenarios.Departure) bool { return d.Shuffle != 0 }) ||
		slices.ContainsFunc(events, func(event *replay.Event) bool { return event.Type == replay.Faulted })
}

// unwaived returns the lasting differences and the extra churn that the waivers leave.
func (m *comparison) unwaived(waivers match.Waivers) (lasting, passing []difference) {
	for _, d := range m.differences {
		switch {
		case m.inventory.waived(waivers, d):
		case d.rank == extraChurn:
			passing = append(passing, d)
		default:
			lasting = append(lasting, d)
		}
	}
	return lasting, passing
}

// sameOutcome says that a run must come to rest as the fault-free ones do.
func sameOutcome(rules rules) invariants.Observer {
	// In format 1 this check fails on extra churn too, unless the scenario names no-extra-churn.
	sc, m := rules.scenario, rules.compared
	coversChurn := sc.Version < 2 && !slices.ContainsFunc(sc.Checks, func(c scenarios.Check) bool { return c.Name == NoExtraChurn })
	return func(run *invariants.Run, event *replay.Event) {
		if event.Type == replay.Stepped && m.baseline != nil {
			judgeMissingTarget(rules, run, event, m.baseline)
			m.baseline = nil
		}
		if !m.observe(rules, run, event) {
			return
		}
		run.Judged()
		differences, passing := m.unwaived(rules.waivers)
		if coversChurn && event.Settling.Final {
			differences = append(differences, passing...)
		}
		if len(differences) > 0 {
			run.Fail(m.inventory.finding(rules, differences))
		}
	}
}

// noExtraChurn says that a run should make and remove no more objects on its way than the fault-free ones do.
func noExtraChurn(rules rules) invariants.Observer {
	waivers, m := slices.Concat(rules.waivers, match.NewWaivers(rules.scenario, SameOutcome)), rules.compared
	return func(run *invariants.Run, event *replay.Event) {
		if event.Type == replay.Stepped {
			m.baseline = nil
		}
		if !m.observe(rules, run, event) || !event.Settling.Final {
			return
		}
		run.Judged()
		if lasting, passing := m.unwaived(waivers); len(lasting) == 0 && len(passing) > 0 {
			run.Fail(m.inventory.finding(rules, passing))
		}
	}
}

// judgeMissingTarget looks at a step that waited for its object until the cluster had settled, and did not find it.
func judgeMissingTarget(rules rules, run *invariants.Run, step *replay.Event, baseline *replay.Baseline) {
	if step.Call == nil || step.Call.Code != http.StatusNotFound || !named(baseline, objectKey(step.Call.Ref)) {
		return
	}
	c, ref := takeInventory(run.Event, step.Seq-1), step.Call.Ref
	d := difference{group: &group{ref: ref}, way: isMissing}
	renamed := slices.ContainsFunc(c.lifetimes, func(one *lifetime) bool { // It may be there under another generated name.
		return one.ref.Resource == ref.Resource && one.first != nil && one.first.Meta().GetGenerateName() != "" &&
			strings.HasPrefix(ref.Name, one.first.Meta().GetGenerateName())
	})
	if renamed || c.names()[objectKey(ref)] || c.overtaken() || c.waived(rules.waivers, d) {
		return
	}
	d.text = fmt.Sprintf("%s was never made, so step %d cannot find it; in fault-free runs it can", ref, step.Step.Number)
	finding := c.finding(rules, []difference{d})
	finding.Evidence = append(finding.Evidence, step.Seq)
	run.Judged()
	run.Fail(finding)
}
