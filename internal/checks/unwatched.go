package checks

import (
	"fmt"
	"slices"

	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/replay"
)

// missedChange finds the last change, after a key's last reconcile, to something that the forced one read.
func missedChange(events reads.Events, last *replay.Event, settled int, forced *replay.Event) (_ *replay.Event, resource string) {
	read := map[string]bool{}
	for seq := forced.Pass; seq < forced.Seq; seq++ {
		if event := events(seq); event.Pass == forced.Pass && event.Call != nil {
			read[objectKey(event.Call.Ref)] = true
			for _, version := range event.Seen {
				read[objectKey(version.Ref)] = true
			}
		}
	}
	for seq := settled; seq > last.Seq; seq-- {
		for _, change := range events(seq).Changes {
			// What has gone from a list is not among what the forced one saw.
			list := replay.Ref{Resource: change.Ref.Resource, Namespace: change.Ref.Namespace}
			if read[objectKey(change.Ref)] || change.Deleted && read[objectKey(list)] {
				return events(seq), change.Ref.Resource
			}
		}
	}
	return nil, ""
}

// unwatched says so if the reconciler of a result does not watch a resource. A reconciler starts only once the
// caches that it watches have been listed, so one that was listed later, or never, is there only to be read.
func unwatched(events reads.Events, result *replay.Event, resource string) []string {
	began, listed := false, false
	for seq := 1; seq < result.Seq; seq++ {
		event := events(seq)
		switch {
		case event.Actor != result.Actor:
		case event.Type == replay.Called && event.Pass == 0 && !event.Call.Writes() && event.Call.Ref.Resource == resource:
			listed = listed || !began
		case event.Type == replay.Began && event.Reconciler == result.Reconciler:
			began = true
			if event.Reconcile.Object.Resource == resource || slices.ContainsFunc(event.Reconcile.Causes, func(cause replay.Cause) bool {
				return cause.By == replay.ByWatch && cause.Event > 0 &&
					slices.ContainsFunc(events(cause.Event).Changes, func(c replay.Change) bool { return c.Ref.Resource == resource })
			}) {
				return nil
			}
		}
	}
	if listed {
		return []string{fmt.Sprintf("%s reads %s, and no change to them has ever woken it", authorOf(result), resource)}
	}
	return []string{fmt.Sprintf("%s reads %s and does not watch them", authorOf(result), resource)}
}
