package world

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const roleLabel = prefix + "role"

var starting = notReady{reason: "Starting", message: "the pod is not ready"}

// runPod keeps a Notebook's pod. It replaces one that has an old image, or that is spent.
func (b base) runPod(ctx context.Context, n *Notebook, spent func(*corev1.Pod) bool) (*corev1.Pod, error) {
	pod := &corev1.Pod{ObjectMeta: beside(n, short(n.Name))}
	if err := b.Get(ctx, client.ObjectKeyFromObject(pod), pod); apierrors.IsNotFound(err) {
		pod.Labels = labelsFor(pod.Name, "notebook")
		pod.Annotations = map[string]string{specAnnotation: digest(n.Spec.Image)}
		pod.Spec.Containers = []corev1.Container{{Name: "main", Image: n.Spec.Image}}
		if err := controllerutil.SetControllerReference(n, pod, b.Scheme()); err != nil {
			return nil, err
		}
		return pod, b.Create(ctx, pod)
	} else if err != nil {
		return nil, err
	}
	if err := usable(n, pod); err != nil {
		return nil, err
	}
	if pod.Annotations[specAnnotation] == digest(n.Spec.Image) && !spent(pod) {
		return pod, nil
	}
	if err := b.deleteExactly(ctx, pod); err != nil {
		return nil, err
	}
	return nil, starting
}

func podDone(pod *corev1.Pod) error {
	if finished(pod) || !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	}) {
		return starting
	}
	return nil
}

// setUpFailedPodStays runs a Notebook in a pod of its own.
func setUpFailedPodStays(mgr ctrl.Manager, b base) error {
	spent := finished
	if b.Buggy { // The bug: restartPolicy Always does not bring back a pod that its kubelet has evicted.
		spent = func(*corev1.Pod) bool { return false }
	}
	sync := func(ctx context.Context, n *Notebook) error {
		pod, err := b.runPod(ctx, n, spent)
		if err != nil {
			return err
		}
		return podDone(pod)
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Notebook{}).Owns(&corev1.Pod{}).Complete(serve(b, sync, nil))
}

// setUpNodeLossIsFinal runs a Notebook in a pod of its own, and says so when its node is lost.
func setUpNodeLossIsFinal(mgr ctrl.Manager, b base) error {
	lost := notReady{reason: "NodeLost", message: "the pod's node does not answer"}
	sync := func(ctx context.Context, n *Notebook) error {
		ready := meta.FindStatusCondition(n.Status.Conditions, "Ready")
		if b.Buggy && ready != nil && ready.Reason == lost.reason { // The bug: nodes come back.
			return lost
		}
		pod, err := b.runPod(ctx, n, finished)
		if err != nil {
			return err
		}
		if pod.Spec.NodeName == "" {
			return starting
		}
		node := &corev1.Node{}
		if err := b.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node); client.IgnoreNotFound(err) != nil {
			return err
		}
		if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown
		}) {
			return lost
		}
		return podDone(pod)
	}
	return ctrl.NewControllerManagedBy(mgr).For(&Notebook{}).Owns(&corev1.Pod{}).
		Watches(&corev1.Node{}, wake(b, func(*Notebook, client.Object) bool { return true })).
		Complete(serve(b, sync, nil))
}

// setUpPrimaryLabelledOnce runs an App as a StatefulSet, and labels the first pod as its primary.
func setUpPrimaryLabelledOnce(mgr ctrl.Manager, b base) error {
	sync := func(ctx context.Context, app *App) error {
		set := &appsv1.StatefulSet{ObjectMeta: beside(app, short(app.Name))}
		if err := b.ensure(ctx, app, set, func() { setStatefulSet(set, app) }); err != nil {
			return err
		}
		if !b.Buggy {
			if err := b.labelPrimary(ctx, set); err != nil {
				return err
			}
			return statefulSetDone(set)
		}
		// The bug: this is done once for each spec, and a pod that is evicted comes back without the label.
		done := meta.FindStatusCondition(app.Status.Conditions, "Bootstrapped")
		if err := statefulSetDone(set); err != nil || done != nil && done.ObservedGeneration == app.Generation {
			return err
		}
		if err := b.labelPrimary(ctx, set); err != nil {
			return err
		}
		meta.SetStatusCondition(&app.Status.Conditions, metav1.Condition{
			Type: "Bootstrapped", Status: metav1.ConditionTrue, Reason: "Done", ObservedGeneration: app.Generation,
		})
		return nil
	}
	firstPod := func(app *App, pod client.Object) bool { return pod.GetName() == short(app.Name)+"-0" }
	return ctrl.NewControllerManagedBy(mgr).For(&App{}).Owns(&appsv1.StatefulSet{}).
		Watches(&corev1.Pod{}, wake(b, firstPod)).Complete(serve(b, sync, nil))
}

func (b base) labelPrimary(ctx context.Context, set *appsv1.StatefulSet) error {
	pod := &corev1.Pod{}
	if err := b.Get(ctx, keyIn(set, set.Name+"-0"), pod); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !metav1.IsControlledBy(pod, set) || pod.DeletionTimestamp != nil || pod.Labels[roleLabel] == "primary" {
		return nil
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, roleLabel, "primary")
	return client.IgnoreNotFound(b.Update(ctx, pod))
}

func setStatefulSet(set *appsv1.StatefulSet, app *App) {
	set.Spec.Replicas = new(ptr.Deref(app.Spec.Replicas, 1))
	set.Spec.ServiceName = set.Name
	// In order, a pod that cannot start would block the very change that mends it.
	set.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: labelsFor(set.Name, "app")}
	setTemplate(&set.Spec.Template, labelsFor(set.Name, "app"), app.Spec.Image)
	set.Spec.Template.Spec.NodeSelector = app.Spec.NodeSelector
}

func statefulSetDone(set *appsv1.StatefulSet) error {
	want, s := *set.Spec.Replicas, set.Status
	if s.ObservedGeneration < set.Generation || s.Replicas != want ||
		s.UpdatedReplicas != want || s.AvailableReplicas != want {
		return rollingOut
	}
	return nil
}
