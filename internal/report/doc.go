// Package report renders a run's log and verdict: as text for a terminal, as JSON, JUnit and
// GitHub annotations for a gate, and as one offline HTML page.
//
// A log holds text that users and their controllers chose. Every format here keeps it as text,
// and shows a digest wherever the log has a Secret's value.
package report
