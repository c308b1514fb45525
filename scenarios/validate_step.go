package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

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

func (p *Patch) validate(*Scenario) error {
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

func (d *Delete) validate(*Scenario) error {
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
	case d.Objects != "" && d.Wait:
		return errors.New("wait goes with object; after objects, use an expect with count: 0 and within")
	case d.Objects == "":
		target = checkObjectName(d.Object)
	case d.Object != "":
		return errors.New("delete takes object or objects, not both")
	case d.Count < 0:
		return errors.New("count cannot be negative")
	default:
		target = checkSelector(d.Selector)
	}
	return cmp.Or(target, checkChoice("propagation", d.Propagation, words.Propagations))
}

func (e *Expect) validate(*Scenario) error {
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

func (lose *LoseReply) validate(s *Scenario) error {
	if lose.Call.Service == "" && slices.Contains([]string{"get", "list", "watch"}, lose.Call.Verb) {
		return fmt.Errorf("loseReply is for writes; to refuse a %s, use fail with code 504", lose.Call.Verb)
	}
	return cmp.Or(s.validateCall(lose.Call), lose.validateAnswer(), checkCount("times", lose.Times))
}

func (crash *Crash) validate(s *Scenario) error {
	err := cmp.Or(s.requireController(crash.Controller), checkDurations(crash.DownFor), crash.StaleList.validate())
	if crash.After != nil {
		return cmp.Or(err, s.validateCall(*crash.After))
	}
	return err
}

func (f *Fail) validate(s *Scenario) error {
	return cmp.Or(s.validateCall(f.Call), f.validateAnswer(), checkCount("times", f.Times), checkDurations(f.RetryAfter))
}

func (d *Delay) validate(s *Scenario) error {
	return cmp.Or(s.validateCall(d.Call), checkLength(d.For))
}

func (l *Lag) validate(s *Scenario) error {
	return cmp.Or(s.requireController(l.Controller), checkLength(l.For))
}

func (e *ExpireWatch) validate(s *Scenario) error { return s.requireController(e.Controller) }

func (k *StopKubelet) validate(*Scenario) error {
	return cmp.Or(checkName("node", k.Node, false), checkDurations(k.For))
}

func (i *Interleave) validate(s *Scenario) error {
	if len(i.Steps) == 0 {
		return errors.New("interleave needs steps")
	}
	return cmp.Or(s.validateCall(i.Before), s.validateSteps(i.Steps))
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
	return cmp.Or(checkChoice("verb", c.Verb, words.Verbs), checkCount("nth", c.Nth))
}

func (s *Scenario) validateDeparture(d Departure) error {
	switch {
	case len(d.Step().actions())+count(d.Hold != nil, d.Shuffle != 0) != 1:
		return errors.New("a departure has exactly one of " + words.Or(yamlfile.Keys(&d)))
	case d.Hold != nil:
		return cmp.Or(s.validateHold(d.Hold), checkDurations(d.Hold.For))
	case d.Shuffle != 0:
		return nil
	}
	return s.validateStep(d.Step())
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
