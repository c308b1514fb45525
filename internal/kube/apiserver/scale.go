package apiserver

import (
	"fmt"
	"math"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

var scaleKind = autoscalingv1.SchemeGroupVersion.WithKind("Scale")

// noReplicas stands in a custom object's Scale, during an update, for a replicas field that it lacks.
const noReplicas = math.MinInt32

// replicasPath is where the kind keeps the number that its Scale sets.
func (c *call) replicasPath() []string {
	if version := c.customVersion(); version != nil {
		return crd.Path(version.Scale.SpecReplicasPath)
	}
	return []string{"spec", "replicas"}
}

func (c *call) scaleOf(obj kinds.Object) (*autoscalingv1.Scale, error) {
	scale, err := c.scaleOrBlank(obj)
	if err == nil && scale.Spec.Replicas == noReplicas {
		err = apierrors.NewInternalError(fmt.Errorf("the spec replicas field %q does not exist", c.customVersion().Scale.SpecReplicasPath))
	}
	return scale, err
}

func (c *call) scaleOrBlank(obj kinds.Object) (*autoscalingv1.Scale, error) {
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{
		Name: obj.GetName(), Namespace: obj.GetNamespace(), UID: obj.GetUID(),
		ResourceVersion: obj.GetResourceVersion(), CreationTimestamp: obj.GetCreationTimestamp(),
	}}
	scale.SetGroupVersionKind(scaleKind)
	var selector *metav1.LabelSelector
	var wanted *int32
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		wanted, scale.Status.Replicas, selector = obj.Spec.Replicas, obj.Status.Replicas, obj.Spec.Selector
	case *appsv1.ReplicaSet:
		wanted, scale.Status.Replicas, selector = obj.Spec.Replicas, obj.Status.Replicas, obj.Spec.Selector
	case *appsv1.StatefulSet:
		wanted, scale.Status.Replicas, selector = obj.Spec.Replicas, obj.Status.Replicas, obj.Spec.Selector
	case *corev1.ReplicationController:
		wanted, scale.Status.Replicas, scale.Status.Selector = obj.Spec.Replicas, obj.Status.Replicas, labels.Set(obj.Spec.Selector).String()
	case *unstructured.Unstructured:
		// Validation has made sure of these fields' types.
		paths := c.customVersion().Scale
		if paths == nil {
			return nil, errNoSuchPath // An earlier definition had the subresource.
		}
		wanted = ptr.To[int32](noReplicas)
		if replicas, found, _ := unstructured.NestedInt64(obj.Object, crd.Path(paths.SpecReplicasPath)...); found {
			*wanted = int32(replicas)
		}
		replicas, _, _ := unstructured.NestedInt64(obj.Object, crd.Path(paths.StatusReplicasPath)...)
		scale.Status.Replicas = int32(replicas)
		if paths.LabelSelectorPath != nil {
			scale.Status.Selector, _, _ = unstructured.NestedString(obj.Object, crd.Path(*paths.LabelSelectorPath)...)
		}
	}
	scale.Spec.Replicas = ptr.Deref(wanted, 0)
	if selector != nil {
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		if err != nil {
			return nil, badRequest("%v", err)
		}
		scale.Status.Selector = parsed.String()
	}
	return scale, nil
}

func (c *call) withReplicas(old kinds.Object, replicas int32) (kinds.Object, error) {
	obj := deepCopy(old)
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		obj.Spec.Replicas = &replicas
	case *appsv1.ReplicaSet:
		obj.Spec.Replicas = &replicas
	case *appsv1.StatefulSet:
		obj.Spec.Replicas = &replicas
	case *corev1.ReplicationController:
		obj.Spec.Replicas = &replicas
	case *unstructured.Unstructured:
		return obj, unstructured.SetNestedField(obj.Object, int64(replicas), c.replicasPath()...)
	}
	return obj, nil
}

func (c *call) readScale() (kinds.Object, error) {
	scale, ok := c.req.Body.(*autoscalingv1.Scale)
	if !ok {
		return nil, badRequest("expected input object type to be Scale, but %T", c.req.Body)
	}
	scale.SetGroupVersionKind(scaleKind)
	return scale, nil
}

// updateScale admits the new Scale, which is in p.obj unless this is a patch, and carries its replicas to the object.
func (c *call) updateScale(p *proposal) error {
	old, err := c.scaleOrBlank(p.old)
	if err != nil {
		return err
	}
	review := &admission{operation: admissionv1.Update, obj: p.obj, old: old}
	switch {
	case p.obj != nil:
		err = c.checkStoredUID(p.obj.GetUID(), old.UID)
	case c.applying():
		review.obj, err = c.applyScale(p, old)
	default:
		review.obj, err = c.patched(old)
	}
	if err != nil {
		return err
	}
	if err := c.checkIdentity(review.obj); err != nil {
		return err
	}
	if err := c.mutate(review); err != nil {
		return err
	}
	scale := review.obj.(*autoscalingv1.Scale)
	if scale.UID != "" && scale.UID != old.UID {
		resource := schema.GroupResource{Group: c.kind.GVK.Group, Resource: c.kind.Plural + "/scale"}
		return apierrors.NewConflict(resource, c.key.name, preconditionFailed("UID", string(scale.UID), string(old.UID)))
	}
	if err := c.validateScale(scale); err != nil {
		return err
	}
	applied := p.obj
	if p.obj, err = c.withReplicas(p.old, scale.Spec.Replicas); err != nil {
		return err
	}
	if c.applying() {
		p.obj.SetManagedFields(applied.GetManagedFields())
	}
	if scale.ResourceVersion != "" {
		p.obj.SetResourceVersion(scale.ResourceVersion)
	}
	pending := c.trackUpdate(p)
	if err := c.prepareUpdate(p.obj, p.old); err != nil {
		return err
	}
	if err := c.approve(review); err != nil {
		return err
	}
	return c.finishUpdate(p, pending)
}

func (c *call) validateScale(scale *autoscalingv1.Scale) error {
	if c.kind.Custom {
		if scale.Spec.Replicas == noReplicas {
			return badRequest("the spec replicas field %q cannot be empty", c.customVersion().Scale.SpecReplicasPath)
		}
		return nil
	}
	errs := validation.ValidateObjectMeta(&scale.ObjectMeta, true, validation.NameIsDNSSubdomain, metadataPath)
	errs = append(errs, validation.ValidateNonnegativeField(int64(scale.Spec.Replicas), field.NewPath("spec", "replicas"))...)
	return invalid(scale, errs)
}
