package report

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// resourceNames lists the singular, kind and short names of the built-in resources and of those that a run defines.
func resourceNames(log *replay.Log) map[string][]string {
	names := map[string][]string{}
	for _, kind := range kinds.Builtin().All() {
		names[kind.Resource] = append([]string{kind.Singular}, kind.ShortNames...)
	}
	for _, event := range log.Events {
		for _, change := range event.Changes {
			if change.Ref.Resource != "customresourcedefinitions.apiextensions.k8s.io" {
				continue
			}
			fields := change.Object.Fields()
			short, _, _ := unstructured.NestedStringSlice(fields, "spec", "names", "shortNames")
			singular, _, _ := unstructured.NestedString(fields, "spec", "names", "singular")
			kind, _, _ := unstructured.NestedString(fields, "spec", "names", "kind")
			names[change.Ref.Name] = append(short, singular, strings.ToLower(kind))
		}
	}
	return names
}

// missedByLists finds the objects that were stored before a cached list, and reached that cache only after it.
// The late delivery is the proof: a cache may also be set up never to hold an object. A list by a
// field is passed over, since a cache's index is the controller's own function.
func missedByLists(log *replay.Log) map[int][]replay.Ref {
	type cache struct{ actor, resource string }
	lists, missed := map[cache][]*replay.Event{}, map[int][]replay.Ref{}
	for _, event := range log.Events {
		if call := event.Call; event.Type == replay.Read && call.Verb == "list" && call.Fields == "" && !call.Failed() {
			key := cache{event.Actor, call.Ref.Resource}
			lists[key] = append(lists[key], event)
		}
		if event.Delivery == nil || event.Delivery.Type != "ADDED" || len(event.Seen) == 0 {
			continue
		}
		added, cause := event.Seen[0].Ref, log.Event(event.Delivery.Cause)
		for _, list := range slices.Backward(lists[cache{event.Actor, added.Resource}]) {
			if cause == nil || list.Seq < cause.Seq {
				break
			}
			if lacks(list, added, cause) {
				missed[list.Seq] = append(missed[list.Seq], added)
			}
		}
	}
	return missed
}

// lacks reports whether a list asked for an object, as an earlier event stored it, and did not get it.
func lacks(list *replay.Event, object replay.Ref, stored *replay.Event) bool {
	selector, err := labels.Parse(list.Call.Labels)
	if namespace := list.Call.Ref.Namespace; err != nil || namespace != "" && namespace != object.Namespace {
		return false
	}
	asked := func(c replay.Change) bool {
		return identity(c.Ref) == identity(object) && selector.Matches(labels.Set(c.Object.Meta().GetLabels()))
	}
	got := func(seen replay.Version) bool { return identity(seen.Ref) == identity(object) }
	return slices.ContainsFunc(stored.Changes, asked) && !slices.ContainsFunc(list.Seen, got)
}
