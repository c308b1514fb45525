// Package world is the part of the zoo whose bugs need no fault, only something that users do every day:
// they delete a child, leave a field out, relabel a node, pick a long name.
//
// The setting buggy switches a controller's bug on. Each controller has two scenarios of its name. The one in
// the folder scenarios is the happy path that its author would write, and passes with the bug. The one in
// hinted is the least script that shows the bug, and the search must not need it. A controller that has the
// mechanism of a public report names it. Nothing in the search or the checks knows of them.
package world

import (
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/reconsim/reconsim/sim"
)

// Options registers every controller of the package.
func Options() []sim.Option {
	return []sim.Option{
		register("cache-mutated", setUpCacheMutated),
		register("foreign-secret-taken", setUpForeignSecretTaken),
		register("long-name", setUpLongName),
		register("pod-stays-terminating", setUpPodStaysTerminating),
		register("rbac-lacks-delete", setUpRBACLacksDelete),
		register("relabelled-keeps-taint", setUpRelabelledKeepsTaint),
		register("removed-field-stays", setUpRemovedFieldStays),
		register("webhook-loop", setUpWebhookLoop),
		register("request-defaulter", setUpRequestDefaulter), // someone else's webhook
	}
}

type settings struct {
	Buggy bool `json:"buggy"`
}

func register(name string, setUp func(ctrl.Manager, base) error) sim.Option {
	return sim.Manager(name, func(mgr ctrl.Manager) error {
		addToScheme(mgr.GetScheme())
		b := base{Client: mgr.GetClient(), live: mgr.GetAPIReader()}
		if err := sim.EnvOf(mgr).Settings(&b.settings); err != nil {
			return err
		}
		return setUp(mgr, b)
	})
}
