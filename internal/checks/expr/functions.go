package expr

import (
	"cmp"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// argument returns a string argument, or "" if it was left out.
func argument(args []ref.Val, i int) string {
	if i >= len(args) {
		return ""
	}
	text, _ := args[i].(types.String)
	return string(text)
}

func (s *scope) readResource(resource string) {
	if s.reads.resources == nil {
		s.reads.resources = map[string]bool{}
	}
	s.reads.resources[resource] = true
}

// list is list(resource) and list(resource, namespace).
func (s *scope) list(args []ref.Val) ref.Val {
	kind, err := s.names.Kind(argument(args, 0))
	if err != nil {
		return types.WrapErr(err)
	}
	namespace := argument(args, 1)
	s.readResource(kind.Resource)
	s.noteRead(slices.Contains(s.log.State().Resources(), kind.Resource))
	key := [2]string{kind.Resource, namespace}
	if s.lists[key] == nil {
		s.lists[key] = s.objects(kind.Resource, slices.DeleteFunc(s.log.State().List(kind.Resource), func(o *replay.Object) bool {
			return namespace != "" && o.Meta().GetNamespace() != namespace
		}))
	}
	return s.lists[key]
}

// get is get(resource, name) and get(resource, namespace, name).
func (s *scope) get(args []ref.Val) ref.Val {
	kind, err := s.names.Kind(argument(args, 0))
	if err != nil {
		return types.WrapErr(err)
	}
	name := replay.Ref{Resource: kind.Resource, Name: argument(args, len(args)-1)}
	if kind.Namespaced {
		name.Namespace = cmp.Or(argument(args[:len(args)-1], 1), corev1.NamespaceDefault)
	}
	if s.onGet != nil {
		s.onGet(name)
	} else {
		if s.reads.objects == nil {
			s.reads.objects = map[replay.Ref]bool{}
		}
		s.reads.objects[name] = true
		s.noteRead(true)
	}
	return s.object(kind.Resource, s.log.State().Get(name))
}

// events gives the Kubernetes Events of both API groups in one form.
func (s *scope) events([]ref.Val) ref.Val {
	const core, modern = "events", "events.events.k8s.io"
	s.readResource(core)
	s.readResource(modern)
	s.noteRead(true)
	var all []ref.Val
	add := func(kind, reason, message string, about corev1.ObjectReference, count int32) {
		all = append(all, recordValue(record{
			"type": kind, "reason": reason, "message": message, "count": max(int64(count), 1),
			"kind": about.Kind, "namespace": about.Namespace, "name": about.Name,
		}))
	}
	for _, object := range s.log.State().List(core) {
		event, err := replay.As[corev1.Event](object)
		if err != nil {
			return types.WrapErr(err)
		}
		add(event.Type, event.Reason, event.Message, event.InvolvedObject, max(event.Count, cmp.Or(event.Series, &corev1.EventSeries{}).Count))
	}
	for _, object := range s.log.State().List(modern) {
		event, err := replay.As[eventsv1.Event](object)
		if err != nil {
			return types.WrapErr(err)
		}
		add(event.Type, event.Reason, event.Note, event.Regarding, cmp.Or(event.Series, &eventsv1.EventSeries{}).Count)
	}
	return types.NewRefValList(types.DefaultTypeAdapter, all)
}

type callCount struct {
	matches     func(*replay.Event) bool
	seen, count int
}

// SelectorParts gives the keys that the function calls takes, each with its place in a selector.
func SelectorParts(selector *scenarios.Call) map[string]*string {
	return map[string]*string{
		"controller": &selector.Controller, "reconciler": &selector.Reconciler, "service": &selector.Service, "verb": &selector.Verb,
		"resource": &selector.Resource, "subresource": &selector.Subresource, "namespace": &selector.Namespace, "name": &selector.Name,
	}
}

// calls counts the calls so far that a selector matches.
func (s *scope) calls(args []ref.Val) ref.Val {
	var selector scenarios.Call
	parts := SelectorParts(&selector)
	for _, key := range items(sortedKeys(args[0])) {
		pair := []ref.Val{key, args[0].(traits.Mapper).Get(key)}
		part := parts[argument(pair, 0)]
		if part == nil {
			return types.NewErr("calls cannot select by %q; it can by controller, reconciler, service, verb, resource, subresource, namespace and name", argument(pair, 0))
		}
		*part = argument(pair, 1)
	}
	counter := s.callCounts[selector]
	if counter == nil {
		matches, err := s.names.Calls(selector)
		if err != nil {
			return types.WrapErr(err)
		}
		counter = &callCount{matches: matches}
		s.callCounts[selector] = counter
	}
	for _, event := range s.log.Events()[counter.seen:] {
		if counter.seen++; counter.matches(event) {
			counter.count++
		}
	}
	s.reads.calls = true
	s.noteRead(true)
	return types.Int(counter.count)
}

// resultCounts are controller-runtime's reconcile metrics, by controller and reconciler. "" stands for all.
type resultCounts struct {
	seen   int
	counts map[[2]string]map[string]int64
}

func (r *resultCounts) add(event *replay.Event, labels ...string) {
	if r.counts == nil {
		r.counts = map[[2]string]map[string]int64{}
	}
	for _, key := range slices.Compact([][2]string{{}, {event.Actor}, {event.Actor, event.Reconciler}}) {
		if r.counts[key] == nil {
			r.counts[key] = map[string]int64{}
		}
		for _, label := range labels {
			r.counts[key][label]++
		}
	}
}

// reconciles is reconciles(), reconciles(controller) and reconciles(controller, reconciler).
func (s *scope) reconciles(args []ref.Val) ref.Val {
	for _, event := range s.log.Events()[s.results.seen:] {
		s.results.seen++
		switch {
		case event.Type == replay.Panicked:
			s.results.add(event, "panics")
		case event.Type != replay.Ended || event.Result.Label == "crashed" || event.Reconcile.Key == "":
		case event.Result.Terminal:
			s.results.add(event, "total", event.Result.Label, "terminal")
		default:
			s.results.add(event, "total", event.Result.Label)
		}
	}
	counts := s.results.counts[[2]string{argument(args, 0), argument(args, 1)}]
	s.reads.results = true
	s.noteRead(counts != nil)
	fields := record{}
	for _, label := range []string{"total", "success", "error", "requeue", "requeue_after", "terminal", "panics"} {
		fields[label] = counts[label]
	}
	return recordValue(fields)
}
