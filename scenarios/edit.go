package scenarios

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reconsim/reconsim/internal/text/yamlfile"
)

// Clone returns a copy whose lists, steps and faults can be changed freely.
// It shares all [Fields] with the original: replace those instead of changing them.
func (s *Scenario) Clone() *Scenario {
	c := *s
	c.Controllers, c.StandIns, c.Pods = slices.Clone(s.Controllers), maps.Clone(s.StandIns), slices.Clone(s.Pods)
	c.Objects, c.Steps = slices.Clone(s.Objects), cloneSteps(s.Steps)
	c.Invariants, c.Checks, c.Schedule = slices.Clone(s.Invariants), slices.Clone(s.Checks), slices.Clone(s.Schedule)
	for i := range c.Invariants {
		v := &c.Invariants[i]
		v.Calls, v.AtMost, v.AtLeast = clone(v.Calls), clone(v.AtMost), clone(v.AtLeast)
	}
	for i := range c.Checks {
		c.Checks[i].Waive = slices.Clone(c.Checks[i].Waive)
	}
	for i := range c.Schedule {
		d := &c.Schedule[i]
		fault := d.step().clone()
		d.Fail, d.LoseReply, d.Crash, d.Interleave = fault.Fail, fault.LoseReply, fault.Crash, fault.Interleave
		if d.Hold = clone(d.Hold); d.Hold != nil {
			h := d.Hold
			h.Call, h.Watch, h.Reconcile, h.StandIn = clone(h.Call), clone(h.Watch), clone(h.Reconcile), clone(h.StandIn)
		}
	}
	c.Settle.Heartbeats = slices.Clone(s.Settle.Heartbeats)
	e := &c.Explore
	e.Only, e.Skip, e.Controllers = slices.Clone(e.Only), slices.Clone(e.Skip), slices.Clone(e.Controllers)
	e.Resources, e.Codes, e.Durations = slices.Clone(e.Resources), slices.Clone(e.Codes), slices.Clone(e.Durations)
	return &c
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

func cloneSteps(steps []Step) []Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i] = steps[i].clone()
	}
	return steps
}

func (s Step) clone() Step {
	s.Apply, s.Wait = slices.Clone(s.Apply), clone(s.Wait)
	s.Fail, s.LoseReply, s.Delay, s.Lag = clone(s.Fail), clone(s.LoseReply), clone(s.Delay), clone(s.Lag)
	s.ExpireWatch, s.StopKubelet = clone(s.ExpireWatch), clone(s.StopKubelet)
	if s.Patch = clone(s.Patch); s.Patch != nil {
		s.Patch.JSON = slices.Clone(s.Patch.JSON)
	}
	if s.Delete = clone(s.Delete); s.Delete != nil {
		s.Delete.GracePeriod = clone(s.Delete.GracePeriod)
	}
	if s.Expect = clone(s.Expect); s.Expect != nil {
		s.Expect.Count = clone(s.Expect.Count)
	}
	if s.Crash = clone(s.Crash); s.Crash != nil {
		s.Crash.After = clone(s.Crash.After)
	}
	if s.Interleave = clone(s.Interleave); s.Interleave != nil {
		s.Interleave.Steps = cloneSteps(s.Interleave.Steps)
	}
	return s
}

// Set changes a controller's config as the flag --set does: "web.retry.limit=3". The value is read
// as YAML, so quotes make it text, and null removes the key. If the scenario does not start the
// controller, the error wraps [ErrNoSuchController].
func (s *Scenario) Set(setting string) error {
	target, text, hasValue := strings.Cut(setting, "=")
	name, key, _ := strings.Cut(target, ".")
	for _, controller := range s.Controllers { // a name may itself hold dots
		if rest, ok := strings.CutPrefix(target, controller.Name+"."); ok && len(controller.Name) > len(name) {
			name, key = controller.Name, rest
		}
	}
	path := strings.Split(key, ".")
	if !hasValue || name == "" || slices.Contains(path, "") {
		return fmt.Errorf("the setting %q is not written as CONTROLLER.KEY=VALUE", setting)
	}
	value, err := settingValue(text)
	if err := cmp.Or(err, s.requireController(name)); err != nil {
		return fmt.Errorf("the setting %q: %w", setting, err)
	}
	controller := &s.Controllers[s.controller(name)]
	controller.Config = withValue(controller.Config, path, value)
	return nil
}

func settingValue(text string) (any, error) {
	var file yamlfile.File
	if text == "" {
		return "", nil
	}
	if strings.ContainsAny(text[:1], `[{"'`) {
		for document, err := range file.Documents([]byte(text)) {
			if err != nil {
				return nil, err
			}
			return file.Value(document)
		}
	}
	plain := &yamlfile.Node{Kind: yaml.ScalarNode, Value: text, Line: 1}
	plain.Tag = plain.ShortTag()
	return file.Value(plain)
}

// withValue copies the maps along the path, since clones share them.
func withValue(fields Fields, path []string, value any) Fields {
	changed := Fields{}
	maps.Copy(changed, fields)
	switch inner, _ := fields[path[0]].(Fields); {
	case len(path) > 1:
		changed[path[0]] = withValue(inner, path[1:], value)
	case value == nil:
		delete(changed, path[0])
	default:
		changed[path[0]] = value
	}
	return changed
}
