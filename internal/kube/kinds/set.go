package kinds

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Set is the kinds that a server serves. It never changes; With makes a larger one.
type Set struct {
	parent *Set
	own    []*Kind
	byGVK  map[schema.GroupVersionKind]*Kind
	byGVR  map[schema.GroupVersionResource]*Kind
	byName map[string]*Kind
	// Aggregated lists the APIs that APIServices hand to other servers. Set it before the set is shared.
	Aggregated []schema.GroupVersion
}

// With returns a set of s, which may be nil, and more kinds. A resource's preferred version comes first.
func (s *Set) With(more ...*Kind) *Set {
	set := &Set{
		parent: s, own: more,
		byGVK:  make(map[schema.GroupVersionKind]*Kind, len(more)),
		byGVR:  make(map[schema.GroupVersionResource]*Kind, len(more)),
		byName: map[string]*Kind{},
	}
	for _, kind := range slices.Backward(more) {
		set.byGVK[kind.GVK], set.byGVR[kind.GVR()] = kind, kind
		for _, name := range append([]string{kind.Plural, kind.Singular, strings.ToLower(kind.GVK.Kind)}, kind.ShortNames...) {
			set.byName[name] = kind
			if group := kind.GVK.Group; group != "" {
				set.byName[name+"."+group] = kind
				set.byName[name+"."+kind.GVK.Version+"."+group] = kind
			}
		}
	}
	return set
}

// All returns every kind, the built-in ones first.
func (s *Set) All() []*Kind {
	if s == nil {
		return nil
	}
	return slices.Concat(s.parent.All(), s.own)
}

// ByGVK returns the kind, or nil.
func (s *Set) ByGVK(gvk schema.GroupVersionKind) *Kind {
	return lookUp(s, func(s *Set) *Kind { return s.byGVK[gvk] })
}

// ByGVR returns the kind, or nil.
func (s *Set) ByGVR(gvr schema.GroupVersionResource) *Kind {
	return lookUp(s, func(s *Set) *Kind { return s.byGVR[gvr] })
}

// Named returns the kind that kubectl would take a name such as "deploy" or "widgets.example.com" for, or nil.
func (s *Set) Named(name string) *Kind {
	name = strings.ToLower(name)
	return lookUp(s, func(s *Set) *Kind { return s.byName[name] })
}

func lookUp(s *Set, in func(*Set) *Kind) *Kind {
	if s == nil {
		return nil
	}
	if kind := lookUp(s.parent, in); kind != nil {
		return kind
	}
	return in(s)
}
