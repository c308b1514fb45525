// Package nodelifecycle runs cloud-provider's node lifecycle controller over a fake cloud.
package nodelifecycle

import (
	"context"
	"time"

	"k8s.io/client-go/informers"
	"k8s.io/cloud-provider/controllers/nodelifecycle"
	metrics "k8s.io/component-base/metrics/prometheus/controllers"

	"github.com/reconsim/reconsim/sim"
)

// Run looks at the nodes once a minute. It uses the fake clientset, as a unit test of this controller would.
func Run(ctx context.Context, env sim.Env) error {
	cloud := &cloud{env: env}
	if err := env.Settings(&cloud.config); err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(env.Clientset(), 0)
	controller, err := nodelifecycle.NewCloudNodeLifecycleController(factory.Core().V1().Nodes(), env.Clientset(), cloud, time.Minute)
	if err != nil {
		return err
	}
	factory.Start(ctx.Done())
	defer factory.Shutdown()
	controller.Run(ctx, metrics.NewControllerManagerMetrics("example"))
	return nil
}
