package crd

import (
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// These two functions of the library take a context from v0.37 on, and this
// package must compile with the releases on both sides of that.

func validateDefinitionStatus(obj, old *apiextensions.CustomResourceDefinition) field.ErrorList {
	type definition = *apiextensions.CustomResourceDefinition
	validate := any(validation.ValidateUpdateCustomResourceDefinitionStatus)
	if older, ok := validate.(func(definition, definition) field.ErrorList); ok {
		return older(obj, old)
	}
	return validate.(func(context.Context, definition, definition) field.ErrorList)(context.Background(), obj, old)
}

func validateEmbeddedMetadata(fields map[string]any, structural *schema.Structural) field.ErrorList {
	validate := any(objectmeta.Validate)
	if older, ok := validate.(func(*field.Path, any, *schema.Structural, bool) field.ErrorList); ok {
		return older(nil, fields, structural, false)
	}
	return validate.(func(context.Context, *field.Path, any, *schema.Structural, bool) field.ErrorList)(context.Background(), nil, fields, structural, false)
}
