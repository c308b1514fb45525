package apiserver

import (
	"errors"
	"strings"
	"testing"
)

func TestLoadKeepsWhatIsGivenAndFillsInTheRest(t *testing.T) {
	c := newCluster(t,
		pod("name: dumped, namespace: shop, uid: u1, resourceVersion: '5000', generation: 3, creationTimestamp: '2020-01-01T00:00:00Z'", "nodeName: n1", running),
		pod("name: written", "priorityClassName: high", ""),
		"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}",
		"{apiVersion: v1, kind: Node, metadata: {name: n1}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {own: label}}}",
		"{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, status: {size: 2}}", widgets)
	c.send(Get, "shop:pods/dumped").has(".metadata.uid", "u1", ".metadata.resourceVersion", "5000", ".metadata.generation", "3",
		".metadata.creationTimestamp", "2020-01-01T00:00:00Z", ".status.phase", "Running", ".spec.tolerations", "")
	c.send(Get, "pods/written").has(".spec.priority", "9", ".status.phase", "Pending", ".spec.restartPolicy", "Always")
	c.send(Get, "nodes/n1").has(".status.conditions[0].status", "True", ".status.allocatable.pods", "110", ".spec.taints", "")
	c.send(Get, "ns/default").has(".metadata.labels.own", "label")
	c.send(Get, "widgets/a").has(".status.size", "2")
	c.send(List, "ns").lists("default kube-node-lease kube-public kube-system shop")
	if version := versionOf(c.Get(nodes, "", "n1")); version <= 5000 {
		t.Errorf("a new resourceVersion is %d", version)
	}
}

func TestLoadNamesTheBadManifest(t *testing.T) {
	for manifest, message := range map[string]string{
		configMap("name: good", ""):                                 "already exists",
		configMap("name: a, label: {}", ""):                         `unknown field "metadata.label"`,
		configMap("name: a", "k: 1"):                                "cannot unmarshal number",
		configMap("name: Bad", ""):                                  "metadata.name",
		configMap("name: a, namespace: Bad", ""):                    `Namespace "Bad" is invalid`,
		widget("name: a", "sise: 1"):                                `unknown field "spec.sise"`,
		widget("name: a", "size: 11"):                               "too big",
		"{apiVersion: v1, kind: Deployment}":                        "try apiVersion apps/v1",
		"{apiVersion: a.io/v1, kind: Gadget}":                       "add its CustomResourceDefinition",
		"{metadata: 3}":                                             "needs an apiVersion and a kind",
		"{apiVersion: example.com/v1, kind: Widget, metadata: [3]}": "ObjectMeta",
		strings.ReplaceAll(widgets, "widgets", "gadgets"):           "conflict with another definition's",
	} {
		_, err := New(Options{}).Load(parseAll(t, widgets, configMap("name: good", ""), manifest))
		if bad, ok := errors.AsType[*LoadError](err); !ok || bad.Index != 2 || !strings.Contains(err.Error(), message) {
			t.Errorf("loading %s: got %#v (%[2]v), want %q", manifest, err, message)
		}
	}
}

func TestRunsShareDefinitionsAndLeaveManifestsAlone(t *testing.T) {
	manifests := parseAll(t, widgets, widget("name: a", ""), pod("name: a", "", ""))
	before := encode(manifests)
	load := func(manifests []map[string]any) *Server {
		s := New(Options{})
		if _, err := s.Load(manifests); err != nil {
			t.Fatal(err)
		}
		return s
	}
	first := load(manifests).Kinds().Named("widgets")
	if load(manifests).Kinds().Named("widgets") != first || load(parseAll(t, widgets)).Kinds().Named("widgets") != first {
		t.Error("the same definition was compiled again")
	}
	if after := encode(manifests); after != before {
		t.Errorf("the manifests became %s", after)
	}
}

func TestRestoreIsVerbatim(t *testing.T) {
	c := newCluster(t, widgets, widget("name: a, finalizers: [a.io/b]", ""), pod("name: a", "", ""))
	c.send(Delete, "widgets/a").ok()
	c.patch("crd/widgets.example.com", "application/json-patch+json", "[{op: add, path: /spec/versions/1/served, value: false}]").ok()
	var objects []map[string]any
	for resource := range c.tables {
		for _, obj := range c.List(resource, "") {
			objects = append(objects, parse(t, encode(obj)))
		}
	}
	restored := New(Options{})
	if err := restored.Restore(objects); err != nil {
		t.Fatal(err)
	}
	for resource := range c.tables {
		if got, want := encode(restored.List(resource, "")), encode(c.List(resource, "")); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", resource, got, want)
		}
	}
	if restored.version != c.version || restored.Kinds().Named("widgets") == nil {
		t.Errorf("restored at version %d of %d, serving widgets: %v", restored.version, c.version, restored.Kinds().Named("widgets") != nil)
	}
}

func TestLoadGivesOutNothingThatALaterManifestHas(t *testing.T) {
	service := func(metadata, spec string) string {
		return "{apiVersion: v1, kind: Service, metadata: {" + metadata + "}, spec: {ports: [{port: 80}], " + spec + "}}"
	}
	first := newCluster(t, service("name: a", "")).send(Get, "svc/a")
	ip, uid := first.field(".spec.clusterIP"), first.field(".metadata.uid")
	newCluster(t, service("name: a", ""), service("name: b", "clusterIP: "+ip)).send(Get, "svc/b").has(".spec.clusterIP", ip)
	if again := newCluster(t, service("name: a", ""), configMap("name: b, resourceVersion: '9', uid: "+uid, "")); again.send(Get, "svc/a").field(".metadata.uid") == uid {
		t.Errorf("two objects have the UID %s", uid)
	}
}
