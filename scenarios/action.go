package scenarios

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/reconsim/reconsim/internal/text/words"
)

// action is what a step does. The type of each field of [Step] is one, or has one that stands for it.
type action interface {
	validate(*Scenario) error
	describe() string
}

// actions returns the fields of a step that are set.
func (s Step) actions() []action {
	var found []action
	for _, value := range reflect.ValueOf(s).Fields() {
		if value.IsZero() {
			continue
		}
		switch field := value.Interface().(type) {
		case action:
			found = append(found, field)
		case []Manifest:
			if len(field) > 0 {
				found = append(found, apply(field))
			}
		case *Duration:
			found = append(found, wait(*field))
		case bool:
			found = append(found, settle{})
		}
	}
	return found
}

// String gives a short form such as "patch node/a".
func (s Step) String() string {
	if actions := s.actions(); len(actions) > 0 {
		return actions[0].describe()
	}
	return "nothing"
}

func (s *Scenario) validateStep(step Step) error {
	switch actions := step.actions(); len(actions) {
	case 0:
		return errors.New("the step does nothing; give it one of " + words.Or(stepNames))
	case 1:
		return actions[0].validate(s)
	}
	return errors.New(`a step has one action; start each with its own "-"`)
}

// Step returns the departure's fault as the step that has the same form. For a hold or a shuffle that is empty.
func (d Departure) Step() Step {
	step := Step{}
	for field, value := range reflect.ValueOf(d).Fields() {
		if same := reflect.ValueOf(&step).Elem().FieldByName(field.Name); same.IsValid() {
			same.Set(value)
		}
	}
	return step
}

type apply []Manifest

func (a apply) validate(*Scenario) error { return validateManifests(a) }

func (a apply) describe() string {
	if len(a) > 1 {
		return fmt.Sprintf("apply %s and %d more", a[0], len(a)-1)
	}
	return "apply " + a[0].String()
}

type wait Duration

func (w wait) validate(*Scenario) error { return checkDurations(Duration(w)) }
func (w wait) describe() string         { return "wait " + Duration(w).String() }

type settle struct{}

func (settle) validate(*Scenario) error { return nil }
func (settle) describe() string         { return "settle" }
