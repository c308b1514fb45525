package clients

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// Mapper maps the kinds that the backend serves at the time of each call, without a request.
func Mapper(backend apiserver.Backend) meta.RESTMapper { return liveMapper{backend} }

type liveMapper struct{ backend apiserver.Backend }

func (m liveMapper) current() meta.RESTMapper { return catalogOf(m.backend.Kinds()).mapper() }

func (m liveMapper) RESTMapping(gk schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if len(versions) > 0 {
		if kind := m.backend.Kinds().ByGVK(gk.WithVersion(versions[0])); kind != nil {
			mapping := &meta.RESTMapping{Resource: kind.GVR(), GroupVersionKind: kind.GVK, Scope: meta.RESTScopeRoot}
			if kind.Namespaced {
				mapping.Scope = meta.RESTScopeNamespace
			}
			return mapping, nil
		}
	}
	mapping, err := m.current().RESTMapping(gk, versions...)
	if err != nil {
		m.reportUnmodelled(gk, versions)
	}
	return mapping, err
}

func (m liveMapper) RESTMappings(gk schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	mappings, err := m.current().RESTMappings(gk, versions...)
	if err != nil {
		m.reportUnmodelled(gk, versions)
	}
	return mappings, err
}

// reportUnmodelled keeps a kind that a real cluster would have from passing for one that is not installed.
func (m liveMapper) reportUnmodelled(gk schema.GroupKind, versions []string) {
	served := m.backend.Kinds()
	for _, gv := range append([]schema.GroupVersion{{Version: "v1"}}, served.Aggregated...) {
		if gv.Group == gk.Group && (len(versions) == 0 || slices.Contains(versions, gv.Version)) && isUnmodelled(served, gv, gk.Kind) {
			m.backend.NotModelled(fmt.Sprintf("the kind %s in %s", gk.Kind, gv))
		}
	}
}

func (m liveMapper) KindFor(gvr schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return m.current().KindFor(gvr)
}

func (m liveMapper) KindsFor(gvr schema.GroupVersionResource) ([]schema.GroupVersionKind, error) {
	return m.current().KindsFor(gvr)
}

func (m liveMapper) ResourceFor(gvr schema.GroupVersionResource) (schema.GroupVersionResource, error) {
	return m.current().ResourceFor(gvr)
}

func (m liveMapper) ResourcesFor(gvr schema.GroupVersionResource) ([]schema.GroupVersionResource, error) {
	return m.current().ResourcesFor(gvr)
}

func (m liveMapper) ResourceSingularizer(resource string) (string, error) {
	return m.current().ResourceSingularizer(resource)
}
