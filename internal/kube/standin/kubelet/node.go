package kubelet

import (
	"encoding/binary"
	"hash/crc32"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/apiserver"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

var healthy = []corev1.NodeCondition{
	{Type: corev1.NodeMemoryPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
	{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
	{Type: corev1.NodePIDPressure, Status: corev1.ConditionFalse, Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
	{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status"},
}

// reportNode fills in what is missing or unknown in a node's status, and leaves what a scenario has set.
func (k *Kubelet) reportNode(name string) error {
	node := k.Node(name)
	if _, stopped := k.Stopped[name]; stopped || node == nil {
		return nil
	}
	if readiness := actor.NodeReadiness(node); readiness != "" && readiness != corev1.ConditionUnknown {
		return nil
	}
	node = node.DeepCopy()
	for _, condition := range healthy {
		if old := actor.NodeCondition(node, condition.Type); old == nil || old.Status == corev1.ConditionUnknown {
			condition.LastHeartbeatTime, condition.LastTransitionTime = k.Stamp(), k.Stamp()
			actor.SetNodeCondition(node, condition)
		}
	}
	if len(node.Status.Capacity) == 0 && len(node.Status.Allocatable) == 0 {
		node.Status.Capacity, node.Status.Allocatable = apiserver.NodeRoom(), apiserver.NodeRoom()
	}
	return k.UpdateStatus(actor.Nodes, node)
}

// hostIP returns the node's own address, or makes one up from its name.
func hostIP(node *corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			return address.Address
		}
	}
	return ipv4(172<<24 | 16<<16 | crc32.ChecksumIEEE([]byte(node.Name))&0xfffff)
}

func ipv4(n uint32) string {
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], n)
	return netip.AddrFrom4(b).String()
}

// addresses hands out pod addresses. None is used twice in a run.
type addresses struct {
	issued uint32
	loaded map[string]bool
}

func (a *addresses) reserve(ip string) {
	if ip == "" {
		return
	}
	if a.loaded == nil {
		a.loaded = map[string]bool{}
	}
	a.loaded[ip] = true
}

func (a *addresses) next() string {
	const first, perBlock = 10<<24 | 128<<16 | 2, 250
	for {
		ip := ipv4(first + a.issued/perBlock<<8 + a.issued%perBlock)
		if a.issued++; !a.loaded[ip] {
			return ip
		}
	}
}
