package host

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/reconsim/reconsim/internal/kube/clients"
)

// defaultRenewDeadline is controller-runtime's.
const defaultRenewDeadline = 10 * time.Second

// options returns the user's options, with all that would reach outside the simulation replaced.
func (r *Registration) options(
	ctx context.Context, env *Env, config *rest.Config, options manager.Options,
) (manager.Options, error) {
	for _, change := range r.ManagerOptions {
		change(&options)
	}
	env.scheme = cmp.Or(options.Scheme, env.scheme)
	options.Scheme = env.scheme
	options.Metrics.BindAddress, options.HealthProbeBindAddress, options.PprofBindAddress = "0", "", ""
	options.WebhookServer = &webhookServer{process: env.process, Server: webhook.NewServer(webhook.Options{})}
	if options.Logger.GetSink() == nil {
		options.Logger = env.process.Logger()
	}
	// These two look at whether the user has given a mapper.
	shortenClient(&options, env)
	observeCache(&options, env)
	if options.MapperProvider == nil {
		options.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return clients.Mapper(env.backend), nil }
	}
	if options.BaseContext == nil {
		options.BaseContext = func() context.Context { return context.WithoutCancel(ctx) }
	}
	err := r.fixLeaderElection(&options, env, config)
	return options, err
}

// shortenClient lets a client with default options write without HTTP.
func shortenClient(options *manager.Options, env *Env) {
	if !env.ownClients && options.NewClient == nil && options.MapperProvider == nil && reflect.ValueOf(options.Client).IsZero() {
		options.NewClient = func(config *rest.Config, clientOptions client.Options) (client.Client, error) {
			stock, err := client.New(config, clientOptions)
			if err != nil {
				return nil, err
			}
			return clients.ShortenWrites(env.backend, stock, clients.WireOf(clientOptions.HTTPClient)), nil
		}
	}
}

// observeCache puts an [observedCache] around the manager's own.
func observeCache(options *manager.Options, env *Env) {
	seesAll := !env.ownClients && options.NewCache == nil && options.MapperProvider == nil && asksForAll(options.Cache)
	newCache := options.NewCache
	if newCache == nil {
		newCache = cache.New
	}
	options.NewCache = func(config *rest.Config, cacheOptions cache.Options) (cache.Cache, error) {
		source := func(stock toolscache.ListerWatcher, _ runtime.Object) toolscache.ListerWatcher { return stock }
		if seesAll {
			wire := clients.WireOf(cacheOptions.HTTPClient)
			source = func(stock toolscache.ListerWatcher, example runtime.Object) toolscache.ListerWatcher {
				return clients.ShortenSource(env.backend, stock, cacheOptions.Scheme, example, wire)
			}
		}
		cacheOptions.NewInformer = informerMaker(cacheOptions, source)
		inner, err := newCache(config, cacheOptions)
		return &observedCache{Cache: inner, env: env, lazy: !cacheOptions.ReaderFailOnMissingInformer}, err
	}
}

// fixLeaderElection takes chance and the host out of a leader election.
func (r *Registration) fixLeaderElection(options *manager.Options, env *Env, config *rest.Config) error {
	// The deadline is set before the retries' ticker, so on a real clock it wins a tie. Here that would be chance.
	options.RenewDeadline = new(ptr.Deref(options.RenewDeadline, defaultRenewDeadline) - time.Microsecond)
	if !options.LeaderElection || options.LeaderElectionResourceLockInterface != nil {
		return nil
	}

	// The stock lock's identity holds the host's name, and its namespace comes from a file in the pod.
	leaderConfig := rest.CopyConfig(config)
	leaderConfig.Timeout = max(options.RenewDeadline.Round(time.Millisecond)/2, time.Second)
	leases, err := coordinationv1.NewForConfig(leaderConfig)
	options.LeaderElectionResourceLockInterface = &restingLock{process: env.process, LeaseLock: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{
			Namespace: cmp.Or(options.LeaderElectionNamespace, env.namespace, metav1.NamespaceDefault),
			Name:      cmp.Or(options.LeaderElectionID, r.Name),
		},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: fmt.Sprintf("%s_%d", r.Name, env.process.Life())},
		Labels:     options.LeaderElectionLabels,
	}}
	return err
}

// asksForAll reports whether a cache's options leave its requests as they are by default.
func asksForAll(options cache.Options) bool {
	options.SyncPeriod, options.DefaultTransform, options.ReaderFailOnMissingInformer = nil, nil, false
	return reflect.ValueOf(options).IsZero()
}
