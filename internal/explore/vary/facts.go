package vary

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/match"
	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Facts are what variations need to know of a run.
type Facts struct {
	Supplied []Supplied `json:"supplied,omitempty"`
	Children []Child    `json:"children,omitempty"`
	// Moments holds, by the index of a step, how long after it things happened. The start is -1.
	Moments map[int][]time.Duration `json:"moments,omitempty"`
	// Selectors are the label selectors with which controllers list and watch.
	Selectors []string `json:"selectors,omitempty"`
	Unguarded []Write  `json:"unguarded,omitempty"`
	// Outputs is a digest of all that controllers wrote, apart from times and versions.
	Outputs string `json:"outputs,omitempty"`
}

// Supplied is an object of the scenario's own that a controller has looked at.
type Supplied struct {
	Ref replay.Ref `json:"ref"`
	// Resource is set if the controller works on it, and does not only consult it.
	Resource bool `json:"resource,omitempty"`
}

// Child is an object that a controller made, or a pod.
type Child struct {
	Ref replay.Ref `json:"ref"`
	// For is the resource that it belongs to. It is empty if the log does not show that.
	For replay.Ref `json:"for,omitzero"`
	// Made is false for a pod that Kubernetes' own controllers or the scenario made.
	Made bool `json:"made,omitempty"`
	// Born and Gone count the steps that had begun when it came and went. Gone is 0 if it stayed.
	Born int `json:"born"`
	Gone int `json:"gone,omitempty"`
	// Fields is the object as it was created, and Node is where a pod ran.
	Fields scenarios.Fields `json:"fields"`
	Node   string           `json:"node,omitempty"`
}

// Write is an update or patch that had no precondition.
type Write struct {
	Call scenarios.Call `json:"call"`
	Ref  replay.Ref     `json:"ref"`
	// Step counts the steps that had begun.
	Step   int              `json:"step"`
	Before scenarios.Fields `json:"before"`
	After  scenarios.Fields `json:"after"`
	// Made is set if a controller made the object, and Whole if the write replaces maps too.
	Made  bool `json:"made,omitempty"`
	Whole bool `json:"whole,omitempty"`
}

// Objects of one kind are mostly treated alike, so a few stand for all.
const (
	suppliedPerKind = 3
	childrenPerKind = 6
	maxMoments      = 24
	maxSelectors    = 24
	maxUnguarded    = 12
)

type learner struct {
	Facts
	events []*replay.Event
	// step is the latest step's number. wrote and began are the index and time of the latest that wrote.
	step, wrote int
	began       time.Duration
	// supplied scores the scenario's objects by how much controllers have to do with them.
	supplied map[replay.Ref]int
	order    []replay.Ref
	// roots gives the supplied object that each other belongs to, and made those that controllers created.
	roots    map[types.UID]replay.Ref
	made     map[types.UID]bool
	children map[types.UID]int
	perKind  map[string]int
	outputs  []string
}

// What a controller has to do with a supplied object.
const (
	seen = 1 << iota
	stepped
	written
	reconciled
	parent
)

// Learn reads a run up to its probes. calls holds a selector for some of its calls, by Seq.
func Learn(events []*replay.Event, calls map[int]scenarios.Call) *Facts {
	l := &learner{
		Facts: Facts{Moments: map[int][]time.Duration{}}, events: events, supplied: map[replay.Ref]int{}, perKind: map[string]int{},
		roots: map[types.UID]replay.Ref{}, made: map[types.UID]bool{}, children: map[types.UID]int{}, wrote: -1, began: time.Second,
	}
	for _, event := range events {
		if event.Type == replay.Probed {
			break
		}
		l.observe(event)
		if call, ok := calls[event.Seq]; ok {
			l.noteUnguarded(event, call)
		}
	}
	l.chooseSupplied()
	slices.Sort(l.outputs)
	l.Outputs = words.Digest(strings.Join(slices.Compact(l.outputs), "\n"))
	return &l.Facts
}

func (l *learner) mark(ref replay.Ref, how int) {
	if _, ok := l.supplied[ref]; ok {
		l.supplied[ref] |= how
	}
}

func (l *learner) observe(event *replay.Event) {
	switch {
	case event.Type == replay.Stepped && event.Step.Number != l.step:
		l.step = event.Step.Number
		if event.Call != nil {
			l.wrote, l.began = l.step-1, event.At
		}
	case event.Type == replay.Began:
		l.mark(event.Reconcile.Object, reconciled)
	case event.Hosted() && event.Call != nil && event.Call.Labels != "" && !slices.Contains(l.Selectors, event.Call.Labels):
		l.Selectors = append(l.Selectors[:min(len(l.Selectors), maxSelectors)], event.Call.Labels)
	}
	for _, version := range event.Seen {
		if event.Hosted() {
			l.mark(version.Ref, seen)
		}
	}
	for _, change := range event.Changes {
		if !kinds.Incidental(change.Ref.Resource) {
			l.noteChange(event, change)
		}
	}
	if event.Hosted() && event.Type == replay.Called && event.Call.Writes() && !kinds.Incidental(event.Call.Ref.Resource) {
		l.noteMoment(event)
		if call := event.Call; call.Service != "" || call.Failed() {
			l.outputs = append(l.outputs, fmt.Sprint(call.Service, call.Verb, call.Ref.Resource, call.Code))
		}
	}
}

func (l *learner) noteMoment(event *replay.Event) {
	after := event.At - l.began
	if moments := l.Moments[l.wrote]; after > 0 && len(moments) < maxMoments && !slices.Contains(moments, after) {
		l.Moments[l.wrote] = append(moments, after)
	}
}

func (l *learner) noteChange(event *replay.Event, change replay.Change) {
	meta := change.Object.Meta()
	switch {
	case event.Actor == replay.ScenarioActor && change.Before == nil:
		if _, known := l.supplied[change.Ref]; !known {
			l.supplied[change.Ref], l.order = 0, append(l.order, change.Ref)
		}
		l.roots[meta.GetUID()] = change.Ref
	case event.Hosted():
		l.mark(change.Ref, written)
		if l.noteOutput(change); change.Before != nil {
			l.mark(l.roots[meta.GetUID()], written)
		}
	case event.StandIn && change.Ref.Resource == "pods":
		l.noteMoment(event)
	}
	if event.Type == replay.Stepped {
		l.mark(change.Ref, stepped)
	}
	if change.Before == nil {
		l.noteBirth(event, change)
	}
	if i, ok := l.children[meta.GetUID()]; ok {
		child := &l.Children[i]
		if child.Gone == 0 && (change.Deleted || meta.GetDeletionTimestamp() != nil) {
			child.Gone = max(l.step, 1)
		}
		if change.Ref.Resource == "pods" {
			child.Node, _ = path{"spec", "nodeName"}.get(change.Object.Fields()).(string)
		}
	}
}

func (l *learner) noteOutput(change replay.Change) {
	var before map[string]any
	if change.Before != nil {
		before = change.Before.Fields()
	}
	for _, field := range objdiff.Fields(before, change.Object.Fields()) {
		if field.Path != "metadata" && !objdiff.IsTime(field.New) {
			l.outputs = append(l.outputs, volatile.ReplaceAllString(fmt.Sprint(change.Ref.Resource, field.Path, field.New), ""))
		}
	}
	meta := change.Object.Meta()
	l.outputs = append(l.outputs, fmt.Sprint(change.Ref.Resource, cmp.Or(meta.GetGenerateName(), meta.GetName()), meta.GetLabels(), meta.GetAnnotations()))
}

var volatile = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)

func (l *learner) noteBirth(event *replay.Event, change replay.Change) {
	meta := change.Object.Meta()
	uid := meta.GetUID()
	for _, owner := range meta.GetOwnerReferences() {
		l.roots[uid] = cmp.Or(l.roots[uid], l.roots[owner.UID])
	}
	if l.made[uid] = event.Hosted(); event.Hosted() {
		if event.Pass != 0 {
			l.roots[uid] = cmp.Or(l.roots[uid], l.events[event.Pass-1].Reconcile.Object)
		}
		l.mark(l.roots[uid], parent)
	}
	kind := fmt.Sprint(change.Ref.Resource, l.step, l.roots[uid])
	if (event.Hosted() || change.Ref.Resource == "pods") && l.perKind[kind] < childrenPerKind && len(l.Children) < 16*childrenPerKind {
		l.perKind[kind]++
		l.children[uid] = len(l.Children)
		l.Children = append(l.Children, Child{Ref: change.Ref, For: l.roots[uid], Made: event.Hosted(), Born: l.step, Fields: change.Object.Fields()})
	}
}

func (l *learner) noteUnguarded(event *replay.Event, selector scenarios.Call) {
	call := event.Call
	guarded := call.IfVersion != "" || strings.Contains(call.Patch, `resourceVersion"`) || call.PatchType == "apply"
	if call.Verb != "update" && call.Verb != "patch" || guarded || len(event.Changes) != 1 || len(l.Unguarded) == maxUnguarded {
		return
	}
	if change := event.Changes[0]; change.Before != nil && !kinds.Incidental(change.Ref.Resource) {
		l.Unguarded = append(l.Unguarded, Write{
			Call: selector, Ref: change.Ref, Step: l.step, Before: change.Before.Fields(), After: change.Object.Fields(),
			Made: l.made[change.Object.Meta().GetUID()], Whole: call.Verb == "update" || call.PatchType == "json",
		})
	}
}

// chooseSupplied keeps the few objects of each kind that controllers have most to do with.
func (l *learner) chooseSupplied() {
	slices.SortStableFunc(l.order, func(a, b replay.Ref) int { return cmp.Compare(l.supplied[b], l.supplied[a]) })
	// A process does not say what it works on. It is taken to be what it writes, or else what steps change.
	resource := reconciled | parent
	for _, next := range []int{written, stepped} {
		if !slices.ContainsFunc(l.order, func(ref replay.Ref) bool { return l.supplied[ref]&resource != 0 }) {
			resource |= next
		}
	}
	count := map[string]int{}
	for _, ref := range l.order {
		how, custom := l.supplied[ref], kinds.Builtin().Named(ref.Resource) == nil
		if how&^stepped != 0 && ref.Kind != "CustomResourceDefinition" && count[ref.Resource] < suppliedPerKind {
			count[ref.Resource]++
			l.Supplied = append(l.Supplied, Supplied{ref, how&resource != 0 || custom})
		}
	}
}

// childrenOf returns what is there for a subject once that many steps are done. Of those with one prefix it takes the first.
func (w *world) childrenOf(s subject, steps int) []Child {
	var found []Child
	subjects := w.subjects()
	for _, child := range w.facts.Children {
		ours := parentOf(child, subjects) == s.Ref && !w.isOperator(child.For)
		alike := func(other Child) bool {
			return other.Ref.Resource == child.Ref.Resource && other.prefix() == child.prefix()
		}
		if ours && child.Born <= steps && (child.Gone == 0 || child.Gone > steps) && (child.prefix() == "" || !slices.ContainsFunc(found, alike)) {
			found = append(found, child)
		}
	}
	return found
}

// parentOf guesses where the log does not say. What a controller makes before it has any resource, such as
// the Secret for its own certificate, is part of its installation and nobody's child.
func parentOf(child Child, subjects []subject) replay.Ref {
	if slices.ContainsFunc(subjects, func(s subject) bool { return s.Ref == child.For }) {
		return child.For
	}
	if i := slices.IndexFunc(subjects, func(s subject) bool { return !child.Made || s.step < child.Born }); i >= 0 {
		return subjects[i].Ref
	}
	return replay.Ref{}
}

// isOperator reports whether an object is the Deployment of a controller, whose pods only stand for it.
func (w *world) isOperator(ref replay.Ref) bool {
	return ref.Resource == "deployments.apps" && slices.ContainsFunc(w.Controllers, func(c scenarios.Controller) bool {
		return c.Deployment == ref.Namespace+"/"+ref.Name || c.Deployment == ref.Name && ref.Namespace == metav1.NamespaceDefault
	})
}

func (c Child) prefix() string {
	prefix, _ := path{"metadata", "generateName"}.get(c.Fields).(string)
	return prefix
}

// NamesByChance reports whether a step of the run's scenario names a child whose name the server drew.
func (f *Facts) NamesByChance(sc *scenarios.Scenario) bool {
	targets := match.NewTargets(sc)
	return slices.ContainsFunc(sc.Steps, func(step scenarios.Step) bool {
		return slices.ContainsFunc(f.Children, func(child Child) bool { return child.prefix() != "" && targets.Step(step) == child.Ref })
	})
}
