package apiserver

import (
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	aggregatorv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// A real server has controllers inside it that establish CustomResourceDefinitions and clean up after
// them. Here their work is done within the request that causes it.

// followUp runs after an object has been written or erased.
func (c *call) followUp(obj kinds.Object) {
	switch {
	case c.table.definition != nil:
		c.finishDeletingDefinition(c.table.kind.Resource)
	case c.kind.Resource == kinds.APIServices:
		c.publishKinds()
	case c.kind.Resource != definitions:
	case c.table.object(keyOf(obj)) != nil:
		c.establish(obj.(*apiextensionsv1.CustomResourceDefinition))
	default:
		if t := c.tables[obj.GetName()]; t != nil && t.definition != nil {
			c.undefine(t)
		}
		// Another definition may have been waiting for one of this one's names.
		for _, other := range c.List(definitions, "") {
			if other := other.(*apiextensionsv1.CustomResourceDefinition); !apihelpers.IsCRDConditionTrue(other, apiextensionsv1.NamesAccepted) {
				c.establish(other)
			}
		}
	}
}

func (s *Server) definitionNamed(name string) *apiextensionsv1.CustomResourceDefinition {
	found, _ := s.Get(definitions, "", name).(*apiextensionsv1.CustomResourceDefinition)
	return found
}

// acceptNames returns a shallow copy of the definition with the status that the other definitions allow it.
func (s *Server) acceptNames(definition *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	var others []*apiextensionsv1.CustomResourceDefinition
	for _, e := range s.tables[definitions].in("") {
		others = append(others, e.obj.(*apiextensionsv1.CustomResourceDefinition))
	}
	accepted := *definition
	accepted.Status = crd.Status(definition, others, s.now())
	return &accepted
}

func (c *call) establish(definition *apiextensionsv1.CustomResourceDefinition) {
	definition = c.acceptNames(definition)
	// This could fail only within bytes of the size limit, and then the definition stays unestablished.
	if c.on(c.tables[definitions], keyOf(definition)).overwriteStatus(definition) == nil && apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established) {
		c.define(crd.Compile(definition))
	}
}

// define serves a custom resource, unless a built-in one has its name.
func (s *Server) define(definition *crd.Definition) {
	if builtin := kinds.Builtin().Named(definition.Storage.Resource); builtin != nil && builtin.Resource == definition.Storage.Resource {
		return
	}
	t := s.tableOf(definition.Storage)
	if t.definition == definition {
		return
	}
	// A real server starts a new watch cache, so clients list again.
	t.kind, t.definition, t.redefined = definition.Storage, definition, len(t.entries) > 0
	t.history, t.floor = nil, s.version
	s.publishKinds()
}

func (c *call) undefine(t *table) {
	// Objects are left only if somebody took the cleanup finalizer off. Nothing can reach them any more.
	for _, obj := range c.List(t.kind.Resource, "") {
		c.on(t, keyOf(obj)).commit(Change{Old: obj, New: shallowCopy(obj), Deleted: true}, nil)
	}
	delete(c.tables, t.kind.Resource)
	c.publishKinds()
}

func (s *Server) publishKinds() {
	var custom []*kinds.Kind
	for _, resource := range slices.Sorted(maps.Keys(s.tables)) {
		if definition := s.tables[resource].definition; definition != nil {
			custom = append(custom, definition.Served...)
		}
	}
	served := kinds.Builtin().With(custom...)
	for _, e := range s.tables[kinds.APIServices].in("") {
		if spec := e.obj.(*aggregatorv1.APIService).Spec; spec.Service != nil {
			served.Aggregated = append(served.Aggregated, schema.GroupVersion{Group: spec.Group, Version: spec.Version})
		}
	}
	s.served.Store(served)
}

// startDeletingDefinition marks the definition, deletes its objects, and returns it as marked.
func (c *call) startDeletingDefinition(stored kinds.Object) (kinds.Object, error) {
	definition := *stored.(*apiextensionsv1.CustomResourceDefinition)
	definition.DeletionTimestamp = ptr.To(c.now())
	if !slices.Contains(definition.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer) {
		definition.Finalizers = append(slices.Clone(definition.Finalizers), apiextensionsv1.CustomResourceCleanupFinalizer)
	}
	crd.SetCondition(&definition.Status, c.now(), apiextensionsv1.Terminating, true, "InstanceDeletionPending", "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon")
	marked, err := c.overwrite(&definition)
	if err != nil || c.dryRun {
		return marked, err
	}
	if t := c.tables[definition.Name]; t != nil && t.definition != nil && len(t.entries) > 0 {
		deleting := *marked.(*apiextensionsv1.CustomResourceDefinition)
		crd.SetCondition(&deleting.Status, c.now(), apiextensionsv1.Terminating, true, "InstanceDeletionInProgress", "CustomResource deletion is in progress")
		if _, err := c.overwrite(&deleting); err != nil {
			return nil, err
		}
		for _, obj := range c.List(definition.Name, "") {
			if _, _, err := c.on(t, keyOf(obj)).remove(&metav1.DeleteOptions{}); err != nil {
				return nil, err
			}
		}
	}
	c.finishDeletingDefinition(definition.Name)
	return marked, nil
}

// finishDeletingDefinition lets a terminating definition go once its last object has.
func (c *call) finishDeletingDefinition(name string) {
	if t := c.tables[name]; t != nil && t.definition != nil && len(t.entries) > 0 {
		return
	}
	stored := c.definitionNamed(name)
	if stored == nil || stored.DeletionTimestamp == nil || !slices.Contains(stored.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer) {
		return
	}
	own := c.on(c.tables[definitions], keyOf(stored))
	if len(stored.Finalizers) == 1 {
		own.erase(stored)
		return
	}
	cleaned := *stored
	cleaned.Finalizers = slices.DeleteFunc(slices.Clone(stored.Finalizers), func(f string) bool { return f == apiextensionsv1.CustomResourceCleanupFinalizer })
	crd.SetCondition(&cleaned.Status, c.now(), apiextensionsv1.Terminating, false, "InstanceDeletionCompleted", "removed all instances")
	_, err := own.overwrite(&cleaned)
	utilruntime.Must(err) // It is smaller than what is stored.
}
