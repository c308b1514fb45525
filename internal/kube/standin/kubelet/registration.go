package kubelet

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

const (
	kubeletVersion = "v1.34.3"
	kubeletPort    = 10250
)

// Registration is the stand-in for what a kubelet says of its machine: labels, addresses and versions.
// It adds only what a Node lacks. Its keys are the nodes' names.
type Registration struct{ actor.Client }

// NewRegistration returns the stand-in.
func NewRegistration(client actor.Client) Registration { return Registration{client} }

// Complete implements [actor.Completer].
func (Registration) Complete(obj kinds.Object) {
	if node, ok := obj.(*corev1.Node); ok {
		node.Labels = usualLabels(node)
		describeMachine(node)
	}
}

func registered(node *corev1.Node) bool { return node.Status.NodeInfo.KubeletVersion != "" }

// usualLabels returns a node's labels with the missing ones added. A kubelet sets its host name only once.
func usualLabels(node *corev1.Node) map[string]string {
	info := &node.Status.NodeInfo
	os := cmp.Or(node.Labels[corev1.LabelOSStable], info.OperatingSystem, "linux")
	arch := cmp.Or(node.Labels[corev1.LabelArchStable], info.Architecture, "amd64")
	labels := map[string]string{
		corev1.LabelOSStable: os, "beta.kubernetes.io/os": os,
		corev1.LabelArchStable: arch, "beta.kubernetes.io/arch": arch,
	}
	if len(node.Name) <= validation.LabelValueMaxLength && (!registered(node) || len(node.Status.Addresses) == 0) {
		labels[corev1.LabelHostname] = node.Name
	}
	maps.Copy(labels, node.Labels)
	return labels
}

func describeMachine(node *corev1.Node) {
	status, info := &node.Status, &node.Status.NodeInfo
	if len(status.Addresses) == 0 {
		status.Addresses = []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: hostIP(node)}, {Type: corev1.NodeHostName, Address: node.Name},
		}
	}
	status.DaemonEndpoints.KubeletEndpoint.Port = cmp.Or(status.DaemonEndpoints.KubeletEndpoint.Port, kubeletPort)
	info.KubeletVersion = cmp.Or(info.KubeletVersion, kubeletVersion)
	info.OperatingSystem = cmp.Or(info.OperatingSystem, node.Labels[corev1.LabelOSStable])
	info.Architecture = cmp.Or(info.Architecture, node.Labels[corev1.LabelArchStable])
}

// Observe implements [actor.Actor].
func (r Registration) Observe(change apiserver.Change) {
	if _, node := actor.Sides[*corev1.Node](change); node != nil {
		_, hasOS := node.Labels[corev1.LabelOSStable]
		_, hasArch := node.Labels[corev1.LabelArchStable]
		if !hasOS || !hasArch || !registered(node) || len(node.Status.Addresses) == 0 {
			r.Wake(node.Name)
		}
	}
}

// KubeletChanged implements [actor.KubeletWatcher].
func (r Registration) KubeletChanged(node string) { r.Wake(node) }

// Turn implements [actor.Actor].
func (r Registration) Turn(name string) error {
	node := r.Node(name)
	if _, stopped := r.Stopped[name]; stopped || node == nil {
		return nil
	}
	next := node.DeepCopy()
	if next.Labels = usualLabels(node); len(next.Labels) > len(node.Labels) {
		return r.Update(actor.Nodes, next)
	}
	if registered(node) && len(node.Status.Addresses) > 0 {
		return nil
	}
	describeMachine(next)
	return r.UpdateStatus(actor.Nodes, next)
}
