package explore

import (
	"maps"
	"slices"
	"strconv"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/replay"
)

// features sums up how the controllers behaved, so that a run which did something new can be
// built on. There is one for each pair of consecutive actions of a pass, with their lines and answers,
// whether what they read was stale and whether the controller had restarted. Names and times are left out.
func features(events []*replay.Event) []uint16 {
	type object struct{ resource, namespace, name string }
	found := map[uint16]bool{}
	previous, starts, stored := map[int]uint64{}, map[string]int{}, map[object]string{}
	for _, event := range events {
		if event.Type == replay.Probed {
			break
		}
		for _, change := range event.Changes {
			stored[object{change.Ref.Resource, change.Ref.Namespace, change.Ref.Name}] = change.Object.Meta().GetResourceVersion()
		}
		var action uint64
		switch {
		case event.Type == replay.Started:
			starts[event.Actor]++
			continue
		case event.Type == replay.Ended:
			action = hash(event.Result.Label, strconv.FormatBool(event.Result.Terminal))
		case event.Call != nil && event.Hosted() && !kinds.Incidental(event.Call.Ref.Resource):
			call := event.Call
			stale := slices.ContainsFunc(event.Seen, func(v replay.Version) bool {
				return stored[object{v.Resource, v.Namespace, v.Name}] != v.ResourceVersion
			})
			answer := strconv.Itoa(call.Code)
			if call.Fault != "" {
				answer = call.Fault
			}
			action = hash(call.Source, call.CalledFrom, call.Verb, call.Ref.Resource, call.Subresource, answer, strconv.FormatBool(stale), strconv.Itoa(min(len(event.Changes), 1)))
		default:
			continue
		}
		actor := hash(event.Actor, event.Reconciler, strconv.Itoa(min(starts[event.Actor], 2)))
		found[uint16(actor+action+31*previous[event.Pass])] = true
		previous[event.Pass] = action
	}
	return slices.Sorted(maps.Keys(found))
}
