package checks

import (
	"strings"
	"testing"

	"github.com/reconsim/reconsim/replay"
)

func TestAStaleWriteThatUndoesAnother(t *testing.T) {
	const theirs, both = "spec: {taints: [{key: theirs, value: a}]}", "spec: {taints: [{key: theirs, value: a}, {key: mine}]}"
	race := func(owner, rival, stale string) func(*story) {
		return func(s *story) {
			s.reconcile(owner, "a").read().write(theirs)
			r := s.reconcile("web", "a").read()
			s.reconcile("other", "a").read().write(rival)
			r.write(stale)
		}
	}
	plots{
		"an entry brought back":       {true, race("other", "spec: {}", both)},
		"a value overwritten":         {true, race("other", "spec: {taints: [{key: theirs, value: b}]}", both)},
		"its own entry, repaired":     {false, race("web", "spec: {}", both)},
		"a list that it means to set": {false, race("other", "spec: {}", theirs)},
		"a value of its own choosing": {false, race("other", "spec: {taints: [{key: theirs, value: b}]}", "spec: {taints: [{key: theirs, value: c}]}")},
		"an update with no version": {true, func(s *story) {
			s.user().write("data: {k: a}")
			r := s.reconcile("web", "a").read()
			s.user().write("data: {k: b}")
			r.write("data: {k: a, mine: z}").Verb = "update"
		}},
		"two fields lost at once": {true, func(s *story) {
			r := s.reconcile("web", "a").read()
			s.user().write("{metadata: {finalizers: [theirs]}, spec: {taints: [{key: theirs}]}}")
			r.write("spec: {}")
		}},
	}.run(t, NoLostUpdate, func(s *story) { s.user().write("spec: {}") })
}

func TestALostUpdateSaysWhatWasMissing(t *testing.T) {
	s := newStory(t)
	s.user().write("spec: {taints: [{key: theirs}]}")
	s.reconcile("web", "a").write("spec: {}")
	if details := s.judge(NoLostUpdate)[0].Details; !strings.HasPrefix(details[0], "this patch had no precondition") {
		t.Errorf("got %q", details)
	}
}

func TestWorkThatLooksLikeACounter(t *testing.T) {
	probed := func(first string, writes ...string) func(*story) {
		return func(s *story) {
			s.user().write(first)
			s.reconcile("web", "x").read().end(success)
			s.probe(writes...)
		}
	}
	const second = "metadata: {generation: 2}\n"
	plots{
		"replicas":                   {true, probed("spec: {replicas: 1}", "spec: {replicas: 2}", "spec: {replicas: 3}")},
		"members":                    {true, probed("spec: {members: [a]}", "spec: {members: [a, b]}", "spec: {members: [a, b, c]}")},
		"a time in seconds":          {false, probed("spec: {at: 1700000001}", "spec: {at: 1700000002}", "spec: {at: 1700000003}")},
		"several fields at once":     {true, probed("spec: {}", "{spec: {a: b}, status: {phase: Ready}}")},
		"a stale observedGeneration": {true, probed(second+"status: {observedGeneration: 1}", second+"status: {observedGeneration: 2}")},
		"another object's":           {false, probed(second+"status: {childObservedGeneration: 1}", second+"status: {childObservedGeneration: 2}")},
	}.run(t, NoLostWakeup, func(*story) {})
}

func endsWith(t *testing.T, usual string, writes ...string) func(*story) {
	return func(s *story) {
		for _, text := range writes {
			r := s.reconcile("web", "x")
			if s.stored != nil {
				r.read()
			}
			r.write(text)
		}
		s.log(&replay.Event{Type: replay.Compared, Baseline: baselineOf(t, s.ref, usual)})
		s.log(&replay.Event{Type: replay.Compared, Note: "another check's", Baseline: &replay.Baseline{}})
		s.settle(true)
	}
}

func TestMoreOutcomes(t *testing.T) {
	const (
		current   = "{metadata: {generation: 2}, status: {observedGeneration: 2}}"
		condition = "{metadata: {generation: 2}, status: {conditions: [{type: Ready, observedGeneration: 2}]}}"
		evaluated = "status: {nodeEvaluations: [{nodeName: a, taint: Absent, conditionResults: [{type: Net, current: 'True'}]}]}"
	)
	plots{
		"a stale observedGeneration": {true, endsWith(t, current, strings.Replace(current, "observedGeneration: 2", "observedGeneration: 1", 1))},
		"a stale condition":          {true, endsWith(t, condition, strings.Replace(condition, "observedGeneration: 2", "observedGeneration: 1", 1))},
		"another generation":         {false, endsWith(t, current, strings.ReplaceAll(current, "2", "3"))},
		"an entry with a list in it": {true, endsWith(t, evaluated, "status: {nodeEvaluations: []}")},
	}.run(t, SameOutcome, func(*story) {})
}

func TestAConditionThatWasNeverRaised(t *testing.T) {
	const (
		ready, unready = "{type: Ready, status: 'True'}", "{type: Ready, status: 'False'}"
		raised, down   = "{type: Progressing, status: 'True'}", "{type: Progressing, status: 'False', reason: Done}"
	)
	with := func(conditions ...string) string {
		return "status: {conditions: [" + strings.Join(conditions, ", ") + "]}"
	}
	plots{
		"absent here":           {false, endsWith(t, with(ready, down), with(ready))},
		"absent there":          {false, endsWith(t, with(ready), with(ready, down))},
		"still raised":          {true, endsWith(t, with(ready, down), with(ready, raised))},
		"for another reason":    {true, endsWith(t, with(ready, down), with(ready, strings.Replace(down, "Done", "Stuck", 1)))},
		"of an unready object":  {true, endsWith(t, with(unready, down), with(unready))},
		"the only word of harm": {true, endsWith(t, with(unready), with())},
	}.run(t, SameOutcome, func(*story) {})
}

func TestFaultFreeRunsThatStopShortAreCalledOdd(t *testing.T) {
	for odd, writes := range map[bool][]string{true: {"status: {phase: New}", "status: {phase: Ready}"}, false: {"status: {phase: Ready}"}} {
		s := newStory(t)
		endsWith(t, "status: {phase: New}", writes...)(s)
		if details := strings.Join(s.judge(SameOutcome)[0].Details, "\n"); strings.Contains(details, "may be the odd ones") != odd {
			t.Errorf("%q: got %q", writes, details)
		}
	}
}

func TestTwoObjectsThatSwapValues(t *testing.T) {
	tell := func(ends ...string) *story {
		s := newStory(t)
		for i, colour := range []string{"red", "blue"} {
			s.ref.Name, s.stored = []string{"x", "y"}[i], nil
			s.user().write("spec: {colour: " + colour + "}")
			s.reconcile("web", s.ref.Name).write("{spec: {colour: " + colour + "}, status: {got: " + ends[i] + "}}")
		}
		return s
	}
	for failures, values := range [][]string{{"port-1", "port-2"}, {"red", "blue"}} {
		usual, s := tell(values...), tell(values[1], values[0])
		usual.settle(true)
		s.log(&replay.Event{Type: replay.Compared, Baseline: NewBaseline([]*replay.Log{{Events: usual.events}})})
		s.settle(true)
		if findings := s.judge(SameOutcome); len(findings) != failures {
			t.Errorf("%q: want %d failures, got %+v", values, failures, findings)
		}
	}
}
