package invariants

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsim/reconsim/replay"
)

// StaleFailures holds the parameters of [StaleFailuresCleared]. A rule is an object whose
// status lists the subjects, by default Nodes, for which the controller has failed.
type StaleFailures struct {
	Controller string `json:"controller,omitempty"`
	// Resource is the rules' resource. The default is each custom resource that has Path.
	Resource string `json:"resource,omitempty"`
	// Path is where a rule lists failures. The default is status.failedNodes.
	// It may hold objects, names, or a map whose keys are names.
	Path string `json:"path,omitempty"`
	// NameField is the field of an entry that names its subject. The default is nodeName, or else name.
	NameField string `json:"nameField,omitempty"`
	// Subjects is the subjects' resource. The default is nodes.
	Subjects string `json:"subjects,omitempty"`
	// SelectorPath and DryRunPath default to spec.nodeSelector and spec.dryRun.
	SelectorPath string `json:"selectorPath,omitempty"`
	DryRunPath   string `json:"dryRunPath,omitempty"`
	// DoneAnnotation is the start of the annotation that marks a subject as no longer evaluated.
	// By default that is any annotation whose key ends with the rule's UID.
	DoneAnnotation string `json:"doneAnnotation,omitempty"`
}

// Validate reports a mistake in the parameters.
func (p StaleFailures) Validate() error {
	for _, path := range []string{p.Path, p.SelectorPath, p.DryRunPath} {
		if path != "" && (strings.ContainsAny(path, "[]{}$/ ") || slices.Contains(strings.Split(path, "."), "")) {
			return fmt.Errorf("the path %q is not field names with dots between, such as status.failedNodes", path)
		}
	}
	return nil
}

// StaleFailuresCleared promises that once the cluster has settled, no live rule lists a failure
// for an existing, matching subject whose latest evaluation succeeded. An evaluation is a
// reconcile of the subject, or one of the rule that read the subject. It fails if a call does.
func StaleFailuresCleared(p StaleFailures) Invariant {
	invalid := p.Validate()
	p.Path, p.Subjects = cmp.Or(p.Path, "status.failedNodes"), cmp.Or(p.Subjects, nodes)
	p.SelectorPath, p.DryRunPath = cmp.Or(p.SelectorPath, "spec.nodeSelector"), cmp.Or(p.DryRunPath, "spec.dryRun")
	return ready("stale-failures-cleared", invalid, func() Observer { return p.observe })
}

func (p *StaleFailures) observe(run *Run, event *replay.Event) {
	if !atRest(event) {
		return
	}
	for _, history := range p.rules(run) {
		rule := run.State().Get(history.ref)
		if rule == nil || len(history.workers) == 0 {
			continue
		}
		run.Judged()
		if rule.Meta().GetDeletionTimestamp() != nil || fieldAt(rule, p.DryRunPath) == true {
			continue
		}
		subjects := slices.DeleteFunc(p.entries(run.State(), rule), func(ref replay.Ref) bool { return !p.evaluates(rule, run.State().Get(ref)) })
		if len(subjects) == 0 {
			continue
		}
		evaluated := history.evaluations(run, p.Subjects, subjects)
		for _, subject := range subjects {
			latest, listed := evaluated[subject], history.listed[subject]
			// A controller may list a failure that no call shows. Then no success is known to have followed it.
			explained := latest.failure != nil || !history.firstListed[subject].Hosted()
			if latest.success == nil || !explained || latest.failure != nil && latest.failure.Seq > latest.success.Seq {
				continue
			}
			finding := replay.Finding{
				Message:  fmt.Sprintf("%s still lists %s in %s, although its latest evaluation succeeded.", history.ref, subject.Name, p.Path),
				Evidence: []int{listed.Seq, latest.success.Pass, latest.success.Seq},
				Cause:    history.ref.Resource,
			}
			if latest.failure != nil {
				finding.Evidence = append(finding.Evidence, latest.failure.Seq)
			}
			run.Fail(finding)
			return
		}
	}
}

// rules returns the history of each rule, in the order in which they appeared.
func (p *StaleFailures) rules(run *Run) []*ruleHistory {
	var all []*ruleHistory
	byName, isRule := map[replay.Ref]*ruleHistory{}, map[string]bool{p.Resource: true}
	workers := map[string]map[worker]bool{}
	for _, event := range run.Events() {
		for _, change := range event.Changes {
			resource := change.Ref.Resource
			if resource == "customresourcedefinitions.apiextensions.k8s.io" && p.Resource == "" && p.declaresPath(change.Object) {
				isRule[change.Ref.Name] = true
			}
			if _, custom := change.Object.Meta().(runtime.Unstructured); p.Resource == "" && custom && !isRule[resource] && fieldAt(change.Object, p.Path) != nil {
				isRule[resource] = true
			}
			if !isRule[resource] {
				continue
			}
			history := byName[change.Ref]
			if history == nil {
				if workers[resource] == nil {
					workers[resource] = map[worker]bool{}
				}
				history = &ruleHistory{ref: change.Ref, workers: workers[resource], listed: map[replay.Ref]*replay.Event{}, firstListed: map[replay.Ref]*replay.Event{}}
				all, byName[change.Ref] = append(all, history), history
			}
			before := map[replay.Ref]bool{}
			for _, subject := range p.entries(run.State(), change.Before) {
				before[subject] = true
			}
			for _, subject := range p.entries(run.State(), change.Object) {
				if !before[subject] {
					history.listed[subject], history.firstListed[subject] = event, cmp.Or(history.firstListed[subject], event)
				}
			}
		}
		if event.Call != nil && from(event, p.Controller, "") && workers[event.Call.Ref.Resource] != nil {
			who, crew := worker{event.Actor, event.Reconciler}, workers[event.Call.Ref.Resource]
			crew[who] = crew[who] || event.Call.Writes()
		}
	}
	return all
}

// declaresPath reports whether a CustomResourceDefinition's schema has the path.
func (p *StaleFailures) declaresPath(definition *replay.Object) bool {
	versions, _ := fieldAt(definition, "spec.versions").([]any)
	path := strings.Split("schema.openAPIV3Schema.properties."+strings.ReplaceAll(p.Path, ".", ".properties."), ".")
	return slices.ContainsFunc(versions, func(at any) bool {
		for _, field := range path {
			fields, _ := at.(map[string]any)
			at = fields[field]
		}
		return at != nil
	})
}

// entries returns the subjects that a rule lists. A bare name is a cluster-scoped object's, or else in the rule's namespace.
func (p *StaleFailures) entries(state *replay.State, rule *replay.Object) []replay.Ref {
	if rule == nil {
		return nil
	}
	var names []string
	switch listed := fieldAt(rule, p.Path).(type) {
	case map[string]any:
		names = slices.Sorted(maps.Keys(listed))
	case []any:
		for _, entry := range listed {
			if fields, ok := entry.(map[string]any); ok {
				if entry = fields[cmp.Or(p.NameField, "nodeName")]; entry == nil && p.NameField == "" {
					entry = fields["name"]
				}
			}
			if name, ok := entry.(string); ok {
				names = append(names, name)
			}
		}
	}
	refs := make([]replay.Ref, len(names))
	for i, name := range names {
		refs[i] = replay.Ref{Resource: p.Subjects, Name: name}
		if namespace, rest, found := strings.Cut(name, "/"); found {
			refs[i].Namespace, refs[i].Name = namespace, rest
		} else if state.Get(refs[i]) == nil {
			refs[i].Namespace = rule.Meta().GetNamespace()
		}
	}
	return refs
}

// evaluates reports whether a rule still applies to a subject.
func (p *StaleFailures) evaluates(rule, subject *replay.Object) bool {
	if subject == nil {
		return false
	}
	for key := range subject.Meta().GetAnnotations() {
		if p.DoneAnnotation == "" && strings.HasSuffix(key, string(rule.Meta().GetUID())) || p.DoneAnnotation != "" && strings.HasPrefix(key, p.DoneAnnotation) {
			return false
		}
	}
	fields, _ := fieldAt(rule, p.SelectorPath).(map[string]any)
	if fields["matchLabels"] == nil && fields["matchExpressions"] == nil {
		fields = map[string]any{"matchLabels": fields}
	}
	var spec metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec); err != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(&spec)
	return err == nil && selector.Matches(labels.Set(subject.Meta().GetLabels()))
}
