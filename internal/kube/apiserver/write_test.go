package apiserver

import (
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestCreateSetsWhatOnlyTheServerMay(t *testing.T) {
	c := newCluster(t)
	created := c.create("cm", configMap("generateName: a-, uid: mine, deletionTimestamp: '2020-01-01T00:00:00Z'", "")).changes(1).
		has(".metadata.namespace", "default", ".metadata.creationTimestamp", "2030-01-01T00:00:00Z", ".metadata.deletionTimestamp", "", ".kind", "ConfigMap")
	for path, pattern := range map[string]string{".metadata.name": `^a-[a-z2-9]{5}$`, ".metadata.uid": `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}$`} {
		if got := created.field(path); !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%s is %q", path, got)
		}
	}
}

func TestTheSeedDecidesNamesAndUIDs(t *testing.T) {
	created := func(seed int64) string {
		return encode(newClusterWith(t, Options{Seed: seed}).create("cm", configMap("generateName: a-", "")).ok().Object)
	}
	if first, again, other := created(1), created(1), created(2); first != again || first == other {
		t.Errorf("seeds 1, 1 and 2 gave\n%s\n%s\n%s", first, again, other)
	}
}

func TestCreateRefusals(t *testing.T) {
	c := newCluster(t, configMap("name: taken", ""), configMap("name: going, finalizers: [a.io/b]", ""))
	c.send(Delete, "cm/going").ok()
	for _, test := range []struct {
		target, metadata string
		code             int
		message          string
	}{
		{"cm", "name: taken", 409, `configmaps "taken" already exists`},
		{"cm", "name: going", 409, "object is being deleted: "},
		{"cm", "", 422, "name or generateName is required"},
		{"cm", "name: Upper", 422, "metadata.name: Invalid value"},
		{"cm", "name: a, labels: {'a b': c}", 422, "metadata.labels: Invalid value"},
		{"cm", "name: a, finalizers: [plain]", 422, "neither a standard finalizer name"},
		{"cm", "name: a, namespace: other", 400, "does not match the namespace"},
		{"cm", "name: a, resourceVersion: '7'", 500, "resourceVersion should not be set"},
		{"nowhere:cm", "name: a", 404, `namespaces "nowhere" not found`},
	} {
		c.create(test.target, configMap(test.metadata, "")).refused(test.code, test.message).changes(0)
	}
	c.create("cm", configMap("name: a", "big: "+strings.Repeat("x", 2<<20))).changes(0)
	c.create("cm", configMap("name: a", ""), func(req *Request) { req.DryRun = []string{"Some"} }).refused(422, "CreateOptions")
}

func TestUpdateLocksOptimistically(t *testing.T) {
	c := newCluster(t, configMap("name: a", "k: v"))
	first := c.send(Get, "cm/a").field(".metadata.resourceVersion")
	at := "name: a, resourceVersion: '" + first + "'"
	c.update("cm/a", configMap(at, "k: v")).changes(0).has(".metadata.resourceVersion", first)
	c.update("cm/a", configMap(at, "k: w")).changes(1).has(".data.k", "w")
	c.update("cm/a", configMap(at, "k: x")).refused(409, "the object has been modified")
	c.merge("cm/a", "{metadata: {resourceVersion: '"+first+"'}}").refused(409, "the object has been modified")
	c.update("cm/a", configMap("name: a, uid: other", "")).refused(409, "Precondition failed: UID in precondition: other")
	c.merge("cm/a", "{metadata: {uid: other}}").refused(422, "metadata.uid")
	c.update("cm/a", configMap("name: b", "")).refused(400, "does not match the name on the URL")
	c.update("cm/b", configMap("name: b", "")).refused(404, "not found")
}

func TestAWriteThatEncodesTheSameChangesNothing(t *testing.T) {
	c := newCluster(t, pod("name: a", "", "startTime: '2030-01-01T00:00:00Z'"))
	c.merge("pods/a/status", "{status: {startTime: '2030-01-01T00:00:00.9Z', conditions: []}}").ok().changes(0)
}

func TestStatusAndSpecAreWrittenApart(t *testing.T) {
	c := newCluster(t, deployment("name: web", "replicas: 1"))
	both := "{spec: {replicas: 5}, status: {replicas: 3}}"
	c.merge("deploy/web/status", both).has(".spec.replicas", "1", ".status.replicas", "3", ".metadata.generation", "1")
	c.merge("deploy/web", "{spec: {replicas: 2}, status: {replicas: 9}}").has(".spec.replicas", "2", ".status.replicas", "3", ".metadata.generation", "2")
	c.merge("deploy/web", "{metadata: {generation: 9}}").changes(0)
}

func TestDryRunStoresNothing(t *testing.T) {
	c := newCluster(t, configMap("name: a", ""))
	c.create("cm", configMap("name: b", ""), dryRun).changes(0).has(".metadata.name", "b", ".metadata.resourceVersion", "")
	c.create("cm", configMap("name: a", ""), dryRun).refused(409, "already exists")
	c.merge("cm/a", "{data: {k: v}}", dryRun).changes(0).has(".data.k", "v")
	c.send(Delete, "cm/a", with("dryRun: [All]")).ok().changes(0)
	c.send(DeleteCollection, "cm", dryRun).lists("a").changes(0)
}

func TestPatchTypes(t *testing.T) {
	c := newCluster(t, deployment("name: web, labels: {a: b}", ""))
	sidecar := "{spec: {template: {spec: {containers: [{name: side, image: proxy}]}}}}"
	names := ".spec.template.spec.containers[*].name"
	c.patch("deploy/web", types.StrategicMergePatchType, sidecar).has(names, "side main")
	c.merge("deploy/web", sidecar).has(names, "side", ".metadata.labels.a", "b")
	c.patch("deploy/web", types.JSONPatchType, "[{op: remove, path: /metadata/labels/a}]").has(".metadata.labels", "")
	c.patch("deploy/web", types.JSONPatchType, "[{op: test, path: /metadata/name, value: other}]").refused(422, "")
	c.patch("deploy/web", "text/plain", "{}").refused(415, "accepted media types")
	c.merge("deploy/web", "{spec: {replicas: many}}").refused(422, "cannot unmarshal string")
	c.merge("deploy/web", "{kind: Secret}").refused(422, "unable to decode")
	c.merge("deploy/web", "[]").refused(400, "error decoding patch")
	c.merge("deploy/web", "{}", force).refused(422, "may not be specified for non-apply patch")
	for _, kind := range []types.PatchType{types.MergePatchType, types.StrategicMergePatchType} {
		c.patch("deploy/web", kind, "{spec: {replica: 2}}").ok().warned(`unknown field "spec.replica"`)
		c.patch("deploy/web", kind, "{spec: {replica: 2}}", strict).refused(422, `strict decoding error: unknown field "spec.replica"`)
	}
}

func TestScale(t *testing.T) {
	c := newCluster(t, deployment("name: web", "replicas: 2"))
	scale := func(metadata, replicas string) string {
		return "{apiVersion: autoscaling/v1, kind: Scale, metadata: {name: web, " + metadata + "}, spec: {replicas: " + replicas + "}}"
	}
	c.send(Get, "deploy/web/scale").has(".kind", "Scale", ".spec.replicas", "2", ".status.selector", "app=web")
	c.update("deploy/web/scale", scale("", "3")).has(".spec.replicas", "3")
	c.update("deploy/web/scale", scale("resourceVersion: '1'", "4")).refused(409, "has been modified")
	c.update("deploy/web/scale", scale("", "-1")).refused(422, `Scale.autoscaling "web" is invalid`)
	c.merge("deploy/web/scale", "{metadata: {uid: other}}").refused(409, "Precondition failed")
	c.merge("deploy/web/scale", "{spec: {replicas: 0}}").ok()
	c.send(Get, "deploy/web").has(".spec.replicas", "0", ".metadata.generation", "3")
}

func TestBothEventGroupsShareOneStore(t *testing.T) {
	c := newCluster(t)
	w := c.watch("events.events.k8s.io")
	c.create("events", "{metadata: {name: e}, message: hello, involvedObject: {kind: Pod, name: p, namespace: default}}").ok()
	c.send(Get, "events.events.k8s.io/e").has(".note", "hello", ".apiVersion", "events.k8s.io/v1")
	c.send(Delete, "events.events.k8s.io/e").ok()
	w.saw(t, "ADDED e, DELETED e")
}

func TestBinding(t *testing.T) {
	c := newCluster(t, pod("name: a", "", ""), pod("name: gated", "schedulingGates: [{name: wait}]", ""))
	binding := func(name string) string {
		return "{apiVersion: v1, kind: Binding, metadata: {name: " + name + ", annotations: {by: me}}, target: {name: n1}}"
	}
	c.create("pods/a/binding", binding("other")).refused(400, "name in URL does not match")
	c.create("pods/a/binding", binding("a")).ok().changes(1)
	c.send(Get, "pods/a").has(".spec.nodeName", "n1", ".metadata.annotations.by", "me", ".status.conditions[0].type", "PodScheduled")
	c.send(List, ":pods", with("fieldSelector: spec.nodeName=n1")).lists("a")
	c.create("pods/a/binding", binding("a")).refused(409, `already assigned to node "n1"`)
	c.create("pods/gated/binding", binding("gated")).refused(409, "schedulingGates")
}

func TestARefusedPatchDoesNotShowASecret(t *testing.T) {
	c := newCluster(t, "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {key: aHVudGVy}}")
	if refusal := c.merge("secrets/s", "{data: {other: 1}}").refused(422, "cannot unmarshal"); strings.Contains(encode(refusal.Err), "aHVudGVy") {
		t.Errorf("the refusal is %v", refusal.Err)
	}
}

func TestSomeKindsAreCreatedByAnUpdate(t *testing.T) {
	c := newCluster(t)
	c.update("leases/a", "{metadata: {name: a, resourceVersion: '7'}}").ok().changes(1)
	c.applyAs("m", "svc/gone/status", "{apiVersion: v1, kind: Service, metadata: {name: gone}}").refused(422, "spec.ports")
	c.update("svc/gone/status", "{metadata: {name: gone, uid: old}}").refused(409, "UID in precondition: old")
}

func TestDefaultsThatProtobufDropsComeBack(t *testing.T) {
	set := strings.Replace(deployment("name: db", "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"), "Deployment", "StatefulSet", 1)
	newCluster(t).create("sts", set).has(".spec.volumeClaimTemplates[0].kind", "PersistentVolumeClaim")
}

func TestTheFirstWriteToANewClaimMovesItsVersion(t *testing.T) {
	c := newCluster(t)
	c.create("pvc", "{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}", as("maker")).has(".status.phase", "Pending")
	c.merge("pvc/a", "{}", dryRun).ok().changes(0)
	c.merge("pvc/a", "{}").ok().changes(1)
	c.merge("pvc/a", "{}").ok().changes(0)
	c.applyAs("other", "pvc/a", "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {volumeMode: Block}}").refused(409, `"maker"`)
}

func TestAHugePageTooLargeToCountIsRefused(t *testing.T) {
	newCluster(t).create("pods", pod("name: a", "resources: {limits: {cpu: 1, hugepages-1e30: 1}}", "")).refused(422, "multiple of hugepages-1e30")
}
