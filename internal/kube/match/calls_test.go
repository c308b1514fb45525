package match_test

import (
	"testing"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

func TestCallMatcher(t *testing.T) {
	type selector = scenarios.Call
	evict := replay.Call{Verb: "create", Subresource: "eviction", Ref: replay.Ref{Resource: "pods", Namespace: "shop", Name: "web-1"}}
	watch := replay.Call{Verb: "watch", Ref: replay.Ref{Resource: "pods"}}
	event := replay.Call{Verb: "create", Ref: replay.Ref{Resource: "events.events.k8s.io"}}
	cloud := replay.Call{Service: "cloud", Verb: "boot", Ref: replay.Ref{Resource: "machines"}}
	for _, test := range []struct {
		selector selector
		call     replay.Call
		want     bool
	}{
		{selector{}, evict, true},
		{selector{Controller: "c", Reconciler: "r", Resource: "po", Namespace: "shop", Name: "web-*"}, evict, true},
		{selector{Controller: "d"}, evict, false},
		{selector{Reconciler: "s"}, evict, false},
		{selector{Name: "web"}, evict, false},
		{selector{Subresource: "none"}, evict, false},
		{selector{Resource: "pods"}, watch, false},
		{selector{Verb: "watch"}, watch, true},
		{selector{Verb: "create"}, event, false},
		{selector{Resource: "events"}, event, true},
		{selector{}, cloud, false},
		{selector{Service: "cloud", Resource: "machines"}, cloud, true},
		{selector{Service: "cloud"}, evict, false},
	} {
		matches, err := match.Calls(test.selector, kinds.Builtin())
		if err != nil {
			t.Fatal(err)
		}
		made := replay.Event{Type: replay.Called, Actor: "c", Reconciler: "r", Call: &test.call}
		byStandIn, cached := made, made
		byStandIn.StandIn, cached.Type = true, replay.Read
		if matches(&made) != test.want || matches(&byStandIn) || matches(&cached) {
			t.Errorf("%+v on %+v: want %t, and only for a controller's call", test.selector, test.call, test.want)
		}
	}
}
