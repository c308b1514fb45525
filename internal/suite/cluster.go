package suite

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/reconsim/reconsim/internal/checks"
	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/clients"
	"github.com/reconsim/reconsim/internal/steps"
	"github.com/reconsim/reconsim/internal/suite/controlplane"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
)

// Cluster is one environment of a suite. It implements [controlplane.Cluster].
type Cluster struct {
	suite    *Suite
	number   int
	scenario *scenarios.Scenario
	live     *engine.Live
	plane    *controlplane.Plane
	// unhosted stands for the controllers and informers that no hosted manager runs.
	unhosted atomic.Pointer[engine.Process]

	// These are the scheduler's. specStart counts the events before the present spec.
	judge     judge
	specStart int
	closed    bool
}

// Open returns a new, empty cluster.
func (s *Suite) Open(settings controlplane.Settings) (_ *Cluster, err error) {
	sc := s.Cluster.Clone()
	sc.Version, sc.Name, sc.ManagedFields = scenarios.LatestFormatVersion, s.Name, true
	sc.Authorization = &scenarios.Authorization{StoreDefaultRoles: true, OwnerReferences: settings.OwnerReferences}
	c := &Cluster{suite: s, scenario: sc}
	s.session.Do(func() {
		c.live, err = s.session.Open(engine.LiveConfig{
			Scenario: sc, Shuffle: s.chance(), FindWebhook: controlplane.FindWebhook,
			NewPlayer: func(cluster engine.Cluster) engine.Player { return steps.NewPlayer(sc, cluster) },
			NewJudge: func(state *replay.State) engine.Judge {
				c.judge.Set = checks.NewSet(sc, s.session.Start(), state)
				return &c.judge
			},
		})
		if err != nil {
			return
		}
		s.opened++
		c.number, s.clusters = s.opened, append(s.clusters, c)
		if s.spec != nil {
			s.spec.enter(c)
		}
	})
	return c, err
}

// Serving returns the suite's cluster that a config leads to, or nil.
func (s *Suite) Serving(config *rest.Config) (found *Cluster) {
	s.session.Do(func() {
		serves := func(c *Cluster) bool { return !c.closed && config != nil && c.plane.Serves(config) }
		if i := slices.IndexFunc(s.clusters, serves); i >= 0 {
			found = s.clusters[i]
		}
	})
	return found
}

// Listen implements [controlplane.Cluster].
func (c *Cluster) Listen(plane *controlplane.Plane, listener net.Listener) {
	c.plane = plane
	// A client inside the bubble would stop the clock for as long as it kept a connection.
	c.suite.outside(func() { plane.Serve(listener, false) })
}

// Connect implements [controlplane.Cluster]. A socket would stop the clock, so requests are served in memory.
func (c *Cluster) Connect(config *rest.Config) {
	wrap := config.WrapTransport
	config.WrapTransport = func(unused http.RoundTripper) http.RoundTripper {
		if _, connected := unused.(inMemory); connected { // The config has been through here before.
			return unused
		}
		return inMemory{clients.Transport(c.plane.UserOf(unused).At(c.api()))}
	}
	config.Wrap(wrap)
}

type inMemory struct{ http.RoundTripper }

// Stop implements [controlplane.Cluster].
func (c *Cluster) Stop() (err error) {
	c.suite.session.Do(func() { err = c.close() })
	c.suite.outside(func() { err = errors.Join(err, c.plane.Close()) })
	return err
}

func (c *Cluster) close() error {
	if c.closed {
		return nil
	}
	c.closed = true
	c.live.Close()
	_, err := c.save(c.suite.Name, nil)
	return err
}

// api also finds the calls of controllers that are not hosted, so that they can be seen and faulted.
type api struct {
	engine.LiveAPI
	cluster *Cluster
}

func (c *Cluster) api() api { return api{c.live.API(), c} }

func (a api) Call(ctx context.Context, req *apiserver.Request) (*apiserver.Response, error) {
	isInformer := req.Verb == apiserver.Watch && req.List.AllowWatchBookmarks && req.List.TimeoutSeconds != nil
	if (isInformer || controller.ReconcileIDFromContext(ctx) != "") && a.Caller(ctx) == nil {
		if p := a.cluster.unhostedProcess(); p != nil {
			ctx = p.Claim(ctx)
		}
	}
	return a.LiveAPI.Call(ctx, req)
}

func (c *Cluster) unhostedProcess() *engine.Process {
	if c.unhosted.Load() == nil {
		c.suite.session.Do(func() {
			if c.unhosted.Load() == nil && !c.closed {
				c.unhosted.Store(c.live.Launch("controller", engine.Program{Run: once(func(ctx context.Context, _ *engine.Process) {
					<-ctx.Done()
				})}))
			}
		})
	}
	return c.unhosted.Load()
}
