package apiserver

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// historyLength is how many changes of each resource, at least, a watch or a continued list can go back.
const historyLength = 5000

type objectKey struct{ namespace, name string }

func keyOf(obj kinds.Object) objectKey { return objectKey{obj.GetNamespace(), obj.GetName()} }

// compare orders keys as etcd orders "namespace/name", which puts the namespace a-b before a.
func (k objectKey) compare(other objectKey) int {
	if k.namespace == other.namespace {
		return strings.Compare(k.name, other.name)
	}
	return strings.Compare(k.namespace+"/", other.namespace+"/")
}

type entry struct {
	key objectKey
	// obj is nil once the entry has left its table.
	obj kinds.Object
	// writes is what managedFields would be worked out from, while the object shows none.
	writes []write
	// readsDifferently is set while etcd would hold the object without a default that reading fills in, such as
	// a new claim's phase. The next write then differs from what is stored, even if it sends what it read.
	readsDifferently bool
}

// index is a set of entries that is sorted when it is read, so that a write costs constant time.
type index struct {
	entries  []*entry
	gone     int
	unsorted bool
}

func (x *index) add(e *entry) {
	if n := len(x.entries); n > 0 && x.entries[n-1].key.compare(e.key) > 0 {
		x.unsorted = true
	}
	x.entries = append(x.entries, e)
}

// dropOne notes that one of the entries has left the table.
func (x *index) dropOne() {
	if x.gone++; x.gone*2 > len(x.entries) {
		x.purge()
	}
}

func (x *index) purge() {
	x.entries, x.gone = slices.DeleteFunc(x.entries, func(e *entry) bool { return e.obj == nil }), 0
}

// sorted returns the index's own slice, which the next write may change.
func (x *index) sorted() []*entry {
	if x == nil {
		return nil
	}
	if x.gone > 0 {
		x.purge()
	}
	if x.unsorted {
		slices.SortFunc(x.entries, func(a, b *entry) int { return a.key.compare(b.key) })
		x.unsorted = false
	}
	return x.entries
}

type indexes map[string]*index

func (m indexes) at(value string) *index {
	if m[value] == nil {
		m[value] = &index{}
	}
	return m[value]
}

// table holds one resource's objects and its recent changes.
type table struct {
	// kind is the storage version.
	kind    *kinds.Kind
	entries map[objectKey]*entry
	// byNamespace has every entry under "" too.
	byNamespace, byTag indexes

	// history has every change after the version floor.
	history []revision
	floor   uint64

	// definition is set for a custom resource. If it has been redefined, stored objects may predate its schema.
	definition *crd.Definition
	redefined  bool
}

type revision struct {
	version uint64
	Change
}

func (s *Server) tableOf(kind *kinds.Kind) *table {
	if kind.View != nil {
		kind = kind.View.Storage
	}
	t := s.tables[kind.Resource]
	if t == nil {
		t = &table{kind: kind, entries: map[objectKey]*entry{}, byNamespace: indexes{}, byTag: indexes{}, floor: s.start}
		s.tables[kind.Resource] = t
	}
	return t
}

func (t *table) object(key objectKey) kinds.Object {
	if t == nil || t.entries[key] == nil {
		return nil
	}
	return t.entries[key].obj
}

// in returns a namespace's entries, or all for "". The next write may change the slice.
func (t *table) in(namespace string) []*entry {
	if t == nil {
		return nil
	}
	return t.byNamespace[namespace].sorted()
}

// tagOf returns what else an object is looked up by, if anything: a pod's node, or a label that a budget's pods must have.
func tagOf(obj kinds.Object) string {
	switch obj := obj.(type) {
	case *corev1.Pod:
		return obj.Spec.NodeName
	case *policyv1.PodDisruptionBudget:
		var required map[string]string
		if obj.Spec.Selector != nil {
			required = obj.Spec.Selector.MatchLabels
		}
		return budgetTag(obj.Namespace, required)
	}
	return ""
}

func (t *table) eachIndex(obj kinds.Object, do func(*index)) {
	do(t.byNamespace.at(""))
	if namespace := obj.GetNamespace(); namespace != "" {
		do(t.byNamespace.at(namespace))
	}
	if tag := tagOf(obj); tag != "" {
		do(t.byTag.at(tag))
	}
}

func (t *table) put(obj kinds.Object, writes []write) {
	key := keyOf(obj)
	if e := t.entries[key]; e != nil {
		if tagOf(e.obj) == tagOf(obj) {
			*e = entry{key: key, obj: obj, writes: writes}
			return
		}
		t.remove(key)
	}
	e := &entry{key: key, obj: obj, writes: writes}
	t.entries[key] = e
	t.eachIndex(obj, func(x *index) { x.add(e) })
}

func (t *table) remove(key objectKey) {
	e := t.entries[key]
	obj := e.obj
	e.obj, e.writes = nil, nil
	delete(t.entries, key)
	t.eachIndex(obj, (*index).dropOne)
}

// since returns the changes after a version, which must not be below the floor.
func (t *table) since(version uint64) []revision {
	at, _ := slices.BinarySearchFunc(t.history, version+1, func(r revision, v uint64) int { return cmp.Compare(r.version, v) })
	return t.history[at:]
}

// commit gives the change's object the next resourceVersion and stores it.
func (c *call) commit(change Change, writes []write) {
	c.version++
	change.New.SetResourceVersion(formatVersion(c.version))
	c.enter(change, writes)
	t := c.table
	if len(t.history) == 2*historyLength {
		t.floor = t.history[historyLength-1].version
		t.history = slices.Delete(t.history, 0, historyLength)
	}
	t.history = append(t.history, revision{c.version, c.out.Changes[len(c.out.Changes)-1]})
}

// enter stores a change as it is.
func (c *call) enter(change Change, writes []write) {
	change.Kind = c.table.kind
	if change.Deleted {
		c.table.remove(keyOf(change.New))
	} else {
		c.table.put(change.New, writes)
	}
	if change.Kind.Resource == services {
		c.addresses.observe(change)
	}
	c.out.Changes = append(c.out.Changes, change)
}

func formatVersion(version uint64) string { return strconv.FormatUint(version, 10) }

// versionOf returns 0 for an object that has no resourceVersion, or one that is not a number.
func versionOf(obj kinds.Object) uint64 {
	version, err := parseVersion(obj.GetResourceVersion())
	if err != nil {
		return 0
	}
	return version
}
