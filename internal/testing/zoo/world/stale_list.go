package world

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// uncached is a client whose Get asks the API server.
type uncached struct {
	client.Client
	live client.Reader
}

func (c uncached) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.live.Get(ctx, key, obj, opts...)
}

// setUpLongGoneOwner runs a monitored App.
func setUpLongGoneOwner(mgr ctrl.Manager, b base) error {
	frame := b
	// The bug: after a restart the cache may show an App that went long ago, as it was being deleted.
	// Its clean-up goes by name, and so takes the target of the App that has that name now.
	if !b.Buggy {
		frame.Client = uncached{b.Client, b.live}
	}
	return monitoredApps(mgr).Complete(serve(frame, b.deployMonitored, b.removeTarget))
}
