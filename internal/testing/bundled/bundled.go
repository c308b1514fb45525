// Package bundled registers the controllers that ship with simrun.
package bundled

import (
	"context"
	"fmt"
	"slices"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/reconsim/reconsim/internal/engine"
	"github.com/reconsim/reconsim/internal/testing/subjects/descheduler"
	"github.com/reconsim/reconsim/internal/testing/subjects/maintenance"
	"github.com/reconsim/reconsim/internal/testing/subjects/provisioner"
	"github.com/reconsim/reconsim/internal/testing/subjects/readiness"
	"github.com/reconsim/reconsim/internal/testing/subjects/volumezone"
	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/sim"
)

// Defects lists the values that each controller takes for its config key "defect".
var Defects = map[string][]string{
	"maintenance": {maintenance.RetryByIdentity, maintenance.DrainErrorIsHard},
	"provisioner": {provisioner.PermanentRetried, provisioner.TerminalFlattened},
	"volumezone":  {volumezone.MissingIsError, volumezone.ErrorIsUnschedulable},
	"descheduler": {descheduler.EvictBeforeCheck},
	"readiness":   {readiness.FailureNotCleared, readiness.SharedSnapshot},
}

// Options registers them all.
func Options() []sim.Option {
	return []sim.Option{
		sim.Manager("maintenance", func(mgr ctrl.Manager) error {
			config := maintenance.DefaultConfig()
			if err := configure(sim.EnvOf(mgr), "maintenance", &config, &config.Defect); err != nil {
				return err
			}
			return maintenance.Setup(mgr, config)
		}),
		sim.Manager("provisioner", func(mgr ctrl.Manager) error {
			var config provisioner.Config
			if err := configure(sim.EnvOf(mgr), "provisioner", &config, &config.Defect); err != nil {
				return err
			}
			return provisioner.Setup(mgr, config)
		}),
		sim.Process("volumezone", func(ctx context.Context, env sim.Env) error {
			scheduler := volumezone.Scheduler{Client: env.Clientset(), Trace: env.Pass}
			if err := configure(env, "volumezone", &scheduler.Config, &scheduler.Defect); err != nil {
				return err
			}
			return scheduler.Run(ctx)
		}),
		sim.Process("descheduler", func(ctx context.Context, env sim.Env) error {
			balancer := descheduler.Descheduler{Config: descheduler.DefaultConfig(), Client: env.Client(), Trace: env.Pass}
			if err := configure(env, "descheduler", &balancer.Config, &balancer.Defect); err != nil {
				return err
			}
			return balancer.Run(ctx)
		}),
		sim.Manager("readiness", func(mgr ctrl.Manager) error {
			var config readiness.Config
			if err := configure(sim.EnvOf(mgr), "readiness", &config, &config.Defect); err != nil {
				return err
			}
			return readiness.Setup(mgr, config)
		}),
	}
}

// configure reads a controller's config, of which defect is a field.
func configure[Config any](env sim.Env, name string, config *Config, defect *string) error {
	if err := env.Settings(config); err != nil {
		return err
	}
	if *defect == "none" {
		*defect = ""
	}
	if *defect != "" && !slices.Contains(Defects[name], *defect) {
		return engine.Invalid(fmt.Errorf("config: unknown defect %q; %s", *defect, words.Suggest(*defect, Defects[name])))
	}
	return nil
}
