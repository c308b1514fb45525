package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/text/words"
)

// sectionError is a mistake in a part of the scenario that carries no position of its own.
type sectionError struct {
	key string
	err error
}

func (e *sectionError) Error() string { return e.key + ": " + e.err.Error() }

func inSection(key string, err error) error {
	if err == nil {
		return nil
	}
	return &sectionError{key, err}
}

// placedError is a mistake that already says where it is.
type placedError struct{ error }

// place puts an item's position before an error or, for a value built in Go, its number.
func place(at Position, what string, index int, err error) error {
	if _, placed := errors.AsType[placedError](err); placed || err == nil {
		return err
	}
	if at == "" {
		return fmt.Errorf("%s %d: %w", what, index+1, err)
	}
	return placedError{fmt.Errorf("%s: %w", at, err)}
}

// Validate returns the first mistake in the scenario's form. Version 0 stands for [FormatVersion].
func (s *Scenario) Validate() error {
	if s.Version < 0 || s.Version > LatestFormatVersion {
		return versionError(s.Version)
	}
	for i, controller := range s.Controllers {
		named := checkName("controller", controller.Name, s.controller(controller.Name) < i)
		if err := cmp.Or(named, controller.validateAccess(), controller.validateContainer()); err != nil {
			return place(controller.At, "controller", i, err)
		}
	}
	for i, invariant := range s.Invariants {
		if err := s.validateInvariant(invariant); err != nil {
			return place(invariant.At, "invariant", i, err)
		}
	}
	for i, check := range s.Checks {
		if err := check.validate(); err != nil {
			return place(check.At, "check", i, err)
		}
	}
	for i, departure := range s.Schedule {
		if err := s.validateDeparture(departure); err != nil {
			return place(departure.At, "departure", i, err)
		}
	}
	for i, answer := range s.Answers {
		if err := answer.validate(); err != nil {
			return place(answer.At, "answer", i, err)
		}
	}
	for _, rule := range s.Pods {
		if err := rule.validate(); err != nil {
			return inSection("pods", err)
		}
	}
	return cmp.Or(
		validateManifests(s.Objects),
		s.validateSteps(s.Steps),
		s.validateSteps(s.SameEndAs),
		inSection("start", s.validateStart()),
		inSection("settle", s.Settle.validate()),
		inSection("limits", s.Limits.validate()),
		inSection("explore", s.validateExplore()),
	)
}

func validateManifests(manifests []Manifest) error {
	for i, manifest := range manifests {
		if err := manifest.validate(); err != nil {
			return place(manifest.At, "object", i, err)
		}
	}
	return nil
}

func checkName(what, name string, repeated bool) error {
	switch {
	case name == "":
		return fmt.Errorf("the %s needs a name", what)
	case repeated:
		return fmt.Errorf("the %s %q is listed twice", what, name)
	}
	return nil
}

// controller returns the index of the named controller, or -1.
func (s *Scenario) controller(name string) int {
	return slices.IndexFunc(s.Controllers, func(c Controller) bool { return c.Name == name })
}

// ErrNoSuchController is returned where a name is not among the scenario's controllers.
var ErrNoSuchController = errors.New("the scenario starts no controller")

func (s *Scenario) requireController(name string) error {
	if s.controller(name) >= 0 {
		return nil
	}
	fix := `list it under "controllers:"`
	if len(s.Controllers) > 0 {
		var names []string
		for _, controller := range s.Controllers {
			names = append(names, controller.Name)
		}
		fix = words.Suggest(name, names) + ", or " + fix
	}
	return fmt.Errorf("%w %q; %s", ErrNoSuchController, name, fix)
}

func (s *Scenario) validateInvariant(v Invariant) error {
	forms := count(v.With != nil, v.Always != "", v.Never != "", v.Eventually != "", v.After != "" || v.Then != "", v.Calls != nil)
	switch {
	case forms > 1:
		return errors.New("an invariant takes only one of with, always, never, eventually, after and calls; make it several invariants")
	case (v.After != "") != (v.Then != "") || (v.After != "") != (v.Within != 0):
		return errors.New("after, then and within go together; give all three")
	case v.Calls == nil && (v.AtMost != nil || v.AtLeast != nil || v.Per != 0):
		return errors.New("atMost, atLeast and per count calls; add \"calls:\"")
	case v.Calls != nil && v.AtMost == nil && v.AtLeast == nil:
		return errors.New("calls needs atMost or atLeast")
	case v.AtMost != nil && *v.AtMost < 0 || v.AtLeast != nil && *v.AtLeast < 0:
		return errors.New("atMost and atLeast cannot be negative")
	case v.AtMost != nil && v.AtLeast != nil && *v.AtLeast > *v.AtMost:
		return errors.New("atLeast is more than atMost")
	case v.Calls != nil:
		// The controller is left unchecked: a file of invariants may judge another scenario's log.
		if err := v.Calls.validate(); err != nil {
			return err
		}
	}
	return cmp.Or(checkName("invariant", v.Name, false), checkDurations(v.Within, v.Per))
}

func (c Check) validate() error {
	for _, waiver := range c.Waive {
		if waiver == (Waiver{}) {
			return errors.New(`a waiver needs a controller, object, namespace, field or cause; "off: true" switches the whole check off`)
		}
		if waiver.Object != "" {
			if err := checkObjectName(waiver.Object); err != nil {
				return err
			}
		}
	}
	return cmp.Or(checkName("check", c.Name, false), checkChoice("level", c.Level, words.Levels))
}

func (r PodRule) validate() error {
	return cmp.Or(checkChoice("outcome", r.Outcome, words.PodOutcomes), checkSelector(r.Selector), checkDurations(r.StartAfter, r.StopAfter, r.RunFor))
}

// validateStart keeps the start where the virtual clock, which begins in 2000 and counts nanoseconds, can go.
func (s *Scenario) validateStart() error {
	if year := s.Start.UTC().Year(); !s.Start.IsZero() && (year < 2000 || year > 2200) {
		return errors.New("the year must be from 2000 to 2200")
	}
	return nil
}

func (s Settle) validate() error {
	if slices.ContainsFunc(s.Heartbeats, func(h Heartbeat) bool { return h.Field == "" }) {
		return errors.New("a heartbeat needs a field")
	}
	return cmp.Or(checkChoice("judge", s.Judge, words.Judgings), checkDurations(s.Quiet, s.Within))
}

func (l Limits) validate() error {
	if min(l.Steps, l.Calls, l.CallsPerReconcile) < 0 {
		return errors.New("a limit cannot be negative")
	}
	return checkDurations(l.Time)
}

func (s *Scenario) validateExplore() error {
	var err error
	for _, name := range s.Explore.Controllers {
		err = cmp.Or(err, s.requireController(name))
	}
	for _, code := range s.Explore.Codes {
		err = cmp.Or(err, checkCode(code))
	}
	for _, field := range s.Explore.Fields {
		if field.Path == "" || field.Pin == (len(field.Values) > 0) {
			return errors.New("each of fields needs a path, and either pin: true or values, as in {path: spec.size, values: [1, 3]}")
		}
	}
	if s.Explore.MaxFaults < 0 {
		return errors.New("maxFaults cannot be negative")
	}
	return cmp.Or(err, checkDurations(s.Explore.Durations...))
}

func count(conditions ...bool) int {
	n := 0
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// checkChoice accepts one of the options, or nothing.
func checkChoice(key, value string, options []string) error {
	if value == "" || slices.Contains(options, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; %s", key, value, words.Suggest(value, options))
}

func checkSelector(selector string) error {
	if selector == "" {
		return nil
	}
	if _, err := labels.Parse(selector); err != nil {
		return fmt.Errorf("the selector %q is not one that kubectl -l takes, such as app=web: %w", selector, err)
	}
	return nil
}

func checkObjectName(object string) error {
	kind, name, _ := strings.Cut(object, "/")
	if kind == "" || name == "" || strings.Contains(name, "/") {
		return errors.New("the object " + strconv.Quote(object) + ` is not written as kind/name, such as pod/web; a namespace goes beside it, in "namespace:"`)
	}
	return nil
}

func checkCode(code int) error {
	if code < 400 || code > 599 {
		return fmt.Errorf("the code %d is not an HTTP error; use one from 400 to 599, such as 409 or 500", code)
	}
	return nil
}
