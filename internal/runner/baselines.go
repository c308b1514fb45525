package runner

import (
	"slices"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/settle"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Baselines holds what a scenario's fault-free runs had wherever they are judged, by the number of the settle step.
type Baselines struct {
	usual map[int]*replay.Baseline
	// late also allows for what requeues change after the quiet period. It is for a run that has had to wait as long.
	late map[int]*replay.Baseline
}

func (b *Baselines) at(number int, late bool) *replay.Baseline {
	if late && b.late[number] != nil {
		return b.late[number]
	}
	return b.usual[number]
}

// Baseline makes the fault-free runs that a run is compared with.
func Baseline(p *Program, sc *scenarios.Scenario) *Baselines {
	resolved := sc.Clone()
	resolved.Start = startOf(sc)
	faultFree := checks.FaultFree(resolved)
	run := func(one *scenarios.Scenario, last int, linger bool) *replay.Log {
		// The header is left out: encoding its scenario costs more than a small run.
		return &replay.Log{Events: p.run(one, Options{}, engine.Settles{AwaitRetries: true, Last: last, Linger: linger}).Events}
	}
	var whole []*replay.Log
	for _, one := range faultFree {
		whole = append(whole, run(one, 0, false))
	}
	b := &Baselines{usual: map[int]*replay.Baseline{}, late: map[int]*replay.Baseline{}}
	for _, number := range append(match.EarlierSettles(sc), 0) {
		logs := slices.Clone(whole)
		for i := 0; i < len(logs) && number > 0; i++ {
			if checks.On(faultFree[i], checks.NoLostWakeup) {
				logs[i] = run(faultFree[i], number, false) // Its probes show which fields count reconciles.
			} else {
				logs[i] = endingAt(whole[i], number)
			}
		}
		if b.usual[number] = checks.NewBaseline(logs); leavesRequeues(logs[0]) {
			b.late[number] = checks.NewBaseline(append(logs, run(faultFree[0], number, true)))
		}
	}
	return b
}

// endingAt returns a log as if a settle step had been its final settling. It is empty if that was not judged.
func endingAt(log *replay.Log, number int) *replay.Log {
	i := slices.IndexFunc(log.Events, func(e *replay.Event) bool { return e.Type == replay.Settled && e.Settling.Number == number })
	if i < 0 {
		return &replay.Log{}
	}
	final := *log.Events[i]
	final.Settling = &replay.Settling{Since: final.Settling.Since, Final: true}
	return &replay.Log{Events: append(log.Events[:i:i], &final)}
}

// leavesRequeues reports whether a run ends with a requeue so rare that it has yet to come for the first time.
func leavesRequeues(log *replay.Log) bool {
	if len(log.Events) == 0 {
		return false
	}
	var requeues settle.Requeues
	requeues.Observe(log.Events)
	end := log.Events[len(log.Events)-1].At
	return requeues.Any(end, func(r settle.Requeue) bool {
		return r.Ended.Result.RequeueAfter > 0 && !slices.ContainsFunc(r.Ended.Reconcile.Causes, byTimer)
	})
}

func byTimer(cause replay.Cause) bool { return cause.By == replay.ByTimer }
