// https://github.com/kubernetes-sigs/kueue/issues/1339
// A webhook puts a finalizer on queued pods, and it comes off only when the pod finishes; one that is deleted first
// stays.

package world

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const queueLabel = prefix + "queue"

var admissionGate = corev1.PodSchedulingGate{Name: prefix + "admission"}

type podQueue struct{ base }

func setUpPodStaysTerminating(mgr ctrl.Manager, b base) error {
	mgr.GetWebhookServer().Register("/queue-pod", mutating(func(pod *corev1.Pod) {
		if pod.Labels[queueLabel] != "" && pod.Spec.NodeName == "" && controllerutil.AddFinalizer(pod, finalizer) {
			pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, admissionGate)
		}
	}))
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).Complete(podQueue{b})
}

func (r podQueue) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	pod := &corev1.Pod{}
	if err := r.Get(ctx, req.NamespacedName, pod); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	switch gate := slices.Index(pod.Spec.SchedulingGates, admissionGate); {
	case pod.DeletionTimestamp != nil && r.Buggy:
		return ctrl.Result{}, nil // nothing to admit
	case pod.DeletionTimestamp != nil, finished(pod):
		return ctrl.Result{}, r.release(ctx, pod)
	case gate >= 0:
		pod.Spec.SchedulingGates = slices.Delete(pod.Spec.SchedulingGates, gate, gate+1)
		return ctrl.Result{}, client.IgnoreNotFound(r.Update(ctx, pod))
	}
	return ctrl.Result{}, nil
}

// mutating is an admission webhook that edits objects of the type T.
func mutating[T any](edit func(*T)) *admission.Webhook {
	handle := func(_ context.Context, req admission.Request) admission.Response {
		obj := new(T)
		if err := json.Unmarshal(req.Object.Raw, obj); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		edit(obj)
		edited, err := json.Marshal(obj)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(req.Object.Raw, edited)
	}
	return &admission.Webhook{Handler: admission.HandlerFunc(handle)}
}
