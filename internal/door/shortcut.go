package door

import (
	"context"
	"net/http"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/apiserver"
)

// ShortenWrites returns c with its writes of built-in Go types sent straight to the backend, as [Client] sends them.
// c must have been made with default options, on httpClient. If that is given another transport, all goes through it again.
func ShortenWrites(backend apiserver.Backend, c client.Client, httpClient *http.Client) client.Client {
	return &shortWriter{
		Client: c, short: newTypedCalls(backend, c.Scheme(), func() client.Client { return c }),
		httpClient: httpClient, transport: httpClient.Transport,
	}
}

type shortWriter struct {
	client.Client
	short      *typedCalls
	httpClient *http.Client
	transport  http.RoundTripper
}

// plainWriter is the part of a client that has a short cut.
type plainWriter interface {
	Create(context.Context, client.Object, ...client.CreateOption) error
	Update(context.Context, client.Object, ...client.UpdateOption) error
	Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error
	Delete(context.Context, client.Object, ...client.DeleteOption) error
}

func (w *shortWriter) writer() plainWriter {
	if w.httpClient.Transport != w.transport {
		return w.Client
	}
	return w.short
}

func (w *shortWriter) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	return w.writer().Create(ctx, obj, opts...)
}

func (w *shortWriter) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return w.writer().Update(ctx, obj, opts...)
}

func (w *shortWriter) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return w.writer().Patch(ctx, obj, patch, opts...)
}

func (w *shortWriter) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return w.writer().Delete(ctx, obj, opts...)
}

// ShortenWatches returns an informer's source with the events of a built-in Go type copied, not encoded and decoded.
// Each watch is still opened through [Transport], so its options and refusals are those of the client's own request.
func ShortenWatches(source toolscache.ListerWatcher, example runtime.Object) toolscache.ListerWatcher {
	if builtinTypes()[reflect.TypeOf(example)] == nil {
		return source
	}
	overHTTP := toolscache.ToListerWatcherWithContext(source)
	return &toolscache.ListWatch{
		ListWithContextFunc: overHTTP.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			var stream apiserver.Stream
			watcher, err := overHTTP.WatchWithContext(context.WithValue(ctx, streamTaker{}, &stream), options)
			switch {
			case stream == nil:
				return watcher, err
			case err != nil:
				stream.Stop()
				return nil, err
			}
			watcher.Stop()
			return newChannelWatch(ctx, stream, 0), nil
		},
	}
}

// streamTaker is the context key of a place for a watch's stream. The response then has an empty body.
type streamTaker struct{}
