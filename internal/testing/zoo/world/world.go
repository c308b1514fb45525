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

		register("late-finalizer", setUpLateFinalizer),
		register("cleanup-needs-child", setUpCleanupNeedsChild),
		register("cleanup-creates", setUpCleanupCreates),
		register("held-falls-through", setUpHeldFallsThrough),
		register("remembered-by-name", setUpRememberedByName),
		register("unwatched-child", setUpUnwatchedChild),
		register("edit-unnoticed", setUpEditUnnoticed),
		register("twins-share-account", setUpTwinsShareAccount),
		register("twins-fight", setUpTwinsFight),
		register("rival-entry-lost", setUpRivalEntryLost),
		register("late-node-missed", setUpLateNodeMissed),
		register("no-match-blocks-deletion", setUpNoMatchBlocksDeletion),
		register("backend-not-watched", setUpBackendNotWatched),
		register("late-source-missed", setUpLateSourceMissed),
		register("silent-error-loop", setUpSilentErrorLoop),
		register("ready-too-soon", setUpReadyTooSoon),
		register("ready-on-old-pods", setUpReadyOnOldPods),
		register("change-during-rollout", setUpChangeDuringRollout),
		register("failed-pod-stays", setUpFailedPodStays),
		register("node-loss-is-final", setUpNodeLossIsFinal),
		register("primary-labelled-once", setUpPrimaryLabelledOnce),
		register("nil-field", setUpNilField),
		register("switched-off-stays", setUpSwitchedOffStays),
		register("port-at-bound", setUpPortAtBound),
		register("zero-means-unset", setUpZeroMeansUnset),
		register("long-gone-owner", setUpLongGoneOwner),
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
