package clients

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
)

// Client returns controller-runtime's fake client with every call intercepted and sent to the backend.
// The scheme may gain types later.
//
// The common calls on Go types go straight to the backend. The rest
// go through controller-runtime's real client and [Transport], so they cannot differ from it.
func Client(backend apiserver.Backend, scheme *runtime.Scheme) client.WithWatch {
	overHTTP := sync.OnceValue(func() client.WithWatch {
		c, err := client.NewWithWatch(Config(backend), client.Options{Scheme: scheme, Mapper: Mapper(backend)})
		utilruntime.Must(err) // only a bad configuration fails, and this one is fixed
		return c
	})
	c := newTypedCalls(backend, scheme, func() client.Client { return overHTTP() })
	return fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(Mapper(backend)).WithObjectTracker(tracker{c.direct}).
		WithInterceptorFuncs(interceptor.Funcs{
			Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
				return c.Get(ctx, key, obj, opts...)
			},
			Patch: func(ctx context.Context, _ client.WithWatch, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
				return c.Patch(ctx, obj, patch, opts...)
			},
			List: intercept(c.List), Create: intercept(c.Create), Update: intercept(c.Update), Delete: intercept(c.Delete),
			DeleteAllOf: func(ctx context.Context, _ client.WithWatch, obj client.Object, opts ...client.DeleteAllOfOption) error {
				return overHTTP().DeleteAllOf(ctx, obj, opts...)
			},
			Apply: func(ctx context.Context, _ client.WithWatch, obj runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
				return overHTTP().Apply(ctx, obj, opts...)
			},
			Watch: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, opts ...client.ListOption) (watch.Interface, error) {
				return overHTTP().Watch(ctx, list, opts...)
			},
			SubResource: func(_ client.WithWatch, name string) client.SubResourceClient {
				return overHTTP().SubResource(name)
			},
		}).Build()
}

func intercept[Object, Option any](call func(context.Context, Object, ...Option) error) func(context.Context, client.WithWatch, Object, ...Option) error {
	return func(ctx context.Context, _ client.WithWatch, obj Object, opts ...Option) error {
		return call(ctx, obj, opts...)
	}
}
