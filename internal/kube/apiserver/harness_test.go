package apiserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/jsonpath"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// cluster is a server with a clock to turn. It fails the test if a stored object is ever changed.
type cluster struct {
	*Server
	t        testing.TB
	clock    time.Time
	watchers []*observer
	encoded  map[kinds.Object]string
}

type observer struct {
	*Watcher
	events []watch.Event
}

func newCluster(t testing.TB, manifests ...string) *cluster {
	return newClusterWith(t, Options{}, manifests...)
}

func newClusterWith(t testing.TB, options Options, manifests ...string) *cluster {
	t.Helper()
	c := &cluster{t: t, clock: time.Date(2030, 1, 1, 0, 0, 0, 5e8, time.UTC), encoded: map[kinds.Object]string{}}
	options.Now = func() time.Time { return c.clock }
	c.Server = New(options)
	changes, err := c.Load(parseAll(t, manifests...))
	if err != nil {
		t.Fatal(err)
	}
	c.observe(changes)
	t.Cleanup(func() {
		for obj, was := range c.encoded {
			if now := encode(obj); now != was {
				t.Errorf("a stored object was changed:\nfrom %s\nto   %s", was, now)
			}
		}
	})
	return c
}

func (c *cluster) observe(changes []Change) {
	for _, change := range changes {
		c.encoded[change.New] = encode(change.New)
		for _, w := range c.watchers {
			if event, ok := w.Translate(change); ok {
				w.events = append(w.events, event)
			}
		}
	}
}

func parse(t testing.TB, manifest string) (fields map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte("---\n"+manifest), &fields); err != nil {
		t.Fatal(err)
	}
	return fields
}

func parseAll(t testing.TB, manifests ...string) (all []map[string]any) {
	t.Helper()
	for _, manifest := range manifests {
		all = append(all, parse(t, manifest))
	}
	return all
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// request addresses "[namespace:]resource[/name[/subresource]]".
func (c *cluster) request(verb Verb, target string, edits ...func(*Request)) *Request {
	c.t.Helper()
	namespace, path, ok := strings.Cut(target, ":")
	if !ok {
		namespace, path = "default", target
	}
	steps := append(strings.Split(path, "/"), "", "")
	req := &Request{Verb: verb, Kind: c.Kinds().Named(steps[0]), Namespace: namespace, Name: steps[1], Subresource: steps[2], UserAgent: "test/1"}
	if req.Kind == nil {
		c.t.Fatalf("%s is not served", steps[0])
	}
	for _, edit := range edits {
		edit(req)
	}
	return req
}

func (c *cluster) send(verb Verb, target string, edits ...func(*Request)) answer {
	c.t.Helper()
	resp := c.Do(c.request(verb, target, edits...))
	c.observe(resp.Changes)
	return answer{resp, c.t}
}

// body sets the request's object from YAML.
func (c *cluster) body(manifest string) func(*Request) {
	return func(req *Request) {
		fields := parse(c.t, manifest)
		model := req.Kind.New()
		if kind, _ := fields["kind"].(string); slices.Contains([]string{"Scale", "Eviction", "Binding"}, kind) {
			for gvk := range kinds.Scheme().AllKnownTypes() {
				if gvk.Kind == kind && gvk.GroupVersion().String() == fields["apiVersion"] {
					obj, _ := kinds.Scheme().New(gvk)
					model = obj.(kinds.Object)
				}
			}
		}
		var err error
		if req.Body, _, err = decodeLike(model, []byte(encode(fields))); err != nil {
			c.t.Fatal(err)
		}
	}
}

func (c *cluster) create(target, manifest string, edits ...func(*Request)) answer {
	c.t.Helper()
	return c.send(Create, target, append(edits, c.body(manifest))...)
}

func (c *cluster) update(target, manifest string, edits ...func(*Request)) answer {
	c.t.Helper()
	return c.send(Update, target, append(edits, c.body(manifest))...)
}

func (c *cluster) patch(target string, kind types.PatchType, patch string, edits ...func(*Request)) answer {
	c.t.Helper()
	data, err := yaml.ToJSON([]byte("---\n" + patch))
	if err != nil {
		c.t.Fatal(err)
	}
	return c.send(Patch, target, append(edits, func(req *Request) { req.PatchType, req.Patch = kind, data })...)
}

func (c *cluster) merge(target, patch string, edits ...func(*Request)) answer {
	c.t.Helper()
	return c.patch(target, types.MergePatchType, patch, edits...)
}

func (c *cluster) applyAs(manager, target, manifest string, edits ...func(*Request)) answer {
	c.t.Helper()
	return c.patch(target, types.ApplyPatchType, manifest, append(edits, as(manager))...)
}

func (c *cluster) watch(target string, edits ...func(*Request)) *observer {
	c.t.Helper()
	watcher := c.send(Watch, target, edits...).ok().Watcher
	w := &observer{watcher, watcher.Initial()}
	c.watchers = append(c.watchers, w)
	return w
}

// saw checks the events since it was last called, as "ADDED a, DELETED b".
func (w *observer) saw(t testing.TB, want string) {
	t.Helper()
	var got []string
	for _, event := range w.events {
		got = append(got, strings.TrimSpace(string(event.Type)+" "+fieldOf(t, event.Object, ".metadata.name")))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("the watch saw %q, want %q", strings.Join(got, ", "), want)
	}
	w.events = nil
}

func as(manager string) func(*Request) { return func(req *Request) { req.FieldManager = manager } }
func dryRun(req *Request)              { req.DryRun = []string{"All"} }
func force(req *Request)               { req.Force = new(true) }
func strict(req *Request)              { req.FieldValidation = "Strict" }

// with sets a request's list and delete options from YAML.
func with(options string) func(*Request) {
	return func(req *Request) {
		for _, into := range []any{&req.List, &req.Delete} {
			if err := yaml.Unmarshal([]byte(options), into); err != nil {
				panic(err)
			}
		}
	}
}

type answer struct {
	*Response
	t testing.TB
}

func (a answer) ok() answer {
	a.t.Helper()
	if a.Err != nil {
		a.t.Fatalf("refused with %d: %v", a.Code, a.Err)
	}
	return a
}

func (a answer) refused(code int, message string) answer {
	a.t.Helper()
	if a.Code != code || a.Err == nil || !strings.Contains(a.Err.Error(), message) {
		a.t.Errorf("got %d %v, want %d with %q", a.Code, a.Err, code, message)
	}
	return a
}

func (a answer) notModelled(what string) {
	a.t.Helper()
	if a.Code != http.StatusNotImplemented || !strings.Contains(a.NotModelled, what) {
		a.t.Errorf("got %d, not modelled %q; want %q", a.Code, a.NotModelled, what)
	}
}

// has checks pairs of a JSONPath and its value.
func (a answer) has(pairs ...string) answer {
	a.t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := a.ok().field(pair[0]); got != pair[1] {
			a.t.Errorf("%s is %q, want %q", pair[0], got, pair[1])
		}
	}
	return a
}

func (a answer) changes(count int) answer {
	a.t.Helper()
	if len(a.Changes) != count {
		a.t.Errorf("made %d changes, want %d", len(a.Changes), count)
	}
	return a
}

func (a answer) warned(want ...string) answer {
	a.t.Helper()
	if !slices.Equal(a.Warnings, want) {
		a.t.Errorf("warned %q, want %q", a.Warnings, want)
	}
	return a
}

func (a answer) lists(want string) answer {
	a.t.Helper()
	if got := namesOf(a.ok().Items); got != want {
		a.t.Errorf("listed %q, want %q", got, want)
	}
	return a
}

func namesOf(objects []kinds.Object) string {
	var names []string
	for _, obj := range objects {
		names = append(names, obj.GetName())
	}
	return strings.Join(names, " ")
}

func (a answer) field(path string) string {
	a.t.Helper()
	return fieldOf(a.t, a.ok().Object, path)
}

func fieldOf(t testing.TB, obj runtime.Object, path string) string {
	t.Helper()
	query := jsonpath.New("").AllowMissingKeys(true)
	var text strings.Builder
	if err := query.Parse("{" + path + "}"); err != nil {
		t.Fatal(err)
	}
	if err := query.Execute(&text, parse(t, encode(obj))); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// These build manifests from the inside of their metadata and spec.

func configMap(metadata, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {%s}, data: {%s}}", metadata, data)
}

func pod(metadata, spec, status string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {%s}, spec: {containers: [{name: main, image: app}], %s}, status: {%s}}", metadata, spec, status)
}

func deployment(metadata, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {%s}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: app}]}}, %s}}`, metadata, spec)
}

const running = "phase: Running, conditions: [{type: Ready, status: 'True'}]"
