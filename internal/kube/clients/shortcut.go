package clients

import (
	"cmp"
	"context"
	"net/http"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// Wire is the HTTP client that a short cut stands for. Once that is given another transport, all goes through it again.
type Wire struct {
	client    *http.Client
	transport http.RoundTripper
}

// WireOf notes the transport that a client made from [Config] has now.
func WireOf(client *http.Client) Wire { return Wire{client, client.Transport} }

func (w Wire) tapped() bool { return w.client.Transport != w.transport }

// ShortenWrites returns c with its common writes of Go types sent straight to the backend, as [Client] sends them.
// c must have been made with default options, over wire.
func ShortenWrites(backend apiserver.Backend, c client.Client, wire Wire) client.Client {
	return &shortWriter{c, newTypedCalls(backend, c.Scheme(), func() client.Client { return c }), wire}
}

type shortWriter struct {
	client.Client
	short *typedCalls
	wire  Wire
}

// plainWriter is the part of a client that has a short cut.
type plainWriter interface {
	Create(context.Context, client.Object, ...client.CreateOption) error
	Update(context.Context, client.Object, ...client.UpdateOption) error
	Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error
	Delete(context.Context, client.Object, ...client.DeleteOption) error
}

func (w *shortWriter) writer() plainWriter {
	if w.wire.tapped() {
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

func (w *shortWriter) Status() client.SubResourceWriter { return shortStatus{w.Client.Status(), w} }

type shortStatus struct {
	client.SubResourceWriter
	of *shortWriter
}

func (s shortStatus) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	if options := new(client.SubResourceUpdateOptions).ApplyOptions(opts); options.SubResourceBody == nil && !s.of.wire.tapped() {
		if done, err := s.of.short.update(ctx, "status", obj, &options.UpdateOptions); done {
			return err
		}
	}
	return s.SubResourceWriter.Update(ctx, obj, opts...)
}

func (s shortStatus) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	if options := new(client.SubResourcePatchOptions).ApplyOptions(opts); options.SubResourceBody == nil && !s.of.wire.tapped() {
		if done, err := s.of.short.patch(ctx, "status", obj, patch, &options.PatchOptions); done {
			return err
		}
	}
	return s.SubResourceWriter.Patch(ctx, obj, patch, opts...)
}

// ShortenSource returns an informer's source that watches a Go type, and lists a built-in one, straight from the backend.
// source must ask for every object of the type, with bookmarks, over wire.
func ShortenSource(
	backend apiserver.Backend, source toolscache.ListerWatcher, scheme *runtime.Scheme, example runtime.Object, wire Wire,
) toolscache.ListerWatcher {
	builtin := builtinTypes()[reflect.TypeOf(example)]
	short, overHTTP := direct{backend, rest.WarningLogger{}}, toolscache.ToListerWatcherWithContext(source)
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			if builtin == nil || wire.tapped() {
				return overHTTP.ListWithContext(ctx, options)
			}
			resp, err := short.call(ctx, apiserver.Request{Verb: apiserver.List, Kind: builtin, List: options}, nil)
			if err != nil {
				return nil, err
			}
			return ownList(builtin, resp)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			kind := cmp.Or(builtin, customKindOf(backend, scheme, example))
			if kind == nil || wire.tapped() {
				return overHTTP.WatchWithContext(ctx, options)
			}
			options.Watch, options.AllowWatchBookmarks = true, true
			resp, err := short.call(ctx, apiserver.Request{Verb: apiserver.Watch, Kind: kind, List: options}, nil)
			if err != nil {
				return nil, err
			}
			return newChannelWatch(ctx, resp.Stream, reflect.TypeOf(example), 0), nil
		},
	}
}
