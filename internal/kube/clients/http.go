package clients

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// answer returns an error only if the backend gave no answer.
func (d httpDoor) answer(r *http.Request) (*reply, error) {
	if refusal := d.authorize(r); refusal != nil {
		return plainFormat(r).refusal(refusal), nil
	}
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		return d.resource(r, schema.GroupVersion{Version: parts[1]}, parts[2:])
	case parts[0] == "apis" && len(parts) > 3:
		return d.resource(r, schema.GroupVersion{Group: parts[1], Version: parts[2]}, parts[3:])
	}
	if err := dial(d.backend); err != nil {
		return nil, err
	}
	return d.describe(r, parts), nil
}

// resource answers a request for objects. The path is what follows the version.
func (d httpDoor) resource(r *http.Request, gv schema.GroupVersion, path []string) (*reply, error) {
	req, refusal := d.locate(r, gv, path)
	if refusal != nil {
		if refusal.ErrStatus.Code == http.StatusNotFound && refusal.ErrStatus.Details.Name == "" {
			return pathNotFound(r, gv.Group), nil
		}
		return plainFormat(r).refusal(refusal), nil
	}
	if d.passesOn(req) {
		return d.connect(r, req), nil
	}
	out, refusal := negotiate(r, req)
	if refusal != nil {
		return plainFormat(r).refusal(refusal), nil
	}
	warnings, refusal := readRequest(r, req)
	if refusal != nil {
		return out.refusal(refusal), nil
	}
	resp, err := d.backend.Call(r.Context(), req)
	if err != nil {
		return nil, err
	}
	out.now = clockOf(d.backend)
	var rep *reply
	switch {
	case resp.Err != nil:
		rep = out.refusal(resp.Err)
	case req.Verb == apiserver.Watch:
		rep = out.watch(r.Context(), resp.Stream)
	case req.Verb == apiserver.List || req.Verb == apiserver.DeleteCollection:
		rep = out.list(resp)
	default:
		rep = out.object(resp.Code, resp.Object)
	}
	for _, text := range slices.Concat(warnings, resp.Warnings) {
		if header, err := utilnet.NewWarningHeader(299, "", text); err == nil && !slices.Contains(rep.header["Warning"], header) {
			rep.header.Add("Warning", header)
		}
	}
	return rep, nil
}

// locate reads the verb and the object's address from the method and the path.
func (d httpDoor) locate(r *http.Request, gv schema.GroupVersion, path []string) (*apiserver.Request, *apierrors.StatusError) {
	req := &apiserver.Request{UserAgent: r.UserAgent(), Credentials: credentialsOf(r.Header)}
	watchPath := path[0] == "watch" && len(path) > 1
	if watchPath {
		path = path[1:]
	}
	if len(path) > 2 && path[0] == "namespaces" && path[2] != "status" && path[2] != "finalize" {
		req.Namespace, path = path[1], path[2:]
	}
	var refusal *apierrors.StatusError
	if req.Kind, refusal = kindAt(d.backend, gv.WithResource(path[0])); refusal != nil {
		return nil, refusal
	}
	if len(path) > 1 {
		req.Name = path[1]
	}
	if len(path) > 2 {
		req.Subresource = path[2]
	}
	if len(path) > 3 && req.Subresource != "proxy" {
		return nil, noSuchPath()
	}
	if req.Kind.Custom && req.Subresource != "" && !slices.Contains(req.Kind.Subresources, req.Subresource) {
		return nil, apierrors.NewNotFound(req.Kind.GVR().GroupResource(), req.Name)
	}
	req.Verb = verbOf(r, req.Name != "")
	if req.Kind.Custom && req.Verb == apiserver.Create && req.Subresource == "" {
		req.Name = "" // the real server ignores it
	}
	if d.passesOn(req) {
		return req, nil
	}
	if refusal := route(d.backend, req); refusal != nil {
		return nil, refusal
	}
	if req.Verb == apiserver.List || watchPath || req.Verb == apiserver.DeleteCollection {
		if refusal := readQuery(r, &req.List); refusal != nil {
			return nil, refusal
		}
	}
	if watchPath && r.Method != http.MethodGet {
		return nil, noSuchMethod(req)
	}
	if watchPath || req.Verb == apiserver.List && req.List.Watch {
		if req.Name != "" {
			req.List.FieldSelector, req.Name = fields.OneTermEqualSelector("metadata.name", req.Name).String(), ""
		}
		req.Verb, req.List.Watch = apiserver.Watch, true
	}
	return req, nil
}

func verbOf(r *http.Request, named bool) apiserver.Verb {
	switch r.Method {
	case http.MethodGet, "":
		if named {
			return apiserver.Get
		}
		return apiserver.List
	case http.MethodDelete:
		if named {
			return apiserver.Delete
		}
		return apiserver.DeleteCollection
	case http.MethodPost:
		return apiserver.Create
	case http.MethodPut:
		return apiserver.Update
	case http.MethodPatch:
		return apiserver.Patch
	}
	return ""
}

// pathNotFound is a Status only under a built-in group: elsewhere the real server falls through to net/http.
func pathNotFound(r *http.Request, group string) *reply {
	if slices.ContainsFunc(kinds.Builtin().All(), func(k *kinds.Kind) bool { return k.GVK.Group == group }) {
		return plainFormat(r).refusal(noSuchPath())
	}
	return pageNotFound()
}

func pageNotFound() *reply { return text(http.StatusNotFound, "404 page not found\n") }

func text(code int, body string) *reply {
	return newReply(code, "text/plain; charset=utf-8", []byte(body))
}

func (f *format) refusal(refusal *apierrors.StatusError) *reply {
	status := refusal.ErrStatus
	status.APIVersion, status.Kind = "v1", "Status"
	rep := f.encoded(int(status.Code), &status)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		rep.header.Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	return rep
}
