package frameworks

import (
	"context"
	"reflect"
	"time"

	"github.com/onsi/ginkgo/v2/types"
)

// node is what Ginkgo is about to run.
type node struct {
	kind                     types.NodeType
	timeout, specTime, grace time.Duration
}

// gracePeriod is Ginkgo's default.
const gracePeriod = 30 * time.Second

// nodeOf reads the node's timeouts, which Ginkgo gives no decorator. Left to the real clock, they would let a
// spec pass that waits for virtual hours. If a release of Ginkgo moves the fields, that is all that is lost.
func nodeOf(ctx context.Context, report types.SpecReport) (n node) {
	for _, event := range report.SpecEvents {
		if event.SpecEventType == types.SpecEventNodeStart {
			n.kind = event.NodeType
		}
	}
	spec := ctx.Value("GINKGO_SPEC_CONTEXT")
	if timeout := fieldOf(spec, "suite", "currentNode", "NodeTimeout"); timeout.CanInt() {
		n.timeout = time.Duration(timeout.Int())
	}
	if timeout := fieldOf(spec, "suite", "currentNode", "SpecTimeout"); timeout.CanInt() {
		n.specTime = time.Duration(timeout.Int())
	}
	if has := fieldOf(spec, "suite", "currentNode", "HasContext"); has.Kind() == reflect.Bool && has.Bool() {
		n.grace = gracePeriod
	}
	return n
}

// fieldOf follows a path of fields, and returns the zero Value if there is none.
func fieldOf(root any, path ...string) reflect.Value {
	value := reflect.ValueOf(root)
	for _, name := range path {
		if value = reflect.Indirect(value); value.Kind() != reflect.Struct {
			return reflect.Value{}
		}
		value = value.FieldByName(name)
	}
	return value
}

func (n node) deadline(specBegan time.Time) (deadline time.Time, has bool) {
	if n.timeout > 0 {
		deadline = time.Now().Add(n.timeout)
	}
	if ofSpec := specBegan.Add(n.specTime); n.specTime > 0 && (deadline.IsZero() || ofSpec.Before(deadline)) {
		deadline = ofSpec
	}
	return deadline, !deadline.IsZero()
}
