package apiserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// Decode returns a manifest as a new object of its kind, without defaults. Unknown kinds and fields are errors.
func (s *Server) Decode(manifest map[string]any) (*kinds.Kind, kinds.Object, error) {
	kind, err := s.kindOf(manifest)
	if err != nil {
		return nil, nil, err
	}
	obj, unknown, err := decodeManifest(kind, manifest)
	if custom, ok := obj.(*unstructured.Unstructured); ok && err == nil {
		unknown, err = s.newCall(kind, loadRequest, nil).prune(custom)
	}
	if err == nil && len(unknown) > 0 {
		err = errors.New(strings.ReplaceAll(errors.Join(unknown...).Error(), "\n", ", "))
	}
	if err != nil {
		return nil, nil, err
	}
	return kind, obj, nil
}

func (s *Server) kindOf(manifest map[string]any) (*kinds.Kind, error) {
	named := unstructured.Unstructured{Object: manifest}
	gvk := named.GroupVersionKind()
	if kind := s.Kinds().ByGVK(gvk); kind != nil && kind.CreateOnly {
		return nil, fmt.Errorf("a %s is a request, and cannot be stored as an object", gvk.Kind)
	} else if kind != nil {
		return kind, nil
	}
	if gvk.Kind == "" || gvk.Version == "" {
		return nil, errors.New("an object needs an apiVersion and a kind")
	}
	if similar := s.Kinds().Named(gvk.Kind); similar != nil {
		return nil, fmt.Errorf("no kind %s is served in %s; try apiVersion %s and kind %s", gvk.Kind, gvk.GroupVersion(), similar.GVK.GroupVersion(), similar.GVK.Kind)
	}
	return nil, fmt.Errorf("no kind %s is served in %s; if it is a custom resource, add its CustomResourceDefinition to the objects", gvk.Kind, gvk.GroupVersion())
}

// decodeManifest goes through JSON, whose errors name the field, and which takes any Go number.
func decodeManifest(kind *kinds.Kind, manifest map[string]any) (kinds.Object, []error, error) {
	document, err := json.Marshal(manifest)
	if err != nil {
		return nil, nil, err
	}
	return decodeLike(kind.New(), document)
}
