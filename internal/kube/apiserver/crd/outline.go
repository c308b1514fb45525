package crd

import structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

// outline is as much of a schema as shows that pruning or defaulting would leave a value alone. That is so
// for most writes, and the libraries copy a large struct for each field that they visit.
type outline struct {
	properties    map[string]*outline
	items, values *outline
	// defaulted names the properties that have a default.
	defaulted []string
	// open is set where undeclared fields are kept, and embedded where the value is an object with metadata.
	open, embedded bool
}

func newOutline(schema *structural.Structural) *outline {
	if schema == nil {
		return nil
	}
	o := &outline{
		properties: make(map[string]*outline, len(schema.Properties)), items: newOutline(schema.Items),
		open: schema.XPreserveUnknownFields && schema.AdditionalProperties == nil, embedded: schema.XEmbeddedResource,
	}
	if schema.AdditionalProperties != nil {
		o.values = newOutline(schema.AdditionalProperties.Structural)
	}
	for name, property := range schema.Properties {
		if o.properties[name] = newOutline(&property); property.Default.Object != nil {
			o.defaulted = append(o.defaulted, name)
		}
	}
	return o
}

func (o *outline) field(name string) *outline {
	if property := o.properties[name]; property != nil {
		return property
	}
	return o.values
}

// pruned reports whether a value has no undeclared field, null or embedded object.
func (o *outline) pruned(value any, root bool) bool {
	within := func(inner *outline, item any) bool {
		return inner == nil && o.open || inner != nil && inner.pruned(item, false)
	}
	switch value := value.(type) {
	case map[string]any:
		for name, item := range value {
			standard := root && item != nil && (name == "apiVersion" || name == "kind" || name == "metadata")
			if !standard && !within(o.field(name), item) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if !within(o.items, item) {
				return false
			}
		}
	}
	return value != nil && !o.embedded
}

// complete reports whether a value has no null, and every field that has a default.
func (o *outline) complete(value any) bool {
	if o == nil {
		return true
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range o.defaulted {
			if value[name] == nil {
				return false
			}
		}
		for name, item := range value {
			if !o.field(name).complete(item) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if !o.items.complete(item) {
				return false
			}
		}
	}
	return value != nil
}
