package apiserver

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

const widgetSchema = `{openAPIV3Schema: {type: object, properties: {
  spec: {type: object, x-kubernetes-validations: [{rule: "self.size <= 10", message: too big}], properties: {
    size: {type: integer, default: 1, minimum: 0},
    ratio: {type: number},
    colour: {type: string, maxLength: 8, x-kubernetes-validations: [{rule: self == oldSelf, message: is immutable}]},
    ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name],
      items: {type: object, required: [name], properties: {name: {type: string}}}}}},
  status: {type: object, properties: {size: {type: integer}}}}}}`

var widgets = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {plural: widgets, kind: Widget}, versions: [
    {name: v1beta1, served: true, storage: false, deprecated: true, schema: ` + strings.Replace(widgetSchema, "{type: object,", "{description: old, type: object,", 1) + `},
    {name: v1, served: true, storage: true, schema: ` + widgetSchema + `, selectableFields: [{jsonPath: .spec.colour}],
      subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}}]}}`

const oldWidgets = "widgets.v1beta1.example.com"

func widget(metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: example.com/v1, kind: Widget, metadata: {%s}, spec: {%s}}", metadata, spec)
}

func TestCustomObjectsArePrunedDefaultedAndValidated(t *testing.T) {
	c := newCluster(t, widgets)
	c.create("widgets", widget("name: a", "extra: 1"), strict).refused(400, `unknown field "spec.extra"`)
	c.create("widgets", widget("name: a", "extra: 1, colour: red, ratio: 2")).warned(`unknown field "spec.extra"`).
		has(".spec", `{"colour":"red","ratio":2,"size":1}`, ".metadata.generation", "1")
	for spec, message := range map[string]string{
		"size: -1": "greater than or equal to 0", "size: 11": `spec: Invalid value: "object": too big`, "size: big": "some validation rules were not checked",
		"ports: [{name: a}, {name: a}]": "Duplicate value", "colour: blue": `spec.colour: Invalid value: "string": is immutable`,
	} {
		c.merge("widgets/a", "{spec: {"+spec+"}}").refused(422, message)
	}
	c.send(Patch, "widgets/a", func(req *Request) { req.PatchType, req.Patch = types.MergePatchType, []byte(`{"spec":{"ratio":2.0}}`) }).ok().changes(0)
	c.patch("widgets/a", types.StrategicMergePatchType, "{}").refused(415, "")
	c.update("widgets/a", widget("name: a", "")).refused(422, "must be specified for an update")
	c.send(List, "widgets", with("fieldSelector: spec.colour=red")).lists("a")
	c.send(List, "widgets", with("fieldSelector: spec.size=1")).refused(400, "field label not supported")
}

func TestCustomSubresourcesAndGenerations(t *testing.T) {
	c := newCluster(t, widgets, widget("name: a", ""))
	const generation = ".metadata.generation"
	c.merge("widgets/a/status", "{metadata: {labels: {a: b}}, spec: {size: 2}, status: {size: 3}}").has(generation, "1", ".spec.size", "1", ".status.size", "3", ".metadata.labels", "")
	c.merge("widgets/a", "{metadata: {labels: {a: b}}, status: {size: 4}}").has(generation, "1", ".status.size", "3")
	c.merge("widgets/a/scale", "{spec: {replicas: 5}}").has(".spec.replicas", "5", ".status.replicas", "3")
	c.merge("widgets/a/scale", "{spec: {replicas: 50}}").refused(422, "too big")
	c.send(Get, "widgets/a").has(generation, "2", ".spec.size", "5")
}

func TestApplyMergesCustomListsByKey(t *testing.T) {
	c := newCluster(t, widgets)
	c.applyAs("one", "widgets/a", widget("name: a, finalizers: [a.io/one]", "ports: [{name: p}]")).ok()
	c.applyAs("two", "widgets/a", widget("name: a, finalizers: [a.io/two]", "ports: [{name: q}]")).has(".spec.ports[*].name", "p q", ".metadata.finalizers[*]", "a.io/one a.io/two")
	c.applyAs("three", oldWidgets+"/a", strings.Replace(widget("name: a", "size: 3"), "/v1", "/v1beta1", 1)).has(".apiVersion", "example.com/v1beta1")
	c.applyAs("two", "widgets/a", widget("name: a", "size: 4")).refused(409, `conflict with "three"`)
	c.applyAs("two", "widgets/a", widget("name: a", "extra: 4")).refused(500, "field not declared in schema")
}

func TestVersionsShareObjects(t *testing.T) {
	c := newCluster(t, widgets, widget("name: a", ""))
	w := c.watch(oldWidgets)
	changed := c.merge(oldWidgets+"/a", "{spec: {size: 2}}").has(".apiVersion", "example.com/v1beta1").
		warned("example.com/v1beta1 Widget is deprecated; use example.com/v1 Widget").Changes[0]
	if stored, seen := fieldOf(t, changed.New, ".apiVersion"), fieldOf(t, w.events[1].Object, ".apiVersion"); stored != "example.com/v1" || seen != "example.com/v1beta1" {
		t.Errorf("stored as %s and watched as %s", stored, seen)
	}
}

func TestANewSchemaRatchetsAndDefaultsOnRead(t *testing.T) {
	c := newCluster(t, widgets, widget("name: a", "size: 1"))
	w := c.watch("widgets")
	const properties = "/spec/versions/1/schema/openAPIV3Schema/properties/spec/properties"
	c.patch("crd/widgets.example.com", types.JSONPatchType, "[{op: add, path: "+properties+"/size/maximum, value: 0}, {op: remove, path: "+properties+"/size/default},"+
		"{op: add, path: "+properties+"/ratio/default, value: 7}]").has(".metadata.generation", "2")
	if !w.Ended() {
		t.Error("the watch outlived its schema")
	}
	c.send(Get, "widgets/a").has(".spec.ratio", "7")
	c.merge("widgets/a", "{spec: {ratio: 3}}").ok()
	c.merge("widgets/a", "{spec: {size: 2}}").refused(422, "less than or equal to 0")
}

func TestDefinitionLifecycle(t *testing.T) {
	c := newCluster(t)
	const name, holding = "crd/widgets.example.com", `.status.conditions[?(@.status=="True")].type`
	c.create("crd", strings.Replace(widgets, "type: number", "type: fraction", 1)).refused(422, "fraction")
	c.create("crd", widgets).has(".status.conditions", "null", ".status.storedVersions[*]", "v1")
	c.send(Get, name).has(holding, "NamesAccepted Established", ".status.acceptedNames.listKind", "WidgetList")
	c.create("crd", strings.ReplaceAll(widgets, "widgets", "gadgets")).ok()
	c.send(Get, "crd/gadgets.example.com").has(holding, "", ".status.conditions[0].reason", "ListKindConflict")

	c.create("widgets", widget("name: free", "")).ok()
	c.create("widgets", widget("name: held, finalizers: [a.io/b]", "")).ok()
	w, late := c.watch("widgets"), c.request(Get, "widgets/held")
	c.send(Delete, name).has(holding, "NamesAccepted Established Terminating")
	c.create("widgets", widget("name: more", "")).refused(403, "custom resource definition is terminating")
	c.merge("widgets/held", "{metadata: {finalizers: null}}").ok()
	w.saw(t, "ADDED free, ADDED held, DELETED free, MODIFIED held, DELETED held")
	c.send(Get, name).refused(404, "not found")
	answer{c.Do(late), t}.refused(404, "could not find the requested resource")
	if !w.Ended() || c.Kinds().Named("gadgets") == nil {
		t.Errorf("watch ended: %v; gadgets served: %v", w.Ended(), c.Kinds().Named("gadgets") != nil)
	}
}

func TestADefinitionCanBeApplied(t *testing.T) {
	c := newCluster(t)
	c.applyAs("installer", "crd/widgets.example.com", widgets).ok()
	c.applyAs("installer", "crd/widgets.example.com", widgets).changes(0).has(managers, "installer kube-apiserver")
	c.create("widgets", widget("name: a", "")).ok()
}

func TestAWriteThatPassedDoesNotVouchForOthers(t *testing.T) {
	c := newCluster(t, widgets, widget("name: a", "colour: red"), widget("name: a, namespace: other", "colour: blue"))
	for range 2 {
		c.merge("widgets/a", "{spec: {size: 2, colour: red}}").ok()
		c.merge("widgets/a", "{spec: {size: true, colour: red}}").refused(422, "must be of type integer")
		c.merge("widgets/a", "{spec: {size: red, colour: 1}}").refused(422, "must be of type integer")
		c.merge("other:widgets/a", "{spec: {size: 2, colour: red}}").refused(422, "is immutable")
	}
}
