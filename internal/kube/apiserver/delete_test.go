package apiserver

import (
	"testing"
	"time"
)

func TestFinalizersHoldADeletion(t *testing.T) {
	c := newCluster(t, deployment("name: web, finalizers: [a.io/hold]", ""))
	w := c.watch("deploy")
	c.send(Delete, "deploy/web").has(".metadata.deletionTimestamp", "2030-01-01T00:00:00Z", ".metadata.generation", "2", ".metadata.deletionGracePeriodSeconds", "0")
	c.clock = c.clock.Add(time.Minute)
	c.send(Delete, "deploy/web").ok().changes(0)
	c.merge("deploy/web", "{metadata: {finalizers: [a.io/hold, a.io/more]}}").refused(422, "no new finalizers")
	last := c.merge("deploy/web", "{metadata: {finalizers: null}}").has(".metadata.finalizers", "").changes(1).Changes[0].New
	if len(last.GetFinalizers()) != 1 {
		t.Errorf("the deleted object has the finalizers %v, not those last stored", last.GetFinalizers())
	}
	c.send(Get, "deploy/web").refused(404, `deployments.apps "web" not found`)
	w.saw(t, "ADDED web, MODIFIED web, DELETED web")
}

func TestPodsGoGracefully(t *testing.T) {
	c := newCluster(t, pod("name: bound", "nodeName: n1", running), pod("name: unbound", "", ""), pod("name: done", "nodeName: n1", "phase: Succeeded"))
	const deadline, grace = ".metadata.deletionTimestamp", ".metadata.deletionGracePeriodSeconds"
	c.send(Delete, "pods/bound").has(deadline, "2030-01-01T00:00:30Z", grace, "30")
	c.clock = c.clock.Add(5 * time.Second)
	c.send(Delete, "pods/bound", with("gracePeriodSeconds: 60")).changes(0)
	c.send(Delete, "pods/bound", with("gracePeriodSeconds: 10")).has(deadline, "2030-01-01T00:00:10Z", grace, "10")
	c.send(Delete, "pods/bound", with("gracePeriodSeconds: 2")).has(deadline, "2030-01-01T00:00:05Z", grace, "1")
	c.send(Delete, "pods/bound", with("gracePeriodSeconds: 0")).ok().changes(2)
	c.send(Delete, "pods/unbound").ok().changes(2)
	c.send(Delete, "pods/done").ok().changes(2)
	c.send(List, "pods").lists("")
}

func TestPropagationPoliciesAreFinalizers(t *testing.T) {
	for _, test := range []struct{ finalizers, options, want string }{
		{"", "propagationPolicy: Foreground", "foregroundDeletion"},
		{"", "propagationPolicy: Orphan", "orphan"},
		{"", "orphanDependents: true", "orphan"},
		{"orphan", "{}", "orphan"},
		{"orphan, a.io/b", "propagationPolicy: Foreground", "a.io/b foregroundDeletion"},
		{"orphan, a.io/b", "propagationPolicy: Background", "a.io/b"},
	} {
		c := newCluster(t, configMap("name: a, finalizers: ["+test.finalizers+"]", ""))
		c.send(Delete, "cm/a", with(test.options)).has(".metadata.finalizers[*]", test.want)
	}
	c := newCluster(t, configMap("name: a, finalizers: [orphan]", ""))
	c.send(Delete, "cm/a", with("propagationPolicy: Sideways")).refused(422, "DeleteOptions")
	c.send(Delete, "cm/a", with("propagationPolicy: Background")).has(".kind", "Status", ".details.kind", "configmaps")
}

func TestDeletePreconditions(t *testing.T) {
	c := newCluster(t, configMap("name: a, uid: real", ""))
	c.send(Delete, "cm/a", with("preconditions: {uid: other}")).refused(409, "the UID in the precondition (other) does not match the UID in record (real)")
	c.send(Delete, "cm/a", with("preconditions: {resourceVersion: '1'}")).refused(409, "the ResourceVersion in the precondition (1)")
	c.send(Delete, "cm/a", with("preconditions: {uid: real}")).ok().changes(1)
}

func TestDeleteCollection(t *testing.T) {
	c := newCluster(t, configMap("name: a, labels: {go: 'y'}", ""), configMap("name: b", ""), configMap("name: c, namespace: other, labels: {go: 'y'}", ""))
	c.send(DeleteCollection, "cm", with("labelSelector: go")).lists("a")
	c.send(List, ":cm").lists("b c")
}

func TestNamespaceLifecycle(t *testing.T) {
	c := newCluster(t, configMap("name: a, namespace: shop", ""))
	c.send(Delete, "ns/default").refused(403, "may not be deleted")
	c.send(Delete, "ns/shop").has(".status.phase", "Terminating")
	c.send(Delete, "ns/shop").ok().changes(0)
	refusal := c.create("shop:cm", configMap("name: b", "")).refused(403, "because it is being terminated")
	if causes := refusal.Err.ErrStatus.Details.Causes; len(causes) != 1 || causes[0].Type != "NamespaceTerminating" {
		t.Errorf("the causes are %v", causes)
	}
	c.merge("shop:cm/a", "{data: {k: v}}").ok()
	c.merge("ns/shop", "{spec: {finalizers: []}}").changes(0)
	c.update("ns/shop/finalize", "{metadata: {name: shop}}").ok()
	c.send(Get, "ns/shop").refused(404, "not found")
}
