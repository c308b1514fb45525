package apiserver

import (
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Restore stores objects exactly as they are, in place of [Server.Load]: they are a cluster's state at some moment.
func (s *Server) Restore(objects []map[string]any) error {
	s.continueAbove(objects)
	s.restored = true
	for _, i := range loadOrder(objects) {
		if err := s.restoreOne(objects[i]); err != nil {
			return &LoadError{i, err}
		}
	}
	s.publishKinds()
	return nil
}

func (s *Server) restoreOne(object map[string]any) error {
	kind, err := s.storedKindOf(object)
	if err != nil {
		return err
	}
	obj, _, err := decodeManifest(kind, object)
	if err != nil {
		return err
	}
	if kind.View != nil {
		obj = kind.View.ToStorage(obj)
	}
	s.loader(kind, obj, &Response{}).enter(Change{New: obj}, nil)
	if definition, ok := obj.(*apiextensionsv1.CustomResourceDefinition); ok && apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established) {
		// Only a valid definition can be compiled, and the file may have been edited.
		if err := invalid(obj, crd.Rules.Validate(obj)); err != nil {
			return err
		}
		s.define(crd.Compile(definition))
	}
	return nil
}

// storedKindOf also finds a custom version that objects are stored in but that is not served.
func (s *Server) storedKindOf(object map[string]any) (*kinds.Kind, error) {
	kind, err := s.kindOf(object)
	if err == nil {
		return kind, nil
	}
	gvk := (&unstructured.Unstructured{Object: object}).GroupVersionKind()
	for _, t := range s.tables {
		if t.definition != nil && t.kind.GVK.GroupKind() == gvk.GroupKind() && t.definition.Version(gvk.Version) != nil {
			return t.definition.Version(gvk.Version).Kind, nil
		}
	}
	return nil, err
}
