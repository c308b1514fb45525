package host

import (
	"context"
	"net/http"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/reconsim/reconsim/internal/engine"
)

// NewSuiteManager is manager.New for a suite's own code: the manager keeps the suite's config, scheme and logger.
func NewSuiteManager(p *engine.Process, config *rest.Config, options manager.Options) (manager.Manager, error) {
	if options.Logger.GetSink() == nil {
		options.Logger = log.Log
	}
	if options.MapperProvider == nil {
		options.MapperProvider = apiutil.NewDynamicRESTMapper
	}
	newCache := options.NewCache
	if newCache == nil {
		newCache = cache.New
	}
	options.NewCache = func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		client := *options.HTTPClient
		client.Transport, options.HTTPClient = claimed{client.Transport, p}, &client
		return newCache(config, options)
	}

	// A controller with requests of its own type keeps its queue, since a suite has no place to name that type.
	r := &Registration{Name: p.Name(), Adopters: []Adopter{func(*hostedManager, fields) bool { return true }}}
	env := &Env{process: p, backend: namedBackend{p}, scheme: scheme.Scheme, ownClients: true}
	hosted, err := r.newManager(context.Background(), env, config, options)
	if err != nil {
		return nil, err
	}
	return hosted, nil
}

// StartedChecker passes without the dial that the stock one makes, since nothing listens.
func (s *webhookServer) StartedChecker() healthz.Checker { return healthz.Ping }

// claimed makes a cache's requests its manager's, although a read by the test may have started the informer.
type claimed struct {
	http.RoundTripper
	process *engine.Process
}

func (c claimed) RoundTrip(r *http.Request) (*http.Response, error) {
	return c.RoundTripper.RoundTrip(r.WithContext(c.process.Claim(r.Context())))
}
