package controlplane

import (
	"math/rand/v2"
	"net"
	"net/http"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/clients"
)

// onRealClock is an API server alone, which clients and webhooks reach over real connections.
type onRealClock struct {
	backend  *apiserver.Direct
	webhooks *webhookClient
	plane    *Plane
}

var serving sync.Map

// AnyOnRealClock reports whether a cluster on the real clock is being served.
func AnyOnRealClock() bool {
	for range serving.Range {
		return true
	}
	return false
}

// OnRealClock returns an empty cluster. notModelled is told of each request that needs what the simulator lacks.
func OnRealClock(settings Settings, notModelled func(what string)) (Cluster, error) {
	webhooks := &webhookClient{}
	webhooks.server = apiserver.New(apiserver.Options{
		Seed: rand.Int64(), ManagedFields: true, StoreDefaultRoles: true, NoControllers: true,
		OwnerReferencePermissions: settings.OwnerReferences, Webhooks: webhooks,
	})
	if _, err := webhooks.server.Load(nil); err != nil {
		return nil, err
	}
	backend := apiserver.NewDirect(webhooks.server)
	backend.Slow, backend.OnNotModelled = true, notModelled
	return &onRealClock{backend: backend, webhooks: webhooks}, nil
}

func (c *onRealClock) Listen(plane *Plane, listener net.Listener) {
	c.plane = plane
	serving.Store(c, true)
	plane.Serve(listener, true)
}

func (c *onRealClock) Handler(user *User) http.Handler { return clients.Handler(user.At(c.backend)) }

func (c *onRealClock) Connect(*rest.Config) {}

func (c *onRealClock) Stop() error {
	serving.Delete(c)
	defer c.webhooks.hangUp()
	return c.plane.Close()
}
