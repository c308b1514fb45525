package report

import "github.com/reconsim/reconsim/replay"

// Tally counts what a run exercised, for a log that has no verdict to say so.
func Tally(log *replay.Log) (stats replay.Stats) {
	for _, event := range log.Events {
		switch stats.VirtualTime = event.At; {
		case event.Type == replay.Faulted:
			stats.FaultsFired++
		case event.Type == replay.Began && event.Hosted():
			stats.Reconciles++
		case event.Type == replay.Called && event.Hosted():
			stats.Calls++
		}
	}
	return stats
}
