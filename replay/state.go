package replay

import (
	"cmp"
	"maps"
	"slices"
)

type objectName struct{ namespace, name string }

// State is the cluster at one event: the fold of all changes up to it. The zero value is empty.
type State struct {
	resources map[string]map[objectName]*Object
}

// Apply folds in an event's changes.
func (s *State) Apply(e *Event) {
	for _, change := range e.Changes {
		s.apply(change)
	}
}

func (s *State) apply(change Change) {
	name := objectName{change.Ref.Namespace, change.Ref.Name}
	objects := s.resources[change.Ref.Resource]
	if change.Deleted {
		delete(objects, name)
		return
	}
	if objects == nil {
		if s.resources == nil {
			s.resources = map[string]map[objectName]*Object{}
		}
		objects = map[objectName]*Object{}
		s.resources[change.Ref.Resource] = objects
	}
	objects[name] = change.Object
}

// Get returns the stored object, or nil. It ignores ref.Kind.
func (s *State) Get(ref Ref) *Object {
	return s.resources[ref.Resource][objectName{ref.Namespace, ref.Name}]
}

// List returns the objects of a resource, named as in [Ref], by namespace and name.
func (s *State) List(resource string) []*Object {
	return slices.SortedFunc(maps.Values(s.resources[resource]), func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.value.GetNamespace(), b.value.GetNamespace()), cmp.Compare(a.value.GetName(), b.value.GetName()))
	})
}

// Resources returns, in order, the resources that have held an object.
func (s *State) Resources() []string { return slices.Sorted(maps.Keys(s.resources)) }
