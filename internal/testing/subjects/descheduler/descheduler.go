// Package descheduler periodically evicts pods to restore their topology spread.
//
// It is modelled on the Kubernetes descheduler, and can be given the defect that made
// it evict protected pods.
package descheduler

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// EvictBeforeCheck is the defect.
const EvictBeforeCheck = "evict-before-check"

// Config is the descheduler's configuration.
type Config struct {
	Defect   string          `json:"defect"`
	Interval metav1.Duration `json:"interval"`
	// SoftConstraints balances ScheduleAnyway constraints too.
	SoftConstraints bool `json:"softConstraints"`
	// These cap the evictions of one pass. 0 is no cap.
	MaxPerNode      int `json:"maxPerNode"`
	MaxPerNamespace int `json:"maxPerNamespace"`
	MaxTotal        int `json:"maxTotal"`

	EvictDaemonSetPods      bool   `json:"evictDaemonSetPods"`
	EvictLocalStoragePods   bool   `json:"evictLocalStoragePods"`
	EvictSystemCriticalPods bool   `json:"evictSystemCriticalPods"`
	EvictFailedBarePods     bool   `json:"evictFailedBarePods"`
	IgnorePVCPods           bool   `json:"ignorePvcPods"`
	PriorityThreshold       *int32 `json:"priorityThreshold"`
}

// DefaultConfig balances every five minutes, with the usual protections.
func DefaultConfig() Config { return Config{Interval: metav1.Duration{Duration: 5 * time.Minute}} }

// Descheduler balances a cluster.
type Descheduler struct {
	Config
	Client client.Client
	// Trace runs one pass.
	Trace func(ctx context.Context, name string, pass func(context.Context) error) error
}

// Run makes a pass now and at each interval, until ctx ends.
func (d *Descheduler) Run(ctx context.Context) error {
	if d.Interval.Duration <= 0 {
		return fmt.Errorf("the interval %v is not positive", d.Interval.Duration)
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := d.Trace(ctx, "topology-spread", d.pass); err != nil {
			klog.FromContext(ctx).Error(err, "Skipping this pass")
		}
	}, d.Interval.Duration)
	return nil
}

func (d *Descheduler) pass(ctx context.Context) error {
	var nodes corev1.NodeList
	if err := d.Client.List(ctx, &nodes); err != nil {
		return err
	}
	ready := slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool {
		return !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
	})
	if len(ready) < 2 {
		return nil
	}
	var pods corev1.PodList
	if err := d.Client.List(ctx, &pods); err != nil {
		return err
	}

	perNode, perNamespace, total := map[string]int{}, map[string]int{}, 0
	reached := func(count, limit int) bool { return limit > 0 && count >= limit }
	for _, pod := range d.nominate(ready, pods.Items) {
		// Defect: the eviction came first, and evictability was consulted only afterwards.
		if d.Defect != EvictBeforeCheck && !d.evictable(pod) {
			continue
		}
		if reached(total, d.MaxTotal) || reached(perNode[pod.Spec.NodeName], d.MaxPerNode) || reached(perNamespace[pod.Namespace], d.MaxPerNamespace) {
			continue
		}
		if err := d.evict(ctx, pod); err != nil {
			klog.FromContext(ctx).Error(err, "Skipping a pod", "pod", klog.KObj(pod))
			continue
		}
		perNode[pod.Spec.NodeName]++
		perNamespace[pod.Namespace]++
		total++
	}
	return nil
}

func (d *Descheduler) evict(ctx context.Context, pod *corev1.Pod) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}
	if err := d.Client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{DeleteOptions: options}); err != nil {
		return err
	}
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, GenerateName: pod.Name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeNormal, Reason: "Descheduled", Message: "Evicted to restore the topology spread",
	}
	if err := d.Client.Create(ctx, event); err != nil {
		klog.FromContext(ctx).Error(err, "Dropping an Event")
	}
	return nil
}

const systemCriticalPriority = 2_000_000_000

func (d *Descheduler) evictable(pod *corev1.Pod) bool {
	if metav1.HasAnnotation(pod.ObjectMeta, "descheduler.alpha.kubernetes.io/evict") {
		return true
	}
	source, hasSource := pod.Annotations["kubernetes.io/config.source"]
	if metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) || hasSource && source != "api" || pod.DeletionTimestamp != nil {
		return false
	}
	for _, owner := range pod.OwnerReferences {
		if owner.Kind == "DaemonSet" && !d.EvictDaemonSetPods {
			return false
		}
	}
	for _, volume := range pod.Spec.Volumes {
		if (volume.EmptyDir != nil || volume.HostPath != nil) && !d.EvictLocalStoragePods || volume.PersistentVolumeClaim != nil && d.IgnorePVCPods {
			return false
		}
	}
	if priority := pod.Spec.Priority; priority != nil && !d.EvictSystemCriticalPods {
		if *priority >= systemCriticalPriority || d.PriorityThreshold != nil && *priority >= *d.PriorityThreshold {
			return false
		}
	}
	return len(pod.OwnerReferences) > 0 || d.EvictFailedBarePods && pod.Status.Phase == corev1.PodFailed
}
