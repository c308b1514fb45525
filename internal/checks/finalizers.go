package checks

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

const mutatingWebhooks = "mutatingwebhookconfigurations.admissionregistration.k8s.io"

// fromWebhook reports whether a finalizer that came with someone else's write was added by a hosted webhook.
// It was if Kubernetes does not own it and the scenario does not spell it out, for no one else has a say.
func (d *deletions) fromWebhook(run *invariants.Run, event *replay.Event, finalizer string) bool {
	domain, _, _ := strings.Cut(finalizer, "/")
	builtIn := !strings.Contains(finalizer, ".") || domain == "kubernetes.io" ||
		slices.Contains([]string{"batch.kubernetes.io", "service.kubernetes.io", "networking.k8s.io", "resource.kubernetes.io"}, domain)
	if event.Call == nil || builtIn || len(run.State().List(mutatingWebhooks)) == 0 {
		return false
	}
	if len(d.scenario.Steps) == 0 && slices.ContainsFunc(run.Events(), func(e *replay.Event) bool { return e.Type == replay.Stepped }) {
		return false // A stored log is being judged by another file.
	}
	if d.written == "" {
		text, _ := json.Marshal([]any{d.scenario.Objects, d.scenario.Steps, d.scenario.Schedule}) // It has been validated.
		d.written = string(text)
	}
	return !strings.Contains(d.written, strconv.Quote(finalizer))
}

// watcherOf returns the controller that watches a resource, or else the only one, or nothing if that is not clear.
func watcherOf(events []*replay.Event, resource string) string {
	var all, watchers []string
	for _, event := range events {
		switch {
		case event.Type == replay.Started:
			all = append(all, event.Actor)
		case event.Type == replay.Called && event.Hosted() && event.Call.Verb == "watch" && event.Call.Ref.Resource == resource:
			watchers = append(watchers, event.Actor)
		}
	}
	for _, names := range [][]string{watchers, all} {
		if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 1 {
			return names[0]
		}
	}
	return ""
}
