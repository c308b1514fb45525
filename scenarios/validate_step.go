package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reconsim/reconsim/internal/choices"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/internal/text/yamlfile"
)

var (
	stepNames = yamlfile.Keys(&Step{})
	patchOps  = []string{"add", "remove", "replace", "move", "copy", "test"}
)

func (s *Scenario) validateSteps(steps []Step) error {
	for i, step := range steps {
		if err := s.validateStep(step); err != nil {
			return place(step.At, "step", i, err)
		}
	}
	return nil
}

func (s *Scenario) validateStep(step Step) error {
	actions := count(len(step.Apply) > 0, step.Patch != nil, step.Delete != nil, step.Wait != nil, step.Settle, step.Expect != nil,
		step.Fail != nil, step.LoseReply != nil, step.Delay != nil, step.Crash != nil, step.Lag != nil,
		step.ExpireWatch != nil, step.StopKubelet != nil, step.Interleave != nil)
	switch {
	case actions == 0:
		return errors.New("the step does nothing; give it one of " + words.Or(stepNames))
	case actions > 1:
		return errors.New(`a step has one action; start each with its own "-"`)
	case step.Patch != nil:
		return step.Patch.validate()
	case step.Delete != nil:
		return step.Delete.validate()
	case step.Wait != nil:
		return checkDurations(*step.Wait)
	case step.Expect != nil:
		return step.Expect.validate()
	case step.Fail != nil:
		return cmp.Or(s.validateCall(step.Fail.Call), checkCode(step.Fail.Code), checkCount("times", step.Fail.Times), checkDurations(step.Fail.RetryAfter))
	case step.LoseReply != nil:
		return s.validateLoseReply(step.LoseReply)
	case step.Delay != nil:
		return cmp.Or(s.validateCall(step.Delay.Call), checkLength(step.Delay.For))
	case step.Crash != nil:
		return s.validateCrash(step.Crash)
	case step.Lag != nil:
		return cmp.Or(s.requireController(step.Lag.Controller), checkLength(step.Lag.For))
	case step.ExpireWatch != nil:
		return s.requireController(step.ExpireWatch.Controller)
	case step.StopKubelet != nil:
		return cmp.Or(checkName("node", step.StopKubelet.Node, false), checkDurations(step.StopKubelet.For))
	case step.Interleave != nil && len(step.Interleave.Steps) == 0:
		return errors.New("interleave needs steps")
	case step.Interleave != nil:
		return cmp.Or(s.validateCall(step.Interleave.Before), s.validateSteps(step.Interleave.Steps))
	}
	return validateManifests(step.Apply)
}

func (p *Patch) validate() error {
	if count(len(p.Merge) > 0, len(p.JSON) > 0) != 1 {
		return errors.New("patch needs either merge or json, with something in it")
	}
	for _, operation := range p.JSON {
		op, _ := operation["op"].(string)
		if _, hasPath := operation["path"].(string); op == "" || !hasPath {
			return errors.New("each operation of a JSON patch needs op and path, as in {op: remove, path: /spec/taints}")
		}
		if err := checkChoice("op", op, patchOps); err != nil {
			return err
		}
	}
	return checkObjectName(p.Object)
}

func (d *Delete) validate() error {
	if d.GracePeriod != nil {
		if time.Duration(*d.GracePeriod)%time.Second != 0 {
			return fmt.Errorf("the gracePeriod %s is not a whole number of seconds", *d.GracePeriod)
		}
		if err := checkDurations(*d.GracePeriod); err != nil {
			return err
		}
	}
	var target error
	switch {
	case d.Objects == "" && (d.Selector != "" || d.Count != 0):
		return errors.New("count and selector go with objects, as in {objects: pods, selector: app=web, count: 1}")
	case d.Objects == "":
		target = checkObjectName(d.Object)
	case d.Object != "":
		return errors.New("delete takes object or objects, not both")
	case d.Count < 0:
		return errors.New("count cannot be negative")
	default:
		target = checkSelector(d.Selector)
	}
	return cmp.Or(target, checkChoice("propagation", d.Propagation, choices.Propagations))
}

func (e *Expect) validate() error {
	switch {
	case count(e.Object != "", e.Objects != "", e.CEL != "") != 1:
		return errors.New("expect needs exactly one of object, objects and cel")
	case e.CEL != "" && (len(e.Match) > 0 || e.Namespace != ""):
		return errors.New("match and namespace do not apply to cel; say it in the expression")
	case e.Absent && e.Object == "":
		return errors.New(`absent goes with object; for objects, write "count: 0"`)
	case e.Absent && len(e.Match) > 0:
		return errors.New("an absent object cannot match; to expect an absent field, give it as null in match")
	case e.Objects == "" && (e.Count != nil || e.Selector != ""):
		return errors.New(`count and selector go with objects, as in {objects: pods, selector: app=web, count: 2}`)
	case e.Objects != "" && e.Count == nil:
		return errors.New("objects needs count")
	case e.Objects != "":
		return cmp.Or(checkCount("count", *e.Count), checkSelector(e.Selector), checkDurations(e.Within))
	case e.Object != "":
		return cmp.Or(checkObjectName(e.Object), checkDurations(e.Within))
	}
	return checkDurations(e.Within)
}

func (s *Scenario) validateLoseReply(lose *LoseReply) error {
	if lose.Call.Service == "" && slices.Contains([]string{"get", "list", "watch"}, lose.Call.Verb) {
		return fmt.Errorf("loseReply is for writes; to refuse a %s, use fail with code 504", lose.Call.Verb)
	}
	return cmp.Or(s.validateCall(lose.Call), checkCount("times", lose.Times))
}

func (s *Scenario) validateCrash(crash *Crash) error {
	err := cmp.Or(s.requireController(crash.Controller), checkDurations(crash.DownFor))
	if crash.After != nil {
		return cmp.Or(err, s.validateCall(*crash.After))
	}
	return err
}

func (s *Scenario) validateCall(call Call) error {
	if call.Controller != "" {
		return cmp.Or(s.requireController(call.Controller), call.validate())
	}
	return call.validate()
}

func (c Call) validate() error {
	switch {
	case c.Service != "": // an outside service has its own verbs
		return checkCount("nth", c.Nth)
	case c.Verb == "evict":
		return errors.New(`an eviction is {verb: create, resource: pods, subresource: eviction}`)
	case c.Verb == "apply":
		return errors.New(`a server-side apply has the verb "patch"`)
	}
	return cmp.Or(checkChoice("verb", c.Verb, choices.Verbs), checkCount("nth", c.Nth))
}

func (s *Scenario) validateDeparture(d Departure) error {
	switch {
	case count(d.Hold != nil, d.Fail != nil, d.LoseReply != nil, d.Crash != nil, d.Interleave != nil, d.Shuffle != 0) != 1:
		return errors.New("a departure has exactly one of " + words.Or(yamlfile.Keys(&d)))
	case d.Hold != nil:
		return cmp.Or(s.validateHold(d.Hold), checkDurations(d.Hold.For))
	case d.Shuffle != 0:
		return nil
	}
	return s.validateStep(d.step())
}

// step returns the fault of a departure as the step that has the same form.
func (d Departure) step() Step {
	return Step{Fail: d.Fail, LoseReply: d.LoseReply, Crash: d.Crash, Interleave: d.Interleave}
}

func (s *Scenario) validateHold(hold *Hold) error {
	switch {
	case count(hold.Call != nil, hold.Watch != nil, hold.Reconcile != nil, hold.StandIn != nil) != 1:
		return errors.New("hold needs exactly one of call, watch, reconcile and standIn")
	case hold.Relist && hold.Watch == nil:
		return errors.New("relist goes with watch")
	case hold.Call != nil:
		return s.validateCall(*hold.Call)
	case hold.Watch != nil:
		return cmp.Or(s.requireController(hold.Watch.Controller), checkCount("nth", hold.Watch.Nth))
	case hold.Reconcile != nil:
		return cmp.Or(s.requireController(hold.Reconcile.Controller), checkCount("nth", hold.Reconcile.Nth))
	}
	return cmp.Or(checkName("stand-in", hold.StandIn.Name, false), checkCount("nth", hold.StandIn.Nth))
}

func checkCount(key string, n int) error {
	if n < 0 {
		return fmt.Errorf("%s cannot be negative", key)
	}
	return nil
}

func checkLength(d Duration) error {
	if d == 0 {
		return errors.New(`"for" must be a duration above zero, such as 30s`)
	}
	return checkDurations(d)
}
