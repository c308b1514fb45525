package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// drain cordons the node in memory and evicts its pods. It succeeds once none is left.
func (r *reconciler) drain(ctx context.Context, node *corev1.Node) error {
	node.Spec.Unschedulable = true
	left, err := r.evictAll(ctx, node.Name)
	switch {
	case err != nil && r.Defect == DrainErrorIsHard:
		// Defect: a hard error discards every edit, and so the cordon.
		return err
	case err != nil:
		return &retryError{err}
	case left > 0:
		return &retryError{fmt.Errorf("%d pods are left", left)}
	}
	return nil
}

func (r *reconciler) evictAll(ctx context.Context, node string) (left int, err error) {
	var list corev1.PodList
	if err := r.live.List(ctx, &list, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return 0, err
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey) || owner != nil && owner.Kind == "DaemonSet"
	})
	var failures []error
	for _, pod := range pods {
		failures = append(failures, client.IgnoreNotFound(r.evict(ctx, &pod)))
	}
	return len(pods), errors.Join(failures...)
}

func (r *reconciler) evict(ctx context.Context, pod *corev1.Pod) error {
	switch {
	case pod.DeletionTimestamp == nil:
		options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}
		return r.client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{DeleteOptions: options})
	case r.ForceEviction && time.Now().After(pod.DeletionTimestamp.Time):
		return r.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	}
	return nil
}
