package checks

import (
	"github.com/reconsim/reconsim/internal/checks/observers"
	"github.com/reconsim/reconsim/internal/checks/reads"
	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
)

// objectKey is equal for all references to one name, whether or not they give the kind.
func objectKey(ref replay.Ref) string { return ref.Resource + "/" + ref.Namespace + "/" + ref.Name }

func sameObject(a, b replay.Ref) bool {
	return a.Name == b.Name && a.Resource == b.Resource && a.Namespace == b.Namespace
}

// changeTo returns what the event did to one object, or nil.
func changeTo(event *replay.Event, ref replay.Ref) *replay.Change {
	for i := len(event.Changes) - 1; i >= 0; i-- {
		if sameObject(event.Changes[i].Ref, ref) {
			return &event.Changes[i]
		}
	}
	return nil
}

func uidOf(object *replay.Object) string { return string(object.Meta().GetUID()) }

// outsideEffect says whether a call created or deleted something in an outside service.
func outsideEffect(call *replay.Call) (created, deleted bool) {
	if call == nil || call.Service == "" || call.Failed() && call.Fault != "loseReply" {
		return false, false
	}
	return call.Effect == replay.Creates, call.Effect == replay.Deletes
}

// outsideRef names the target of a call to an outside service apart from any Kubernetes resource.
func outsideRef(call *replay.Call) replay.Ref {
	return replay.Ref{Resource: call.Service + ":" + call.Ref.Resource, Name: call.Ref.Name}
}

// touches reports whether a change only puts on or takes off the [TouchAnnotation].
func touches(change *replay.Change) bool {
	touched := func(object *replay.Object) bool { return object.Meta().GetAnnotations()[TouchAnnotation] != "" }
	return change.Before != nil && touched(change.Before) != touched(change.Object)
}

// lastChange finds the latest event before a Seq whose change to an object satisfies match.
func lastChange(events reads.Events, before int, ref replay.Ref, match func(*replay.Change) bool) (*replay.Event, *replay.Change) {
	for seq := before - 1; seq > 0; seq-- {
		if change := changeTo(events(seq), ref); change != nil && match(change) {
			return events(seq), change
		}
	}
	return nil, nil
}

// authorOf names whoever caused an event.
func authorOf(event *replay.Event) string {
	switch {
	case event.Actor == "" || event.Actor == replay.ScenarioActor:
		return "the scenario"
	case event.Reconciler != "" && event.Reconciler != event.Actor:
		return event.Actor + "/" + event.Reconciler
	default:
		return event.Actor
	}
}

// readsOf returns what the controllers of a run have read so far.
func readsOf(run *invariants.Run) *reads.Index { return (*observers.Entry)(run).Set().Reads() }
