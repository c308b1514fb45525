// Package replay is the event log of a simulated run: its types, its file format, and the
// cluster's state at any event.
//
// The log is the only truth about a run. State is a fold over its events, and invariants and
// reports read nothing else. A file is JSON Lines: a [Header], then one [Event] a line. The same
// events always give the same bytes.
//
// [Open] and [ReadLog] load a whole log; a [Reader] streams one in memory that grows with the
// cluster, not with the history. A log that was cut short opens up to its last whole event and
// is marked as truncated. Any other damage is an error that names the line.
package replay
