package clients

import (
	"context"
	"net/http"
	"net/url"
	"path"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// dial returns the error of connecting to a backend that is down. It is for requests that clients answer themselves.
func dial(backend apiserver.Backend) error {
	if server, ok := backend.(interface{ Dial() error }); ok {
		return server.Dial()
	}
	return nil
}

// resetRetryAfter is how long client-go waits before it repeats a read whose connection was reset.
const resetRetryAfter = time.Second

var methods = map[apiserver.Verb]string{
	apiserver.Get: "Get", apiserver.List: "Get", apiserver.Watch: "Get", apiserver.Create: "Post",
	apiserver.Update: "Put", apiserver.Patch: "Patch", apiserver.Delete: "Delete", apiserver.DeleteCollection: "Delete",
}

// repeatsAfter reports whether client-go would send a request again after an error. It repeats no write.
func repeatsAfter(req *apiserver.Request, err error) bool {
	return methods[req.Verb] == "Get" && utilnet.IsConnectionReset(err)
}

// transportError wraps an error as net/http's client does.
func transportError(req *apiserver.Request, err error) error {
	gvr, parts := req.Kind.GVR(), []string{"/apis"}
	if gvr.Group == "" {
		parts[0] = "/api"
	}
	if parts = append(parts, gvr.Group, gvr.Version); req.Kind.Namespaced && req.Namespace != "" {
		parts = append(parts, "namespaces", req.Namespace)
	}
	address := path.Join(append(parts, gvr.Resource, req.Name, req.Subresource)...)
	return &url.Error{Op: methods[req.Verb], URL: "https://" + host + address, Err: err}
}

// endedWatch is what client-go gives, with no error, once it has used up its tries to open a watch.
func endedWatch() *apiserver.Response {
	return &apiserver.Response{Code: http.StatusOK, Stream: endedStream{}}
}

type endedStream struct{}

func (endedStream) Next(context.Context) (watch.Event, bool) { return watch.Event{}, false }
func (endedStream) Stop()                                    {}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
