package scaffold

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

// madeUp returns a resource with just the fields that its CRD requires, named like the placeholder if there is one.
func madeUp(definition, placeholder object) *sample {
	var crd apiextensionsv1.CustomResourceDefinition
	if runtime.DefaultUnstructuredConverter.FromUnstructured(definition.Object, &crd) != nil {
		return nil
	}
	i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Storage && v.Schema != nil })
	if i < 0 || crd.Spec.Versions[i].Schema.OpenAPIV3Schema == nil {
		return nil
	}
	version, fields := crd.Spec.Versions[i], map[string]any{}
	if spec, hasSpec := version.Schema.OpenAPIV3Schema.Properties["spec"]; hasSpec {
		fields["spec"] = least(spec)
	}
	made := &unstructured.Unstructured{Object: fields}
	made.SetAPIVersion(crd.Spec.Group + "/" + version.Name)
	made.SetKind(crd.Spec.Names.Kind)
	if made.SetName(strings.ToLower(crd.Spec.Names.Kind) + "-sample"); placeholder != nil && placeholder.GetName() != "" {
		made.SetName(placeholder.GetName())
	}
	// Reading it back gives its values the types of a parsed manifest.
	text, err := json.Marshal(made.Object)
	if err != nil || made.UnmarshalJSON(text) != nil {
		return nil
	}
	return &sample{Source: &source{objects: []object{made}}, Inline: string(text)}
}

// least returns a small value that fits a schema, as far as that can be told without its patterns and rules.
func least(schema apiextensionsv1.JSONSchemaProps) any {
	switch {
	case schema.Default != nil:
		return schema.Default
	case schema.Example != nil:
		return schema.Example
	case len(schema.Enum) > 0:
		return schema.Enum[0]
	}
	switch schema.Type {
	case "object":
		fields := map[string]any{}
		for _, name := range schema.Required {
			fields[name] = least(schema.Properties[name])
		}
		return fields
	case "array":
		if schema.Items == nil || schema.Items.Schema == nil {
			return []any{}
		}
		return []any{least(*schema.Items.Schema)}
	case "string":
		return "example"
	case "boolean":
		return false
	}
	return min(max(1, math.Ceil(ptr.Deref(schema.Minimum, 1))), ptr.Deref(schema.Maximum, math.MaxInt32))
}
