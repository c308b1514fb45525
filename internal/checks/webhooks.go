package checks

import (
	"maps"
	"slices"
	"strings"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// WebhooksConfigured is the name of the check that some configuration leads to each admission handler.
const WebhooksConfigured = "webhooks-configured"

func webhooksConfigured(rules rules) invariants.Observer {
	return func(run *invariants.Run, event *replay.Event) {
		if len(event.IdleWebhooks) == 0 {
			return
		}
		run.Judged()
		for _, controller := range slices.Sorted(maps.Keys(event.IdleWebhooks)) {
			paths := strings.Join(event.IdleWebhooks[controller], ", ")
			if paths != "" && !rules.waivers.Covers(controller, replay.Ref{}, "") {
				run.Fail(replay.Finding{
					Message: controller + " serves " + paths + ", which no webhook configuration names, so that it is never called.",
					Details: []string{"add the configurations to the objects, or mend the path in the +kubebuilder:webhook marker"},
					Cause:   controller + " " + paths,
					Waiver:  rules.waiver(controller, replay.Ref{}, ""),
				})
			}
		}
	}
}
