package checks

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reconsim/reconsim/internal/checks/expr"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Expectation is an expect step in one run.
type Expectation struct {
	spec *scenarios.Expect
	cel  *condition
	// ref names the object, or the collection.
	ref      replay.Ref
	selector labels.Selector
	match    scenarios.Fields
	// matching holds the collection's matching objects as of the first seen events.
	matching map[replay.Ref]struct{}
	seen     int
}

// NewExpectation checks a validated expect step against the kinds that are served.
func NewExpectation(spec *scenarios.Expect, known *kinds.Set) (*Expectation, error) {
	x, names := &Expectation{spec: spec}, match.NamesIn(known)
	if spec.CEL != "" {
		program, err := compile(spec.CEL, names)
		if err != nil {
			return nil, err
		}
		if program.Subject != "" || program.UsesTrigger {
			return nil, errors.New("an expect is about the cluster, not about one event; use call, reconcile and change in an invariant")
		}
		x.cel = newCondition(program, names, nil)
		return x, nil
	}
	resource, name, _ := strings.Cut(cmp.Or(spec.Object, spec.Objects), "/")
	if spec.Objects != "" && name != "" {
		return nil, errors.New(`objects takes a resource such as "pods"; for one of them, use object`)
	}
	kind, err := names.Kind(resource)
	if err != nil {
		return nil, err
	}
	x.match = asStored(spec.Match, kind)
	x.ref = replay.Ref{Resource: kind.Resource, Kind: kind.GVK.Kind, Name: name}
	if kind.Namespaced {
		x.ref.Namespace = cmp.Or(spec.Namespace, metav1.NamespaceDefault)
	}
	if x.selector, err = labels.Parse(spec.Selector); err != nil {
		return nil, fmt.Errorf("selector %q: %w", spec.Selector, err)
	}
	return x, nil
}

// Text returns a short form such as "expect node/a".
func (x *Expectation) Text() string {
	if x.cel != nil {
		return "expect " + x.cel.Text
	}
	return strings.TrimSpace("expect " + x.ref.String() + " " + x.spec.Selector)
}

// Concerns reports whether the event may change whether the expectation holds.
func (x *Expectation) Concerns(event *replay.Event) bool {
	return x.cel != nil || slices.ContainsFunc(event.Changes, func(change replay.Change) bool { return x.covers(change.Ref) })
}

func (x *Expectation) covers(ref replay.Ref) bool {
	return ref.Resource == x.ref.Resource && match.Accepts(x.ref.Name, ref.Name) && (x.ref.Namespace == "*" || x.ref.Namespace == ref.Namespace)
}

// Holds reports whether the expectation is met. It looks only at what changed since it was last asked.
func (x *Expectation) Holds(log expr.Log, now time.Time) bool {
	switch {
	case x.cel != nil:
		x.cel.last = x.cel.Evaluate(log, now, nil)
		return x.cel.last.Holds
	case x.ref.Name == "":
		x.recount(log)
		return len(x.matching) == *x.spec.Count
	}
	object := log.State().Get(x.ref)
	if x.spec.Absent {
		return object == nil
	}
	return x.matches(object)
}

func (x *Expectation) selects(object *replay.Object) bool {
	return object != nil && x.selector.Matches(labels.Set(object.Meta().GetLabels()))
}

func (x *Expectation) matches(object *replay.Object) bool {
	return x.selects(object) && (len(x.match) == 0 || contains(partOf(object, x.match), x.match, "", ""))
}

func (x *Expectation) refOf(object *replay.Object) replay.Ref {
	return replay.Ref{Resource: x.ref.Resource, Kind: x.ref.Kind, Namespace: object.Meta().GetNamespace(), Name: object.Meta().GetName()}
}

func (x *Expectation) recount(log expr.Log) {
	update := func(ref replay.Ref) {
		if delete(x.matching, ref); x.covers(ref) && x.matches(log.State().Get(ref)) {
			x.matching[ref] = struct{}{}
		}
	}
	if x.matching == nil {
		x.matching, x.seen = map[replay.Ref]struct{}{}, len(log.Events())
		for _, object := range log.State().List(x.ref.Resource) {
			update(x.refOf(object))
		}
	}
	for _, event := range log.Events()[x.seen:] {
		for _, change := range event.Changes {
			if change.Ref.Resource == x.ref.Resource {
				update(x.refOf(change.Object))
			}
		}
	}
	x.seen = len(log.Events())
}

// Failure explains why the expectation is not met. It may hold by now, if its deadline has passed.
func (x *Expectation) Failure(log expr.Log, now time.Time) replay.Finding {
	x.Holds(log, now)
	var finding replay.Finding
	switch object := log.State().Get(x.ref); {
	case x.cel != nil:
		finding = x.cel.finding()
	case x.ref.Name == "":
		finding = x.wrongCount(log)
	case x.spec.Absent:
		finding.Message = fmt.Sprintf("%s still exists.", x.ref)
		if object != nil && terminating(object) && len(object.Meta().GetFinalizers()) > 0 {
			finding.Details = []string{"it is terminating, held by " + strings.Join(object.Meta().GetFinalizers(), ", ")}
		}
	case object == nil:
		finding.Message = fmt.Sprintf("%s does not exist%s.", x.ref, x.place())
	default:
		finding.Message = fmt.Sprintf("%s does not match.", x.ref)
		finding.Details = x.mismatches(object)
	}
	for _, event := range slices.Backward(log.Events()) {
		if x.cel != nil || len(finding.Evidence) == eventsShown-1 {
			break
		}
		if event.Type != replay.Loaded && x.Concerns(event) {
			finding.Evidence = slices.Insert(finding.Evidence, 0, event.Seq)
		}
	}
	finding.Name, finding.Outcome = "expect", cmp.Or(finding.Outcome, replay.Violated)
	finding.Event, finding.Cause = len(log.Events()), x.cause()
	return finding
}

func (x *Expectation) mismatches(object *replay.Object) []string {
	m := mismatch{secret: x.ref.Resource == "secrets"}
	m.compare(spot{}, object.Fields(), x.match, x.spec.Match)
	return m.lines
}

// cause tells this expect from the scenario's others without giving away a value, which may be a Secret's.
func (x *Expectation) cause() string {
	switch {
	case x.cel != nil:
		return x.cel.Text
	case x.spec.Absent:
		return x.ref.String() + " absent"
	case x.spec.Count != nil:
		return fmt.Sprint(x.ref, " ", x.spec.Selector, " count ", *x.spec.Count)
	case x.ref.Resource == "secrets":
		return fmt.Sprint(x.ref, " ", concealed("", x.match))
	}
	return fmt.Sprint(x.ref, " ", x.match)
}

func (x *Expectation) place() string {
	if x.ref.Namespace == "" || x.ref.Namespace == "*" {
		return ""
	}
	return " in namespace " + x.ref.Namespace
}

func (x *Expectation) wrongCount(log expr.Log) replay.Finding {
	want, tooFew := *x.spec.Count, len(x.matching) < *x.spec.Count
	what := strings.TrimSpace(x.ref.Resource + " " + x.spec.Selector)
	finding := replay.Finding{Message: fmt.Sprintf("%d of %s match%s, not %d.", len(x.matching), what, x.place(), want)}
	const namesShown = 10
	var names []string
	for _, ref := range slices.SortedFunc(maps.Keys(x.matching), compareRefs) {
		if len(names) == namesShown {
			names = append(names, fmt.Sprintf("and %d more", len(x.matching)-namesShown))
			break
		}
		names = append(names, ref.Name)
	}
	if len(names) > 0 {
		finding.Details = []string{"matching: " + strings.Join(names, ", ")}
	}
	for _, object := range log.State().List(x.ref.Resource) {
		if ref := x.refOf(object); tooFew && x.covers(ref) && x.selects(object) && !x.matches(object) {
			finding.Details = append(finding.Details, ref.String()+" does not match:")
			finding.Details = append(finding.Details, x.mismatches(object)...)
			break
		}
	}
	return finding
}
