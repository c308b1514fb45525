// Package lint finds the parts of a scenario that can never match, and so can never fail: a misspelt
// literal, a field that its kind lacks, a namespace that is not there.
//
// What cannot be meant is an error, before the run. What might be meant is a doubt, which the run's
// log settles or turns into a warning.
package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/kube/shape"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Doubt is about one step, invariant or rule that may hold a mistake.
type Doubt struct {
	// Step is set for a step, and part names anything else.
	Step *replay.Step
	part string
	// certain are the problems that no run can remove. Each question gives a problem, or "".
	certain   []string
	questions []func(*history) string
}

// linter goes through one scenario.
type linter struct {
	scenario *scenarios.Scenario
	names    *match.Names
	// at and doubt are those of the part that is being read.
	at     scenarios.Position
	doubt  *Doubt
	doubts []*Doubt
	err    error
	// expects has the names of the expectations so far.
	expects []string
}

// Scenario returns a validated scenario's doubts, or its first sure mistake. It passes over what
// does not compile or resolve, which is reported where that is needed. judges names its invariants and all checks.
func Scenario(sc *scenarios.Scenario, judges []string) ([]*Doubt, error) {
	l := &linter{scenario: sc}
	for _, spec := range sc.Invariants {
		l.begin(spec.At, Doubt{part: "invariant " + spec.Name})
		l.invariant(spec)
	}
	eachStep(sc.Steps, 0, func(number int, step scenarios.Step) {
		if step.Expect == nil && step.Patch == nil {
			return
		}
		l.begin(step.At, Doubt{Step: &replay.Step{Number: number, Text: step.String()}})
		if step.Expect != nil {
			l.expectName(step.Expect.Name)
			l.expect(step.Expect)
		} else {
			l.patch(step.Patch)
		}
	})
	for i := range sc.Pods {
		l.begin("", Doubt{part: fmt.Sprintf("rule %d under pods", i+1)})
		l.ask(func(h *history) string { return h.unusedRule(sc, i) })
	}
	l.knownFailure(judges)
	return slices.DeleteFunc(l.doubts, func(d *Doubt) bool { return d.certain == nil && d.questions == nil }), l.err
}

func (l *linter) begin(at scenarios.Position, part Doubt) {
	l.at, l.doubt, l.doubts = at, &part, append(l.doubts, &part)
}

// eachStep also visits the steps inside an interleave, which carry its number.
func eachStep(steps []scenarios.Step, outer int, visit func(number int, step scenarios.Step)) {
	for i, step := range steps {
		number := cmp.Or(outer, i+1)
		if visit(number, step); step.Interleave != nil {
			eachStep(step.Interleave.Steps, number, visit)
		}
	}
}

func (d *Doubt) String() string {
	if d.Step != nil {
		return fmt.Sprintf("step %d, %s", d.Step.Number, d.Step.Text)
	}
	return d.part
}

// Certain returns the problems that need no run to be seen.
func (d *Doubt) Certain() []string { return d.certain }

// After returns the problems that are left by a run of the scenario as it was written, to its end.
func (d *Doubt) After(events []*replay.Event) (problems []string) {
	for _, question := range d.questions {
		if problem := question(&history{events}); problem != "" && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return problems
}

// refuse records a sure mistake.
func (l *linter) refuse(format string, args ...any) {
	if l.err != nil {
		return
	}
	if l.err = fmt.Errorf("%s: %s", l.doubt, fmt.Sprintf(format, args...)); l.at != "" {
		l.err = fmt.Errorf("%s: %w", l.at, l.err)
	}
}

// warn records a problem that might be meant.
func (l *linter) warn(format string, args ...any) {
	l.doubt.certain = append(l.doubt.certain, fmt.Sprintf(format, args...))
}

// ask records a question for the end of the run.
func (l *linter) ask(question func(*history) string) {
	l.doubt.questions = append(l.doubt.questions, question)
}

func (l *linter) invariant(spec scenarios.Invariant) {
	if spec.Calls != nil {
		l.calls(*spec.Calls)
		if spec.AtMost == nil && *spec.AtLeast == 0 {
			l.warn("atLeast: 0 always holds; to forbid the calls, write atMost: 0")
		}
	}
	if reconciler, ok := spec.With["reconciler"].(string); ok {
		l.reconciler("", reconciler)
	}
	subject := l.condition(spec.Always+spec.Never+spec.Eventually+spec.After, "")
	l.condition(spec.Then, subject)
}

func (l *linter) known() *match.Names {
	if l.names == nil {
		l.names = match.NewNames(l.scenario)
	}
	return l.names
}

// kind returns nil for an unknown resource, which a controller may yet install.
func (l *linter) kind(resource string) *kinds.Kind {
	if resource == "" {
		return nil
	}
	kind, _ := l.known().Kind(resource)
	return kind
}

// shapeOf allows anything in a custom kind whose definition a step patches.
func (l *linter) shapeOf(kind *kinds.Kind) shape.Shape {
	switch {
	case kind == nil:
		return shape.AnyObject()
	case !kind.Custom:
		return shape.Builtin(kind)
	}
	var definitions []map[string]any
	collect := func(manifests []scenarios.Manifest) {
		for _, manifest := range manifests {
			name, _, _ := unstructured.NestedString(manifest.Fields, "metadata", "name")
			if name == kind.Resource && manifest.Fields["kind"] == "CustomResourceDefinition" {
				definitions = append(definitions, manifest.Fields)
			}
		}
	}
	collect(l.scenario.Objects)
	patched := false
	eachStep(l.scenario.Steps, 0, func(_ int, step scenarios.Step) {
		collect(step.Apply)
		patched = patched || step.Patch != nil && strings.HasSuffix(step.Patch.Object, "/"+kind.Resource)
	})
	if patched {
		return shape.AnyObject()
	}
	return shape.Custom(definitions...)
}

func (l *linter) expectName(name string) {
	isInvariant := func(spec scenarios.Invariant) bool { return spec.Name == name }
	switch {
	case name == "":
	case strings.ContainsAny(name, "[]"):
		l.refuse("an expectation's name cannot hold brackets")
	case name == "expect" || slices.Contains(l.expects, name) || slices.ContainsFunc(l.scenario.Invariants, isInvariant):
		l.refuse("the name %q is taken; give each expectation and invariant its own", name)
	}
	l.expects = append(l.expects, name)
}

// knownFailure keeps one known failure from covering for all the other expectations.
func (l *linter) knownFailure(judges []string) {
	const problem = `"expect" accepts a failure of any of the %d expectations; ` +
		`give the one that fails a name, as in {name: cordoned, object: ...}, and write that name here`
	l.begin("", Doubt{part: "knownFailure"})
	switch name := l.scenario.KnownFailure; {
	case name != "" && misspelt(name, slices.Concat(judges, l.expects)) != "":
		l.refuse("nothing is named %q; try %q", name, misspelt(name, slices.Concat(judges, l.expects)))
	case name != "expect" || len(l.expects) < 2:
	case l.scenario.Version < 2:
		l.warn(problem, len(l.expects))
	default:
		l.refuse(problem, len(l.expects))
	}
}
