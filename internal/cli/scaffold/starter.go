package scaffold

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/scenarios"
)

// starter is what the first scenario is made of. The template reads its exported names.
type starter struct {
	Controller scenarios.Controller
	Samples    []*sample
	// Answers holds, for each one's YAML, what it assumes.
	Answers map[string]string

	survey  survey
	sources []*source
	// workload is nil if the manifests have no Deployment.
	workload *workload
	sampler  *sampler
	// notes tell what was left out.
	notes []string
}

// plan reads the project's manifests.
func (s *setup) plan(ctx context.Context) (_ *starter, err error) {
	if s.Manifests == nil {
		if err := s.generateMissing(ctx); err != nil {
			return nil, err
		}
	}
	st := &starter{Answers: map[string]string{}, survey: surveyOf(s.Dir, repositoryOf(s.Dir))}
	if s.Manifests != nil {
		st.sources, err = s.givenInstallation()
	} else {
		st.sources, err = s.findInstallation(st.survey)
	}
	if err != nil {
		return nil, err
	}
	if objectsOf(st.sources, crdKind) == nil {
		st.sources = append(st.sources, s.findCRDs(st.survey, st.sources)...)
	}
	if st.sources == nil {
		return nil, fmt.Errorf("found no manifests of an operator in %s: no CRD, and no Deployment with a role binding. Name them with --manifests PATH", s.module.Module.Path)
	}
	if st.workload, err = s.chooseWorkload(st.sources); err != nil {
		return nil, err
	}
	if st.Controller = st.workload.controller(s.entrypoint()); s.exists(generatedRoleFile) && st.Controller.ServiceAccount != "" {
		role, err := s.read("file", generatedRoleFile)
		if err != nil {
			return nil, err
		}
		role.Comment = `Once "make manifests" has brought ` + roleFile + ` up to date, delete this file and "roles" above.`
		st.sources, st.Controller.Roles = append(st.sources, role), []string{generatedRole}
	}
	st.leaveOutWhatCannotRun()
	server, err := serverWith(objectsOf(st.sources))
	if err != nil {
		return nil, err
	}
	if st.sampler, err = s.newSampler(st, server); err != nil {
		return nil, err
	}
	st.Samples = st.sampler.choose()
	return st, nil
}

// leaveOutWhatCannotRun drops what is meant for programs that a simulated cluster lacks.
func (st *starter) leaveOutWhatCannotRun() {
	var unserved, all []string
	for _, o := range objectsOf(st.sources) {
		if gvk := o.GroupVersionKind(); kinds.Builtin().ByGVK(gvk) == nil && !defines(st.sources, gvk.GroupKind()) {
			unserved = append(unserved, gvk.Kind)
		}
	}
	if slices.Sort(unserved); unserved != nil {
		all = slices.Compact(unserved)
		st.notes = append(st.notes, "left out "+strings.Join(all, ", ")+": the manifests have no CRD for them")
	}
	if st.workload != nil {
		for _, name := range st.workload.foreignWebhooks(st.sources) {
			all, st.notes = append(all, name), append(st.notes, "left out "+name+": another Deployment serves it")
		}
	}
	for _, src := range st.sources {
		for _, what := range all {
			src.leaveOut(what)
		}
	}
	st.sources = slices.DeleteFunc(st.sources, func(src *source) bool { return len(src.objects) == 0 })
}

// serverWith returns an API server that judges samples. Loading it also finds what is wrong with the manifests,
// before the slow build.
func serverWith(objects []object) (*apiserver.Server, error) {
	var manifests []map[string]any
	for _, o := range objects {
		// Nothing would answer a webhook yet.
		if !slices.Contains(webhookKinds, o.GetKind()) {
			manifests = append(manifests, o.Object)
		}
	}
	server := apiserver.New(apiserver.Options{})
	_, err := server.Load(manifests)
	if refused, ok := errors.AsType[*apiserver.LoadError](err); ok {
		err = fmt.Errorf("the API server refuses %s: %w", scenarios.Manifest{Fields: manifests[refused.Index]}, refused.Err)
	}
	return server, err
}

func (st *starter) describe(s *setup) {
	var paths []string
	for _, src := range st.sources {
		paths = append(paths, s.shown(src.Path))
	}
	count := func(noun string, kinds ...string) string {
		return words.Count(len(objectsOf(st.sources, kinds...)), noun)
	}
	s.say("found in %s: %s, %s and %s", strings.Join(paths, ", "),
		count("CRD", crdKind), count("webhook configuration", webhookKinds...), count("role", "Role", "ClusterRole"))
	switch {
	case st.workload == nil:
		s.say("found no Deployment, so the operator starts with no arguments and may make any call; --manifests can name one")
	case !st.workload.isBound:
		s.say("the operator runs as in the Deployment %s; no binding names its account, so it may make any call", st.Controller.Deployment)
	default:
		s.say("the operator runs as in the Deployment %s", st.Controller.Deployment)
	}
	for _, note := range st.notes {
		s.say("%s", note)
	}
	for _, sample := range st.Samples {
		s.say("sample: %s", sample.describe(s))
	}
	if without := st.sampler.kindsWithout(st.Samples); without != nil {
		s.say("took no sample of %s; --samples can name some", words.Or(without))
	}
}

func (st *starter) render() []byte { return render("starter.yaml.tmpl", st) }

func (st *starter) Sources() []*source { return st.sources }

// Nodes are three, since a replicated workload often keeps its pods apart.
func (st *starter) Nodes() []string { return []string{"a", "b", "c"} }

// NodeLabels returns those that the samples select nodes by. With no such node, the operator would have little to do.
func (st *starter) NodeLabels() map[string]string {
	labels := map[string]string{}
	for _, o := range objectsOf(st.sampled()) {
		walk("spec", o.Object["spec"], func(key string, value any) {
			selector, _ := value.(map[string]any)
			if key != "nodeSelector" {
				return
			}
			if inner, found := selector["matchLabels"].(map[string]any); found {
				selector = inner
			}
			for name, wanted := range selector {
				if text, isText := wanted.(string); isText && name != corev1.LabelTopologyZone && name != corev1.LabelHostname {
					labels[name] = text
				}
			}
		})
	}
	return labels
}

func (st *starter) sampled() (sources []*source) {
	for _, sample := range st.Samples {
		sources = append(sources, sample.Source)
	}
	return sources
}

// lacks reports whether neither the manifests nor the samples have an object.
func (st *starter) lacks(kind, name string) bool {
	all := objectsOf(slices.Concat(st.sources, st.sampled()), kind)
	return !slices.ContainsFunc(all, func(o object) bool { return o.GetName() == name })
}

// Namespaces lists those that the samples take for granted.
func (st *starter) Namespaces() (names []string) {
	for _, o := range objectsOf(st.sampled()) {
		if name := o.GetNamespace(); name != "" && name != metav1.NamespaceDefault && st.lacks("Namespace", name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// StorageClasses lists a default class, which nearly every cluster has, and those that the samples name.
func (st *starter) StorageClasses() []string {
	names := []string{"standard"}
	for _, o := range objectsOf(st.sampled()) {
		for key, text := range textsOf(o) {
			if strings.HasPrefix(key, "storageClass") && text != "" && !slices.Contains(names, text) {
				names = append(names, text)
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !st.lacks("StorageClass", name) })
}

// target names an object as a step does.
type target struct{ Name, Namespace string }

// Deleted lists the samples' custom resources, the last one first.
func (st *starter) Deleted() (targets []target) {
	for _, o := range slices.Backward(objectsOf(st.sampled())) {
		if kind := st.sampler.customKind(o); kind != nil {
			t := target{Name: scalar(kind.Resource + "/" + o.GetName())}
			if kind.Namespaced {
				t.Namespace = o.GetNamespace()
			}
			targets = append(targets, t)
		}
	}
	return targets
}

func kindOf(o object) schema.GroupKind { return o.GroupVersionKind().GroupKind() }
