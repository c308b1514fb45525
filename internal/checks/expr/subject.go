package expr

import (
	"cmp"

	"github.com/google/cel-go/common/types/ref"

	"github.com/reconsim/reconsim/replay"
)

// Subject is a value of the variable call, reconcile or change.
type Subject func(*Evaluator) ref.Val

// Subjects returns the values that an event gives the condition's variable: none if the
// condition is not about such events, and one for each object that the event changed.
func (p *Program) Subjects(event *replay.Event) []Subject {
	switch {
	case p.Subject == callVariable && event.Type == replay.Called && event.Hosted():
		return []Subject{subject("", func(*Evaluator) record { return callRecord(event) })}
	case p.Subject == reconcileVariable && event.Type == replay.Ended:
		return []Subject{subject("", func(e *Evaluator) record { return e.reconcileRecord(event) })}
	case p.Subject == changeVariable:
		subjects := make([]Subject, len(event.Changes))
		for i, change := range event.Changes {
			subjects[i] = subject(change.Ref.Resource, func(*Evaluator) record { return changeRecord(event, change) })
		}
		return subjects
	}
	return nil
}

// subject builds a value when it is first asked for. resource is that of the objects in it.
func subject(resource string, build func(*Evaluator) record) Subject {
	var value ref.Val
	return func(e *Evaluator) ref.Val {
		if value == nil {
			value = recordValue(build(e))
		}
		e.meet(resource)
		return value
	}
}

func callRecord(event *replay.Event) record {
	call := event.Call
	return record{
		"controller": event.Actor, "reconciler": event.Reconciler, "service": call.Service, "verb": call.Verb,
		"resource": call.Ref.Resource, "subresource": call.Subresource, "namespace": call.Ref.Namespace, "name": call.Ref.Name,
		"code": call.Code, "reason": call.Reason, "message": call.Message, "fault": call.Fault,
		"dryRun": call.DryRun, "changed": len(event.Changes) > 0,
	}
}

func (e *Evaluator) reconcileRecord(ended *replay.Event) record {
	errs, causes, calls := []any{}, []string{}, []any{}
	for _, err := range ended.Result.Errors {
		errs = append(errs, record{"type": err.Type, "message": err.Message, "code": err.Code, "reason": err.Reason})
	}
	for _, cause := range ended.Reconcile.Causes {
		causes = append(causes, string(cause.By))
	}
	pass := e.log.Events()[cmp.Or(ended.Pass, ended.Seq)-1 : ended.Seq]
	for _, event := range pass {
		if event.Type == replay.Called && event.Pass == ended.Pass {
			calls = append(calls, callRecord(event))
		}
	}
	object := ended.Reconcile.Object
	return record{
		"controller": ended.Actor, "reconciler": ended.Reconciler, "key": ended.Reconcile.Key,
		"resource": object.Resource, "namespace": object.Namespace, "name": object.Name,
		"result": ended.Result.Label, "terminal": ended.Result.Terminal, "requeueAfter": ended.Result.RequeueAfter,
		"duration": ended.At - pass[0].At, "errors": errs, "causes": causes, "calls": calls,
	}
}

func changeRecord(event *replay.Event, change replay.Change) record {
	kind := "update"
	switch {
	case change.Deleted:
		kind = "delete"
	case change.Before == nil:
		kind = "create"
	}
	name := change.Ref
	return record{
		"type": kind, "actor": event.Actor, "resource": name.Resource, "namespace": name.Namespace, "name": name.Name,
		"object": objectValue(change.Object), "before": objectValue(change.Before),
	}
}
