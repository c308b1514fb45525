package checks

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

var success = replay.Result{Label: "success"}

func TestNoLostUpdate(t *testing.T) {
	const mine, theirs, both = "spec: {taints: [{key: mine}]}", "spec: {taints: [{key: theirs}]}", "spec: {taints: [{key: mine}, {key: theirs}]}"
	race := func(s *story, rival string, rivalKey string) {
		r := s.reconcile("web", "a").read()
		s.reconcile(rival, rivalKey).read().write(theirs)
		r.write(mine)
	}
	plots{
		"an entry added since the read": {true, func(s *story) { race(s, "other", "a") }},
		"a finalizer added since the read": {true, func(s *story) {
			r := s.reconcile("web", "a").read()
			s.user().write("metadata: {finalizers: [theirs]}")
			r.write("metadata: {finalizers: [mine]}")
		}},
		"a blind write": {true, func(s *story) {
			s.user().write(theirs)
			s.reconcile("web", "a").write(mine)
		}},
		"an entry that was read": {false, func(s *story) {
			s.user().write(theirs)
			r := s.reconcile("web", "a").read()
			s.user().write("spec: {taints: [{key: theirs, value: new}]}")
			r.write(mine)
		}},
		"a field removed by name": {false, func(s *story) {
			s.user().write("metadata: {labels: {a.b/c: d}}")
			s.reconcile("web", "a").write("spec: {}").Patch = `{"metadata":{"labels":{"a.b/c":null}}}`
		}},
		"a map removed whole": {true, func(s *story) {
			s.user().write("metadata: {labels: {a.b/c: d}}")
			s.reconcile("web", "a").write("spec: {}").Patch = `{"metadata":{"labels":null}}`
		}},
		"an apply that rests on no read": {false, func(s *story) {
			s.user().write(theirs)
			s.reconcile("web", "a").write(mine).PatchType = "apply"
		}},
		"its own entry":           {false, func(s *story) { race(s, "web", "a") }},
		"another key's, left so":  {false, func(s *story) { race(s, "web", "b") }},
		"another key's, put back": {true, func(s *story) { race(s, "web", "b"); s.reconcile("web", "b").read().write(both) }},
		"a process that was told": {false, func(s *story) { p := s.process("web"); s.user().write(theirs); p.hear(); p.write(mine) }},
		"a process that is told too late": {true, func(s *story) {
			p := s.process("web")
			p.hear()
			sent := len(s.events)
			s.user().write(theirs)
			p.hear()
			p.write(mine).Sent = sent
		}},
	}.run(t, NoLostUpdate, func(s *story) { s.user().write("spec: {}") })
}

func TestNoWrongUID(t *testing.T) {
	replace := func(s *story) { s.user().remove(); s.user().write("spec: {}") }
	decide := func(s *story) (voice, *replay.Event) {
		r := s.reconcile("web", "x").read()
		ended := r.end(success)
		replace(s)
		return r, ended
	}
	plots{
		"in one reconcile":  {true, func(s *story) { r := s.reconcile("web", "x").read(); replace(s); r.hear(); r.remove() }},
		"across reconciles": {true, func(s *story) { decide(s); s.reconcile("web", "x").remove() }},
		"after a timer, while another key read the new one": {true, func(s *story) {
			_, ended := decide(s)
			s.reconcile("web", "y").read().end(success)
			s.reconcile("web", "x", replay.Cause{By: replay.ByTimer, Event: ended.Seq}).remove()
		}},
		"on a goroutine, while a reconcile read the new one": {true, func(s *story) {
			r, _ := decide(s)
			s.reconcile("web", "x").read().end(success)
			voice{story: s, actor: "web"}.remove().Origin = r.pass
		}},
		"on a goroutine that looked again": {false, func(s *story) {
			r, _ := decide(s)
			voice{story: s, actor: "web"}.read().remove().Origin = r.pass
		}},
		"on a timer's callback": {true, func(s *story) { decide(s); voice{story: s, actor: "web"}.remove() }},
		// A worker that the second reconcile had sent to delete the new one would leave the same log.
		"on a timer's callback, while a reconcile read the new one": {false, func(s *story) {
			decide(s)
			s.reconcile("web", "x").read().end(success)
			voice{story: s, actor: "web"}.remove()
		}},
		"having read the new one":     {false, func(s *story) { decide(s); s.reconcile("web", "x").read().remove() }},
		"having read none":            {false, func(s *story) { replace(s); s.reconcile("web", "x").remove() }},
		"a process that was told":     {false, func(s *story) { p := s.process("web"); p.hear(); replace(s); p.hear(); p.remove() }},
		"a process that was not told": {true, func(s *story) { p := s.process("web"); p.hear(); replace(s); p.remove() }},
	}.run(t, NoWrongUID, func(s *story) { s.user().write("spec: {}") })
}

func TestNoLostWakeup(t *testing.T) {
	probe := func(last replay.Result, writes ...string) func(*story) {
		return func(s *story) {
			s.reconcile("web", "x").read().end(last)
			s.probe(writes...)
		}
	}
	restart := func(after time.Duration) func(*story) {
		return func(s *story) {
			s.settle(true)
			s.log(&replay.Event{Type: replay.Probed, Note: "restart", Actor: "web"})
			s.process("web").write("status: {phase: Ready, count: 1}")
			s.events[len(s.events)-1].At += after
			s.settle(false)
			s.log(&replay.Event{Type: replay.Probed, Note: "restart", Actor: "web"})
			s.settle(false)
		}
	}
	plots{
		"work left":                     {true, probe(success, "status: {phase: New, count: 2}")},
		"work left by a terminal error": {true, probe(replay.Result{Label: "error", Terminal: true}, "status: {phase: Ready, count: 1}")},
		"one phase at a time":           {true, probe(success, "status: {phase: Starting, count: 1}", "status: {phase: Ready, count: 1}")},
		"a timer is pending":            {false, probe(replay.Result{Label: "requeue_after", RequeueAfter: time.Hour}, "status: {phase: Ready}")},
		"a counter":                     {false, probe(success, "status: {phase: New, count: 2}", "status: {phase: New, count: 3}")},
		"a timestamp":                   {false, probe(success, `status: {phase: New, count: 1, seen: "2030-01-01T00:00:00Z"}`)},
		"a process at its start":        {true, restart(time.Second)},
		"a process on its own timer":    {false, restart(10 * time.Minute)},
	}.run(t, NoLostWakeup, func(s *story) { s.user().write("status: {phase: New, count: 1}") })
}

func baselineOf(t *testing.T, ref replay.Ref, endings ...string) *replay.Baseline {
	var logs []*replay.Log
	for _, ending := range endings {
		s := newStory(t)
		s.ref = ref
		s.reconcile("web", "x").write(ending)
		s.settle(true)
		logs = append(logs, &replay.Log{Events: s.events})
	}
	return NewBaseline(logs)
}

func TestSameOutcome(t *testing.T) {
	const usual = "status: {phase: Ready, token: a, zones: [east, west]}"
	ending := func(tell func(voice)) func(*story) {
		return func(s *story) {
			tell(s.reconcile("web", "x"))
			s.log(&replay.Event{Type: replay.Compared, Baseline: baselineOf(t, s.ref, usual, strings.Replace(usual, "token: a", "token: b", 1))})
			s.settle(true)
		}
	}
	plots{
		"the same":            {false, ending(func(r voice) { r.write(usual) })},
		"a field that varies": {false, ending(func(r voice) { r.write("status: {phase: Ready, token: c, zones: [west, east], attempts: 3}") })},
		"another value":       {true, ending(func(r voice) { r.write("status: {phase: Failed, token: a, zones: [east, west]}") })},
		"an entry missing":    {true, ending(func(r voice) { r.write("status: {phase: Ready, token: a, zones: [east]}") })},
		"deleted":             {true, ending(func(r voice) { r.write(usual); r.remove() })},
		"made twice":          {true, ending(func(r voice) { r.write(usual); r.remove(); r.write(usual) })},
	}.run(t, SameOutcome, func(*story) {})
}

func TestSecretsStayOutOfBaselinesAndFindings(t *testing.T) {
	s := newStory(t)
	s.ref = replay.Ref{Resource: "secrets", Kind: "Secret", Name: "x"}
	baseline := baselineOf(t, s.ref, "data: {password: aHVudGVyMg==}")
	s.reconcile("web", "x").write("data: {password: c3dvcmRmaXNo}")
	s.log(&replay.Event{Type: replay.Compared, Baseline: baseline})
	s.settle(true)
	findings := s.judge(SameOutcome)
	text, _ := json.Marshal([]any{baseline, findings})
	if len(findings) != 1 || strings.Contains(string(text), "aHVudGVyMg") || strings.Contains(string(text), "c3dvcmRmaXNo") {
		t.Errorf("want one finding and no password: %s", text)
	}
}

func TestALastingObjectAndAPassingOneHaveDifferentCauses(t *testing.T) {
	stays := func(r voice) { r.write("spec: {}") }
	passes := func(r voice) { r.write("spec: {}"); r.remove() }
	nothing := func(voice) {}
	for cause, runs := range map[string]struct{ usual, faulty func(voice) }{
		"pods extra":         {nothing, stays},
		"pods came and went": {nothing, passes},
		"pods missing":       {stays, nothing},
		"pods skipped":       {passes, nothing},
	} {
		usual, s := newStory(t), newStory(t)
		runs.usual(usual.reconcile("web", "x"))
		usual.settle(true)
		runs.faulty(s.reconcile("web", "x"))
		s.log(&replay.Event{Type: replay.Compared, Baseline: NewBaseline([]*replay.Log{{Events: usual.events}})})
		s.settle(true)
		if findings := s.judge(SameOutcome); len(findings) != 1 || findings[0].Cause != cause {
			t.Errorf("want the cause %q, got %+v", cause, findings)
		}
	}
}

func TestAHeartbeatMayNameItsResourceAsKubectlDoes(t *testing.T) {
	for resource, failures := range map[string]int{"": 0, "po": 0, "Pod": 0, "pods": 0, "cm": 1} {
		s := newStory(t)
		s.heartbeats = []scenarios.Heartbeat{{Resource: resource, Field: "status.beat"}}
		s.reconcile("web", "x").write("status: {beat: a}")
		s.log(&replay.Event{Type: replay.Compared, Baseline: baselineOf(t, s.ref, "status: {beat: b}")})
		s.settle(true)
		if findings := s.judge(SameOutcome); len(findings) != failures {
			t.Errorf("%q: want %d failures, got %+v", resource, failures, findings)
		}
	}
}
