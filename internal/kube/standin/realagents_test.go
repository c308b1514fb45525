package standin_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	coordination "k8s.io/client-go/applyconfigurations/coordination/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
	helpers "k8s.io/component-helpers/storage/volume"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/kube/standin/actor"
)

// nodeAgents plays the kubelets and a storage driver to the real control plane. It shares no logic with the stand-ins.
// It ignores errors: what a pass fails to do, the next one finds undone.
type nodeAgents struct {
	client    kubernetes.Interface
	nodes     listers.NodeLister
	stopped   sync.Map
	addresses atomic.Int32
}

func startNodeAgents(t *testing.T, client kubernetes.Interface, factory informers.SharedInformerFactory) *nodeAgents {
	core := factory.Core().V1()
	a := &nodeAgents{client: client, nodes: core.Nodes().Lister()}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	forEach(t, &running, 300*time.Millisecond, core.Pods().Lister().List, a.runPod)
	forEach(t, &running, time.Second, a.nodes.List, a.reportNode)
	forEach(t, &running, 10*time.Second, a.nodes.List, a.renewLease)
	forEach(t, &running, time.Second, core.PersistentVolumeClaims().Lister().List, a.provision)
	forEach(t, &running, time.Second, core.PersistentVolumes().Lister().List, a.reclaim)
	return a
}

func forEach[T interface{ DeepCopy() T }](t *testing.T, running *sync.WaitGroup, period time.Duration, list func(labels.Selector) ([]T, error), visit func(context.Context, T)) {
	running.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			// One after another, on a busy machine, some node's heartbeat would come too late.
			var pass sync.WaitGroup
			for _, obj := range must(list(labels.Everything())) {
				pass.Go(func() { visit(ctx, obj.DeepCopy()) })
			}
			pass.Wait()
		}, period)
	})
}

func (a *nodeAgents) setKubelet(node string, running bool) { a.stopped.Store(node, !running) }

func (a *nodeAgents) running(node string) bool {
	stopped, _ := a.stopped.Load(node)
	_, err := a.nodes.Get(node)
	return err == nil && stopped != true
}

func (a *nodeAgents) renewLease(ctx context.Context, node *corev1.Node) {
	if !a.running(node.Name) {
		return
	}
	lease := coordination.Lease(node.Name, corev1.NamespaceNodeLease).WithSpec(coordination.LeaseSpec().WithRenewTime(metav1.NowMicro()))
	_, _ = a.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Apply(ctx, lease, metav1.ApplyOptions{FieldManager: "kubelet"})
}

func (a *nodeAgents) reportNode(ctx context.Context, node *corev1.Node) {
	if a.running(node.Name) && actor.NodeReadiness(node) == corev1.ConditionUnknown {
		for i, c := range node.Status.Conditions {
			node.Status.Conditions[i] = corev1.NodeCondition{Type: c.Type, Status: actor.Truth(c.Type == corev1.NodeReady), LastHeartbeatTime: metav1.Now()}
		}
		_, _ = a.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	}
}

func (a *nodeAgents) runPod(ctx context.Context, pod *corev1.Pod) {
	if !a.running(pod.Spec.NodeName) {
		return
	}
	pods, image := a.client.CoreV1().Pods(pod.Namespace), pod.Spec.Containers[0].Image
	phase, code := corev1.PodRunning, int32(0)
	switch deleted := pod.DeletionTimestamp != nil; {
	case kinds.PodFinished(pod):
		if deleted && *pod.DeletionGracePeriodSeconds > 0 {
			_ = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
		}
		return
	case image == "lingers":
	case image == "succeeds", deleted && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		phase = corev1.PodSucceeded
	case image == "fails", deleted:
		phase, code = corev1.PodFailed, 1
	}
	ready := phase == corev1.PodRunning && image != "never-ready"
	if pod.Status.Phase == phase && actor.Ready(pod) == ready {
		return
	}
	if pod.Status.Phase = phase; phase != corev1.PodRunning {
		end := &corev1.ContainerStateTerminated{ExitCode: code, FinishedAt: metav1.Now()}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "c", State: corev1.ContainerState{Terminated: end}}}
	}
	if pod.Status.PodIP == "" {
		n := a.addresses.Add(1)
		pod.Status.PodIP = fmt.Sprintf("10.244.%d.%d", n/250, n%250+1)
	}
	actor.SetPodCondition(pod, corev1.PodReady, ready, "", "", metav1.Now())
	_, _ = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
}

func (a *nodeAgents) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) {
	driver := claim.Annotations[helpers.AnnStorageProvisioner]
	if driver == "" || claim.Spec.VolumeName != "" {
		return
	}
	_, _ = a.client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID), Annotations: map[string]string{helpers.AnnDynamicallyProvisioned: driver}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: *claim.Spec.StorageClassName,
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: "h"}},
		},
	}, metav1.CreateOptions{})
}

func (a *nodeAgents) reclaim(ctx context.Context, pv *corev1.PersistentVolume) {
	if pv.Status.Phase == corev1.VolumeReleased && pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		_ = a.client.CoreV1().PersistentVolumes().Delete(ctx, pv.Name, metav1.DeleteOptions{})
	}
}
