// Package descheduler runs the descheduler's main loop.
package descheduler

import (
	"context"
	"time"

	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/descheduler/cmd/descheduler/app/options"
	"sigs.k8s.io/descheduler/pkg/descheduler"
	"sigs.k8s.io/descheduler/pkg/features"
	"sigs.k8s.io/descheduler/pkg/framework/pluginregistry"

	"github.com/reconsim/reconsim/sim"
)

func init() { descheduler.SetupPlugins() }

// Run reads the policy file that the scenario names, and applies it every five minutes.
func Run(ctx context.Context, env sim.Env) error {
	var config struct{ Policy string }
	if err := env.Settings(&config); err != nil {
		return err
	}
	server := &options.DeschedulerServer{Client: kubernetes.NewForConfigOrDie(env.Config()), DefaultFeatureGates: features.DefaultMutableFeatureGate}
	server.DeschedulingInterval = 5 * time.Minute
	policy, err := descheduler.LoadPolicyConfig(config.Policy, server.Client, pluginregistry.PluginRegistry)
	if err != nil {
		return err
	}
	return descheduler.RunDeschedulerStrategies(ctx, server, policy, "policy/v1")
}
