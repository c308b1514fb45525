// Package schema describes scenario files to editors.
package schema

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/reconsim/reconsim/internal/text/words"
	"github.com/reconsim/reconsim/scenarios"
)

// JSON returns the JSON Schema of a scenario file. It is generated from the types.
func JSON() ([]byte, error) {
	const duration = `^(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`
	forms := writtenForms{
		reflect.TypeFor[scenarios.Duration]():   {Description: "A duration, such as 30s or 1h30m.", Types: []string{"string", "integer"}, Pattern: duration, Minimum: new(0.0), Maximum: new(0.0)},
		reflect.TypeFor[time.Time]():            {Type: "string", Description: "A time, such as 2030-01-02T15:04:05Z."},
		reflect.TypeFor[[]scenarios.Manifest](): {AnyOf: []*jsonschema.Schema{definition("manifest"), {Types: []string{"null", "array"}, Items: definition("manifest")}}},
		reflect.TypeFor[scenarios.Step]():       definition("step"),
	}
	call := schemaOf[scenarios.Call](forms)
	call.Properties["verb"].Examples = anys(words.Verbs)
	forms[reflect.TypeFor[scenarios.Call]()] = call

	fail := schemaOf[scenarios.Fail](forms)
	fail.Properties["connection"].Enum = anys(words.Connections)
	forms[reflect.TypeFor[scenarios.Fail]()] = fail

	rule := schemaOf[scenarios.PodRule](forms)
	rule.Properties["outcome"].Enum = anys(words.PodOutcomes)
	forms[reflect.TypeFor[scenarios.PodRule]()] = rule

	forms[reflect.TypeFor[scenarios.Controller]()] = orName(schemaOf[scenarios.Controller](forms))
	forms[reflect.TypeFor[scenarios.Invariant]()] = orName(schemaOf[scenarios.Invariant](forms))
	check := schemaOf[scenarios.Check](forms)
	check.Properties["level"].Enum = anys(words.Levels)
	forms[reflect.TypeFor[scenarios.Check]()] = orName(check)
	forms[reflect.TypeFor[scenarios.Departure]()] = oneKey(schemaOf[scenarios.Departure](forms))

	deletion := schemaOf[scenarios.Delete](forms)
	deletion.Properties["propagation"].Examples = anys(words.Propagations)
	deletion.Properties["gracePeriod"].Maximum = nil // a bare number is seconds

	type stepFields scenarios.Step // a type of its own, so that only the steps inside it become references
	step := oneKey(schemaOf[stepFields](forms))
	step.Properties["delete"] = orName(deletion)

	root := schemaOf[scenarios.Scenario](forms)
	root.Schema, root.Title = "https://json-schema.org/draft/2020-12/schema", "reconsim scenario"
	root.Properties["version"].Enum = []any{scenarios.FormatVersion, scenarios.LatestFormatVersion}
	root.Properties["settle"].Properties["judge"].Enum = anys(words.Judgings)
	root.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "Ignored: a place for anchors."}}
	root.Defs = map[string]*jsonschema.Schema{
		"step": {AnyOf: []*jsonschema.Schema{{Enum: []any{"settle"}}, step}},
		"manifest": {
			Type: "object",
			Description: "A Kubernetes object, {file: PATH} with a path or glob, or {kustomize: FOLDER}. " +
				"Paths are relative to this file, or to the Go module named beside them.",
			AnyOf: []*jsonschema.Schema{{Required: []string{"apiVersion", "kind"}}, entry("file"), entry("kustomize")},
		},
	}
	return json.MarshalIndent(root, "", "  ")
}

// writtenForms holds the schemas of the types that are not written simply as their fields.
type writtenForms = map[reflect.Type]*jsonschema.Schema

func schemaOf[T any](forms writtenForms) *jsonschema.Schema {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: forms})
	if err != nil {
		panic(err) // a scenario type that JSON cannot hold: no input leads here
	}
	return schema
}

// entry is the form that stands for the objects in files.
func entry(key string) *jsonschema.Schema {
	return &jsonschema.Schema{
		Required: []string{key}, AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
		Properties: map[string]*jsonschema.Schema{
			key: {Type: "string"}, "module": {Type: "string"}, "without": {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
		},
	}
}

func definition(name string) *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/$defs/" + name} }

func orName(schema *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, schema}}
}

func oneKey(schema *jsonschema.Schema) *jsonschema.Schema {
	schema.MinProperties, schema.MaxProperties = new(1), new(1)
	return schema
}

func anys(options []string) []any {
	values := make([]any, len(options))
	for i, option := range options {
		values[i] = option
	}
	return values
}
