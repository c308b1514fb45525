// Package leaderworkerset sets up LeaderWorkerSet's two reconcilers and their webhooks.
// It writes its leaders' StatefulSet with server-side apply.
package leaderworkerset

import (
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	lwsv1 "sigs.k8s.io/lws/api/leaderworkerset/v1"
	"sigs.k8s.io/lws/pkg/controllers"
	"sigs.k8s.io/lws/pkg/webhooks"
)

// Setup does what LeaderWorkerSet's main does for that kind, with no gang scheduling.
func Setup(mgr ctrl.Manager) error {
	client, scheme, events := mgr.GetClient(), mgr.GetScheme(), mgr.GetEventRecorder("leaderworkerset")
	if err := lwsv1.AddToScheme(scheme); err != nil {
		return err
	}
	return errors.Join(
		controllers.SetupIndexes(mgr.GetFieldIndexer()),
		controllers.NewLeaderWorkerSetReconciler(client, scheme, events).SetupWithManager(mgr),
		controllers.NewPodReconciler(client, scheme, events, nil).SetupWithManager(mgr),
		webhooks.SetupLeaderWorkerSetWebhook(mgr),
		webhooks.NewPodWebhook(nil).Setup(mgr),
	)
}
