package apiserver

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// admitAction runs admission on the body of a binding or an eviction, and returns it as admitted.
func admitAction[T kinds.Object](c *call, gvk schema.GroupVersionKind) (body T, err error) {
	body, ok := c.req.Body.(T)
	if !ok {
		return body, badRequest("not a %s object: %T", gvk.Kind, c.req.Body)
	}
	body.GetObjectKind().SetGroupVersionKind(gvk)
	if err := c.placeInNamespace(body); err != nil {
		return body, err
	}
	review := &admission{operation: admissionv1.Create, obj: body}
	if err := c.mutate(review); err != nil {
		return body, err
	}
	if review.obj.GetName() != c.key.name {
		return body, badRequest("name in URL does not match name in %s object", gvk.Kind)
	}
	return review.obj.(T), c.approve(review)
}

func (c *call) succeed() {
	c.out.Code = http.StatusCreated
	c.out.Object = &metav1.Status{TypeMeta: statusType, Status: metav1.StatusSuccess, Code: http.StatusCreated}
}

func (c *call) bind() error {
	binding, err := admitAction[*corev1.Binding](c, corev1.SchemeGroupVersion.WithKind("Binding"))
	if err != nil {
		return err
	}
	var errs field.ErrorList
	if kind := binding.Target.Kind; kind != "" && kind != "Node" {
		errs = append(errs, field.NotSupported(field.NewPath("target", "kind"), kind, []string{"Node", "<empty>"}))
	}
	if binding.Target.Name == "" {
		errs = append(errs, field.Required(field.NewPath("target", "name"), ""))
	}
	if len(errs) > 0 {
		return errs.ToAggregate()
	}
	e, err := c.find()
	if err != nil {
		return err
	}
	pod := *e.obj.(*corev1.Pod)
	if err := c.checkBindable(&pod, binding); err != nil {
		return err
	}
	pod.Spec.NodeName = binding.Target.Name
	if len(binding.Annotations) > 0 {
		merged := map[string]string{}
		maps.Copy(merged, pod.Annotations)
		maps.Copy(merged, binding.Annotations)
		pod.Annotations = merged
	}
	c.setCondition(&pod, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue})
	c.succeed()
	_, err = c.overwrite(&pod)
	return err
}

func (c *call) checkBindable(pod *corev1.Pod, binding *corev1.Binding) error {
	var obstacle error
	switch {
	case binding.UID != "" && binding.UID != pod.UID:
		return c.checkStoredUID(binding.UID, pod.UID)
	case binding.ResourceVersion != "" && binding.ResourceVersion != pod.ResourceVersion:
		return apierrors.NewConflict(c.resource(), pod.Name, c.storagePreconditionFailed("ResourceVersion", binding.ResourceVersion, pod.ResourceVersion))
	case pod.DeletionTimestamp != nil:
		obstacle = fmt.Errorf("pod %s is being deleted, cannot be assigned to a host", pod.Name)
	case pod.Spec.NodeName != "":
		obstacle = fmt.Errorf("pod %s is already assigned to node %q", pod.Name, pod.Spec.NodeName)
	case len(pod.Spec.SchedulingGates) > 0:
		obstacle = fmt.Errorf("pod %s has non-empty .spec.schedulingGates", pod.Name)
	default:
		return nil
	}
	return apierrors.NewConflict(corev1.Resource("pods/binding"), pod.Name, obstacle)
}

// setCondition replaces or adds a condition in a shallow copy of a pod.
func (s *Server) setCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	condition.LastTransitionTime = s.now()
	conditions := slices.Clone(pod.Status.Conditions)
	at := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type })
	if at < 0 {
		pod.Status.Conditions = append(conditions, condition)
		return
	}
	if conditions[at].Status == condition.Status {
		condition.LastTransitionTime = conditions[at].LastTransitionTime
	}
	conditions[at] = condition
	pod.Status.Conditions = conditions
}
