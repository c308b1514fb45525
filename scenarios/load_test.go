package scenarios_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"github.com/reconsim/reconsim/scenarios"
)

var ignorePlaces = cmp.Options{cmpopts.IgnoreTypes(scenarios.Position("")), cmpopts.IgnoreFields(scenarios.Scenario{}, "Path"), cmpopts.EquateEmpty()}

// loadFiles loads the first of some pairs of name and content.
func loadFiles(pairs ...string) (*scenarios.Scenario, error) {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return scenarios.LoadFS(files, pairs[0])
}

const (
	nodeA = "apiVersion: v1\nkind: Node\nmetadata:\n  name: a\n  labels: {zone: é}\n"
	nodeB = "apiVersion: v1\nkind: Node\nmetadata:\n  name: b\n  labels: {zone: é}\n"
	jsonA = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": {"zone": "\u00e9"}}}`
	jsonB = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "b", "labels": {"zone": "é"}}}`
	head  = "version: 1\nsteps:\n  - settle\n  - wait: 90s\n"
	clean = head + "objects:\n  - " + jsonA + "\n  - " + jsonB + "\n"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	node := func(name string) scenarios.Manifest {
		metadata := scenarios.Fields{"name": name, "labels": scenarios.Fields{"zone": "é"}}
		return scenarios.Manifest{Fields: scenarios.Fields{"apiVersion": "v1", "kind": "Node", "metadata": metadata}}
	}
	want := &scenarios.Scenario{
		Version: 1, Name: "s", Objects: []scenarios.Manifest{node("a"), node("b")},
		Steps: []scenarios.Step{{Settle: true}, {Wait: new(scenarios.Duration(90 * time.Second))}},
	}
	const fromFile = head + "objects: [{file: nodes.yaml}]\n"
	for name, files := range map[string][]string{
		"clean":             {"s.yaml", clean},
		"CRLF":              {"s.yaml", strings.ReplaceAll(clean, "\n", "\r\n")},
		"byte-order mark":   {"s.yaml", "\ufeff" + clean},
		"comments":          {"s.yaml", "# top\n---\n" + strings.ReplaceAll(clean, "\n", " # why\n") + "...\n"},
		"anchors":           {"s.yaml", "x-node: &node " + jsonA + "\n" + head + "objects:\n  - *node\n  - {<<: *node, metadata: {name: b, labels: {zone: é}}}\n"},
		"several documents": {"s.yaml", head + "---\n" + nodeA + "---\n---\n" + nodeB},
		"JSON":              {"s.json", "\ufeff{\n\t\"version\": 1, \"steps\": [\"settle\", {\"wait\": \"1m30s\"}],\n\t\"objects\": [" + jsonA + "," + jsonB + "]}"},
		"List dump":         {"s.yaml", fromFile, "nodes.yaml", "apiVersion: v1\nitems:\n- " + jsonA + "\n- " + jsonB + "\nkind: List\nmetadata:\n  resourceVersion: \"\"\n"},
		"API list":          {"s.yaml", fromFile, "nodes.yaml", `{"apiVersion": "v1", "kind": "NodeList", "items": [{"metadata": {"name": "a", "labels": {"zone": "é"}}}, ` + jsonB + "]}"},
		"JSON stream":       {"s.yaml", fromFile, "nodes.yaml", jsonA + "\n" + jsonB},
		"Helm":              {"s.yaml", fromFile, "nodes.yaml", "---\n# Source: c/templates/off.yaml\n\n---\n# Source: c/templates/a.yaml\n" + nodeA + "---\n" + nodeB + "---\n"},
		"kustomize folder":  {"t/s.yaml", head + "objects: [{file: ../base}]", "base/a.yaml", nodeA, "base/b.yml", nodeB, "base/kustomization.yaml", "resources: [a.yaml]", "base/README.md", "text"},
		"deep glob":         {"s.yaml", head + "objects: [{file: n/**/*.yaml}]", "n/a.yaml", nodeA, "n/x/y/b.yaml", nodeB},
		"odd paths":         {"mes scénarios [1]/s.yaml", head + "objects: [{file: nœuds/* x.yaml}]", "mes scénarios [1]/nœuds/2 x.yaml", nodeB, "mes scénarios [1]/nœuds/1 x.yaml", nodeA},
	} {
		got, err := loadFiles(files...)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(want, got, ignorePlaces); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func aliasBomb() string {
	text := "x-0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return text
}

func TestErrorsGiveTheLineAndTheFix(t *testing.T) {
	for _, c := range []struct{ text, place, says string }{
		{"stpes: []", ":2:", `try "steps"`},
		{"steps:\n  - settle\n  - crsh: {controller: c}", ":4:", `try "crash"`},
		{"steps:\n  - wait: 30", ":3:", "no unit; write 30s"},
		{"steps:\n  - wait: 2d", ":3:", "days in hours"},
		{"steps:\n  - wait: -1s", ":3:", "negative"},
		{"steps:\n  - wait 30s", ":3:", `try "wait: 30s"`},
		{"steps:\n  - expect: {object: node/a, absent: true}\n    within: 1m", ":4:", "indent it further"},
		{"steps:\n  - expect: {objects: pods}", ":3:", "needs count"},
		{"steps:\n  - fail: {call: {verb: pach}, code: 500}", ":3:", `try "patch"`},
		{"steps:\n  - fail: {call: {}}", ":3:", "fail needs a code"},
		{"steps:\n  - fail: {call: {}, connection: refuse}", ":3:", `try "refused"`},
		{"steps:\n  - fail: {call: {}, connection: reset, code: 500}", ":3:", "leave out code"},
		{"steps:\n  - loseReply: {call: {}, connection: refused}", ":3:", "stores nothing"},
		{"steps:\n  - outage: {before: {verb: get}, for: 0s}", ":3:", "above zero"},
		{"steps:\n  - outage: {before: {service: cloud}, for: 1s}", ":3:", "use fail"},
		{"steps:\n  - fail: {call: {}, code: 500, times: 0}", ":3:", "counts from 1"},
		{"steps:\n  - delete: {objects: pods, count: 0}", ":3:", "leave it out to delete all"},
		{"steps:\n  - stopKubelet: {node: a, for: 0s}", ":3:", "leave it out to stop it for good"},
		{"pods:\n  - {startAfter: 0s}", ":3:", "startAfter must be above zero"},
		{"limits:\n  calls: 0", ":3:", "calls must be above zero"},
		{"settle: {quiet: 0m}", ":2:", "quiet must be above zero"},
		{"steps:\n  - delete: {objects: pods, selector: 'a b'}", ":3:", "kubectl -l"},
		{"steps:\n  - delete: {object: pod/a, count: 1}", ":3:", "go with objects"},
		{"controllers: [web]\nsteps:\n  - crash: {controller: wbe}", ":4:", `try "web"`},
		{"steps: []\nname: x\nsteps: []", ":4:", "first given on line 2"},
		{"objects:\n  - apiVersion: v1\n    kind: Node\n    metadata:\n      name: a\n      labels: {drain: true}", ":7:", `write "true"`},
		{"steps:\n  - patch: {object: node/a, merge: {metadata: {labels: {v: 1.10}}}}", ":3:", `write "1.10"`},
		{"objects:\n  - file: missing/*.yaml", ":3:", "no file matches"},
		{"objects:\n  - {module: example.invalid/none, file: a.yaml}", ":3:", "require it in go.mod"},
		{"name:\u00a0x\nsteps: []", ":2:", "no-break space"},
		{"steps: []\n```", ":3:", "code fence"},
		{"steps:\n\t- settle", ":3:", "not tabs"},
		{"x-a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), ":2:", "limit of 200 levels"},
		{aliasBomb(), "", "aliases expand past the limit"},
	} {
		_, err := scenarios.Parse([]byte("version: 1\n"+c.text), "s.yaml")
		if err == nil || !strings.HasPrefix(err.Error(), "s.yaml"+c.place) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.60q: got %v, want s.yaml%s and %q", c.text, err, c.place, c.says)
		}
	}
	if _, err := loadFiles("s.yaml", "newKey: 1\nversion: 3"); err == nil || !strings.Contains(err.Error(), "format version 3") {
		t.Errorf("a newer format: %v", err)
	}
	if _, err := loadFiles("s.json", "{\"version\": 1,\n\"steps\": [\"settle\",\n\n{\"wait\":\n30}\n]}"); err == nil || !strings.HasPrefix(err.Error(), "s.json:5: wait") {
		t.Errorf("a mistake in JSON: %v", err)
	}
	if _, err := loadFiles("s.yaml", nodeA); !errors.Is(err, scenarios.ErrNotScenario) {
		t.Errorf("a manifest: %v", err)
	}
}

func TestAnOversizedFileIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.yaml")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 1<<30+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := scenarios.Load(path); err == nil || !strings.Contains(err.Error(), "limit of 1 GiB") {
		t.Errorf("got %v", err)
	}
}

func TestManifestsCanComeFromAModule(t *testing.T) {
	sc, err := scenarios.Parse([]byte("version: 1\nobjects: [{module: sigs.k8s.io/controller-runtime, file: pkg/envtest/testdata/examplecrd.yaml}]"), "s.yaml")
	if err != nil || sc.Objects[0].Fields["kind"] != "CustomResourceDefinition" {
		t.Errorf("got %v, %v", sc, err)
	}
}

// A loaded scenario must survive both of the forms in which it is stored.
func checkRoundTrips(t *testing.T, sc *scenarios.Scenario) {
	t.Helper()
	for _, write := range []func() ([]byte, error){sc.YAML, sc.Clone().MarshalJSON} {
		data, err := write()
		if err != nil {
			t.Fatal(err)
		}
		again, err := scenarios.Parse(data, sc.Path)
		if err != nil {
			t.Fatalf("%v in:\n%s", err, data)
		}
		if diff := cmp.Diff(sc, again, ignorePlaces); diff != "" {
			t.Fatalf("%s in:\n%s", diff, data)
		}
	}
}

func stored(t testing.TB) []string {
	paths, err := filepath.Glob("catalog/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no catalogue: %v", err)
	}
	return append(paths, "testdata/format-1.yaml")
}

func read(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFormat1OpensWhole(t *testing.T) { opensWhole(t, "testdata/format-1.yaml") }

func TestFormat2OpensWhole(t *testing.T) { opensWhole(t, "testdata/format-2.yaml") }

func opensWhole(t *testing.T, path string) {
	sc, err := scenarios.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	written, err := sc.YAML()
	var want, got any
	if err := errors.Join(err, yaml.Unmarshal(read(t, sc.Path), &want), yaml.Unmarshal(written, &got)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSetChangesOnlyItsOwnCopy(t *testing.T) {
	sc, err := loadFiles("s.yaml", "version: 1\ncontrollers: [{name: web, config: {retry: {limit: 1}, old: x}}]")
	if err != nil {
		t.Fatal(err)
	}
	changed := sc.Clone()
	if err := errors.Join(changed.Set("web.retry.limit=3"), changed.Set(`web.tag="3"`), changed.Set("web.old=null")); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(scenarios.Fields{"retry": scenarios.Fields{"limit": int64(3)}, "tag": "3"}, changed.Controllers[0].Config); diff != "" {
		t.Error(diff)
	}
	if got := fmt.Sprint(sc.Controllers[0].Config); got != "map[old:x retry:map[limit:1]]" {
		t.Errorf("the original became %s", got)
	}
	if err := sc.Set("wbe.k=v"); !errors.Is(err, scenarios.ErrNoSuchController) {
		t.Errorf("got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, path := range stored(f) {
		sc, err := scenarios.Load(path)
		if err != nil {
			f.Fatal(err)
		}
		whole, err := sc.YAML()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(whole))
	}
	f.Add(clean)
	f.Add(head + "---\n" + nodeA)
	f.Add(`{"version": 1, "objects": [` + jsonA + "]}")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "module") {
			t.Skip("it would start the go command")
		}
		if sc, err := loadFiles("s.yaml", text); err == nil {
			checkRoundTrips(t, sc)
		} else if !strings.HasPrefix(err.Error(), "s.yaml:") {
			t.Errorf("the error has no place: %v", err)
		}
	})
}
