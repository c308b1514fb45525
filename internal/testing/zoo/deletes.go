package zoo

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func expired(pod *corev1.Pod) bool {
	return pod.Labels["expired"] == "true" && pod.DeletionTimestamp == nil
}

// alreadyGone reports whether a delete failed because its pod has gone or has been replaced.
func alreadyGone(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

// setUpReaper deletes expired pods, and looks again later to make sure.
func setUpReaper(o operator) error {
	return o.control().For(&corev1.Pod{}).Complete(reconcile.AsReconciler(o, objectFunc[*corev1.Pod](func(ctx context.Context, pod *corev1.Pod) (ctrl.Result, error) {
		if !expired(pod) {
			return ctrl.Result{}, nil
		}
		options := []client.DeleteOption{client.Preconditions{UID: &pod.UID}}
		if o.Buggy { // The bug: by now the name may belong to the pod's replacement.
			options = nil
		}
		if err := o.Delete(ctx, pod, options...); err != nil && !alreadyGone(err) {
			return ctrl.Result{}, err
		}
		return ctrl.Result{RequeueAfter: 30 * time.Second}, nil
	})))
}

// setUpEvictor gives an expired pod ten seconds, on a goroutine of its own, and then evicts it.
func setUpEvictor(o operator) error {
	warned := map[types.UID]bool{}
	return o.control().For(&corev1.Pod{}).Complete(each(o, func(ctx context.Context, pod *corev1.Pod) error {
		if !expired(pod) || warned[pod.UID] {
			return nil
		}
		warned[pod.UID] = true
		eviction := &policyv1.Eviction{DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID))}
		if o.Buggy { // The bug: the pod may be replaced while the goroutine waits.
			eviction.DeleteOptions = nil
		}
		go func() {
			// It ends with an error only when the controller stops, and the next one starts afresh.
			_ = wait.PollUntilContextCancel(ctx, 10*time.Second, false, func(ctx context.Context) (bool, error) {
				err := o.SubResource("eviction").Create(ctx, pod, eviction)
				return err == nil || alreadyGone(err), nil
			})
		}()
		return nil
	}))
}
