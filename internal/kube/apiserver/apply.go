package apiserver

import (
	"errors"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/utils/ptr"

	"github.com/reconsim/reconsim/internal/kube/apiserver/crd"
	"github.com/reconsim/reconsim/internal/kube/kinds"
)

func (c *call) applying() bool { return c.req.Verb == Patch && c.req.PatchType == types.ApplyPatchType }

// decodedBody is the body of an apply, and what strict decoding holds against it.
type decodedBody struct {
	fields map[string]any
	strict error
}

// appliedBodies saves reading YAML twice for each apply. A controller sends the same few in every reconcile.
var appliedBodies = crd.NewCache[string, decodedBody]()

// readApplied returns the body of an apply, which other requests share.
func (c *call) readApplied() (*unstructured.Unstructured, error) {
	body, err := appliedBodies.Get(string(c.req.Patch), func() (decodedBody, error) {
		body := decodedBody{fields: map[string]any{}, strict: yaml.UnmarshalStrict(c.req.Patch, &map[string]any{})}
		err := yaml.Unmarshal(c.req.Patch, &body.fields)
		return body, err
	})
	if err != nil {
		return nil, badRequest("error decoding YAML: %v", err)
	}
	if body.strict != nil && c.judgeFields([]error{body.strict}) {
		return nil, badRequest("error strict decoding YAML: %v", body.strict)
	}
	return &unstructured.Unstructured{Object: body.fields}, nil
}

// apply sets p.obj to the result of a server-side apply.
func (c *call) apply(p *proposal) error {
	applied, err := c.readApplied()
	if err != nil {
		return err
	}
	return c.applyObject(p, applied)
}

func (c *call) applyObject(p *proposal, applied *unstructured.Unstructured) error {
	live := shallowCopy(p.old)
	if len(p.writes) > 0 {
		p.owners = c.replay(p.writes)
		live.SetManagedFields(p.owners)
	}
	result, err := c.rememberedMerge(live, applied)
	if conflict, ok := errors.AsType[*apierrors.StatusError](err); ok && conflict.ErrStatus.Details != nil {
		// The library lists the managers in map order.
		slices.SortStableFunc(conflict.ErrStatus.Details.Causes, func(a, b metav1.StatusCause) int { return strings.Compare(a.Message, b.Message) })
	}
	if err != nil {
		return err
	}
	p.obj, p.writes = result, nil
	p.obj.GetObjectKind().SetGroupVersionKind(c.kind.GVK)
	p.obj.SetManagedFields(restamp(p.obj.GetManagedFields(), c.now(), live.GetManagedFields()))
	if custom, ok := p.obj.(*unstructured.Unstructured); ok {
		_, err = c.prune(custom)
	}
	return err
}

// merge has the field manager apply a body to an object. Neither is changed, nor shared with the result.
func (c *call) merge(live kinds.Object, applied *unstructured.Unstructured) (kinds.Object, error) {
	manager, err := c.fieldManager(c.kind, c.req.Subresource)
	if err != nil {
		return nil, err
	}
	result, err := manager.Apply(deepCopy(live), applied.DeepCopy(), c.req.FieldManager, ptr.Deref(c.req.Force, false))
	if err != nil {
		return nil, err
	}
	return result.(kinds.Object), nil
}

// applyScale applies a Scale's replicas to the object, which leaves their new ownership in p.obj, and returns the new Scale.
func (c *call) applyScale(p *proposal, old *autoscalingv1.Scale) (*autoscalingv1.Scale, error) {
	applied, err := c.readApplied()
	if err != nil {
		return nil, err
	}
	if applied.GroupVersionKind() != scaleKind {
		return nil, badRequest("invalid object type: %s", applied.GroupVersionKind())
	}
	scale := old.DeepCopy()
	if err := fromUnstructured(applied.Object, &autoscalingv1.Scale{}); err != nil {
		return nil, errors.Join(errors.New("failed to create typed patch object"), err)
	}
	if version := applied.GetResourceVersion(); version != "" {
		scale.ResourceVersion = version
	}
	parent := &unstructured.Unstructured{}
	parent.SetGroupVersionKind(c.kind.GVK)
	parent.SetName(c.key.name)
	if replicas, found, _ := unstructured.NestedInt64(applied.Object, "spec", "replicas"); found {
		scale.Spec.Replicas = int32(replicas)
		if err := unstructured.SetNestedField(parent.Object, replicas, c.replicasPath()...); err != nil {
			return nil, err
		}
	}
	return scale, c.applyObject(p, parent)
}
