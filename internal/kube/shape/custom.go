package shape

import "slices"

// schema is an OpenAPI schema as JSON decodes it.
type schema = map[string]any

// Custom returns the shape of the objects that some CustomResourceDefinitions, given as JSON, define.
// It allows what any version of any of them does, since an object keeps its fields when its definition changes.
func Custom(definitions ...map[string]any) Shape {
	var schemas []schema
	for _, definition := range definitions {
		versions, _ := part(definition, "spec")["versions"].([]any)
		for _, version := range versions {
			schemas = append(schemas, part(part(version, "schema"), "openAPIV3Schema"))
		}
	}
	if root := ofSchemas(schemas); root.Type == Object {
		return root.with(commonFields())
	}
	return AnyObject()
}

func part(value any, key string) schema {
	fields, _ := value.(schema)
	inner, _ := fields[key].(schema)
	return inner
}

var schemaTypes = map[string]Type{
	"string": Text, "integer": Number, "number": Number, "boolean": Bool, "array": List, "object": Object,
}

func ofSchemas(schemas []schema) Shape {
	s := Shape{Custom: true}
	var others []schema
	closedEnum, embedded := true, false
	for _, one := range schemas {
		name, _ := one["type"].(string)
		typ := schemaTypes[name]
		if one["x-kubernetes-int-or-string"] == true {
			typ = Text | Number
		}
		if typ == 0 {
			return Shape{}
		}
		s.Type |= typ
		values, _ := one["enum"].([]any)
		closedEnum = closedEnum && len(values) > 0
		for _, value := range values {
			if text, ok := value.(string); ok && !slices.Contains(s.Enum, text) {
				s.Enum = append(s.Enum, text)
			}
		}
		embedded = embedded || one["x-kubernetes-embedded-resource"] == true
		switch {
		case one["x-kubernetes-preserve-unknown-fields"] == true || one["additionalProperties"] == true:
			others = append(others, nil)
		case typ == List:
			others = append(others, part(one, "items"))
		case part(one, "additionalProperties") != nil:
			others = append(others, part(one, "additionalProperties"))
		}
	}
	if !closedEnum {
		s.Enum = nil
	}
	if others != nil {
		s.others = func() Shape { return ofSchemas(others) }
	}
	if s.Type == Object {
		s.fields = func() map[string]func() Shape { return properties(schemas) }
	}
	if embedded {
		return s.with(commonFields())
	}
	return s
}

func properties(schemas []schema) map[string]func() Shape {
	byName, fields := map[string][]schema{}, map[string]func() Shape{}
	for _, one := range schemas {
		all := part(one, "properties")
		for name := range all {
			byName[name] = append(byName[name], part(all, name))
			fields[name] = func() Shape { return ofSchemas(byName[name]) }
		}
	}
	return fields
}
