package checks

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/reconsim/reconsim/invariants"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// story writes a log by hand, about one object named x.
type story struct {
	t      *testing.T
	ref    replay.Ref
	events []*replay.Event
	stored *replay.Object
	uids   int

	heartbeats []scenarios.Heartbeat
}

// voice is who acts: a reconcile, a process, a goroutine or the scenario.
type voice struct {
	*story
	actor, reconciler string
	pass              int
}

func newStory(t *testing.T) *story {
	return &story{t: t, ref: replay.Ref{Resource: "pods", Kind: "Pod", Namespace: "default", Name: "x"}}
}

func (s *story) log(event *replay.Event) *replay.Event {
	event.Seq, event.At = len(s.events)+1, time.Duration(len(s.events))*time.Millisecond
	s.events = append(s.events, event)
	return event
}

func (s *story) user() voice { return voice{story: s, actor: replay.ScenarioActor} }

func (s *story) reconcile(actor, key string, causes ...replay.Cause) voice {
	return s.begin(voice{story: s, actor: actor, reconciler: actor}, key, causes)
}

func (s *story) process(actor string) voice { return s.begin(voice{story: s, actor: actor}, "", nil) }

func (s *story) begin(v voice, key string, causes []replay.Cause) voice {
	v.pass = len(s.events) + 1
	v.say(&replay.Event{Type: replay.Began, Reconcile: &replay.Reconcile{Key: key, Causes: causes}})
	return v
}

func (s *story) settle(final bool) {
	s.log(&replay.Event{Type: replay.Settled, Settling: &replay.Settling{Final: final}})
}

// probe settles, and then forces two reconciles that write, or not, what is given.
func (s *story) probe(writes ...string) {
	s.settle(true)
	for i := range 2 {
		s.log(&replay.Event{Type: replay.Probed, Note: "reconcile"})
		r := s.reconcile("web", "x", replay.Cause{By: replay.ByProbe}).read()
		if i < len(writes) {
			r.write(writes[i])
		}
		r.end(success)
		s.settle(false)
	}
}

func (s *story) version() []replay.Version {
	return []replay.Version{{Ref: s.ref, UID: uidOf(s.stored), ResourceVersion: s.stored.Meta().GetResourceVersion()}}
}

func (v voice) say(event *replay.Event) *replay.Event {
	event.Actor, event.Reconciler, event.Pass = v.actor, v.reconciler, v.pass
	if v.actor == replay.ScenarioActor {
		event.Type = replay.Stepped
	}
	return v.log(event)
}

func (v voice) read() voice {
	v.say(&replay.Event{Type: replay.Read, Call: &replay.Call{Verb: "get", Ref: v.ref, Code: 200}, Seen: v.version()})
	return v
}

func (v voice) hear() {
	v.log(&replay.Event{Type: replay.Delivered, Actor: v.actor, Delivery: &replay.Delivery{}, Seen: v.version()})
}

func (v voice) end(result replay.Result) *replay.Event {
	return v.say(&replay.Event{Type: replay.Ended, Reconcile: v.events[v.pass-1].Reconcile, Result: &result})
}

// write creates the object, or patches it, to hold the fields in a YAML text.
func (v voice) write(text string) *replay.Call {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		v.t.Fatal(err)
	}
	call := &replay.Call{Verb: "patch", PatchType: "merge", Ref: v.ref, Code: 200}
	if v.stored == nil {
		call.Verb = "create"
		v.uids++
	}
	object.SetName(v.ref.Name)
	object.SetUID(types.UID("uid-" + strconv.Itoa(v.uids)))
	object.SetResourceVersion(strconv.Itoa(len(v.events) + 1))
	change := replay.Change{Ref: v.ref, Object: replay.NewObject(object), Before: v.stored}
	v.stored = change.Object
	v.say(&replay.Event{Type: replay.Called, Call: call, Changes: []replay.Change{change}, Seen: v.version()})
	return call
}

func (v voice) remove() *replay.Call {
	call := &replay.Call{Verb: "delete", Ref: v.ref, Code: 200}
	v.say(&replay.Event{Type: replay.Called, Call: call, Changes: []replay.Change{{Ref: v.ref, Object: v.stored, Before: v.stored, Deleted: true}}})
	v.stored = nil
	return call
}

func (s *story) judge(check string, waivers ...scenarios.Waiver) []replay.Finding {
	sc := &scenarios.Scenario{Checks: []scenarios.Check{{Name: check}, {Name: check, Waive: waivers}}}
	sc.Settle.Heartbeats = s.heartbeats
	list, err := enabled(sc)
	if err != nil {
		panic(err)
	}
	state := &replay.State{}
	set := NewSet(sc, time.Time{}, state, slices.DeleteFunc(list, func(i invariants.Invariant) bool { return i.Name != check })...)
	for _, event := range s.events {
		state.Apply(event)
		set.Observe(event)
	}
	return set.Findings()
}

// plots holds stories by name, and whether each should fail.
type plots map[string]struct {
	fails bool
	tell  func(*story)
}

// run also checks that a failure explains itself, and that its own waiver, or one for the object, accepts it.
func (p plots) run(t *testing.T, check string, prologue func(*story)) {
	for name, plot := range p {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			prologue(s)
			plot.tell(s)
			findings := s.judge(check)
			if len(findings) > 0 != plot.fails {
				t.Fatalf("want failure %t, got %+v", plot.fails, findings)
			}
			for _, f := range findings {
				if f.Cause == "" || f.Waiver == "" || len(f.Evidence) == 0 {
					t.Errorf("the finding is incomplete: %+v", f)
				}
				if len(s.judge(check, scenarios.Waiver{Object: "pod/x"})) > 0 || len(s.judge(check, scenarios.Waiver{Object: "pod/y"})) == 0 {
					t.Error("a waiver must accept its own object, and no other")
				}
				pasted, err := scenarios.Parse([]byte("version: 1\n"+f.Waiver), "pasted.yaml")
				if err != nil {
					t.Fatal(err)
				}
				if left := s.judge(check, pasted.Checks[0].Waive...); len(left) > 0 {
					t.Errorf("the printed waiver\n%s\nleaves %s", f.Waiver, left[0].Message)
				}
			}
		})
	}
}
