package checks

import (
	"fmt"
	"strings"

	"github.com/reconsim/reconsim/replay"
)

// Generations differ from run to run. Whether a status is for the latest one must not.
const (
	generationCurrent = "the latest generation"
	generationBehind  = "an old generation"
)

// observedGeneration says where an object's status names the generation that it is for, if anywhere, and which
// that is. A condition may rightly be left as it is while it holds, so the newest speaks for them all.
func observedGeneration(object *replay.Object) (path, state string) {
	if object == nil || terminating(object) {
		return "", ""
	}
	fields := statusOf(object)
	newest, found := fields["observedGeneration"].(int64)
	if path = "status.observedGeneration"; !found {
		path = "status.conditions[].observedGeneration"
		conditions, _ := fields["conditions"].([]any)
		for _, condition := range conditions {
			entry, _ := condition.(map[string]any)
			if observed, ok := entry["observedGeneration"].(int64); ok {
				newest, found = max(newest, observed), true
			}
		}
	}
	switch {
	case !found:
		return "", ""
	case newest < object.Meta().GetGeneration():
		return path, generationBehind
	}
	return path, generationCurrent
}

// catchesUp reports whether the change at a path makes an object's status say that it is for the latest spec.
// That does not go for a workload, whose generation an annotation moves too.
func catchesUp(change replay.Change, path string, after []string) bool {
	_, was := observedGeneration(change.Before)
	return was == generationBehind && isStatus(path) && !strings.HasSuffix(change.Ref.Resource, ".apps") &&
		strings.Join(after, " ") == fmt.Sprint(change.Object.Meta().GetGeneration())
}
