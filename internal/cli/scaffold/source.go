package scaffold

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsim/reconsim/internal/cli/project"
	"github.com/reconsim/reconsim/scenarios"
)

type object = *unstructured.Unstructured

// source is an entry of the starter that names files, with the objects that it stands for.
type source struct {
	// Key is "file" or "kustomize". Path is relative to Module if there is one, and else to the project.
	Key, Module, Path string
	Without           []string
	Comment           string
	objects           []object
}

// Pattern is the path as the starter writes it.
func (src *source) Pattern() string {
	if src.Module != "" {
		return src.Path
	}
	return filepath.Join(strings.Repeat("../", strings.Count(project.ScenarioDir, "/")+1), src.Path)
}

// read loads an entry just as the starter will.
func (s *setup) read(key, path string) (*source, error) {
	entry := scenarios.Manifest{Fields: scenarios.Fields{key: path}}
	text, err := json.Marshal(scenarios.Scenario{Version: scenarios.LatestFormatVersion, Objects: []scenarios.Manifest{entry}})
	if err != nil {
		return nil, err
	}
	place := s.shown("starter.yaml")
	sc, err := scenarios.Parse(text, place)
	if err != nil {
		return nil, errors.New(strings.NewReplacer(place+":1: ", "", " (read for "+place+":1)", "").Replace(err.Error()))
	}
	src := &source{Key: key, Path: path}
	for _, manifest := range sc.Objects {
		src.objects = append(src.objects, &unstructured.Unstructured{Object: manifest.Fields})
	}
	return src, nil
}

// leaveOut takes objects out of the entry: those of a KIND, or one KIND/NAME.
func (src *source) leaveOut(what string) {
	before := len(src.objects)
	src.objects = slices.DeleteFunc(src.objects, func(o object) bool { return what == o.GetKind() || what == nameOf(o) })
	if len(src.objects) < before {
		src.Without = append(src.Without, what)
	}
}

func nameOf(o object) string { return o.GetKind() + "/" + o.GetName() }

func objectsOf(sources []*source, kinds ...string) (all []object) {
	for _, src := range sources {
		for _, o := range src.objects {
			if kinds == nil || slices.Contains(kinds, o.GetKind()) {
				all = append(all, o)
			}
		}
	}
	return all
}

// typed converts the objects of some kinds. One that does not convert is left for the API server to refuse.
func typed[T any](sources []*source, kinds ...string) (all []*T) {
	for _, o := range objectsOf(sources, kinds...) {
		if converted := new(T); runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, converted) == nil {
			all = append(all, converted)
		}
	}
	return all
}
