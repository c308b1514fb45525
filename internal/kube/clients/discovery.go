package clients

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/restmapper"
	"k8s.io/utils/lru"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// catalog is what discovery says of a set of kinds. Runs share it, so it never changes.
type catalog struct {
	// groups starts with the core group.
	groups    []metav1.APIGroup
	resources map[string]*metav1.APIResourceList
	// aggregated holds the same in the form of apidiscovery.k8s.io.
	aggregated []discoveryv2.APIGroupDiscovery
	mapper     func() meta.RESTMapper
	// replies keeps encoded aggregated documents, which are large, by path and media type.
	replies sync.Map
}

var catalogs = lru.New(64)

func catalogOf(set *kinds.Set) *catalog {
	all := set.All()
	var key strings.Builder
	for _, k := range all {
		if k.Custom {
			fmt.Fprintln(&key, k.GVK, k.Plural, k.Singular, k.ShortNames, k.Categories, k.Namespaced, k.Subresources)
		}
	}
	if known, ok := catalogs.Get(key.String()); ok {
		return known.(*catalog)
	}
	c := newCatalog(all)
	catalogs.Add(key.String(), c)
	return c
}

func newCatalog(all []*kinds.Kind) *catalog {
	c := &catalog{resources: map[string]*metav1.APIResourceList{}}
	var groups []string
	versions := map[string][]string{}
	byVersion := map[schema.GroupVersion][]*kinds.Kind{}
	builtinGroups := 0
	for _, kind := range all {
		gv := kind.GVK.GroupVersion()
		if versions[gv.Group] == nil {
			groups = append(groups, gv.Group)
			if !kind.Custom {
				builtinGroups++
			}
		}
		if byVersion[gv] == nil {
			versions[gv.Group] = append(versions[gv.Group], gv.Version)
		}
		byVersion[gv] = append(byVersion[gv], kind)
	}
	slices.Sort(groups[builtinGroups:])
	for _, name := range groups {
		slices.SortFunc(versions[name], func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
		group := metav1.APIGroup{Name: name}
		aggregated := discoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: name}}
		for _, v := range versions[name] {
			gv := schema.GroupVersion{Group: name, Version: v}
			group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{GroupVersion: gv.String(), Version: v})
			list := &metav1.APIResourceList{GroupVersion: gv.String()}
			current := discoveryv2.APIVersionDiscovery{Version: v, Freshness: discoveryv2.DiscoveryFreshnessCurrent}
			for _, kind := range byVersion[gv] {
				list.APIResources = append(list.APIResources, legacyResources(kind)...)
				current.Resources = append(current.Resources, aggregatedResource(kind))
			}
			c.resources[gv.String()] = list
			aggregated.Versions = append(aggregated.Versions, current)
		}
		group.PreferredVersion = group.Versions[0]
		c.groups, c.aggregated = append(c.groups, group), append(c.aggregated, aggregated)
	}
	c.mapper = sync.OnceValue(c.newMapper)
	return c
}

func (c *catalog) newMapper() meta.RESTMapper {
	var found []*restmapper.APIGroupResources
	for _, group := range c.groups {
		resources := map[string][]metav1.APIResource{}
		for _, v := range group.Versions {
			resources[v.Version] = c.resources[v.GroupVersion].APIResources
		}
		found = append(found, &restmapper.APIGroupResources{Group: group, VersionedResources: resources})
	}
	return restmapper.NewDiscoveryRESTMapper(found)
}

func verbsOf(kind *kinds.Kind) []string {
	switch {
	case kind.Custom:
		return []string{"delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"}
	case kind.CreateOnly:
		return verbsCreate
	case kind.NoDeleteCollection:
		return []string{"create", "delete", "get", "list", "patch", "update", "watch"}
	}
	return []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
}

// listedSubresources is in the real server's order: by name, but a custom kind's status before its scale.
func listedSubresources(kind *kinds.Kind) []string {
	names := slices.Sorted(slices.Values(kind.Subresources))
	if kind.Custom {
		slices.Reverse(names)
	}
	return names
}

func legacyResources(kind *kinds.Kind) []metav1.APIResource {
	resources := []metav1.APIResource{{
		Name: kind.Plural, SingularName: kind.Singular, Namespaced: kind.Namespaced, Kind: kind.GVK.Kind,
		Verbs: verbsOf(kind), ShortNames: kind.ShortNames, Categories: kind.Categories,
	}}
	for _, name := range listedSubresources(kind) {
		sub := subresourceOf(kind, name)
		resource := metav1.APIResource{Name: kind.Plural + "/" + name, Namespaced: kind.Namespaced, Kind: sub.body.Kind, Verbs: sub.verbs}
		if sub.body.GroupVersion() != kind.GVK.GroupVersion() {
			resource.Group, resource.Version = sub.body.Group, sub.body.Version
		}
		resources = append(resources, resource)
	}
	return resources
}

func aggregatedResource(kind *kinds.Kind) discoveryv2.APIResourceDiscovery {
	// Built-in kinds leave out a group and version that are those of the enclosing document.
	responseKind := func(gvk schema.GroupVersionKind) *metav1.GroupVersionKind {
		if !kind.Custom && gvk.GroupVersion() == kind.GVK.GroupVersion() {
			return &metav1.GroupVersionKind{Kind: gvk.Kind}
		}
		return (*metav1.GroupVersionKind)(&gvk)
	}
	resource := discoveryv2.APIResourceDiscovery{
		Resource: kind.Plural, SingularResource: kind.Singular, ResponseKind: responseKind(kind.GVK), Scope: discoveryv2.ScopeCluster,
		Verbs: verbsOf(kind), ShortNames: kind.ShortNames, Categories: kind.Categories,
	}
	if kind.Namespaced {
		resource.Scope = discoveryv2.ScopeNamespace
	}
	for _, name := range listedSubresources(kind) {
		sub := subresourceOf(kind, name)
		resource.Subresources = append(resource.Subresources,
			discoveryv2.APISubresourceDiscovery{Subresource: name, ResponseKind: responseKind(sub.body), Verbs: sub.verbs})
	}
	return resource
}
