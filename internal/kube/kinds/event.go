package kinds

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var coreEventRules = rules[corev1.Event]{
	name:           segmentName,
	check:          func(root spot, e, _ *corev1.Event) { checkEvent(root, e, "reportingComponent") },
	fields:         eventFields("involvedObject", "reportingComponent", true, func(e *corev1.Event) *corev1.Event { return e }),
	createOnUpdate: true,
}

var eventRules = rules[eventsv1.Event]{
	check:          checkNewEvent,
	fields:         eventFields("regarding", "reportingController", false, eventToCore),
	createOnUpdate: true,
}

func eventFields[T any](object, controller string, withSource bool, core func(*T) *corev1.Event) map[string]func(*T) string {
	fields := map[string]func(*T) string{
		object + ".kind":            func(e *T) string { return core(e).InvolvedObject.Kind },
		object + ".namespace":       func(e *T) string { return core(e).InvolvedObject.Namespace },
		object + ".name":            func(e *T) string { return core(e).InvolvedObject.Name },
		object + ".uid":             func(e *T) string { return string(core(e).InvolvedObject.UID) },
		object + ".apiVersion":      func(e *T) string { return core(e).InvolvedObject.APIVersion },
		object + ".resourceVersion": func(e *T) string { return core(e).InvolvedObject.ResourceVersion },
		object + ".fieldPath":       func(e *T) string { return core(e).InvolvedObject.FieldPath },
		controller:                  func(e *T) string { return core(e).ReportingController },
		"reason":                    func(e *T) string { return core(e).Reason },
		"type":                      func(e *T) string { return core(e).Type },
	}
	if withSource {
		fields["source"] = func(e *T) string { return cmp.Or(core(e).Source.Component, core(e).ReportingController) }
	}
	return fields
}

// checkEvent has the rules that hold in both groups.
func checkEvent(root spot, e *corev1.Event, controller string) {
	about := e.InvolvedObject.Namespace
	misplaced := about == "" && e.Namespace != metav1.NamespaceDefault
	if e.EventTime.IsZero() {
		misplaced = misplaced || about != "" && about != e.Namespace
	} else {
		misplaced = misplaced && e.Namespace != metav1.NamespaceSystem
		root.in(controller).need(e.ReportingController != "")
		root.in(controller).is(qualifiedName, e.ReportingController)
		root.in("reportingInstance").need(e.ReportingInstance != "")
		root.in("action").need(e.Action != "")
		root.in("reason").need(e.Reason != "")
		limit := func(name, value string, most int32) {
			if len(value) > int(most) {
				root.in(name).invalid("", "can have at most "+decimal(most)+" characters")
			}
		}
		limit("reportingInstance", e.ReportingInstance, 128)
		limit("action", e.Action, 128)
		limit("reason", e.Reason, 128)
		limit("message", e.Message, 1024)
	}
	if misplaced {
		root.in("involvedObject", "namespace").invalid(about, "does not match event.namespace")
	}
}

// checkNewEvent adds the stricter rules of events.k8s.io, where only the series can change.
func checkNewEvent(root spot, event, stored *eventsv1.Event) {
	e := eventToCore(event)
	checkEvent(root, e, "reportingController")
	if e.Series != nil && (stored == nil || !equal(event.Series, stored.Series)) {
		if e.Series.Count < 2 {
			root.in("series", "count").invalid(e.Series.Count, "should be at least 2")
		}
		root.in("series", "lastObservedTime").need(!e.Series.LastObservedTime.IsZero())
	}
	if stored == nil {
		root.in("eventTime").need(!e.EventTime.IsZero())
		if e.Type != corev1.EventTypeNormal && e.Type != corev1.EventTypeWarning {
			root.in("type").invalid(e.Type, "has invalid value: "+e.Type)
		}
		for _, f := range [...]choice{{"firstTimestamp", !e.FirstTimestamp.IsZero()}, {"lastTimestamp", !e.LastTimestamp.IsZero()},
			{"count", e.Count != 0}, {"source", e.Source != corev1.EventSource{}}} {
			if f.set {
				root.in(f.name).invalid("", "needs to be unset")
			}
		}
		return
	}
	old := eventToCore(stored)
	root.in("involvedObject").immutable(e.InvolvedObject, old.InvolvedObject)
	root.in("reason").immutable(e.Reason, old.Reason)
	root.in("message").immutable(e.Message, old.Message)
	root.in("source").immutable(e.Source, old.Source)
	root.in("firstTimestamp").immutable(e.FirstTimestamp, old.FirstTimestamp)
	root.in("lastTimestamp").immutable(e.LastTimestamp, old.LastTimestamp)
	root.in("count").immutable(e.Count, old.Count)
	root.in("type").immutable(e.Type, old.Type)
	root.in("eventTime").immutable(e.EventTime, old.EventTime)
	root.in("action").immutable(e.Action, old.Action)
	root.in("related").immutable(e.Related, old.Related)
	root.in("reportingController").immutable(e.ReportingController, old.ReportingController)
	root.in("reportingInstance").immutable(e.ReportingInstance, old.ReportingInstance)
}

func eventToCore(e *eventsv1.Event) *corev1.Event {
	return &corev1.Event{
		ObjectMeta: e.ObjectMeta, InvolvedObject: e.Regarding, Related: e.Related,
		Reason: e.Reason, Message: e.Note, Type: e.Type, Action: e.Action,
		EventTime: e.EventTime, Series: (*corev1.EventSeries)(e.Series),
		ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
		Source: e.DeprecatedSource, Count: e.DeprecatedCount,
		FirstTimestamp: e.DeprecatedFirstTimestamp, LastTimestamp: e.DeprecatedLastTimestamp,
	}
}

func eventFromCore(e *corev1.Event) *eventsv1.Event {
	return &eventsv1.Event{
		ObjectMeta: e.ObjectMeta, Regarding: e.InvolvedObject, Related: e.Related,
		Reason: e.Reason, Note: e.Message, Type: e.Type, Action: e.Action,
		EventTime: e.EventTime, Series: (*eventsv1.EventSeries)(e.Series),
		ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
		DeprecatedSource: e.Source, DeprecatedCount: e.Count,
		DeprecatedFirstTimestamp: e.FirstTimestamp, DeprecatedLastTimestamp: e.LastTimestamp,
	}
}
