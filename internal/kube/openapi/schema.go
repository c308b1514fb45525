package openapi

import (
	"maps"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconsim/reconsim/internal/kube/kinds"
)

// components holds schemas by name.
type components map[string]object

// addKind adds the kind's schema with all that it refers to, and returns its name.
func (c components) addKind(kind *kinds.Kind) (string, error) {
	if !kind.Custom {
		return c.addStruct(reflect.TypeOf(kind.New()).Elem()), nil
	}
	schema := object{"type": "object"}
	for _, version := range kind.Definition.Spec.Versions {
		if version.Name == kind.GVK.Version && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
			var err error
			if schema, err = runtime.DefaultUnstructuredConverter.ToUnstructured(version.Schema.OpenAPIV3Schema); err != nil {
				return "", err
			}
		}
	}
	properties, _ := schema["properties"].(object)
	if properties == nil {
		properties = object{}
	}
	maps.Copy(properties, c.properties(reflect.TypeFor[metav1.PartialObjectMetadata]()))
	schema["properties"] = properties
	name := modelName(kind.GVK.GroupVersion().String(), kind.GVK.Kind)
	c[name] = schema
	return name, nil
}

func (c components) addStruct(t reflect.Type) string {
	name := nameOf(t)
	if c[name] != nil {
		return name
	}
	schema := object{"type": "object"}
	c[name] = schema // before its fields, which may refer back to it
	if description := descriptions(t)[""]; description != "" {
		schema["description"] = description
	}
	switch special := reflect.Zero(t).Interface().(type) {
	case interface{ OpenAPIV3OneOfTypes() []string }:
		var choices []object
		for _, choice := range special.OpenAPIV3OneOfTypes() {
			choices = append(choices, object{"type": choice})
		}
		schema["oneOf"] = choices
		delete(schema, "type")
	case interface{ OpenAPISchemaType() []string }:
		if types := special.OpenAPISchemaType(); len(types) == 1 {
			schema["type"] = types[0]
		}
	default:
		if properties := c.properties(t); len(properties) > 0 {
			schema["properties"] = properties
		}
	}
	return name
}

func descriptions(t reflect.Type) map[string]string {
	if documented, ok := reflect.Zero(t).Interface().(interface{ SwaggerDoc() map[string]string }); ok {
		return documented.SwaggerDoc()
	}
	return nil
}

func (c components) properties(t reflect.Type) object {
	properties, described := object{}, descriptions(t)
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			maps.Copy(properties, c.properties(field.Type))
		}
		if name == "" || name == "-" {
			continue
		}
		property := c.schemaOf(field.Type)
		for key, value := range map[string]string{
			"description":                  described[name],
			"x-kubernetes-patch-strategy":  field.Tag.Get("patchStrategy"),
			"x-kubernetes-patch-merge-key": field.Tag.Get("patchMergeKey"),
		} {
			if value != "" {
				property[key] = value
			}
		}
		properties[name] = property
	}
	return properties
}

func (c components) schemaOf(t reflect.Type) object {
	switch t.Kind() {
	case reflect.Pointer:
		return c.schemaOf(t.Elem())
	case reflect.Struct:
		return object{"allOf": []object{reference(c.addStruct(t))}} // a bare $ref could have no description
	case reflect.Map:
		return object{"type": "object", "additionalProperties": c.schemaOf(t.Elem())}
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return object{"type": "string", "format": "byte"}
		}
		return object{"type": "array", "items": c.schemaOf(t.Elem())}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int32, reflect.Int64:
		return object{"type": "integer", "format": t.Kind().String()}
	case reflect.Float64:
		return object{"type": "number", "format": "double"}
	default:
		return object{"type": "string"}
	}
}
