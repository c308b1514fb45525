package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// script is one case: steps that run in order, in a namespace of their own.
type script struct {
	name  string
	steps []string
	// independent is set where no step changes what a later one sees, so that each difference stands alone.
	independent bool
	// base is the object that a step "vary" patches and then creates.
	base []byte
	// managedFields are compared only on request, since they are most of an object's bulk.
	managedFields bool
	// hooked is set if the script needs the webhooks of testdata/webhooks.yaml.
	hooked bool
	// worded is set if messages and warnings are compared too.
	worded bool
}

func writtenCases(t *testing.T, folder string) (scripts []script) {
	for _, file := range must(filepath.Glob("testdata/" + folder + "/*.txt")) {
		topic := strings.TrimSuffix(filepath.Base(file), ".txt")
		for _, line := range linesOf(file) {
			if name, starts := strings.CutPrefix(line, "== "); starts {
				scripts = append(scripts, script{
					name: topic + ": " + name, managedFields: topic == "apply" || topic == "owners", hooked: topic == "webhooks", worded: folder == "worded",
				})
			} else if len(scripts) == 0 {
				t.Fatalf("%s: a step comes before any case", file)
			} else {
				scripts[len(scripts)-1].steps = append(scripts[len(scripts)-1].steps, line)
			}
		}
	}
	return scripts
}

// linesOf leaves out blank lines and comments.
func linesOf(file string) (lines []string) {
	for line := range strings.Lines(string(must(os.ReadFile(file)))) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// must is for the suite's own files and values.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type object = map[string]any

func readYAML[T any](file string) (value T) {
	must(0, yaml.UnmarshalStrict(must(os.ReadFile(file)), &value))
	return value
}

var (
	templates = sync.OnceValue(func() map[string]json.RawMessage {
		return readYAML[map[string]json.RawMessage]("testdata/objects.yaml")
	})
	definitions = sync.OnceValue(func() []object { return readYAML[[]object]("testdata/definitions.yaml") })
)

// kindNamed also takes PLURAL.VERSION.GROUP for a custom kind, whose name is then the plural's singular.
func kindNamed(name string) *kinds.Kind {
	if kind := kinds.Builtin().Named(name); kind != nil {
		return kind
	}
	if !strings.Contains(name, ".") {
		name += "s.v1.example.com"
	}
	gvr, _ := schema.ParseResourceArg(name)
	singular := strings.TrimSuffix(gvr.Resource, "s")
	return &kinds.Kind{
		GVK: gvr.GroupVersion().WithKind(strings.ToUpper(singular[:1]) + singular[1:]), Plural: gvr.Resource,
		Resource: gvr.GroupResource().String(), Namespaced: singular != "planet", Custom: true,
	}
}

// request is a step that is ready to send.
type request struct {
	verb                         string // as RBAC names it
	kind                         *kinds.Kind
	namespace, name, subresource string
	query                        url.Values
	body                         []byte
	patchType                    types.PatchType
	as                           string
	// credentials are the headers of a request that is not the administrator's own.
	credentials http.Header
}

var patchTypes = map[string]types.PatchType{
	"merge": types.MergePatchType, "strategic": types.StrategicMergePatchType, "json": types.JSONPatchType, "apply": types.ApplyYAMLPatchType,
}

var subresourceTypes = map[string]string{
	"eviction": `{"apiVersion":"policy/v1","kind":"Eviction"}`, "binding": `{"apiVersion":"v1","kind":"Binding"}`,
	"scale": `{"apiVersion":"autoscaling/v1","kind":"Scale"}`, "token": `{"apiVersion":"authentication.k8s.io/v1","kind":"TokenRequest"}`,
}

var credentialHeaders = map[string]string{
	"user": "Impersonate-User", "group": "Impersonate-Group", "uid": "Impersonate-Uid", "scope": "Impersonate-Extra-Scope",
}

// takeCredentials moves the parameters that say who is asking into headers.
func takeCredentials(query url.Values, namespace string) http.Header {
	header := http.Header{}
	if query.Has("sa") {
		query.Set("user", "system:serviceaccount:"+namespace+":"+query.Get("sa"))
	}
	if query.Has("token") {
		header.Set("Authorization", "Bearer "+query.Get("token"))
	}
	for parameter, name := range credentialHeaders {
		if query.Has(parameter) {
			header[name] = query[parameter]
		}
		query.Del(parameter)
	}
	query.Del("sa")
	query.Del("token")
	return header
}

// parse builds a step's request. read returns the object that an update starts from, or nil.
func (s script) parse(step, namespace string, read func(request) []byte) request {
	verb, rest, _ := strings.Cut(step, " ")
	address, text, _ := strings.Cut(rest, " ")
	path, query, _ := strings.Cut(address, "?")
	parts := append(strings.Split(path, "/"), "", "")
	r := request{verb: verb, kind: kindNamed(parts[0]), name: parts[1], subresource: parts[2], query: must(url.ParseQuery(query))}
	r.credentials = takeCredentials(r.query, namespace)
	if r.query.Has("in") {
		namespace = strings.TrimPrefix(r.query.Get("in"), "*")
	}
	if r.kind.Namespaced {
		r.namespace = namespace
	}
	r.as = r.query.Get("as")
	r.query.Del("in")
	r.query.Del("as")
	if r.body = []byte(text); text != "" && !json.Valid(r.body) {
		r.body = must(yaml.YAMLToJSON(r.body))
	}

	identity := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q}`, r.kind.GVK.GroupVersion(), r.kind.GVK.Kind)
	template := templates()[r.kind.Resource]
	if own, ok := subresourceTypes[r.subresource]; ok {
		identity, template = []byte(own), nil
	}
	if r.name != "" {
		identity = merged(identity, fmt.Appendf(nil, `{"metadata":{"name":%q}}`, r.name))
	}
	switch verb {
	case "create":
		if r.body = merged(identity, template, r.body); r.subresource == "" {
			r.name = ""
		}
	case "vary":
		r.verb, r.name, r.body = "create", "", merged(identity, must(must(jsonpatch.DecodePatch(r.body)).Apply(bytes.ReplaceAll(s.base, []byte("$ns"), []byte(namespace)))))
	case "post":
		r.verb = "create"
	case "put":
		r.verb, r.body = "update", merged(identity, template, r.body)
	case "update":
		current := read(request{verb: "get", kind: r.kind, namespace: r.namespace, name: r.name, subresource: r.subresource})
		if current == nil {
			current = merged(identity, template)
		}
		r.body = merged(current, r.body)
	case "apply":
		r.body = merged(identity, r.body)
		fallthrough
	case "merge", "strategic", "json":
		r.verb, r.patchType = "patch", patchTypes[verb]
	case "deleteall":
		r.verb = "deletecollection"
	}
	return r
}

func merged(base []byte, patches ...[]byte) []byte {
	for _, patch := range patches {
		if len(patch) > 0 {
			base = must(jsonpatch.MergePatch(base, patch))
		}
	}
	return base
}
