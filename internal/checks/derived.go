package checks

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsim/reconsim/replay"
)

// derivedObjects holds the UIDs of what stand-ins make as a record of other objects, or because a time has come.
// How many of those there are tells how long things took, and nothing about a controller.
type derivedObjects map[string]bool

// has must be shown each change, in order.
func (d derivedObjects) has(event *replay.Event, change *replay.Change) bool {
	resource, uid := change.Ref.Resource, uidOf(change.Object)
	if event.StandIn && change.Before == nil {
		owner := metav1.GetControllerOfNoCopy(change.Object.Meta())
		if resource == "endpoints" || resource == "endpointslices.discovery.k8s.io" ||
			owner != nil && (owner.Kind == "CronJob" || d[string(owner.UID)]) {
			d[uid] = true
		}
	}
	return d[uid] || resource == "controllerrevisions.apps"
}
