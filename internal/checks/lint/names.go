package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// ordinals are what tells siblings apart, as in web-1, zone-a, us-east-1b and nodeA.
var ordinals = regexp.MustCompile(`[-._]?(\d+[a-z]?\b|\d+|\b[a-zA-Z]\b|[A-Z]$)`)

// misspelt returns the option that a word is very likely a slip for, or "". It is stricter than a
// suggestion, because it decides whether to complain at all.
func misspelt(word string, options []string) string {
	stem := func(name string) string { return ordinals.ReplaceAllString(name, "") }
	if slices.Contains(options, word) {
		return ""
	}
	for _, option := range options {
		near := len(option) >= 3 && words.OneEditApart(word, option) && stem(word) != stem(option)
		if near || strings.EqualFold(word, option) {
			return option
		}
	}
	return ""
}

// namespace checks a namespace that something is looked for in.
func (l *linter) namespace(name string) {
	switch {
	case name == "":
	case strings.Contains(name, "*"):
		l.refuse("no namespace is named %q, and * is no wildcard here; leave the namespace out for all, or name one", name)
	case len(validation.IsDNS1123Label(name)) > 0:
		l.refuse("no namespace can be named %q; a namespace has lower-case letters, digits and hyphens", name)
	default:
		l.ask(func(h *history) string { return h.missingNamespace(name) })
	}
}

// objectName checks the name of one object. kind may be nil. wildcard says how to select several.
func (l *linter) objectName(kind *kinds.Kind, name, wildcard string) {
	switch {
	case name == "":
	case strings.Contains(name, "*"):
		l.refuse("the * in %q is no wildcard, so no object has that name; %s", name, wildcard)
	case strings.Contains(name, "/"):
		l.refuse("no object can be named %q; give the name alone, without its kind or namespace", name)
	case kind == nil:
	case kind.Custom && len(validation.IsDNS1123Subdomain(name)) > 0,
		!kind.Custom && len(kind.ValidateName(name, false)) > 0:
		l.refuse("no %s can be named %q, since the server refuses that name", kind.GVK.Kind, name)
	}
}

// stored refuses a resource whose objects are stored under another name.
func (l *linter) stored(kind *kinds.Kind) {
	if kind != nil && kind.View != nil && kind.View.Storage.Resource != kind.Resource {
		l.refuse("no object is stored as %s; try %q, which has those of both API groups",
			kind.Resource, kind.View.Storage.Resource)
	}
}

func (l *linter) controller(name string) {
	if err := l.known().CheckControllers(name); err != nil {
		l.refuse("%v", err)
	}
}

func (l *linter) reconciler(controller, name string) {
	if name == "" {
		return
	}
	l.ask(func(h *history) string {
		ran := h.collect(func(e *replay.Event) string {
			if controller != "" && e.Actor != controller {
				return ""
			}
			return e.Reconciler
		})
		if slices.Contains(ran, name) {
			return ""
		}
		return fmt.Sprintf("no reconciler named %q ever ran; %s", name, words.Suggest(name, ran))
	})
}

// inCalls asks whether some call had a value. With slipsOnly, a value that is simply never used is taken to be meant.
func (l *linter) inCalls(what, value string, slipsOnly bool, known []string, of func(*replay.Call) string) {
	l.ask(func(h *history) string {
		switch all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(known, h.called(of))))); {
		case slices.Contains(all, value) || slipsOnly && misspelt(value, all) == "":
			return ""
		case words.Nearest(value, all) != "" || len(all) <= 12:
			return fmt.Sprintf("no call ever had the %s %q; %s", what, value, words.Suggest(value, all))
		}
		return fmt.Sprintf("no call ever had the %s %q", what, value)
	})
}

func (l *linter) service(name string) {
	l.inCalls("service", name, true, nil, func(c *replay.Call) string { return c.Service })
}

// subresources lists those of one kind or, if it is nil, of any.
func subresources(kind *kinds.Kind) []string {
	if kind != nil && kind.Custom {
		return []string{"scale", "status"}
	}
	var all []string
	for _, other := range kinds.Builtin().All() {
		if kind == nil || other.Resource == kind.Resource {
			all = append(all, other.Subresources...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// calls checks a selector whose calls are counted.
func (l *linter) calls(call scenarios.Call) {
	l.controller(call.Controller)
	l.reconciler(call.Controller, call.Reconciler)
	if call.Service != "" {
		l.service(call.Service)
		if call.Verb != "" {
			l.inCalls("verb", call.Verb, true, words.Verbs, verbOf)
		}
		if call.Resource != "" {
			l.inCalls("resource", call.Resource, true, nil, resourceOf)
		}
		return
	}
	kind := l.kind(call.Resource)
	if kind != nil && !kind.Namespaced && call.Namespace != "" {
		l.refuse("a call on %s has no namespace; leave it out", kind.Resource)
	}
	l.namespace(call.Namespace)
	if has := append(subresources(kind), "none"); call.Subresource != "" && !slices.Contains(has, call.Subresource) {
		l.refuse("no such call has the subresource %q; %s", call.Subresource, words.Suggest(call.Subresource, has))
	}
	l.eviction(call.Verb, call.Subresource)
	if call.Name != "" && slices.Contains([]string{"list", "deletecollection"}, call.Verb) {
		l.refuse("a %s names no object; leave the name out", call.Verb)
	}
	// A controller may well ask for a name that the server would refuse, so the kind's own rule is not applied.
	l.objectName(nil, strings.TrimSuffix(call.Name, "*"), "it is one only at the end")
	if kind != nil && call.Name != "" && !strings.HasSuffix(call.Name, "*") {
		l.ask(func(h *history) string { return h.misspeltName(kind, call.Name) })
	}
}

func (l *linter) eviction(verb, subresource string) {
	if subresource == "eviction" && verb != "" && verb != "create" {
		l.refuse("%s, never %q", verbHints["evict"], verb)
	}
}
