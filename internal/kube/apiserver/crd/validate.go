package crd

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// checks is a version's compiled validation. The status validator and the rules may be nil.
type checks struct {
	whole, status validation.SchemaValidator
	rules         *cel.Validator
}

func newChecks(s *shape) *checks {
	c := &checks{rules: cel.NewValidator(s.structural, true, celconfig.PerCallLimit)}
	var err error
	c.whole, _, err = validation.NewSchemaValidator(s.props)
	utilruntime.Must(err)
	if status, ok := s.props.Properties["status"]; ok {
		c.status, _, err = validation.NewSchemaValidator(&status)
		utilruntime.Must(err)
	}
	return c
}

type validator = func(obj, old kinds.Object) field.ErrorList

// remembering skips writes that have passed before. A search repeats the same few in every run, and
// validating one takes several times as long as the rest of its request.
func remembering(validate validator) validator {
	type write struct {
		obj, old     uint64
		sameMetadata bool // Ratcheting at the root depends on it.
	}
	// Of the metadata, schemas and rules see only the name and its prefix.
	visible := func(obj kinds.Object) uint64 {
		return mix(hashExcept(content(obj), "metadata"), mix(hash(obj.GetName()), hash(obj.GetGenerateName())))
	}
	passed := NewCache[write, field.ErrorList]()
	return func(obj, old kinds.Object) field.ErrorList {
		key := write{visible(obj), visible(old), Equal(content(obj)["metadata"], content(old)["metadata"])}
		errs, _ := passed.Get(key, func() (field.ErrorList, error) {
			errs := validate(obj, old)
			return errs, errs.ToAggregate()
		})
		return errs
	}
}

func (v *Version) validate(obj kinds.Object) field.ErrorList {
	if errs := v.checkType(obj); errs != nil {
		return errs
	}
	fields, schema := content(obj), v.shape().structural
	errs := slices.Concat(
		inOrder(validation.ValidateCustomResource(nil, fields, v.checks().whole)),
		v.checkScale(fields, true),
		inOrder(validateEmbeddedMetadata(fields, schema)),
		inOrder(listtype.ValidateListSetsAndMaps(nil, schema, fields)),
	)
	return v.checkRules(errs, fields, nil)
}

// validateUpdate ratchets: a value that the update leaves alone may stay invalid.
func (v *Version) validateUpdate(obj, old kinds.Object) field.ErrorList {
	if errs := v.checkType(obj); errs != nil {
		return errs
	}
	fields, before, schema := content(obj), content(old), v.shape().structural
	pairs := common.NewCorrelatedObject(fields, before, &model.Structural{Structural: schema})
	errs := slices.Concat(
		inOrder(validation.ValidateCustomResourceUpdate(nil, fields, before, v.checks().whole, validation.WithRatcheting(pairs))),
		v.checkScale(fields, true),
		inOrder(validateEmbeddedMetadata(fields, schema)),
		v.checkListsUpdate(fields, before),
	)
	return v.checkRules(errs, fields, before, cel.WithRatcheting(pairs))
}

func (v *Version) validateStatusUpdate(obj, old kinds.Object) (errs field.ErrorList) {
	fields, before := content(obj), content(old)
	pairs := common.NewCorrelatedObject(fields, before, &model.Structural{Structural: v.shape().structural})
	if status, ok := fields["status"]; ok {
		errs = inOrder(validation.ValidateCustomResourceUpdate(field.NewPath("status"), status, before["status"], v.checks().status, validation.WithRatcheting(pairs.Key("status"))))
	}
	errs = slices.Concat(errs, v.checkScale(fields, false), v.checkListsUpdate(fields, before))
	return v.checkRules(errs, fields, before, cel.WithRatcheting(pairs))
}

func (v *Version) checkType(obj kinds.Object) (errs field.ErrorList) {
	custom, gvk := obj.(*unstructured.Unstructured), v.Kind.GVK
	if kind := custom.GetKind(); kind != gvk.Kind {
		errs = append(errs, field.Invalid(field.NewPath("kind"), kind, "must be "+gvk.Kind))
	}
	if sent, wanted := custom.GetAPIVersion(), gvk.GroupVersion().String(); sent != wanted {
		errs = append(errs, field.Invalid(field.NewPath("apiVersion"), sent, "must be "+wanted))
	}
	return errs
}

func (v *Version) checkListsUpdate(fields, before map[string]any) field.ErrorList {
	schema := v.shape().structural
	errs := listtype.ValidateListSetsAndMaps(nil, schema, fields)
	if len(errs) == 0 || len(listtype.ValidateListSetsAndMaps(nil, schema, before)) > 0 {
		return nil
	}
	return inOrder(errs)
}

// checkRules adds the failures of CEL rules, unless the object is too malformed to evaluate them on.
func (v *Version) checkRules(errs field.ErrorList, fields map[string]any, before any, options ...cel.Option) field.ErrorList {
	rules := v.checks().rules
	if rules == nil {
		return errs
	}
	malformed := []field.ErrorType{field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid}
	if slices.ContainsFunc(errs, func(err *field.Error) bool { return slices.Contains(malformed, err.Type) }) {
		return append(errs, field.Invalid(nil, nil, "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation"))
	}
	failures, _ := rules.Validate(context.Background(), nil, v.shape().structural, fields, before, celconfig.RuntimeCELCostBudget, options...)
	for _, failure := range failures {
		failure.BadValue = v.typeShown(failure)
	}
	slices.SortStableFunc(failures, byField) // A field's rules keep their order.
	return append(errs, failures...)
}

// typeShown returns what version 1.34 shows in a rule's failure: the value's type, where the library has the value or nothing.
func (v *Version) typeShown(failure *field.Error) any {
	schema := v.shape().structural
	for _, step := range strings.FieldsFunc(strings.ReplaceAll(failure.Field, "[", ".["), func(r rune) bool { return r == '.' }) {
		if property, ok := schema.Properties[step]; ok {
			schema = &property
		} else if step[0] == '[' && schema.Items != nil {
			schema = schema.Items
		} else if step[0] == '[' && schema.AdditionalProperties != nil && schema.AdditionalProperties.Structural != nil {
			schema = schema.AdditionalProperties.Structural
		}
	}
	// A rule's fieldPath can point below the object that the rule is on.
	if _, composite := failure.BadValue.(field.OmitValueType); composite && (schema.Type != "array" || len(schema.XValidations) == 0) {
		return "object"
	}
	if failure.Type != field.ErrorTypeInvalid && failure.Type != field.ErrorTypeDuplicate {
		return failure.BadValue
	}
	return schema.Type
}

// checkScale checks the fields that the scale subresource reads: those of the status, and the spec's if asked.
func (v *Version) checkScale(fields map[string]any, spec bool) (errs field.ErrorList) {
	if v.Scale == nil {
		return nil
	}
	paths := []string{v.Scale.SpecReplicasPath, v.Scale.StatusReplicasPath}
	if !spec {
		paths = paths[1:]
	}
	for _, path := range paths {
		switch replicas, _, err := unstructured.NestedInt64(fields, Path(path)...); {
		case err != nil:
			errs = append(errs, field.Invalid(field.NewPath(path), replicas, err.Error()))
		case replicas < 0:
			errs = append(errs, field.Invalid(field.NewPath(path), replicas, "should be a non-negative integer"))
		case replicas > math.MaxInt32:
			errs = append(errs, field.Invalid(field.NewPath(path), replicas, fmt.Sprintf("should be less than or equal to %d", math.MaxInt32)))
		}
	}
	if path := v.Scale.LabelSelectorPath; path != nil {
		if selector, _, err := unstructured.NestedString(fields, Path(*path)...); err != nil {
			errs = append(errs, field.Invalid(field.NewPath(*path), selector, err.Error()))
		}
	}
	return errs
}
