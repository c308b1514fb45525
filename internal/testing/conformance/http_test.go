package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/rest"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

var methods = map[string]string{
	"get": http.MethodGet, "list": http.MethodGet, "watch": http.MethodGet, "create": http.MethodPost,
	"update": http.MethodPut, "patch": http.MethodPatch, "delete": http.MethodDelete, "deletecollection": http.MethodDelete,
}

func (r request) url() string {
	path := "/apis/" + r.kind.GVK.GroupVersion().String()
	if r.kind.GVK.Group == "" {
		path = "/api/v1"
	}
	if r.namespace != "" {
		path += "/namespaces/" + r.namespace
	}
	query := url.Values{}
	if maps.Copy(query, r.query); r.verb == "watch" {
		query.Set("watch", "true")
	}
	return strings.TrimRight(path+"/"+r.kind.Plural+"/"+r.name+"/"+r.subresource, "/") + "?" + query.Encode()
}

// overHTTP sends each request once, with no client library between. In protobuf it can say only what has a Go type.
func overHTTP(config *rest.Config, inProtobuf bool) sender {
	admin, anonymous := must(rest.HTTPClientFor(config)), rest.CopyConfig(config)
	anonymous.CertData, anonymous.KeyData = nil, nil // A certificate would win over a token.
	bearer := must(rest.HTTPClientFor(anonymous))
	codec := protobuf.NewSerializer(kinds.Scheme(), kinds.Scheme())
	return func(ctx context.Context, r request) (reply, bool) {
		body, contentType, accept := r.body, cmp.Or(string(r.patchType), runtime.ContentTypeJSON), runtime.ContentTypeJSON
		if r.as != "" {
			accept += ";g=meta.k8s.io;v=v1;as=" + r.as
		}
		if inProtobuf {
			sent, ok := r.object()
			if !ok || r.kind.Custom || r.as != "" || r.verb == "watch" {
				return reply{}, false
			}
			if accept = runtime.ContentTypeProtobuf; sent != nil {
				body, contentType = must(runtime.Encode(codec, sent)), accept
			}
		}
		req := must(http.NewRequestWithContext(ctx, methods[r.verb], strings.TrimSuffix(config.Host, "/")+r.url(), bytes.NewReader(body)))
		req.Header = http.Header{"Content-Type": {contentType}, "Accept": {accept}}
		maps.Copy(req.Header, r.credentials)
		client := admin
		if r.credentials.Get("Authorization") != "" {
			client = bearer
		}
		resp, err := client.Do(req)
		if err != nil {
			return replyOf(nil, err), true
		}
		got := reply{code: resp.StatusCode, retryAfter: resp.Header.Get("Retry-After"), warnings: resp.Header.Values("Warning")}
		if r.verb == "watch" && got.code == http.StatusOK {
			got.events = eventsIn(ctx, resp.Body)
			return got, true
		}
		defer resp.Body.Close()
		if got.body = must(io.ReadAll(resp.Body)); resp.Header.Get("Content-Type") == runtime.ContentTypeProtobuf {
			got.body = must(json.Marshal(must(runtime.Decode(codec, got.body))))
		}
		return got, true
	}
}

func eventsIn(ctx context.Context, body io.ReadCloser) <-chan json.RawMessage {
	in := json.NewDecoder(body)
	return relay(ctx, func() { body.Close() }, func() (event json.RawMessage, ok bool) {
		err := in.Decode(&event)
		return event, err == nil
	})
}

// relay passes on a watch's events until it or the script ends.
func relay(ctx context.Context, stop func(), next func() (json.RawMessage, bool)) <-chan json.RawMessage {
	events := make(chan json.RawMessage)
	context.AfterFunc(ctx, stop)
	go func() {
		defer close(events)
		for event, ok := next(); ok; event, ok = next() {
			select {
			case events <- event:
			case <-ctx.Done():
				return
			}
		}
	}()
	return events
}
