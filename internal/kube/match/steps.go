package match

import (
	"reflect"
	"strings"

	"github.com/reconsim/reconsim/scenarios"
)

// Role is what a kind of step is for. Each field of [scenarios.Step] names its own in a tag.
type Role string

const (
	// History is what users and time do.
	History Role = "history"
	// Mishap is something untoward that changes the cluster, so that fault-free runs have it too.
	Mishap Role = "mishap"
	// Fault disturbs controllers, and leaves the right outcome as it was.
	Fault Role = "fault"
)

// StepKind returns the key under which a valid step is written, and its role.
func StepKind(step scenarios.Step) (key string, role Role) {
	for field, value := range reflect.ValueOf(step).Fields() {
		if role := field.Tag.Get("role"); role != "" && !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0) {
			return strings.TrimSuffix(field.Tag.Get("json"), ",omitempty"), Role(role)
		}
	}
	return "", ""
}
