// Package invariants holds promises about a run, judged from its log alone.
//
// [Always], [Never], [Eventually] and [After] turn a [Condition] into an invariant.
// [AtMost] and [AtLeast] bound counts and rates of events. For anything else, write an
// [Observer]. Five ready-made invariants take parameters, and can be pointed at any
// controller: [CordonAlwaysPatched], [NonEvictableNeverEvicted], [StaleFailuresCleared],
// [TerminalErrorsNotRequeued] and [MissingVolumeIsUnschedulable].
//
// Pass an invariant to sim.Invariant to have it judge runs, or to [Try] for a stored log.
//
// Safety is judged after every event, and liveness once faults have stopped. An invariant
// that never had anything to judge makes the run inconclusive, unless it sets AllowIdle.
// A controller's memory is not in the log, so no invariant can see it.
package invariants
