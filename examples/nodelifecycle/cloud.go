package nodelifecycle

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	cloudprovider "k8s.io/cloud-provider"

	"github.com/reconsim/reconsim/sim"
)

// cloud is a fake whose calls are in the log, so that scenarios and the search can fail and delay them.
type cloud struct {
	cloudprovider.Interface // the controller calls nothing else

	env sim.Env
	// config says, by node, whether its instance is running or stopped. Any other has been terminated.
	config struct{ Instances map[string]string }
}

type instances struct {
	cloudprovider.InstancesV2
	cloud *cloud
}

func (c *cloud) Instances() (cloudprovider.Instances, bool)     { return nil, false }
func (c *cloud) InstancesV2() (cloudprovider.InstancesV2, bool) { return instances{cloud: c}, true }

func (i instances) InstanceExists(ctx context.Context, node *corev1.Node) (bool, error) {
	state, err := i.cloud.describe(ctx, node.Name)
	return state != "", err
}

func (i instances) InstanceShutdown(ctx context.Context, node *corev1.Node) (bool, error) {
	state, err := i.cloud.describe(ctx, node.Name)
	return state == "stopped", err
}

func (c *cloud) describe(ctx context.Context, name string) (state string, err error) {
	err = c.env.Call(ctx, sim.ServiceCall{Service: "cloud", Verb: "get", Resource: "instances", Name: name}, func() error {
		state = c.config.Instances[name]
		return nil
	})
	return state, err
}
