package match

import (
	"cmp"
	"strings"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Calls returns a test for the calls of hosted controllers that a selector means.
// It ignores Nth, and needs nothing of a call's answer.
func Calls(want scenarios.Call, known *kinds.Set) (func(*replay.Event) bool, error) {
	if want.Service == "" && want.Resource != "" {
		kind, err := NamesIn(known).Kind(want.Resource)
		switch {
		case err == nil:
			want.Resource = kind.Resource
		case strings.Count(want.Resource, ".") < 2:
			// A full name is let through: a controller may install that resource later.
			return nil, err
		}
	}
	anyEvents := want.Service == "" && kinds.IsEvents(want.Resource)
	return func(event *replay.Event) bool {
		call := event.Call
		if call == nil || event.Type == replay.Read || call.Service != want.Service || !event.Hosted() {
			return false
		}
		if call.Service == "" && (want.Verb == "" && call.Verb == "watch" || want.Resource == "" && kinds.Incidental(call.Ref.Resource)) {
			return false
		}
		return Accepts(want.Verb, call.Verb) &&
			(Accepts(want.Resource, call.Ref.Resource) || anyEvents && kinds.IsEvents(call.Ref.Resource)) &&
			Accepts(want.Controller, event.Actor) && Accepts(want.Reconciler, event.Reconciler) &&
			Accepts(want.Subresource, cmp.Or(call.Subresource, "none")) && Accepts(want.Namespace, call.Ref.Namespace) &&
			acceptsName(want.Name, cmp.Or(call.Ref.Name, call.GenerateName))
	}, nil
}

// Accepts reports whether one part of a selector, which may be left out, fits.
func Accepts(want, got string) bool { return want == "" || want == got }

// acceptsName also takes a prefix that ends in "*".
func acceptsName(want, got string) bool {
	if prefix, ok := strings.CutSuffix(want, "*"); ok {
		return strings.HasPrefix(got, prefix)
	}
	return Accepts(want, got)
}
