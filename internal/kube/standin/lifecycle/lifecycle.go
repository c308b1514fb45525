// Package lifecycle stands in for the node lifecycle controller and for taint eviction.
package lifecycle

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// silenceLimit is how long a kubelet may be silent before its node's state is unknown.
const silenceLimit = 50 * time.Second

// Lifecycle is the stand-in. Its keys are "node" and "namespace/pod".
type Lifecycle struct {
	actor.Client
	zones zones
	// unready holds the nodes that have reported, and are not Ready.
	unready map[string]bool
	// exposed says since when a pod has been on a node with a NoExecute taint.
	exposed map[types.UID]time.Time
}

// New returns the stand-in.
func New(client actor.Client) *Lifecycle {
	return &Lifecycle{Client: client, unready: map[string]bool{}, exposed: map[types.UID]time.Time{}}
}

func unready(node *corev1.Node) bool {
	readiness := actor.NodeReadiness(node)
	return readiness != "" && readiness != corev1.ConditionTrue
}

// Observe implements [actor.Actor].
func (l *Lifecycle) Observe(change apiserver.Change) {
	switch change.Kind.Resource {
	case actor.Nodes:
		before, after := actor.Sides[*corev1.Node](change)
		l.observeNode(change.New.GetName(), before, after)
	case actor.Pods:
		before, after := actor.Sides[*corev1.Pod](change)
		if after == nil {
			delete(l.exposed, before.UID)
		} else if name := after.Spec.NodeName; name != "" && (before == nil || before.Spec.NodeName == "" || before.Generation != after.Generation) {
			if node := l.Node(name); unready(node) || len(evicting(node)) > 0 {
				l.Wake(actor.Key(after))
			}
		}
	}
}

func (l *Lifecycle) observeNode(name string, before, after *corev1.Node) {
	if delete(l.unready, name); unready(after) {
		l.unready[name] = true
	}
	if l.zones.update(before, after) {
		for _, other := range actor.Sorted(l.unready) {
			l.Wake(other)
		}
	}
	if after == nil {
		return
	}
	if _, stopped := l.Stopped[name]; stopped || unready(after) || len(after.Spec.Taints) > 0 || len(taintsDue(after)) > 0 {
		l.Wake(name)
	}
	if was, is := evicting(before), evicting(after); unready(after) && !unready(before) || len(was)+len(is) > 0 && !equality.Semantic.DeepEqual(was, is) {
		for _, pod := range l.Pods.OnNode(name) {
			l.Wake(actor.Key(pod))
		}
	}
}

// KubeletChanged implements [actor.KubeletWatcher].
func (l *Lifecycle) KubeletChanged(node string) { l.Wake(node) }

// Turn implements [actor.Actor].
func (l *Lifecycle) Turn(key string) error {
	if strings.Contains(key, "/") {
		return l.tendPod(key)
	}
	node := l.Node(key)
	if node == nil {
		return nil
	}
	if since, stopped := l.Stopped[key]; stopped && actor.NodeReadiness(node) != corev1.ConditionUnknown && l.Due(key, since.Add(silenceLimit)) {
		return l.UpdateStatus(actor.Nodes, l.silent(node))
	}
	if actor.NodeReadiness(node) == "" { // It keeps the taint that it was admitted with.
		return nil
	}
	return l.retaint(node)
}

func (l *Lifecycle) silent(node *corev1.Node) *corev1.Node {
	node = node.DeepCopy()
	for _, kind := range []corev1.NodeConditionType{corev1.NodeReady, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		next := corev1.NodeCondition{
			Type: kind, Status: corev1.ConditionUnknown, Reason: "NodeStatusNeverUpdated", Message: "Kubelet never posted node status.",
			LastHeartbeatTime: node.CreationTimestamp, LastTransitionTime: l.Stamp(),
		}
		if old := actor.NodeCondition(node, kind); old != nil {
			next.Reason, next.Message, next.LastHeartbeatTime = "NodeStatusUnknown", "Kubelet stopped posting node status.", old.LastHeartbeatTime
		}
		actor.SetNodeCondition(node, next)
	}
	return node
}
